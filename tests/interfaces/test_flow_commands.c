// kinegate flow, --flow and kinegate train, as users call them.
#include "tests/support/support.h"

#include "io/data/image.h"
#include "pipeline/training/scenes/scene.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { WIDTH = 96, HEIGHT = 64 };

static int set_up(void **state) {
    int failed = enter_folder(state);
    make_pan("pan.y4m", WIDTH, HEIGHT, 3);
    ffmpeg("-i", "pan.y4m", "%d.png");
    return failed;
}

static void expect_pan(const float *flow, double tolerance) {
    const float *middle = flow + 2 * (HEIGHT / 2 * WIDTH + WIDTH / 2);
    assert_near(middle[0], -2, tolerance);
    assert_near(middle[1], 0, tolerance);
}

static void expect_pan_in_flo(const char *path, double tolerance) {
    static struct {
        char tag[4];
        int32_t width, height;
        float flow[2 * WIDTH * HEIGHT];
    } file;
    size_t size = 0;
    const char *bytes = read_file(path, &size);
    assert_int_equal(size, sizeof file);
    memcpy(&file, bytes, size);
    assert_memory_equal(file.tag, "PIEH", 4);
    assert_true(file.width == WIDTH && file.height == HEIGHT);
    expect_pan(file.flow, tolerance);
}

static void flow_is_written_in_each_format(void **state) {
    (void)state;
    kinegate("flow", "1.png", "2.png", "-o", "a.flo");
    expect_pan_in_flo("a.flo", 0.05);
    kinegate("flow", "1.png", "2.png", "-o", "a.npy", "--preset", "accurate");
    npy_array array = read_npy("a.npy");
    assert_true(array.dimensions == 3 && array.shape[0] == HEIGHT && array.shape[1] == WIDTH);
    expect_pan(array.values, 0.05);
    kinegate("flow", "1.png", "2.png", "-o", "a.png", "--preset", "fast");
    assert_memory_equal(read_file("a.png", NULL), "\x89PNG", 4);
}

static void flow_gives_cells_confidence_and_units(void **state) {
    (void)state;
    kinegate("flow", "1.png", "2.png", "-o", "c.csv", "--vectors", "c.npy", "--confidence", "d.npy",
             "--scale", "0.5 mm/px", "--rate", "1000");
    const char *table = read_file("c.csv", NULL);
    assert_contains(table,
                    "frame,time,x,y,u,v,speed_mm_s,class_u,class_v,confidence\n1,0.001,4,4,");
    assert_int_equal(count_lines(table), 1 + WIDTH / 8 * HEIGHT / 8);
    const char *field = strstr(table, "\n1,0.001,52,36,");
    assert_non_null(field);
    double values[7];
    for (int i = 0; i < 7; i++)
        values[i] = strtod(field + 1, (char **)&field);
    assert_near(values[4], -2, 0.05);
    assert_near(values[6], 1000, 25);
    npy_array cells = read_npy("c.npy"), sure = read_npy("d.npy");
    assert_true(cells.dimensions == 3 && cells.shape[0] == HEIGHT / 8 && cells.shape[2] == 3);
    assert_near(cells.values[3 * (4 * WIDTH / 8 + 6)], values[4], 1e-4);
    assert_true(sure.dimensions == 2 && sure.shape[1] == WIDTH);
    assert_near(sure.values[HEIGHT / 2 * WIDTH + WIDTH / 2], 1, 0.2);
    assert_near(sure.values[HEIGHT / 2 * WIDTH], 0, 0.01); // It leaves the frame.
    assert_int_equal(try_kinegate("flow", "1.png", "2.png").status, 2);
    assert_int_equal(
        try_kinegate("flow", "1.png", "2.png", "-o", "e.npy", "--vectors", "e.npy").status, 2);
}

static void flow_refuses_mistakes_and_loses_nothing(void **state) {
    (void)state;
    ffmpeg("-i", "1.png", "-vf", "scale=48:32", "small.png");
    assert_contains(try_kinegate("flow", "1.png", "small.png", "-o", "b.flo").err, "48x32");
    assert_int_equal(try_kinegate("flow", "1.png", "none.png", "-o", "b.flo").status, 1);
    assert_false(file_exists("b.flo"));
    assert_int_equal(try_kinegate("flow", "1.png", "2.png", "-o", "b.txt").status, 2);
    assert_int_equal(try_kinegate("flow", "1.png", "2.png", "-y", "-o", "./2.png").status, 2);
    write_file("kept.flo", "mine");
    assert_int_not_equal(try_kinegate("flow", "1.png", "2.png", "-o", "kept.flo").status, 0);
    assert_string_equal(read_file("kept.flo", NULL), "mine");
}

static void a_video_gives_forward_flow_for_all_but_its_last_frame(void **state) {
    (void)state;
    kinegate("run", "pan.y4m", "--flow", "dense/%06d.flo");
    expect_pan_in_flo("dense/000000.flo", 0.05);
    expect_pan_in_flo("dense/000001.flo", 0.05);
    assert_false(file_exists("dense/000002.flo"));
}

static void training_gives_a_model_that_measures_motion(void **state) {
    (void)state;
    kg_arena arena = {0};
    kg_plane photo = kg_plane_alloc(&arena, 256, 256, 0);
    kg_scene_paint_texture(&photo, &(kg_random){1});
    assert_int_equal(mkdir("photos", 0700) || kg_png_write_grey("photos/a.png", &photo, NULL), 0);
    kg_arena_free(&arena);
    write_file("r.yaml", "{model: cfgrbm, scenes: 6, calibration_scenes: 1, filter_pairs: 6,\n"
                         " unit_pairs: 5, steps: 600, batch: 64, rate: 0.03}\n");
    kinegate("train", "r.yaml", "--data", ".", "--report", "r.json", "-o", "m.safetensors");
    // A model that always says zero is out by 1.1 px.
    assert_near(number_at(json_array_get(read_jsonl("r.json"), 0), "error"), 0, 0.85);
    kinegate("flow", "1.png", "2.png", "--model", "m.safetensors", "-o", "own.flo");
    expect_pan_in_flo("own.flo", 0.4);
}

static void a_bad_recipe_is_refused_with_its_line(void **state) {
    (void)state;
    write_file("bad.yaml", "model: cfgrbm\nstpes: 10\n");
    outcome result = try_kinegate("train", "bad.yaml", "-o", "bad.safetensors");
    assert_int_equal(result.status, 2);
    assert_contains(result.err, "bad.yaml:2");
    assert_contains(result.err, "'steps'");
    assert_false(file_exists("bad.safetensors"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flow_is_written_in_each_format),
        cmocka_unit_test(flow_gives_cells_confidence_and_units),
        cmocka_unit_test(flow_refuses_mistakes_and_loses_nothing),
        cmocka_unit_test(a_video_gives_forward_flow_for_all_but_its_last_frame),
        cmocka_unit_test(training_gives_a_model_that_measures_motion),
        cmocka_unit_test(a_bad_recipe_is_refused_with_its_line),
    };
    return cmocka_run_group_tests(tests, set_up, leave_folder);
}
