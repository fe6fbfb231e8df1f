// The graph and its threads, on toy stages that take the place of the real list.
#include "tests/support/support.h"

#include "common/numbers.h"
#include "common/random.h"
#include "config/text.h"
#include "pipeline/graph/event_kinds.h"
#include "pipeline/graph/pipeline.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// What the toys saw. Each field has one writer.
static struct {
    int64_t frames, last_number, sum, events, last_event, restarts, products, finished;
    char heard[256];
    int64_t greatest_lag;
    _Atomic int64_t produced;
    bool disorder;
} seen;

typedef struct {
    int frames, outage, fail_at, end_at, pause, stray;
    unsigned types;
    bool live;
    const char *path;
    int64_t next;
    bool lost;
    const int64_t *previous;
    kg_random random;
} toy;

static const kg_option OPTIONS[] = {
    {KG_OPTION(toy, frames, KG_INT), .fallback = "200"},
    {KG_OPTION(toy, outage, KG_INT), .fallback = "-1"},
    {KG_OPTION(toy, fail_at, KG_INT), .fallback = "-1"},
    {KG_OPTION(toy, end_at, KG_INT), .fallback = "-1"},
    {KG_OPTION(toy, pause, KG_INT), .fallback = "0"},
    {KG_OPTION(toy, stray, KG_INT), .fallback = "0"},
    {KG_OPTION(toy, types, KG_CHOICES), .choices = kg_event_names, .fallback = kg_usual_events},
    {KG_OPTION(toy, live, KG_BOOL), .fallback = "false"},
    {"input", KG_TEXT, offsetof(toy, path), .fallback = "none"},
    {0}};

static const kg_product_type NUMBER = {.name = "number", .size = sizeof(int64_t)};

static const kg_event_type LOST = {.name = "signal_lost"}, TENTH = {.name = "tenth"},
                           OVER = {"over", {{.name = "sum"}}},
                           SAVED = {"saved", {{.name = "file"}}};

static kg_status linger(kg_stage *stage, int64_t number) {
    toy *self = stage->state;
    if (self->pause)
        usleep(self->pause);
    else if (!kg_random_below(&self->random, 64))
        sched_yield();
    if (number == self->fail_at)
        return kg_fail(stage->log, KG_FAILED, "%s broke", stage->name);
    return number == self->end_at ? KG_END : KG_OK;
}

static kg_status open_source(kg_stage *stage) {
    *stage->source = (kg_source_info){.width = 8, .height = 8, .live = ((toy *)stage->state)->live};
    return KG_OK;
}

static kg_status produce(kg_stage *stage) {
    toy *self = stage->state;
    if (self->next == self->frames)
        return KG_END;
    if (self->next == self->outage && !self->lost) {
        kg_emit_at(stage, &LOST, self->next, (double)self->next);
        self->lost = stage->no_frame = true;
        return KG_OK;
    }
    *(kg_frame *)stage->product = (kg_frame){
        .number = self->next, .time = (double)self->next, .restart = self->next == self->outage};
    kg_status status = linger(stage, self->next);
    seen.produced = self->next++;
    return status;
}

// The running sum of the frames' numbers, by way of its own held product.
static kg_status accumulate(kg_stage *stage) {
    toy *self = stage->state;
    *(int64_t *)stage->product = (self->previous ? *self->previous : 0) + stage->frame->number;
    KG_HOLD(self->previous, stage->product);
    if (stage->frame->number % 10 == 0)
        kg_emit(stage, &TENTH);
    return linger(stage, stage->frame->number);
}

static kg_status finish_sum(kg_stage *stage) {
    const toy *self = stage->state;
    kg_record *event = kg_emit(stage, self->stray == 1 ? &LOST : &OVER);
    kg_record_integer(event, self->stray == 2 ? "sums" : "sum", 0);
    return KG_OK;
}

static void count_product(kg_stage *stage, void *product) {
    (void)product;
    if (!strcmp(stage->name, "a"))
        seen.products++;
}

