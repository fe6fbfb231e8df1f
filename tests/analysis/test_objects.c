// Objects, masks, zones and lines through the program, on painted scenes whose truth is known.
#include "tests/support/media.h"
#include "tests/support/painting.h"

#include "common/random.h"
#include "models/core/cpu.h"
#include "pipeline/analysis/geometry.h"

#include <stdio.h>
#include <string.h>

enum { MOST_THINGS = 2 };

#define GATE "--line", "gate=160,0,160,191"

// Where the things are in a frame. One with no area is absent.
typedef void choreography(float frame, kg_box things[MOST_THINGS]);
// Gives a pixel, from what `clear` paints.
typedef float nuisance(int frame, float x, float y);

static choreography *place;
static kg_box pillar;

static kg_box box_at(float x, float y, float width, float height) {
    return kg_box_about((kg_point){x, y}, (kg_point){width, height});
}

// How much of a pixel a box covers.
static float cover(kg_box box, float x, float y) {
    return kg_box_area(kg_box_common(box, box_at(x, y, 1, 1)));
}

// Painting takes most of these tests' time, so the ground is kept for whole pixels.
static float ground(float x, float y) {
    static float kept[PAINTED_HEIGHT][PAINTED_WIDTH];
    int column = (int)x, row = (int)y;
    if ((float)column != x || (float)row != y || column != kg_clamp(column, 0, PAINTED_WIDTH - 1) ||
        row != kg_clamp(row, 0, PAINTED_HEIGHT - 1))
        return 60 + scenery(0, x, y) / 2;
    if (kept[row][column] == 0)
        kept[row][column] = 60 + scenery(0, x, y) / 2;
    return kept[row][column];
}

static float clear(int frame, float x, float y) {
    static kg_box things[MOST_THINGS];
    static choreography *placed_by;
    static int placed_at;
    if (place && (placed_by != place || placed_at != frame)) {
        memset(things, 0, sizeof things);
        place((float)frame, things);
        placed_by = place;
        placed_at = frame;
    }
    float grey = ground(x, y);
    for (int i = 0; i < MOST_THINGS; i++) {
        if (x < things[i].left - 1 || x > things[i].right + 1 || cover(pillar, x, y) > 0)
            continue;
        float share = cover(things[i], x, y);
        kg_point at = kg_point_minus((kg_point){x, y}, kg_box_centre(things[i]));
        at = kg_point_scaled(at, 64 / kg_box_longer_side(things[i]));
        if (share > 0)
            grey += share * ((i ? -15.0f : 150.0f) + 0.45f * scenery(1, at.x, at.y) - grey);
    }
    return grey;
}

typedef struct {
    json_t *frames;
    const char *events;
} answers;

#define analyse(...)                                                                               \
    read_answers(kinegate("run", "clip.y4m", "-y", "--frames", "frames.jsonl", "--events", "-",    \
                          "--set", "events.types=motion_start,motion_end,cross", __VA_ARGS__)      \
                     .out)

static answers read_answers(const char *records) {
    answers found = {read_jsonl("frames.jsonl"), ""};
    json_t *events = parse_jsonl(records), *event;
    size_t i;
    json_array_foreach(events, i, event) {
        const char *type = text_at(event, "type");
        found.events =
            text_of("%s%s%s", found.events, i ? " " : "",
                    strcmp(type, "cross") ? type + strlen("motion_") : text_at(event, "direction"));
    }
    return found;
}

static void film(choreography *things, nuisance *trouble, int frames) {
    place = things;
    paint_clip("clip.y4m", frames, 1.5f, trouble);
}

static void film_at_5_a_second(choreography *things, int frames) {
    film(things, clear, frames);
    ffmpeg("-r", "5", "-i", "clip.y4m", "slow.y4m");
    assert_int_equal(rename("slow.y4m", "clip.y4m"), 0);
}

static json_t *objects_in(answers found, int frame) {
    return json_at(json_array_get(found.frames, frame), "objects");
}

