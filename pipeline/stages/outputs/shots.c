// Writes a row for each shot: its times, how it began, and how much moved in it.
#include "pipeline/stages/analysis/camera.h"

enum { REMEMBERED = 64 };

typedef struct {
    int64_t first, last;
    double start, end;
    const char *transition;
    double transition_start, transition_end;
    bool in_transition;
    kg_similarity path;
    double camera_seconds, camera_travel;   // Of the steps in which the camera was not lost.
    double seconds, moving, subject_travel; // The last two are weighted by the share that moves.
} shot;

typedef struct {
    const char *path;

    kg_record_file *file;
    kg_record record;
    const char *camera_column, *subject_column;
    int count; // Of the shots that have begun.
    shot now;
    double times[REMEMBERED]; // A ring, of the latest frames but the duplicates.
    int64_t steps;
} shots;

static const kg_option options[] = {
    {KG_OPTION(shots, path, KG_TEXT), .required = true,
     .help = "A row for each shot: .csv, .jsonl, or - for JSON Lines on standard output"},
    {0}};

static const kg_flag flags[] = {{.name = "shots", .value = "FILE", .option = "path"}, {0}};

static kg_status plan_shots(kg_stage *stage) {
    const shots *self = stage->state;
    kg_will_write(stage, self->path);
    return kg_record_file_check(self->path, stage->log);
}

static kg_status start_shots(kg_stage *stage) {
    shots *self = stage->state;
    self->camera_column = kg_units_column(&stage->source->units, "camera_speed", stage->arena);
    self->subject_column = kg_units_column(&stage->source->units, "subject_speed", stage->arena);
    return kg_record_file_open(&self->file, self->path, NULL, stage->log);
}

static kg_status write_shot(shots *self) {
    const shot *now = &self->now;
    kg_record *record = &self->record;
    record->count = 0;
    kg_record_integer(record, "shot", self->count);
    kg_record_integer(record, "first_frame", now->first);
    kg_record_integer(record, "last_frame", now->last);
    kg_record_precise(record, "start", now->start, KG_TIME_DECIMALS);
    kg_record_precise(record, "end", now->end, KG_TIME_DECIMALS);
    kg_record_precise(record, "duration", now->end - now->start, KG_TIME_DECIMALS);
    kg_record_text(record, "transition", now->transition);
    kg_record_precise(record, "transition_start", now->transition_start, KG_TIME_DECIMALS);
    kg_record_precise(record, "transition_end", now->transition_end, KG_TIME_DECIMALS);
    kg_record_speed(record, self->camera_column, now->camera_travel / now->camera_seconds);
    kg_record_number(record, "camera_dx", now->path.dx);
    kg_record_number(record, "camera_dy", now->path.dy);
    kg_record_number(record, "camera_rotation", now->path.rotation);
    kg_record_number(record, "camera_zoom", now->path.zoom);
    kg_record_number(record, "subject_share", now->moving / now->seconds);
    kg_record_speed(record, self->subject_column,
                    now->moving > 0 ? now->subject_travel / now->moving : 0 / now->seconds);
    return kg_record_file_write(self->file, record);
}

static void begin_shot(shots *self, const kg_frame *frame, const kg_motion *motion) {
    static const char *const names[] = {[KG_NO_CUT] = "start",
                                        [KG_HARD_CUT] = "cut",
                                        [KG_DISSOLVE] = "dissolve",
                                        [KG_FADE] = "fade",
                                        [KG_WIPE] = "wipe"};
    kg_edit edit = motion->transition == KG_TRANSITION_CUT ? motion->edit : (kg_edit){0};
    int64_t back = kg_clamp(edit.steps - 1, 0, (int)fmin((double)self->steps - 1, REMEMBERED - 1));
    self->count++;
    self->now = (shot){.first = frame->number,
                       .start = frame->time,
                       .transition = names[edit.kind],
                       .transition_start =
                           back ? self->times[(self->steps - 1 - back) % REMEMBERED] : frame->time,
                       .transition_end = frame->time,
                       .in_transition = edit.kind > KG_HARD_CUT};
}

static void add_step(shot *now, const kg_background *background) {
    double interval = background->interval, moving = background->moving * interval;
    now->seconds += interval;
    now->moving += moving;
    now->subject_travel += moving * kg_mean_speeds_of(background).of_subject;
    if (!background->fit.lost) {
        now->camera_seconds += interval;
        now->camera_travel +=
            kg_units_speed(background->units, background->move.dx, background->move.dy, 1);
    }
}

static kg_status process_shots(kg_stage *stage) {
    shots *self = stage->state;
    const kg_background *background = stage->inputs[0].product;
    const kg_frame *frame = stage->frame;
    shot *now = &self->now;
    kg_status status = KG_OK;
    if (background->transition != KG_TRANSITION_DUPLICATE)
        self->times[self->steps++ % REMEMBERED] = frame->time;
    if (background->transition == KG_TRANSITION_CUT)
        now->end = frame->time;
    if (!self->count || !kg_has_vectors(background->transition)) {
        status = self->count ? write_shot(self) : KG_OK;
        begin_shot(self, frame, background->motion);
    } else if (now->in_transition &= background->motion->edit.in_progress) {
        now->transition_end =
            fmax(now->start,
                 self->times[(self->steps + REMEMBERED - 1 - KG_LINGERING_STEPS) % REMEMBERED]);
    } else if (background->transition == KG_TRANSITION_MEASURED && !background->in_transition) {
        add_step(now, background);
    }
    now->last = frame->number;
    now->end = frame->time + 1 / stage->source->rate;
    now->path = background->path;
    return status;
}

static kg_status finish_shots(kg_stage *stage) {
    shots *self = stage->state;
    kg_status status = self->count ? write_shot(self) : KG_OK,
              closed = kg_record_file_close(&self->file);
    kg_record_free(&self->record);
    return status ? status : closed;
}

const kg_stage_type kg_shots_stage = {
    .name = "shots",
    .help =
        "Writes each shot's times, its transition, and how much the camera and the subject moved",
    .state_size = sizeof(shots),
    .options = options,
    .flags = flags,
    .inputs = {{&kg_background_product}},
    .plan = plan_shots,
    .start = start_shots,
    .process = process_shots,
    .finish = finish_shots,
};
