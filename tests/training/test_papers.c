// The GAE's and HGAE's recipes, made small, on generated data; and the data against known truth.
#include "tests/support/support.h"

#include "common/numbers.h"
#include "io/data/image.h"
#include "pipeline/training/papers/augment.h"
#include "pipeline/training/papers/dataset.h"
#include "pipeline/training/scenes/scene.h"

#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#define RECIPES SOURCE_FOLDER "/samples/papers/"

static void write_photo(const char *path, int seed) {
    static uint8_t pixels[128 * 128];
    kg_plane photo = {pixels, 128, 128, 128};
    kg_scene_paint_texture(&photo, &(kg_random){seed});
    assert_int_equal(kg_png_write_grey(path, &photo, NULL), KG_OK);
}

static int make_data(void **state) {
    int status = enter_folder(state);
    expect_success(run("mkdir", "-p", "bsds/train", "bsds/val", "coil20/train", "coil20/test"));
    for (int i = 0; i < 5; i++)
        write_photo(text_of("bsds/%s/%d.png", i < 4 ? "train" : "val", i), i);
    expect_success(
        run("touch", "bsds/train/Thumbs.db", "bsds/val/.DS_Store", "coil20/train/desktop.ini"));
    for (int i = 0; i < 8; i++)
        make_pan(text_of("coil20/train/%d.y4m", i), 24 + 14 * i, 20, 120);
    make_pan("coil20/test/pan.y4m", 20, 96, 60);
    return status;
}

#define SMALL(recipe)                                                                              \
    "train", recipe, "--data", ".", "-y", "-o", "m.safetensors", "--report", "m.json", "--set",    \
        "batch=64", "--set", "first.factors=48", "--set", "first.units=16", "--set",               \
        "scoring={probe: 1500, validation: 200, test: 400, rollouts: 40}", "--set",                \
        "sequences=1500"

static json_t *report(void) {
    return json_array_get(read_jsonl("m.json"), 0);
}

static void train_briefly(const char *recipe) {
    bool deep = strstr(read_file(recipe, NULL), "\nsecond:");
    bool windows = strstr(read_file(recipe, NULL), "\nwindow:");
    bool endless = strstr(read_file(recipe, NULL), "\nsequences: 0");
    kinegate(SMALL(recipe), "--set", endless ? "sequences=0" : "sequences=1500", "--set",
             "data.size=10", "--set", windows ? "window=6" : "window=0", "--set",
             deep ? "second={factors: 16, units: 8}" : "second=", "--set", "first.steps=10",
             "--set", "prediction.steps=[250, 10]", "--set", "prediction.rate=0.01", "--set",
             "whitening={noise: 0.01, components: 20}");
}

static void every_recipe_runs_and_learns_to_predict(void **state) {
    (void)state;
    glob_t found;
    assert_int_equal(glob(RECIPES "[a-l]*.yaml", 0, NULL, &found), 0);
    assert_true(found.gl_pathc >= 8);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        train_briefly(found.gl_pathv[i]);
        print_message("%s: %.2f of repeating\n", strrchr(found.gl_pathv[i], '/') + 1,
                      number_at(report(), "error") / number_at(report(), "repeat.error"));
        assert_true(number_at(report(), "error") < number_at(report(), "repeat.error"));
        assert_int_equal(json_array_size(json_at(report(), "validation.errors")), 4);
        assert_int_equal(remove("m.rollouts.png"), 0);
    }
    globfree(&found);
}

static void both_objectives_and_optimisers_find_the_shifts(void **state) {
    (void)state;
    const char *const ways[][4] = {
        {"reconstructive", "first.steps=800", "first.rate=0.01", "first.noise=0.3"},
        {"predictive", "prediction.steps=[800]", "prediction.rate=0.02", "optimiser=adam"},
        {"predictive", "prediction.steps=[800]", "prediction.rate=0.5", "optimiser=sgd"}};
    for (int i = 0; i < KG_COUNT(ways); i++) {
        kinegate(SMALL(text_of(RECIPES "constshift-%s.yaml", ways[i][0])), "--set", "data.size=7",
                 "--set", "data.range=1", "--set", ways[i][1], "--set", ways[i][2], "--set",
                 ways[i][3], "--set", "decay=0");
        print_message("%.1f%%\n", number_at(report(), "accuracy"));
        // Chance is 12.5.
        assert_true(number_at(report(), "accuracy") > 24);
    }
}

static void table_2_has_its_cells_and_no_test_figure_unless_asked(void **state) {
    (void)state;
#define TINY_HGAE                                                                                  \
    SMALL(text_of(RECIPES "accrot.yaml")), "--set", "data.size=6", "--set", "first.steps=5",       \
        "--set", "second={factors: 8, units: 8, steps: 5}", "--set", "prediction.steps=[5]"
    kinegate(TINY_HGAE);
    json_t *tested = report();
    assert_int_equal(json_object_size(json_at(tested, "descriptors")), 4);
    assert_int_equal(json_object_size(json_at(tested, "pretrained.descriptors")), 4);
    assert_true(number_at(tested, "accuracy") == number_at(tested, "descriptors.second_layer"));
    kinegate(TINY_HGAE, "--set", "scoring.test=0", "--set", "data.test=missing");
    assert_null(json_at(report(), "accuracy"));
    // So the test data had no part in the model.
    assert_true(json_equal(json_at(report(), "validation"), json_at(tested, "validation")));
}

