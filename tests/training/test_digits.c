// Sorokin's recipes, made small, on generated IDX files.
#include "tests/support/resuming.h"

#include "common/numbers.h"
#include "common/random.h"
#include "io/data/image.h"
#include "pipeline/training/papers/shift_pairs.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { WIDTH = 14, HEIGHT = 3, AREA = WIDTH * HEIGHT, TAUGHT = 2000, SCORED = 300, UNITS = 24 };
static const char TRAIN[] = "mnist/train-images-idx3-ubyte",
                  TEST[] = "mnist/t10k-images-idx3-ubyte";

// Random dots, which no shift takes out of sight.
static void draw_dots(uint8_t pixels[AREA], kg_random *random) {
    for (int i = 0; i < AREA; i++) {
        bool inside = i % WIDTH >= 3 && i % WIDTH < WIDTH - 3;
        pixels[i] = inside && kg_random_chance(random, 0.4f) ? 200 : 60;
    }
}

// `count` images follow the header, whatever it says.
static void write_idx(const char *path, const uint32_t header[4], int count) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    for (int i = 0; i < 4; i++)
        fwrite(&(uint32_t){htonl(header[i])}, 4, 1, file);
    kg_random random = {(uint64_t)count};
    for (int n = 0; n < count; n++) {
        uint8_t pixels[AREA];
        draw_dots(pixels, &random);
        fwrite(pixels, 1, AREA, file);
    }
    assert_int_equal(fclose(file), 0);
}

static int make_data(void **state) {
    int status = enter_folder(state);
    mkdir("mnist", 0700);
    write_idx(TRAIN, (uint32_t[]){0x803, TAUGHT, HEIGHT, WIDTH}, TAUGHT);
    write_idx(TEST, (uint32_t[]){0x803, SCORED, HEIGHT, WIDTH}, SCORED);
    expect_success(run("gzip", "-k", TRAIN, TEST));
    return status;
}

#define TRAINING(recipe, model)                                                                    \
    "train", text_of(SOURCE_FOLDER "/samples/papers/mnist-%s.yaml", recipe), "--data", ".", "-o",  \
        text_of("%s.safetensors", model), "--report", text_of("%s.json", model), "--set",          \
        "factors=48", "--set", "units=24", "--set", "batch=32", "--set", "spread=0.2",             \
        "--threads", "1"

static json_t *report_of(const char *model) {
    return json_array_get(read_jsonl(text_of("%s.json", model)), 0);
}

static void assert_same_files(const char *first, const char *second) {
    expect_success(run("cmp", first, second));
}

static void the_second_image_is_the_first_moved_by_its_shift(void **state) {
    (void)state;
    kg_training training = {.request = &(kg_training_request){0}, .log = &test_log};
    kg_shift_pairs taught, scored;
    kg_shift_data data = {TRAIN, "absent", .validation = 500, .largest_shift = 2, .wander = 1};
    assert_int_equal(kg_shift_pairs_read(&training, &data, 1, &taught, &scored), KG_OK);
    assert_int_equal(taught.images.count, TAUGHT - 500);
    kg_random random = {TAUGHT};
    int seen[5] = {0};
    for (int n = 0; n < TAUGHT; n++) {
        const kg_shift_pairs *pairs = n < taught.images.count ? &taught : &scored;
        int index = n % taught.images.count, start = pairs->starts[index];
        uint8_t pixels[AREA];
        float x[AREA], y[AREA];
        draw_dots(pixels, &random);
        kg_shift_pair(pairs, index, x, y);
        seen[pairs->classes[index]]++;
        for (int i = 3; i < AREA - 3; i++) {
            assert_near(x[i + start], pixels[i] > 127, 0);
            assert_near(y[i + start + pairs->classes[index] - 2], pixels[i] > 127, 0);
        }
    }
    for (int i = 0; i < KG_COUNT(seen); i++)
        assert_in_range(seen[i], 330, 470);
    kg_training_close(&training, KG_OK);
}