static kg_status take_event(kg_stage *stage, const kg_stage_event *event) {
    (void)stage;
    int64_t frame = event->frame;
    seen.disorder |= frame < seen.last_event || frame < seen.last_number || seen.finished;
    seen.last_event = frame;
    seen.events++;
    return KG_OK;
}

static kg_status consume(kg_stage *stage) {
    const int64_t *first = stage->inputs[0].product, *second = stage->inputs[1].product;
    int64_t number = stage->frame->number, lag = seen.produced - number;
    seen.disorder |= (seen.frames && number <= seen.last_number) || *first != *second;
    seen.greatest_lag = lag > seen.greatest_lag ? lag : seen.greatest_lag;
    seen.restarts += stage->frame->restart;
    seen.last_number = number;
    seen.sum = *first;
    seen.frames++;
    return linger(stage, number);
}

static kg_status finish_sink(kg_stage *stage) {
    char name[] = "last.mp4";
    kg_record *event = kg_emit(stage, &SAVED);
    kg_record_text(event, "file", kg_event_text(stage, name));
    memset(name, 0, sizeof name);
    seen.finished++;
    return KG_OK;
}

static kg_status plan_listener(kg_stage *stage) {
    stage->event_kinds = ((toy *)stage->state)->types;
    return KG_OK;
}

static kg_status hear(kg_stage *stage, const kg_stage_event *event) {
    (void)stage;
    const kg_entry *file = kg_record_find(&event->record, "file");
    size_t used = strlen(seen.heard);
    snprintf(seen.heard + used, sizeof seen.heard - used, "%s ",
             file ? file->text : event->type->name);
    return KG_OK;
}

#define TOY .state_size = sizeof(toy), .options = OPTIONS
const kg_stage_type *const kg_stage_types[] = {
    &(kg_stage_type){"source", TOY, .product = &kg_frame_product, .open = open_source,
                     .process = produce, .events = {&LOST}},
    &(kg_stage_type){"sum", TOY, .inputs = {{&kg_frame_product}}, .product = &NUMBER,
                     .make_product = count_product, .process = accumulate, .finish = finish_sum,
                     .events = {&TENTH, &OVER}},
    &(kg_stage_type){"sink", TOY, .inputs = {{&NUMBER}, {&NUMBER}}, .event = take_event,
                     .process = consume, .finish = finish_sink, .events = {&SAVED}},
    &(kg_stage_type){"listener", TOY, .reads_events = true, .plan = plan_listener, .event = hear},
    NULL};

static kg_progress total;

static kg_status run_toys(int threads, const char *const *settings) {
    const char *yaml = "stages:\n"
                       "  out: {type: sink, from: [a, b]}\n"
                       "  a: {type: sum}\n"
                       "  b: {type: sum}\n"
                       "  unneeded: {type: sum, fail_at: 0}\n"
                       "  in: {type: source, input: none}\n";
    memset(&seen, 0, sizeof seen);
    kg_pipeline *pipeline;
    assert_int_equal(kg_pipeline_parse(&pipeline, yaml, strlen(yaml), "toys", &test_log), KG_OK);
    for (; *settings; settings++)
        assert_int_equal(kg_pipeline_set(pipeline, *settings), KG_OK);
    const kg_summary *summary;
    kg_run_settings run = {.struct_size = sizeof run, .threads = threads};
    kg_status status = kg_pipeline_run(pipeline, &run, &summary);
    total = *summary->progress;
    kg_pipeline_close(&pipeline);
    assert_false(seen.disorder);
    assert_int_equal(seen.finished, 1);
    return status;
}

static void any_thread_count_gives_every_frame_in_order(void **state) {
    (void)state;
    for (int threads = 1; threads <= 6; threads++) {
        assert_int_equal(run_toys(threads, ARGUMENTS("in.frames=1000")), KG_OK);
        assert_int_equal(seen.frames, 1000);
        assert_int_equal(seen.sum, 999 * 1000 / 2);
        assert_int_equal(seen.events, 2 * (100 + 1));
        assert_int_equal(total.frames, 1000);
    }
}