// Repeating a frame is known to cost about 11.8, which pins the balls' size, look and speed.
static void balls_are_the_usual_ones(void **state) {
    (void)state;
    enum { SIDE = 30, AREA = SIDE * SIDE, LENGTH = 40, COUNT = 150 };
    static float pixels[LENGTH * AREA];
    kg_dataset dataset = {.options = {.kind = KG_DATASET_BALLS, .size = SIDE}};
    double change = 0;
    for (int n = 0; n < COUNT; n++) {
        kg_dataset_draw(&dataset, KG_TEST, n, LENGTH, SIDE, pixels);
        double light = 0;
        for (int i = AREA; i < LENGTH * AREA; i++) {
            change += (pixels[i] - pixels[i - AREA]) * (pixels[i] - pixels[i - AREA]);
            light += i >= (LENGTH - 1) * AREA ? pixels[i] : 0;
        }
        // None has left the box, or passed through another.
        assert_near(light, 3 * M_PI * 3.6 * 3.6 * tgamma(1.25), 4);
    }
    assert_near(change / COUNT / (LENGTH - 1), 11.8, 0.3);
}

static void augmentation_is_the_same_for_each_seed_and_spares_the_frame_after(void **state) {
    (void)state;
    enum { LARGEST = 20, AREA = LARGEST * LARGEST };
    static float frames[3 * AREA], dark[2 * AREA], scratch[KG_AUGMENT_SCRATCH * AREA];
    kg_random random = {1};
    for (int side = 2; side <= LARGEST; side++) {
        int area = side * side;
        for (int i = 0; i < area; i++)
            frames[i] = frames[area + i] = frames[2 * area + i] = kg_random_between(&random, 0, 1);
        kg_augment(frames, dark, 2, side, &random, scratch);
        assert_memory_equal(frames, frames + area, area * sizeof(float));
        assert_memory_not_equal(frames, frames + 2 * area, area * sizeof(float));
        for (int i = 0; i < area; i++) {
            assert_near(frames[i], 0.6, 0.85);
            assert_near(frames[2 * area + i], 0.5, 0.5);
        }
    }
}

// On a ramp the brightness tells the place, so each sequence's motion can be read back.
static void shifts_have_the_classes_that_their_pixels_show(void **state) {
    (void)state;
    enum { SIZE = 200, SIDE = 13, AREA = SIDE * SIDE, COUNT = 2000 };
    static uint8_t ramps[2][SIZE * SIZE];
    for (int i = 0; i < SIZE * SIZE; i++) {
        ramps[0][i] = i % SIZE;
        ramps[1][i] = i / SIZE;
    }
    for (int way = 0; way < 3; way++) {
        bool accelerate = way > 0, backwards = way > 1;
        int counts[KG_SOURCE_CLASSES] = {0}, wrong = 0;
        for (int n = 0; n < COUNT; n++) {
            float shift[2], pixels[3 * AREA];
            int label = 0;
            for (int axis = 0; axis < 2; axis++) {
                kg_plane photo = {ramps[axis], SIZE, SIZE, SIZE};
                kg_dataset dataset = {{KG_DATASET_SHIFTS, .size = SIDE, .accelerate = accelerate,
                                       .backwards = backwards, .range = 3},
                                      .parts = {{1, &photo}}};
                label = kg_dataset_draw(&dataset, KG_TRAINING, n, 3, SIDE, pixels);
                float first = pixels[0] - pixels[AREA], second = pixels[AREA] - pixels[2 * AREA];
                shift[axis] = 255 * (accelerate ? second - first : second);
            }
            wrong += label != 4 * (hypotf(shift[0], shift[1]) > 2.3937) + 2 * (shift[1] < 0) +
                                  (shift[0] < 0);
            counts[label]++;
        }
        assert_true(wrong <= 1);
        for (int label = 0; label < KG_SOURCE_CLASSES; label++)
            assert_near(counts[label], COUNT / 8.0, 60);
    }
}

static void mistakes_are_named(void **state) {
    (void)state;
    mkdir("short", 0700);
    make_pan("short/clip.y4m", 32, 32, 3);
    mkdir("flat", 0700);
    ffmpeg("-f", "lavfi", "-i", "color=gray:64x64", "-frames:v", "2", "flat/%d.png");
    const char *const cases[][3] = {
        {"constrot-predictive", "first.unitz=3", "did you mean 'units'"},
        {"constrot-predictive", "batch=65", "multiple of shards"},
        {"constrot-predictive", "prediction.steps=[0]", "nothing to learn"},
        {"constrot-predictive", "prediction.steps=[0.5]", "whole numbers"},
        {"constrot-predictive", "sequences=99999999", "over 4 GiB"},
        {"constrot-predictive", "prediction.wear=0.5", "set sequences to 0"},
        {"constrot-predictive", "data.train=nowhere", "nowhere"},
        {"constshift-predictive", "data.train=flat", "no texture"},
        {"constrot-predictive", "batch", "OPTION=VALUE"},
        {"coil20", "data.train=short", "clip.y4m has 3 frames"}};
    remove("m.safetensors");
    for (int i = 0; i < KG_COUNT(cases); i++) {
        outcome result =
            try_kinegate(SMALL(text_of(RECIPES "%s.yaml", cases[i][0])), "--set", cases[i][1]);
        assert_true(result.status == 1 || result.status == 2);
        assert_contains(result.err, cases[i][2]);
        assert_false(file_exists("m.safetensors"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_recipe_runs_and_learns_to_predict),
        cmocka_unit_test(both_objectives_and_optimisers_find_the_shifts),
        cmocka_unit_test(table_2_has_its_cells_and_no_test_figure_unless_asked),
        cmocka_unit_test(balls_are_the_usual_ones),
        cmocka_unit_test(augmentation_is_the_same_for_each_seed_and_spares_the_frame_after),
        cmocka_unit_test(shifts_have_the_classes_that_their_pixels_show),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, make_data, leave_folder);
}