static int last_id(answers found) {
    int last = 0;
    for (size_t frame = 0; frame < json_array_size(found.frames); frame++)
        for (size_t i = 0; i < json_array_size(objects_in(found, (int)frame)); i++)
            last = kg_max(last,
                          (int)number_at(json_array_get(objects_in(found, (int)frame), i), "id"));
    return last;
}

static kg_box box_of(const json_t *object) {
    float x = (float)number_at(object, "x") - 0.5f, y = (float)number_at(object, "y") - 0.5f;
    return (kg_box){x, y, x + (float)number_at(object, "width"),
                    y + (float)number_at(object, "height")};
}

// The identity of the object that is seen with a box that fits a thing, or 0.
static int id_on(answers found, int frame, int thing) {
    kg_box things[MOST_THINGS] = {0};
    place((float)frame, things);
    json_t *object;
    size_t i;
    json_array_foreach(objects_in(found, frame), i, object) {
        if (number_at(object, "seen") == 1 &&
            kg_box_share_inside(box_of(object), things[thing]) > 0.75f &&
            kg_box_share_inside(things[thing], box_of(object)) > 0.75f)
            return (int)number_at(object, "id");
    }
    return 0;
}

static void passing(float frame, kg_box *things) {
    things[0] = box_at(-60 + 5 * frame, 100, 40, 28);
}

static void masks_are_exact_in_every_format_and_on_every_cpu(void **state) {
    (void)state;
    film(passing, clear, 31);
    kg_arena arena = {0};
    answers found = analyse("--masks", "masks/%02d.png");
    kg_picture mask = picture_at("masks/30.png", 0, &arena);
    kg_box things[MOST_THINGS], around = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    passing(30, things);
    float wrong = 0;
    for (int y = 0; y < PAINTED_HEIGHT; y++)
        for (int x = 0; x < PAINTED_WIDTH; x++) {
            int shade = kg_plane_row(&mask.planes[0], y)[x];
            float truth = cover(things[0], (float)x, (float)y);
            assert_true(shade == 0 || shade == 255);
            wrong += (float)(shade ? truth == 0 : truth == 1);
            around = shade ? kg_box_around(around, box_at((float)x, (float)y, 1, 1)) : around;
        }
    assert_true(wrong < 0.06f * kg_box_area(things[0]));
    kg_box reported = box_of(json_array_get(objects_in(found, 30), 0));
    assert_memory_equal(&reported, &around, sizeof around);
    for (int i = 0; i < 2; i++) {
        const char *path = i ? "masks.mkv" : "masks.y4m";
        kinegate("run", "clip.y4m", "--masks", path);
        kg_picture same = picture_at(path, 30, &arena);
        assert_near(mean_difference(&same.planes[0], &mask.planes[0]), 0, 0);
    }
    for (kg_cpu cpu = 0; cpu < KG_CPU_BEST; cpu++) {
        if (kg_cpu_choose(cpu) != cpu)
            continue;
        kinegate("run", "clip.y4m", "-y", "--cpu", kg_cpu_names[cpu], "--masks", "masks.y4m");
        kg_picture other = picture_at("masks.y4m", 30, &arena);
        assert_near(mean_difference(&other.planes[0], &mask.planes[0]), 0, 0.1);
    }
    assert_contains(try_kinegate("run", "clip.y4m", "--masks", "masks.mp4").err, ".y4m or .mkv");
    kg_arena_free(&arena);
}

// It waits on the gate from frame 36 to 96.
static void stopping(float frame, kg_box *things) {
    things[0] = box_at(-20 + 5 * (kg_smaller(frame, 36) + kg_larger(frame - 96, 0)), 100, 40, 28);
}