static void every_strategy_learns_and_has_its_curves(void **state) {
    (void)state;
    kinegate(TRAINING("strategies", "s"));
    json_t *report = report_of("s");
    json_t *const models[] = {report, json_at(report, "conditional"), json_at(report, "joint")};
    for (int i = 0; i < KG_COUNT(models); i++) {
        json_t *curve = json_at(models[i], "curve"), *last = json_array_get(curve, 19);
        assert_int_equal(json_array_size(curve), 20);
        assert_true(number_at(models[i], "accuracy") > 80);
        assert_near(number_at(last, "error"), 100 - number_at(models[i], "accuracy"), 1e-3);
        assert_near(number_at(last, "epoch"), 10, 0.02);
        assert_true(number_at(last, "reconstruction") <
                    0.6 * number_at(json_array_get(curve, 0), "reconstruction"));
    }
    const char *joint = kinegate("inspect", "s.joint.safetensors").out;
    assert_contains(joint, "strategy: joint\n");
    assert_contains(joint, "compare: []\n");
}

static void the_discriminative_and_hybrid_objectives_learn(void **state) {
    (void)state;
    kinegate(TRAINING("discriminative", "d"));
    assert_true(number_at(report_of("d"), "accuracy") > 90);
    assert_true(isnan(number_at(report_of("d"), "reconstruction")));
    kinegate(TRAINING("hybrid", "h"));
    assert_true(number_at(report_of("h"), "accuracy") > 90);
    assert_true(number_at(report_of("h"), "reconstruction") > 0);
}

// In percent.
static double neighbours_alike(npy_array hidden, npy_array shifts) {
    int hits = 0;
    for (int a = 0; a < SCORED; a++) {
        double best = INFINITY, shift = 0;
        for (int b = 0; b < SCORED; b++) {
            double distance = 0;
            for (int k = 0; k < UNITS; k++)
                distance += pow(hidden.values[a * UNITS + k] - hidden.values[b * UNITS + k], 2);
            if (a != b && distance < best) {
                best = distance;
                shift = shifts.values[b];
            }
        }
        hits += shift == shifts.values[a];
    }
    return 100.0 * hits / SCORED;
}

static void each_label_case_exports_its_hidden_units(void **state) {
    (void)state;
    kinegate(TRAINING("labels", "l"));
    json_t *report = report_of("l");
    npy_array shifts = read_npy("l.shifts.npy");
    assert_true(shifts.dimensions == 1 && shifts.shape[0] == SCORED);
    const char *const cases[] = {"", "unlabelled.", "merged."};
    for (int i = 0; i < KG_COUNT(cases); i++) {
        npy_array hidden = read_npy(text_of("l.%shidden.npy", cases[i]));
        assert_true(hidden.dimensions == 2 && hidden.shape[0] == SCORED &&
                    hidden.shape[1] == UNITS);
        assert_near(number_at(report, text_of("%sseparation.neighbours", cases[i])),
                    neighbours_alike(hidden, shifts), 1);
    }
    assert_true(number_at(report, "separation.probe") > 80);
    assert_true(number_at(report, "merged.accuracy") > 70);
    assert_true(isnan(number_at(report, "unlabelled.accuracy")));
    assert_contains(kinegate("inspect", "l.merged.safetensors").out, "labels: 5\n");
}

static void a_side_file_is_not_overwritten(void **state) {
    (void)state;
    const char *const files[] = {"p.merged.hidden.npy", "p.shifts.npy", "p.unlabelled.safetensors"};
    for (int i = 0; i < KG_COUNT(files); i++) {
        write_file(files[i], "precious");
        outcome result = try_kinegate(TRAINING("labels", "p"));
        assert_int_not_equal(result.status, 0);
        assert_int_equal(count_lines(result.err), 1);
        assert_contains(result.err, files[i]);
        assert_string_equal(read_file(files[i], NULL), "precious");
        remove(files[i]);
    }
}

static void a_killed_comparison_resumes_to_the_same_end_on_any_threads(void **state) {
    (void)state;
#define SHARDED "--set", "batch=100", "--set", "epochs=6"
    kinegate(TRAINING("strategies", "whole"), SHARDED);
    kill_and_resume("cut.safetensors", 1, TRAINING("strategies", "cut"), SHARDED);
    assert_same_files("whole.safetensors", "cut.safetensors");
    assert_same_files("whole.joint.safetensors", "cut.joint.safetensors");
    assert_true(json_equal(json_at(report_of("whole"), "conditional"),
                           json_at(report_of("cut"), "conditional")));
}

