// Places and speeds on the ground.
#include "pipeline/analysis/ground/footing.h"
#include "pipeline/analysis/units.h"
#include "tests/bench/road.h"
#include "tests/support/pushing.h"

#include <string.h>

enum { FRAMES = 100 }; // The first vehicle's passage.

static const road_view *const POLE = &ROAD_VIEWS[1];
static const char SQUARE[] = "100,50=0,30 200,50=7,30 290,220=7,0 20,220=0,0";
static char marks[256];

static kg_status resolve(kg_units *units, const char *ground, const char *speed_unit) {
    kg_unit_settings settings = {.ground = {1, &ground}, .speed_unit = speed_unit};
    return kg_units_resolve(units, &settings, 25, 1, &test_log);
}

static int film(void **state) {
    FILE *file = enter_folder(state) ? NULL : fopen("road.y4m", "w");
    if (!file)
        return -1;
    road_film(POLE, FRAMES, file);
    road_marks(POLE, marks);
    return fclose(file);
}

// With any number of marks, in any order, and as far from zero as a surveyor's are.
static void any_camera_is_recovered(void **state) {
    (void)state;
    kg_random random = {7};
    for (int round = 0; round < 300; round++) {
        road_view view = {.x = kg_random_between(&random, -8, 8),
                          .height = kg_random_scale(&random, 3, 40),
                          .turn = kg_random_between(&random, -20, 20),
                          .tilt = kg_random_between(&random, 5, 60)};
        double east = round % 2 ? 5e5 : 0, north = 10 * east;
        const char *text = "";
        for (int i = 0, first = kg_random_below(&random, 4); i < 4 + round % 5; i++) {
            int corner = (3 * i + first) % 4;
            double x = i < 4 ? corner % 2 * 8 - 4 : i - 6,
                   y = i < 4 ? (corner & 2 ? 30 : 12) : 3 * i;
            kg_point at = road_pixel(&view, x, y, 0);
            text = text_of("%s %.4f,%.4f=%.1f,%.1f", text, at.x, at.y, east + x, north + y);
        }
        kg_units units;
        assert_int_equal(resolve(&units, text, NULL), KG_OK);
        double x = kg_random_between(&random, -6, 6), y = kg_random_between(&random, 10, 60);
        kg_point at = road_pixel(&view, x, y, 0), sky = road_pixel(&view, 0, 1e4, 2 * view.height);
        kg_xy place = kg_ground_place(&units.ground, (kg_xy){at.x, at.y});
        assert_near(hypot(place.x - east - x, place.y - north - y), 0, 0.01);
        assert_true(isnan(kg_ground_place(&units.ground, (kg_xy){sky.x, sky.y}).x));
    }
}

static void points_are_read_as_people_write_them(void **state) {
    (void)state;
    static const char *const SAME[] = {
        "100,50=0,30;200,50=7,30;290,220=7,0;20,220=0,0",
        "20,220,0,0,200,50,7,30,100,50,0,30,290,220,7,0",
        "(100, 50) = (0, 30)\n(200, 50) = (7, 30)\n(290, 220) = (7, 0)\n(20, 220) = (0, 0) m\n"};
    kg_units units;
    for (int i = 0; i < KG_COUNT(SAME); i++) {
        assert_int_equal(resolve(&units, SAME[i], NULL), KG_OK);
        assert_near(kg_ground_place(&units.ground, (kg_xy){200, 50}).y, 30, 1e-6);
        assert_string_equal(units.travel.column, "m_s");
    }
    assert_int_equal(resolve(&units, text_of("%s ft", SQUARE), "mph"), KG_OK);
    assert_near(kg_travel_speed(&units, 88, 1), 60, 1e-9);
}