static void what_stops_stays_boxed_and_is_counted_once(void **state) {
    (void)state;
    film(stopping, clear, 112);
    answers found = analyse(GATE, "--zone", "bay=130,70,190,130");
    assert_string_equal(found.events, "start end start right end");
    for (int frame = 14; frame < 112; frame++)
        assert_int_equal(id_on(found, frame, 0), 1);
    json_t *waiting = json_array_get(found.frames, 90);
    assert_near(number_at(waiting, "zones.bay.objects"), 1, 0);
    assert_near(number_at(waiting, "zones.bay.active"), 0, 0);
    assert_near(number_at(waiting, "zones.bay.dwell"), (90 - 28) / 25.0, 0.1);
    assert_near(number_at(json_array_get(objects_in(found, 90), 0), "speed_px_s"), 0, 2);

    found = analyse("--set", "objects.settle=1");
    assert_int_equal(json_array_size(objects_in(found, 90)), 0);
    assert_int_equal(id_on(found, 111, 0), 2); // And no ghost where it stood.
    assert_int_equal(last_id(found), 2);
}

static void an_identity_outlasts_a_pillar(void **state) {
    (void)state;
    pillar = box_at(160, 96, 70, 192);
    film(passing, clear, 66);
    pillar = (kg_box){0};
    answers found = analyse(GATE);
    assert_string_equal(found.events, "start right end");
    assert_near(number_at(json_array_get(objects_in(found, 44), 0), "seen"), 0, 0);
    assert_int_equal(id_on(found, 65, 0), 1);
    assert_int_equal(last_id(found), 1);
}

static void meeting(float frame, kg_box *things) {
    things[0] = box_at(40 + 4 * frame, 96, 20, 50);
    things[1] = box_at(280 - 4 * frame, 104, 20, 50);
}

static void two_that_meet_keep_their_identities(void **state) {
    (void)state;
    film(meeting, clear, 50);
    answers found = analyse("--line", "gate=190,0,190,191");
    assert_string_equal(found.events, "start left right end");
    for (int thing = 0; thing < 2; thing++) {
        assert_true(id_on(found, 20, thing) > 0);
        assert_int_equal(id_on(found, 49, thing), id_on(found, 20, thing));
    }
}

static void overtaking(float frame, kg_box *things) {
    things[0] = box_at(20 + 4 * frame, 86, 44, 26);
    things[1] = box_at(-70 + 7 * frame, 110, 44, 26);
}

// They come in as one, and part.
static void parting(float frame, kg_box *things) {
    things[0] = box_at(-30 + 4 * frame, 84 - 0.6f * kg_larger(frame - 14, 0), 36, 26);
    things[1] = box_at(-30 + 4 * frame, 108 + 0.6f * kg_larger(frame - 14, 0), 36, 26);
}

static void two_that_touch_are_counted_as_two(void **state) {
    (void)state;
    choreography *pairs[] = {overtaking, parting};
    for (int i = 0; i < KG_COUNT(pairs); i++) {
        film(pairs[i], clear, 52);
        answers found = analyse(GATE);
        assert_string_equal(found.events, "start right right end");
        assert_int_equal(id_on(found, 51, 0) * id_on(found, 51, 1), 1 * 2);
    }
}

static void pulling_away(float frame, kg_box *things) {
    things[0] = box_at(70 + 0.1f * powf(kg_larger(frame - 55, 0), 2), 100, 60, 30);
}

static void a_parked_car_leaves_no_ghost(void **state) {
    (void)state;
    film(pulling_away, clear, 96);
    answers found = analyse(GATE);
    assert_string_equal(found.events, "start right end");
    assert_int_equal(id_on(found, 95, 0), 1);
    assert_int_equal(last_id(found), 1);
}

static void crawling(float frame, kg_box *things) {
    things[0] = box_at(2 * (frame - 55) - 45, 100, 90, 40);
}

static float gravel(int frame, float x, float y) {
    (void)frame;
    return 2 * ground(fmodf(3 * x, PAINTED_WIDTH), fmodf(3 * y, PAINTED_HEIGHT)) - 120;
}