static void a_folder_of_images_is_the_same_data(void **state) {
    (void)state;
    enum { COUNT = 12 };
    write_idx("few.idx", (uint32_t[]){0x803, COUNT, HEIGHT, WIDTH}, COUNT);
    mkdir("few", 0700);
    kg_random random = {COUNT};
    uint8_t pixels[AREA];
    for (int n = 0; n < COUNT; n++) {
        draw_dots(pixels, &random);
        kg_png_write_grey(text_of("few/%02d.png", n), &(kg_plane){pixels, WIDTH, WIDTH, HEIGHT},
                          NULL);
    }
    kinegate(TRAINING("hybrid", "file"), "--set", "train=few.idx");
    kinegate(TRAINING("hybrid", "folder"), "--set", "train=few");
    assert_true(
        json_equal(json_at(report_of("file"), "curve"), json_at(report_of("folder"), "curve")));
    kg_png_write_grey("few/odd.png", &(kg_plane){pixels, WIDTH, WIDTH, 2}, NULL);
    assert_contains(try_kinegate(TRAINING("hybrid", "odd"), "--set", "train=few").err,
                    "odd.png: 14x2 pixels");
}

static void expect_refusal(const char *recipe, const char *change, int status, const char *cause) {
    outcome result = try_kinegate(TRAINING(recipe, "none"), "--set", change);
    assert_int_equal(result.status, status);
    assert_int_equal(count_lines(result.err), 1);
    assert_contains(result.err, cause);
    assert_false(file_exists("none.safetensors"));
}

static void wrong_and_damaged_files_are_refused(void **state) {
    (void)state;
    const struct {
        uint32_t header[4];
        const char *cause;
    } cases[] = {{{0x801, 9}, "bad: holds labels"},
                 {{0xd03, 9, HEIGHT, WIDTH}, "bad: not an IDX file"},
                 {{0x803, 10, HEIGHT, WIDTH}, "truncated after 9 of its 10 images"},
                 {{0x803, 8, HEIGHT, WIDTH}, "goes on after its 8 images"},
                 {{0x803, 0, HEIGHT, WIDTH}, "nothing to read"},
                 {{0x803, UINT32_MAX, UINT32_MAX, 1}, "over the limit of 1 GiB"},
                 {{0x803, 1, 1, 9 * AREA}, "over the limit of 128"},
                 {{0x803, 9, WIDTH, HEIGHT}, "3x14 pixels, where the images before have 14x3"}};
    for (int i = 0; i < KG_COUNT(cases); i++) {
        write_idx("bad", cases[i].header, 9);
        expect_refusal("hybrid", "test=bad", 1, cases[i].cause);
    }
    expect_refusal("hybrid", "train=absent", 1, "absent: No such file");
    size_t size = 0;
    const char *packed = read_file(text_of("%s.gz", TEST), &size);
    FILE *file = fopen("bad", "wb");
    assert_non_null(file);
    fwrite(packed, 1, size - 8, file);
    fflush(file);
    expect_refusal("hybrid", "test=bad", 1, "bad: the file is truncated");
    fputs("checksum", file);
    fclose(file);
    expect_refusal("hybrid", "test=bad", 1, "bad: the compressed data is damaged");
}

static void impossible_recipes_are_refused(void **state) {
    (void)state;
    expect_refusal("hybrid", "labels=unlabelled", 2, "without labels");
    expect_refusal("labels", "largest_shift=1", 2, "merged labels need");
    expect_refusal("discriminative", "compare=joint", 2, "no strategies");
    expect_refusal("hybrid", "validation=2000", 2, "leaves none");
    expect_refusal("hybrid", "wander=11", 2, "out of sight");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_second_image_is_the_first_moved_by_its_shift),
        cmocka_unit_test(every_strategy_learns_and_has_its_curves),
        cmocka_unit_test(the_discriminative_and_hybrid_objectives_learn),
        cmocka_unit_test(each_label_case_exports_its_hidden_units),
        cmocka_unit_test(a_side_file_is_not_overwritten),
        cmocka_unit_test(a_killed_comparison_resumes_to_the_same_end_on_any_threads),
        cmocka_unit_test(a_folder_of_images_is_the_same_data),
        cmocka_unit_test(wrong_and_damaged_files_are_refused),
        cmocka_unit_test(impossible_recipes_are_refused)};
    return cmocka_run_group_tests(tests, make_data, leave_folder);
}