static void what_no_camera_could_see_is_refused(void **state) {
    (void)state;
    static const char *const WRONG[][2] = {
        {"100,50=0,30 200,50=7,30 290,220=7,0", "has 12 numbers"},
        {"100,50=0,30 200,50=7,5,30 290,220=7,5,0 20,220=0,0", "cannot be read at '=7,5,0"},
        {"100,50=0,30 200,50=7,30 290,220=7,0 20,220=0,nan", "cannot be read at 'nan'"},
        {"100,50=0,30 200,50=7,30 290,220=7,0 20,220=0,0 yards", "unit 'yards'"},
        {"100,50=7,30 200,50=0,30 290,220=7,0 20,220=0,0", "swapped"},
        {"100,50=0,30 200,50=7,30 290,220=7,0 180,90=0,0", "swapped"},
        {"100,50=0,30 200,50=7,30 300,50=7,0 20,220=0,0", "in line"},
        {"100,50=0,30 200,50=0,20 290,220=0,10 20,220=7,0", "in line"},
        {"100,50=0,30 100,50=0,30 290,220=7,0 20,220=0,0", "in line"},
        {"149,50=0,30 152,50=7,30 290,220=7,0 20,220=0,0", "horizon"},
        {"100,50=0,30 200,50=7,30 290,220=7,0 20,220=0,0 150,150=6,25", "do not fit"}};
    for (int i = 0; i < KG_COUNT(WRONG); i++) {
        assert_int_equal(resolve(&(kg_units){0}, WRONG[i][0], NULL), KG_INVALID);
        assert_contains(take_log(), WRONG[i][1]);
    }
    static const char *const FLAGS[][5] = {
        {"--ground", SQUARE, "--scale", "1 m/px", "cannot be combined"},
        {"--ground", SQUARE, "--speed-unit", "knots", "m/s, km/h, mph"},
        {"--speed-unit", "mph", "--end", "1", "need --ground or --scale"},
        {"--ground", "100,50=0,30 900,50=7,30", "--ground", "990,220=7,0 20,220=0,0",
         "point 2 lies outside"}};
    for (int i = 0; i < KG_COUNT(FLAGS); i++) {
        const char *const *flags = FLAGS[i];
        outcome refusal = try_kinegate("run", "road.y4m", "--tracks", "no.txt", flags[0], flags[1],
                                       flags[2], flags[3]);
        assert_int_equal(refusal.status, 2);
        assert_contains(refusal.err, flags[4]);
        assert_false(file_exists("no.txt"));
    }
}

static void assert_on_the_vehicle(double x, double y, int frame) {
    road_moment truth = road_at(POLE, frame);
    assert_near(x, truth.vehicle->x, 2);
    assert_near(y, truth.y - truth.vehicle->length / 2, 2);
}

static void a_vehicle_has_its_true_speed_in_every_output(void **state) {
    (void)state;
    kinegate("run", "road.y4m", "--ground", marks, "--speed-unit", "km/h", "--line",
             "gate=330,100,330,300", "--zone", "road=0,0,640,360", "--frames", "f.jsonl",
             "--events", "e.jsonl", "--tracks", "t.txt", "--set", "zones.min_speed=40", "--set",
             "zones.min_size=2");
    double truth = 3.6 * road_at(POLE, FRAMES / 2).speed;
    json_t *frames = read_jsonl("f.jsonl"), *event;
    double sum = 0;
    for (int frame = 40; frame < 90; frame++) {
        json_t *record = json_array_get(frames, frame),
               *object = json_array_get(json_at(record, "objects"), 0);
        double speed = number_at(object, "speed_km_h");
        sum += speed;
        assert_near(speed, truth, 0.1 * truth);
        assert_near(number_at(object, "v_km_h"), -speed, 0.03 * truth);
        assert_near(number_at(record, "zones.road.speed_km_h"), speed, 0.01);
        double x = number_at(object, "ground_x"), y = number_at(object, "ground_y");
        assert_on_the_vehicle(x, y, frame);
        assert_contains(read_file("t.txt", NULL), text_of(",%.10g,%.10g,0\n", x, y));
    }
    assert_near(sum / 50, truth, 0.05 * truth);
    size_t index;
    int crossings = 0;
    json_t *events = read_jsonl("e.jsonl");
    json_array_foreach(events, index, event) {
        if (!json_at(event, "line"))
            continue;
        crossings++;
        assert_near(number_at(event, "speed_km_h"), truth, 0.05 * truth);
        assert_on_the_vehicle(number_at(event, "ground_x"), number_at(event, "ground_y"),
                              (int)number_at(event, "frame"));
    }
    assert_int_equal(crossings, 1);
}