// Its outline has weaker edges of brightness than what it hides, as a ghost's has.
static void a_plain_thing_on_gravel_is_no_ghost(void **state) {
    (void)state;
    film(crawling, gravel, 125);
    ffmpeg("-i", "clip.y4m", "-filter_complex",
           "color=0xC86450:90x40:25[red];[0][red]overlay='2*(25*t-55)-90':80:shortest=1",
           "-pix_fmt", "yuv420p", "red.y4m");
    assert_int_equal(rename("red.y4m", "clip.y4m"), 0);
    answers found = analyse("-q");
    assert_int_equal(id_on(found, 124, 0), 1);
    assert_int_equal(last_id(found), 1);
}

static void creeping(float frame, kg_box *things) {
    things[0] = box_at(140 + 0.16f * frame, 100, 90, 50);
}

static void approaching(float frame, kg_box *things) {
    float nearness = 1 / (1 - frame / 130);
    things[0] = box_at(160, 96, 22 * nearness, 56 * nearness);
}

static void slow_travel_and_approach_are_objects(void **state) {
    (void)state;
    film(creeping, clear, 130);
    assert_string_equal(analyse("-q").events, "start end");
    film(approaching, clear, 60);
    assert_int_equal(id_on(analyse("-q"), 59, 0), 1);
}

static void speeding(float frame, kg_box *things) {
    things[0] = box_at(-275 + 56 * frame, 100, 50, 28);
}

static void a_fast_car_crosses_every_line_at_5_frames_a_second(void **state) {
    (void)state;
    film_at_5_a_second(speeding, 14);
    answers found = analyse("--line", "in=6,0,6,191", GATE, "--line", "out=313,0,313,191");
    assert_string_equal(found.events, "start right right right end");
}

// It enters in frame 15, and is whole in 19.
static void dashing(float frame, kg_box *things) {
    things[0] = box_at(-330 + 20 * frame, 100, 70, 40);
}

static void what_is_fast_is_boxed_once_it_is_in_view(void **state) {
    (void)state;
    film(dashing, clear, 22);
    assert_int_equal(id_on(analyse("-q"), 19, 0), 1);
}

static float shake(int frame, float x, float y) {
    return clear(frame, x + 4 * sinf(1.3f * (float)frame), y + 3 * cosf(0.9f * (float)frame));
}

static float flicker_and_switch(int frame, float x, float y) {
    return clear(frame, x, y) * ((frame < 36 ? 1 : 0.55f) + 0.04f * sinf(2 * (float)frame));
}

static float lamp(int frame, float x, float y) {
    return clear(frame, x, y) * (frame < 8 ? 0.6f : 0.6f + 0.5f * kg_clampf((x - 100) / 80, 0, 1));
}

static float headlights(int frame, float x, float y) {
    float across = (x - 420 + 9 * (float)frame) / 60, down = (y - 130) / 40;
    return clear(frame, x, y) * (0.5f + 0.6f * expf(-across * across - down * down));
}

static float passing_shadow(int frame, float x, float y) {
    float outside = kg_length(x - 440 + 8 * (float)frame, 2 * (y - 155)) - 40;
    return clear(frame, x, y) * kg_clampf(0.55f + outside / 12, 0.55f, 1);
}

static float hunting_focus(int frame, float x, float y) {
    float blur = frame > 8 ? 2.5f * fabsf(sinf((float)frame / 6)) : 0;
    return (clear(frame, x - blur, y) + clear(frame, x + blur, y) + clear(frame, x, y - blur) +
            clear(frame, x, y + blur)) /
           4;
}

// The last good row is smeared down the rest of the frame.
static float corruption(int frame, float x, float y) {
    return clear(frame, x, frame % 19 >= 17 ? kg_smaller(y, 130) : y);
}

// Flakes fall down columns, each at its own speed.
static float snow(int frame, float x, float y) {
    int column = (int)(x / 8);
    kg_random random = {(uint64_t)column + 1};
    float speed = kg_random_between(&random, 2, 5), top = kg_random_between(&random, 0, 96);
    float down = fmodf(y - top - speed * (float)frame + 9600, 96) - 48;
    return clear(frame, x, y) +
           110 * kg_clampf(2.8f - kg_length(x - 8 * (float)column - 4, down), 0, 1);
}

