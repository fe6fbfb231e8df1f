// kinegate train and kinegate adapt for the predictor, and its model files.
#include "tests/support/resuming.h"

#include "models/prediction/model.h"
#include "pipeline/training/scenes/scene.h"

#include "io/data/image.h"

#include <string.h>
#include <sys/stat.h>

static const char RECIPE[] = "model: hgae\nclips: clips\nfilmed: 16\nrendered: 8\n"
                             "width: 64\nheight: 48\nbatch: 2\npretraining: 10\nhorizon: 3\n";

static int make_data(void **state) {
    int status = enter_folder(state);
    mkdir("clips", 0700);
    mkdir("photos", 0700);
    make_pan("clips/pan.y4m", 128, 96, 60);
    static uint8_t pixels[128 * 128];
    kg_plane photo = {pixels, 128, 128, 128};
    kg_scene_paint_texture(&photo, &(kg_random){3});
    assert_int_equal(kg_png_write_grey("photos/discs.png", &photo, NULL), KG_OK);
    // It swings to and fro every frame, which takes a model that has seen it to expect.
    ffmpeg("-loop", "1", "-i", "photos/discs.png", "-vf",
           "crop=96:64:'8+3*mod(n,2)+n/9':9,noise=c0s=2:c0f=t", "-frames:v", "90", "-pix_fmt",
           "yuv420p", "clips/swing.y4m");
    return status;
}

static double train(const char *more, const char *model, const char *threads) {
    write_file("recipe.yaml", text_of("%s%s", RECIPE, more));
    kinegate("train", "recipe.yaml", "--data", ".", "-o", model, "--report", "report.json", "-y",
             "--threads", threads);
    return number_at(json_array_get(read_jsonl("report.json"), 0), "psnr");
}

// Over repeating, in dB.
static double mean_gain(const char *clip, const char *model) {
    json_t *records = parse_jsonl(kinegate("run", clip, "--predictor", model, "--frames", "-").out);
    double sum = 0;
    for (size_t frame = 4; frame < json_array_size(records); frame++)
        sum += number_at(json_array_get(records, frame), "prediction.psnr") -
               number_at(json_array_get(records, frame), "prediction.psnr_repeat");
    return sum / (double)(json_array_size(records) - 4);
}

static void training_learns_and_resumes_to_the_same_on_any_threads(void **state) {
    (void)state;
    assert_true(train("steps: 1\n", "untrained.safetensors", "1") > 15);
    train("steps: 300\nvector_factors: 4\nsecond_vector_factors: 4\nlags: true\ncontext: levels\n"
          "transparent: 2\nrate: 0.02\northogonal: true\n",
          "one.safetensors", "1");
    double learnt = mean_gain("clips/swing.y4m", "one.safetensors") -
                    mean_gain("clips/swing.y4m", "untrained.safetensors");
    print_message("training gains %.1f dB\n", learnt);
    assert_true(learnt > 1);
    kill_and_resume("cut.safetensors", 2, "train", "recipe.yaml", "-o", "cut.safetensors");
    expect_success(run("cmp", "one.safetensors", "cut.safetensors"));
    assert_true(mean_gain("clips/pan.y4m", "one.safetensors") > 4);
}

static void one_layer_is_a_setting_and_impossible_sizes_are_refused(void **state) {
    (void)state;
    train("steps: 200\nsecond_factors: 0\nsecond_units: 0\n", "gae.safetensors", "1");
    assert_true(mean_gain("clips/pan.y4m", "gae.safetensors") > 4);
    write_file("odd.yaml", text_of("%sunits: 12\n", RECIPE));
    outcome result = try_kinegate("train", "odd.yaml", "--data", ".", "-o", "odd.safetensors");
    assert_int_equal(result.status, 2);
    assert_contains(result.err, "multiples of 8");
    assert_false(file_exists("odd.safetensors"));
}

static kg_predictor_model load(const char *path, kg_arena *arena) {
    kg_predictor_model model;
    assert_int_equal(kg_predictor_model_load(&model, path, arena, &test_log), KG_OK);
    return model;
}

static void the_products_predict_two_pictures_that_move_through_each_other(void **state) {
    (void)state;
    const char *glass = "split[a][b];[a]crop=96:96:2*n:n[c];[b]transpose,crop=96:96:9:30-n[d];"
                        "[c][d]blend=all_mode=average";
    ffmpeg("-loop", "1", "-i", "photos/discs.png", "-vf", glass, "-frames:v", "14", "-pix_fmt",
           "yuv420p", "glass.y4m");
    kg_arena arena = {0};
    kg_predictor_model model = load("builtin", &arena);
    kg_predictor_drop_products(&model, model.parameters);
    assert_int_equal(kg_predictor_model_save(&model, "bare.safetensors", "", NULL), KG_OK);
    kg_arena_free(&arena);
    double worth = mean_gain("glass.y4m", "builtin") - mean_gain("glass.y4m", "bare.safetensors");
    print_message("the products are worth %.1f dB\n", worth);
    assert_true(worth > 1);
}

