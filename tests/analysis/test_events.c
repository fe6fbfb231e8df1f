// Camera motion, objects and events through the program, on rendered scenes.
#include "tests/support/media.h"

#include "common/numbers.h"
#include "pipeline/training/scenes/scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WIDTH = 256, HEIGHT = 160, FRAMES = 50 };

// Sets up a frame of the scene, whose second layer is a 32 pixel box that is out of sight at first.
typedef void script(kg_scene *scene, int frame);

static void render(const char *path, int width, int height, int frames, script *direct) {
    kg_arena arena = {0};
    kg_random random = {7};
    kg_plane texture = kg_plane_alloc(&arena, 400, 400, 0),
             picture = kg_plane_alloc(&arena, width, height, 0);
    FILE *file = fopen(path, "wb");
    assert_true(file && !arena.failed);
    kg_scene_paint_texture(&texture, &random);
    fprintf(file, "YUV4MPEG2 W%d H%d F25:1 Cmono XCOLORRANGE=FULL\n", width, height);
    for (int frame = 0; frame < frames; frame++) {
        kg_layer wall = {texture, 200, 200,
                         1.3f,    1,   .pose = {(width - 1) / 2.0f, (height - 1) / 2.0f, 0, 1}};
        kg_layer box = {texture, 90, 310, 2, 1, 20, KG_SHAPE_BOX, 16, 16, .pose = {-99, -99, 0, 1}};
        kg_scene scene = {2, {wall, box}, .gain = 1, .noise = 2};
        direct(&scene, frame);
        assert_true(kg_scene_render(&scene, &random, &picture));
        fputs("FRAME\n", file);
        for (int y = 0; y < height; y++)
            fwrite(kg_plane_row(&picture, y), width, 1, file);
    }
    assert_int_equal(fclose(file), 0);
    kg_arena_free(&arena);
}

// At 100 px/s. Its centre passes x = 130 at frames 12.5 and 37.5.
static void there_and_back(kg_scene *scene, int frame) {
    scene->layers[1].pose.x = 180 - 4 * fabsf((float)frame - 25);
    scene->layers[1].pose.y = 80;
}

static void shake_and_switch(kg_scene *scene, int frame) {
    scene->layers[0].pose.x += 3 * sinf(1.3f * (float)frame);
    scene->layers[0].pose.y += 3 * cosf(0.9f * (float)frame);
    scene->gain = (frame < 25 ? 1 : 0.6f) + 0.03f * sinf(2 * (float)frame);
}

static void spiral(kg_scene *scene, int frame) {
    scene->layers[0].pose.angle = (float)frame * (float)(0.5 * M_PI / 180);
    scene->layers[0].pose.zoom = powf(1.004f, (float)frame);
}

static void blank_wall(kg_scene *scene, int frame) {
    there_and_back(scene, frame);
    scene->layers[0].contrast = 0;
}

static void visit(kg_scene *scene, int frame) {
    scene->layers[1].pose.x = 230 + 6 * (float)frame;
    scene->layers[1].pose.y = 200;
}

static void late_passage(kg_scene *scene, int frame) {
    if (frame >= 30 && frame < 45)
        there_and_back(scene, frame - 30);
}

static int set_up(void **state) {
    int status = enter_folder(state);
    render("box.y4m", WIDTH, HEIGHT, FRAMES, there_and_back);
    return status;
}

// Such as "motion_start cross:right". Surprise is the predictor's to judge, and is left out.
static const char *story_of(const char *records) {
    const char *story = "";
    json_t *events = parse_jsonl(records), *event;
    size_t i;
    json_array_foreach(events, i, event) {
        const char *type = text_at(event, "type");
        if (strcmp(type, "surprise") != 0)
            story = text_of("%s%s%s%s%s", story, *story ? " " : "", type,
                            strcmp(type, "cross") ? "" : ":",
                            strcmp(type, "cross") ? "" : text_at(event, "direction"));
    }
    return story;
}

#define story(...) story_of(kinegate("run", __VA_ARGS__, "--events", "-").out)