static float swaying_branches(int frame, float x, float y) {
    float sway = 6 * sinf((float)frame / 6 + y / 50);
    return y < 60 && x > 40 && x < 200 ? scenery(1, x + sway, y) : clear(frame, x, y);
}

static float river(int frame, float x, float y) {
    return y > 140 ? 60 + scenery(1, x + 1.5f * (float)frame, 3 * y) / 2 : clear(frame, x, y);
}

static void nuisances_are_no_objects_and_hide_none(void **state) {
    (void)state;
    nuisance *troubles[] = {shake,         flicker_and_switch, lamp, headlights,
                            hunting_focus, corruption,         snow, swaying_branches,
                            river,         passing_shadow};
    for (int i = 0; i < KG_COUNT(troubles); i++) {
        film(passing, troubles[i], 50);
        answers found = analyse(GATE);
        assert_string_equal(text_of("%d: %s, %d", i, found.events, last_id(found)),
                            text_of("%d: start right end, 1", i));
    }
}

static void a_new_white_balance_is_no_part_of_an_object(void **state) {
    (void)state;
    film(passing, clear, 50);
    ffmpeg("-i", "clip.y4m", "-vf", "colorchannelmixer=rr=1.15:bb=0.7:enable='gte(n,35)'",
           "-pix_fmt", "yuv420p", "warm.y4m");
    assert_int_equal(rename("warm.y4m", "clip.y4m"), 0);
    answers found = analyse("-q");
    for (int frame = 30; frame < 50; frame++)
        assert_int_equal(id_on(found, frame, 0), 1);
}

// From frame 50 they come out of one point, as the scene would if the camera went forwards.
static void oncoming(float frame, kg_box *things) {
    float nearness = 1 / (1 - (frame - 50) / 90);
    for (int i = 0; i < MOST_THINGS && frame >= 50; i++)
        things[i] = box_at(160 + (i ? -50.0f : 50.0f) * nearness, 30 + 50 * nearness, 70 * nearness,
                           50 * nearness);
}

static void traffic_before_a_shaking_camera_is_no_parallax(void **state) {
    (void)state;
    film(oncoming, shake, 90);
    json_t *objects = objects_in(analyse("-q"), 89);
    assert_int_equal(json_array_size(objects), 2);
    for (int i = 0; i < 2; i++)
        assert_near(number_at(json_array_get(objects, i), "speed_px_s"), 61, 15);
}

// One paces in a corner throughout. The other arrives after 10 s, at 5 frames a second.
static void pacing_and_arriving(float frame, kg_box *things) {
    things[0] = box_at(55 + 35 * sinf(frame / 4), 30, 24, 24);
    things[1] = box_at(340 - 10 * (frame - 50), 150, 40, 28);
}

static void a_busy_corner_hides_no_arrival(void **state) {
    (void)state;
    film_at_5_a_second(pacing_and_arriving, 62);
    assert_string_equal(analyse("-q").events, "start end start end");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(masks_are_exact_in_every_format_and_on_every_cpu),
        cmocka_unit_test(what_stops_stays_boxed_and_is_counted_once),
        cmocka_unit_test(an_identity_outlasts_a_pillar),
        cmocka_unit_test(two_that_meet_keep_their_identities),
        cmocka_unit_test(two_that_touch_are_counted_as_two),
        cmocka_unit_test(a_parked_car_leaves_no_ghost),
        cmocka_unit_test(a_plain_thing_on_gravel_is_no_ghost),
        cmocka_unit_test(slow_travel_and_approach_are_objects),
        cmocka_unit_test(a_fast_car_crosses_every_line_at_5_frames_a_second),
        cmocka_unit_test(what_is_fast_is_boxed_once_it_is_in_view),
        cmocka_unit_test(nuisances_are_no_objects_and_hide_none),
        cmocka_unit_test(a_new_white_balance_is_no_part_of_an_object),
        cmocka_unit_test(traffic_before_a_shaking_camera_is_no_parallax),
        cmocka_unit_test(a_busy_corner_hides_no_arrival),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