static void the_library_gives_them_in_real_time(void **state) {
    (void)state;
    kg_pipeline *pipeline = pipeline_with(
        ARGUMENTS("ground", marks, "capture-rate", "50", "line", "gate=330,100,330,300"));
    assert_int_equal(kg_pipeline_input(pipeline, "road.y4m"), KG_OK);
    kg_puller_settings settings = {sizeof settings, .give = KG_GIVE_OBJECTS | KG_GIVE_EVENTS};
    kg_puller *puller;
    assert_int_equal(kg_puller_open(&puller, pipeline, &settings), KG_OK);
    const kg_result *result;
    do
        assert_int_equal(kg_puller_next(puller, &result), KG_OK);
    while (!result->event_count || !result->events[0]->line);
    const kg_object_result *object = result->objects[0];
    const kg_event *event = result->events[0];
    assert_near(object->speed / road_at(POLE, (int)result->frame).speed, 2, 0.1);
    assert_on_the_vehicle(object->ground_x, object->ground_y, (int)result->frame);
    assert_true(event->speed == object->speed && event->ground_y == object->ground_y);
    assert_true(event->x == object->x && event->height == object->height);
    kg_puller_close(&puller);
    kg_pipeline_close(&pipeline);
}

// The clip moves 2 pixels a frame, and FFmpeg lays it in perspective, as a river is seen.
static void a_zone_measures_a_flat_surface(void **state) {
    (void)state;
    make_pan("flat.y4m", 320, 240, 4);
    ffmpeg("-i", "flat.y4m", "-vf", "perspective=70:40:250:40:0:240:320:240:sense=destination",
           "river.y4m");
    kinegate("run", "river.y4m", "--ground", "70,40=0,0 250,40=32,0 0,240=0,24 320,240=32,24",
             "--zone", "far=100,56,220,96", "--zone", "near=60,180,260,220", "--frames",
             "river.jsonl");
    json_t *last = json_array_get(read_jsonl("river.jsonl"), 3);
    for (const char *const *zone = ARGUMENTS("far", "near"); *zone; zone++) {
        assert_near(number_at(last, text_of("zones.%s.u_m_s", *zone)), -5, 0.1);
        assert_near(number_at(last, text_of("zones.%s.speed_m_s", *zone)), 5, 0.1);
    }
}

static void a_foot_out_of_view_is_unknown(void **state) {
    (void)state;
    kg_units units;
    kg_arena arena = {0};
    assert_int_equal(resolve(&units, marks, NULL), KG_OK);
    kg_footings *footings = kg_footings_alloc(&arena, &units.ground, ROAD_WIDTH, ROAD_HEIGHT);
    static kg_objects found = {3,
                               {{1, 0, .box = {300, 2, 320, 20}},
                                {2, 1, .box = {300, 300, 400, 359.5f}},
                                {3, 2, .box = {300, 200, 340, 240}}}};
    kg_footings_update(footings, &found, 0.04);
    for (int i = 0; i < found.count; i++) { // In the sky, cut off by the frame, and on the road.
        assert_int_equal(!isnan(found.objects[i].footing.place.x), i == 2);
        assert_int_equal(!isnan(found.objects[i].footing.velocity.x), i == 2);
    }
    found.objects[2].box = found.objects[1].box;
    for (int frame = 1; frame < 75; frame++) { // Its estimate lasts a while, but not for ever.
        kg_footings_update(footings, &found, 0.04);
        if (frame < 25 || frame > 60)
            assert_int_equal(!isnan(found.objects[2].footing.place.x), frame < 25);
    }
    kg_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_camera_is_recovered),
        cmocka_unit_test(points_are_read_as_people_write_them),
        cmocka_unit_test(what_no_camera_could_see_is_refused),
        cmocka_unit_test(a_vehicle_has_its_true_speed_in_every_output),
        cmocka_unit_test(the_library_gives_them_in_real_time),
        cmocka_unit_test(a_zone_measures_a_flat_surface),
        cmocka_unit_test(a_foot_out_of_view_is_unknown),
    };
    return cmocka_run_group_tests(tests, film, leave_folder);
}