static void one_passage_crosses_there_and_back(void **state) {
    (void)state;
    const char *records = kinegate("run", "box.y4m", "--line", "gate=130,0,130,159", "--events",
                                   "-", "--set", "events.types=motion_start,motion_end,cross")
                              .out;
    assert_string_equal(story_of(records), "motion_start cross:right cross:left motion_end");
    for (int i = 0; i < 2; i++) {
        json_t *cross = json_array_get(parse_jsonl(records), 1 + i);
        assert_near(number_at(cross, "frame"), 13 + 25 * i, 1);
        assert_near(number_at(cross, "object"), 1, 0);
        assert_near(number_at(cross, "speed_px_s"), 100, 10);
        assert_string_equal(text_at(cross, "line"), "gate");
    }
}

static void shake_and_light_are_not_motion(void **state) {
    (void)state;
    render("shake.y4m", WIDTH, HEIGHT, FRAMES, shake_and_switch);
    assert_string_equal(story("shake.y4m", "--frames", "shake.jsonl"), "lighting");
    json_t *frames = read_jsonl("shake.jsonl");
    for (int i = 1; i < FRAMES; i++) {
        json_t *frame = json_array_get(frames, i);
        assert_near(number_at(frame, "camera.dx"), 3 * (sin(1.3 * i) - sin(1.3 * (i - 1))), 0.06);
        assert_near(number_at(frame, "camera.path.dy"), 3 * (cos(0.9 * i) - 1), 0.3);
        assert_near(number_at(frame, "motion.moving"), 0, 0.01);
    }
}

static void a_blank_wall_loses_the_camera_but_not_the_object(void **state) {
    (void)state;
    render("blank.y4m", WIDTH, HEIGHT, 20, blank_wall);
    assert_string_equal(story("blank.y4m", "--frames", "blank.jsonl"), "motion_start motion_end");
    json_t *frame = json_array_get(read_jsonl("blank.jsonl"), 10);
    assert_true(number_at(frame, "camera.lost") == 1 && isnan(number_at(frame, "camera.dx")));
}

static void a_spiral_has_rotation_zoom_divergence_and_curl(void **state) {
    (void)state;
    render("spiral.y4m", WIDTH, HEIGHT, 6, spiral);
    json_t *frames = parse_jsonl(kinegate("run", "spiral.y4m", "--frames", "-", "--fov", "40",
                                          "--capture-rate", "50", "--gradients", "g.npy")
                                     .out);
    assert_near(number_at(json_array_get(frames, 5), "camera.path.rotation"), 2.5, 0.1);
    assert_near(number_at(json_array_get(frames, 5), "camera.zoom"), 1.004, 0.0003);
    assert_near(number_at(json_array_get(frames, 5), "camera.roll_deg_s"), -25, 1);
    npy_array array = read_npy("g.npy");
    size_t cells = array.shape[1] * array.shape[2];
    double means[2] = {0, 0};
    for (size_t i = 0; i < 2 * cells; i++)
        means[i % 2] += array.values[2 * cells * 3 + i] / (double)cells;
    assert_true(isnan(array.values[0]));
    assert_near(means[0], 2 * 0.004 * 50, 0.05);
    assert_near(means[1], 2 * 0.5 * M_PI / 180 * 50, 0.1);
}

static void zones_filters_and_ignoring_select_events(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"--zone", "far=0,0,255,40", ""},
        {"--zone", "near=150,60,220,60,220,110", "motion_start motion_end"},
        {"--ignore", "all=0,40,255,120", ""},
        {"--set", "zones.min_size=60", ""},
        {"--set", "zones.max_size=20", ""},
        {"--set", "zones.min_speed=150", ""},
        {"--set", "zones.max_speed=50", ""},
        {"--set", "zones.min_duration=3", ""},
        {"--set", "zones.directions=up,down", ""},
        {"--set", "zones.directions=left", "motion_start motion_end"}};
    for (int i = 0; i < KG_COUNT(cases); i++)
        assert_string_equal(story("box.y4m", cases[i][0], cases[i][1], "--set",
                                  "events.types=motion_start,motion_end"),
                            cases[i][2]);
}