static void a_mis_shaped_model_is_refused_by_name(void **state) {
    (void)state;
    kg_arena arena = {0};
    kg_predictor_model model = load("builtin", &arena);
    const int units[] = {model.sizes.units - 8, 4};
    for (int i = 0; i < KG_COUNT(units); i++) {
        model.weights.hgae.first.gate.units = units[i];
        assert_int_equal(kg_predictor_model_save(&model, "bent.safetensors", "", NULL), KG_OK);
        outcome result = try_kinegate("run", "clips/swing.y4m", "--predictor", "bent.safetensors",
                                      "--frames", "-");
        assert_int_not_equal(result.status, 0);
        assert_contains(result.err, "bent.safetensors");
    }
    kg_arena_free(&arena);
}

static void the_velocity_trainer_resumes_and_survives_divergence(void **state) {
    (void)state;
    write_file("v.yaml", "model: cfgrbm\nscenes: 3\ncalibration_scenes: 1\nsteps: 300\n"
                         "filter_pairs: 4\nunit_pairs: 2\n");
    kinegate("train", "v.yaml", "-o", "whole.safetensors");
    kill_and_resume("resumed.safetensors", 0, "train", "v.yaml", "-o", "resumed.safetensors");
    expect_success(run("cmp", "whole.safetensors", "resumed.safetensors"));
    outcome result = try_kinegate("train", "v.yaml", "-o", "last.safetensors", "--set", "rate=1",
                                  "--set", "decay=100");
    assert_int_equal(result.status, 1);
    assert_contains(result.err, "diverged");
    kinegate("run", "clips/swing.y4m", "--set", "velocity.model=last.safetensors", "--frames", "-");
}

static void adapting_fits_the_footage(void **state) {
    (void)state;
    kill_and_resume("own.safetensors", 0, "adapt", "clips/swing.y4m", "-o", "own.safetensors");
    assert_true(mean_gain("clips/swing.y4m", "own.safetensors") >
                mean_gain("clips/swing.y4m", "builtin") + 1);
}

static void adapting_never_writes_a_worse_model(void **state) {
    (void)state;
    // What is held back pans steadily, so learning that everything swings back does harm.
    ffmpeg("-loop", "1", "-i", "photos/discs.png", "-vf",
           "crop=64:64:'if(lt(n,60),3*mod(n,2),2*(n-60))':9", "-frames:v", "90", "-pix_fmt",
           "yuv420p", "turncoat.y4m");
    outcome result = kinegate("adapt", "turncoat.y4m", "-o", "kept.safetensors");
    assert_contains(result.err, "unchanged");
    kg_arena arena = {0};
    kg_predictor_model kept = load("kept.safetensors", &arena), builtin = load("builtin", &arena);
    assert_memory_equal(kept.parameters, builtin.parameters, kept.parameter_count * sizeof(float));
    kg_arena_free(&arena);
}

static void adapting_refuses_footage_with_nothing_to_learn(void **state) {
    (void)state;
    ffmpeg("-loop", "1", "-i", "photos/discs.png", "-frames:v", "30", "-pix_fmt", "yuv420p",
           "still.y4m");
    make_pan("brief.y4m", 64, 48, 2);
    const char *const clips[] = {"still.y4m", "brief.y4m", "missing.y4m"};
    for (int i = 0; i < KG_COUNT(clips); i++) {
        outcome result = try_kinegate("adapt", clips[i], "-o", "none.safetensors");
        assert_int_equal(result.status, 1);
        assert_int_equal(count_lines(result.err), 1);
        assert_false(file_exists("none.safetensors"));
    }
    assert_int_equal(try_kinegate("adapt", "clips/swing.y4m", "-o", "clips/swing.y4m", "-y").status,
                     2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(training_learns_and_resumes_to_the_same_on_any_threads),
        cmocka_unit_test(one_layer_is_a_setting_and_impossible_sizes_are_refused),
        cmocka_unit_test(the_products_predict_two_pictures_that_move_through_each_other),
        cmocka_unit_test(a_mis_shaped_model_is_refused_by_name),
        cmocka_unit_test(the_velocity_trainer_resumes_and_survives_divergence),
        cmocka_unit_test(adapting_fits_the_footage),
        cmocka_unit_test(adapting_never_writes_a_worse_model),
        cmocka_unit_test(adapting_refuses_footage_with_nothing_to_learn)};
    return cmocka_run_group_tests(tests, make_data, leave_folder);
}