static void products_are_recycled(void **state) {
    (void)state;
    assert_int_equal(run_toys(2, ARGUMENTS("in.frames=100000")), KG_OK);
    assert_int_equal(seen.frames, 100000);
    assert_in_range(seen.products, 2, 5);
}

static void a_slow_output_holds_a_file_back(void **state) {
    (void)state;
    assert_int_equal(run_toys(3, ARGUMENTS("in.frames=40", "out.pause=1000")), KG_OK);
    assert_int_equal(seen.frames, 40);
    assert_int_equal(total.dropped, 0);
    assert_in_range(seen.greatest_lag, 1, 8);
}

static void a_slow_output_drops_live_frames_and_the_newest_wins(void **state) {
    (void)state;
    for (int threads = 1; threads <= 3; threads += 2) {
        assert_int_equal(run_toys(threads, ARGUMENTS("in.live=yes", "in.frames=300", "in.pause=100",
                                                     "in.outage=150", "out.pause=5000")),
                         KG_OK);
        assert_true(total.dropped > 0);
        assert_int_equal(seen.frames + total.dropped, 300);
        assert_int_equal(seen.last_number, 299);
        assert_int_equal(seen.restarts, 1);
    }
}

static void a_failure_ends_the_run_and_keeps_what_came_before(void **state) {
    (void)state;
    const char *const failures[] = {"in.fail_at=50", "a.fail_at=50", "out.fail_at=49"};
    for (int i = 0; i < 2 * KG_COUNT(failures); i++) {
        assert_int_equal(run_toys(1 + 3 * (i % 2), ARGUMENTS(failures[i / 2])), KG_FAILED);
        assert_int_equal(seen.frames, 50);
        assert_in_range(seen.produced, 49, 60);
        assert_int_equal(count_lines(take_log()), 1);
    }
}

static void the_run_is_done_when_its_outputs_are(void **state) {
    (void)state;
    assert_int_equal(run_toys(3, ARGUMENTS("in.frames=1000000", "out.end_at=5")), KG_OK);
    assert_int_equal(seen.frames, 6);
    assert_int_equal(total.frames, 6);
    assert_in_range(seen.produced, 5, 20);
}

static void a_declared_event_reaches_those_that_want_it_even_from_an_output(void **state) {
    (void)state;
    for (int threads = 1; threads <= 4; threads += 3) {
        assert_int_equal(run_toys(threads, ARGUMENTS("in.frames=11", "ear.type=listener")), KG_OK);
        assert_string_equal(seen.heard, "tenth tenth over last.mp4 ");
        assert_int_equal(run_toys(threads, ARGUMENTS("ear.type=listener", "ear.types=saved")),
                         KG_OK);
        assert_string_equal(seen.heard, "last.mp4 ");
    }
    kg_arena arena = {0};
    assert_string_equal(
        kg_text_join(&arena, kg_event_columns(&(kg_units){.travel.column = "mm_s"}, &arena)),
        "type, frame, time, zone, line, object, direction, speed_mm_s, duration, "
        "change, surprise, sum, file, clock, source");
    kg_arena_free(&arena);
}

static void an_undeclared_kind_or_field_fails_the_run(void **state) {
    (void)state;
    assert_int_equal(run_toys(1, ARGUMENTS("a.stray=1")), KG_FAILED);
    assert_non_null(strstr(take_log(), "'signal_lost', which its type does not declare"));
    assert_int_equal(run_toys(1, ARGUMENTS("a.stray=2")), KG_FAILED);
    assert_non_null(strstr(take_log(), "'sums', which"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_thread_count_gives_every_frame_in_order),
        cmocka_unit_test(products_are_recycled),
        cmocka_unit_test(a_slow_output_holds_a_file_back),
        cmocka_unit_test(a_slow_output_drops_live_frames_and_the_newest_wins),
        cmocka_unit_test(a_failure_ends_the_run_and_keeps_what_came_before),
        cmocka_unit_test(the_run_is_done_when_its_outputs_are),
        cmocka_unit_test(a_declared_event_reaches_those_that_want_it_even_from_an_output),
        cmocka_unit_test(an_undeclared_kind_or_field_fails_the_run),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