static void objects_are_exported_in_real_units(void **state) {
    (void)state;
    json_t *frame = json_array_get(
        parse_jsonl(kinegate("run", "box.y4m", "--frames", "-", "--tracks", "mot.txt", "--scale",
                             "0.2 mm/px", "--zone", "a \"b\"=0,0,255,159")
                        .out),
        20);
    json_t *object = json_array_get(json_at(frame, "objects"), 0);
    assert_near(number_at(object, "x") + number_at(object, "width") / 2, 160, 4);
    assert_near(number_at(object, "height"), 32, 9);
    assert_near(number_at(object, "u_mm_s"), 20, 1.5);
    assert_near(number_at(frame, "zones.a \"b\".speed_mm_s"), 20, 3);
    const char *row = strstr(read_file("mot.txt", NULL), "\n21,1,");
    assert_non_null(row);
    // The record rounds to tenths, and the row to whole pixels.
    assert_near(strtod(row + strlen("\n21,1,"), NULL), number_at(object, "x") + 1, 0.56);
}

static void a_clip_has_its_lead_in_and_out(void **state) {
    (void)state;
    render("late.y4m", WIDTH, HEIGHT, 90, late_passage);
    json_t *events =
        parse_jsonl(kinegate("run", "late.y4m", "--clips", "clips/%03d.y4m", "--events", "-",
                             "--set", "events.types=motion_start,motion_end", "--set",
                             "clips.lead_in=0.8", "--set", "clips.lead_out=1.2")
                        .out);
    int first = (int)number_at(json_array_get(events, 0), "frame"),
        last = (int)number_at(json_array_get(events, 1), "frame");
    assert_in_range(first, 32, 38);
    assert_in_range(last, 43, 45);
    const char *clip = text_of("clips/%03d.y4m", first);
    assert_int_equal(count_lines(kinegate("run", clip, "--frames", "-").out),
                     20 + last - first + 1 + 30);
}

static void doubled_frames_keep_the_true_speed(void **state) {
    (void)state;
    ffmpeg("-i", "box.y4m", "-vf", "fps=50", "doubled.y4m");
    json_t *events = parse_jsonl(kinegate("run", "doubled.y4m", "--line", "gate=130,0,130,159",
                                          "--events", "-", "--set", "events.types=cross")
                                     .out);
    assert_int_equal(json_array_size(events), 2);
    for (int i = 0; i < 2; i++)
        assert_near(number_at(json_array_get(events, i), "speed_px_s"), 100, 10);
}

static void a_command_gets_records_as_text(void **state) {
    (void)state;
    outcome result =
        kinegate("run", "box.y4m", "--line", "$(touch pwned);=130,0,130,159", "--command", "tee",
                 "--command", "-a", "--command", "got > it", "--set", "command.parallel=1");
    assert_string_equal(story_of(read_file("got > it", NULL)),
                        "motion_start cross:right cross:left");
    assert_contains(read_file("got > it", NULL), "$(touch pwned);");
    assert_false(file_exists("pwned") || file_exists("it"));
    assert_int_equal(result.out_size, 0);
}

static void a_stuck_command_is_killed(void **state) {
    (void)state;
    outcome result = kinegate("run", "box.y4m", "--command", "sleep", "--command", "1000", "--set",
                              "command.timeout=0.1", "--frames", "-");
    assert_int_equal(count_lines(result.out), FRAMES);
    assert_contains(result.err, "timeout");
}

static void commands_are_tended_while_no_frame_comes(void **state) {
    (void)state;
    write_file("stuck.yaml", "stages:\n  clip: {type: source}\n"
                             "  watch: {type: zones, lines: {gate: [130, 0, 130, 159]}}\n"
                             "  alert: {type: command, parallel: 1, timeout: 0.3,\n"
                             "          run: [sh, -c, 'cat >> heard; exec sleep 1000']}\n");
    int ends[2];
    open_pipe(ends);
    process reader = in_background(
        ARGUMENTS(KINEGATE, "run", "-", "-c", "stuck.yaml", "--frames", "-"), ends[0], -1);
    expect_success(wait_for(start_with(ARGUMENTS("cat", "box.y4m"), -1, ends[1])));
    await_lines("heard", 3); // Each starts only once the one before is killed.
    close(ends[0]);
    close(ends[1]);
    assert_contains(expect_success(finish(reader, 0)).err, "failed 3 times of 3");
}

static void mistakes_are_named_before_any_work(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"--zone", "door=1,2,3", "zone 'door' has 3 numbers"},
        {"--zone", "door=0.1,0.1,0.9,0.9", "in pixels"},
        {"--zone", "door=900,900,950,950", "outside the 256x160 frame"},
        {"--line", "gate=5,5,5,5", "no length"},
        {"--command", "no-such-program now", "as a list"},
        {"--command", "./", "no such executable"},
        {"--clips", "clip.mp4", "%06d"},
        {"--clips", "%d/clip.mp4", "not a folder's"},
        {"--clips", "http://me:secret@127.0.0.1:1/%d.mp4", "to a URL"},
        {"--end", "0", "--end"},
        {"--gradients", "g.txt", ".npy or .csv"},
        {"--summary", "s.gif", ".png"}};
    for (int i = 0; i < KG_COUNT(cases); i++) {
        outcome result =
            try_kinegate("run", "box.y4m", "--events", "never.jsonl", cases[i][0], cases[i][1]);
        assert_int_equal(result.status, 2);
        assert_contains(result.err, cases[i][2]);
        assert_false(file_exists("never.jsonl"));
    }
}

static const char *sample(const char *name) {
    return text_of("%s/samples/%s.yaml", SOURCE_FOLDER, name);
}

static double last_in_column(const char *path, const char *column) {
    const char *table = read_file(path, NULL), *heading = strstr(table, column), *value = table;
    assert_non_null(heading);
    for (const char *end = table; (end = strchr(end, '\n')) && *++end;)
        value = end;
    for (const char *next = table; next < heading; next++)
        if (*next == ',')
            value += strcspn(value, ",") + 1;
    return strtod(value, NULL);
}

static void the_sample_pipelines_answer_their_questions(void **state) {
    (void)state;
    render("visit.y4m", 640, 360, 22, visit);
    kinegate("run", "visit.y4m", "-c", sample("security"));
    assert_string_equal(story_of(read_file("events.jsonl", NULL)),
                        "motion_start cross:right motion_end");
    assert_string_equal(story_of(read_file("crossings.jsonl", NULL)), "cross:right");
    assert_int_equal(count_lines(run("ls", "visits").out), 1);

    make_pan("pan.y4m", 640, 360, 4);
    kinegate("run", "pan.y4m", "-c", sample("drone"));
    double focal = 320 / tan(42 * M_PI / 180);
    assert_near(last_in_column("flight.csv", "camera_yaw_deg_s"), 50 / focal * 180 / M_PI, 2.5);
    kinegate("run", "pan.y4m", "-c", sample("microscope"));
    assert_near(last_in_column("speeds.csv", "zones_inlet_speed_mm_s"), 2 * 0.002 * 200, 0.02);
    assert_near(last_in_column("speeds.csv", "zones_outlet_direction_deg"), 180, 1);
    assert_true(file_exists("flight.motion.mp4") && file_exists("flow.mp4"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_passage_crosses_there_and_back),
        cmocka_unit_test(shake_and_light_are_not_motion),
        cmocka_unit_test(a_blank_wall_loses_the_camera_but_not_the_object),
        cmocka_unit_test(a_spiral_has_rotation_zoom_divergence_and_curl),
        cmocka_unit_test(zones_filters_and_ignoring_select_events),
        cmocka_unit_test(objects_are_exported_in_real_units),
        cmocka_unit_test(a_clip_has_its_lead_in_and_out),
        cmocka_unit_test(doubled_frames_keep_the_true_speed),
        cmocka_unit_test(a_command_gets_records_as_text),
        cmocka_unit_test(a_stuck_command_is_killed),
        BACKGROUND_TEST(commands_are_tended_while_no_frame_comes),
        cmocka_unit_test(mistakes_are_named_before_any_work),
        cmocka_unit_test(the_sample_pipelines_answer_their_questions),
    };
    return cmocka_run_group_tests(tests, set_up, leave_folder);
}
