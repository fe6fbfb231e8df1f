// Prediction, surprise and acceleration as users get them, with the built-in models.
#include "tests/support/support.h"

#include "tests/bench/staged_scenes.h"

#include <stdio.h>
#include <string.h>

enum { WIDTH = 384, HEIGHT = 256, AREA = WIDTH * HEIGHT, FRAME_SIZE = AREA * 3 / 2 };
enum { TEXTURE = 256, MOMENT = 10 };

static staged_scene write_staged(const char *path, staging kind, int seed, int frames) {
    static uint8_t texels[TEXTURE * TEXTURE], pixels[FRAME_SIZE];
    kg_plane texture = {texels, TEXTURE, TEXTURE, TEXTURE}, luma = {pixels, WIDTH, WIDTH, HEIGHT};
    kg_scene_paint_texture(&texture, &(kg_random){5});
    staged_scene play = stage_scene(kind, seed, &texture, WIDTH, HEIGHT, MOMENT);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    fprintf(file, "YUV4MPEG2 W%d H%d F25:1 C420jpeg\n", WIDTH, HEIGHT);
    for (int frame = 0; frame < frames; frame++) {
        assert_true(render_staged(&play, frame, &luma));
        // Chroma is the luma at half size, so it moves too.
        for (int i = 0; i < AREA / 2; i++) {
            const uint8_t *block =
                pixels + i % (AREA / 4) / (WIDTH / 2) * 2 * WIDTH + i * 2 % WIDTH;
            pixels[AREA + i] =
                (uint8_t)((block[0] + block[1] + block[WIDTH] + block[WIDTH + 1]) / 4);
        }
        fputs("FRAME\n", file);
        fwrite(pixels, 1, sizeof pixels, file);
    }
    assert_int_equal(fclose(file), 0);
    return play;
}

static const uint8_t *frame_of(const char *y4m, int frame) {
    return (const uint8_t *)strchr(y4m, '\n') + 1 + frame * (FRAME_SIZE + 6) + 6;
}

static double psnr_of(const uint8_t *a, const uint8_t *b, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += (a[i] - b[i]) * (a[i] - b[i]);
    return 10 * log10(255 * 255 / fmax(sum / count, 0.1));
}

static const char *predicted(const char *clip, int horizon) {
    kinegate("run", clip, "--predicted", "out.y4m", "--frames", "out.jsonl", "--horizon",
             text_of("%d", horizon), "-y");
    return read_file("out.y4m", NULL);
}

static json_t *records_of(const char *clip) {
    return parse_jsonl(kinegate("run", clip, "--frames", "-").out);
}

static double figure(const json_t *records, int frame, const char *name) {
    return number_at(json_array_get(records, frame), text_of("prediction.%s", name));
}

static double gain_at(const json_t *records, int frame) {
    return figure(records, frame, "psnr") - figure(records, frame, "psnr_repeat");
}

static void never_depends_on_the_frame_predicted_or_later_ones(void **state) {
    (void)state;
    enum { SHARED = 7, FRAMES = 12 };
    write_staged("a.y4m", ACCELERATING, 1, FRAMES);
    // What follows the shared frames: another scene, a repeat, and a small change.
    const char *const endings[] = {"vflip=enable='gte(n,7)'", "loop=5:1:7,setpts=N/25/TB",
                                   "noise=alls=6:allf=t:enable='gte(n,7)'"};
    for (int horizon = 1; horizon <= 3; horizon += 2) {
        const char *first = predicted("a.y4m", horizon);
        for (int i = 0; i < KG_COUNT(endings); i++) {
            ffmpeg("-i", "a.y4m", "-vf", endings[i], "b.y4m");
            const char *second = predicted("b.y4m", horizon);
            int last = SHARED - 1 + horizon;
            for (int frame = 0; frame <= last; frame++)
                assert_memory_equal(frame_of(first, frame), frame_of(second, frame), FRAME_SIZE);
            assert_memory_not_equal(frame_of(first, last + 1), frame_of(second, last + 1), AREA);
        }
    }
}

static void starts_grey_then_repeats_then_reports_what_it_painted(void **state) {
    (void)state;
    write_staged("a.y4m", STEADY, 2, 8);
    const char *truth = read_file("a.y4m", NULL), *guess = predicted("a.y4m", 1);
    json_t *records = read_jsonl("out.jsonl");
    for (int i = 0; i < FRAME_SIZE; i++)
        assert_int_equal(frame_of(guess, 0)[i], 128);
    assert_memory_equal(frame_of(guess, 1), frame_of(truth, 0), FRAME_SIZE);
    for (int frame = 0; frame < 2; frame++)
        assert_true(json_is_null(json_at(json_array_get(records, frame), "prediction")));
    for (int frame = 2; frame < 8; frame++) {
        const uint8_t *real = frame_of(truth, frame), *last = frame_of(truth, frame - 1);
        const uint8_t *painted = frame_of(guess, frame);
        assert_near(figure(records, frame, "psnr"), psnr_of(painted, real, AREA), 1e-3);
        assert_near(figure(records, frame, "psnr_repeat"), psnr_of(last, real, AREA), 1e-3);
        assert_true(gain_at(records, frame) > 3);
        assert_true(psnr_of(painted + AREA, real + AREA, AREA / 2) >
                    psnr_of(last + AREA, real + AREA, AREA / 2) + 2);
    }
}

static void data_is_the_same_on_any_threads_and_with_or_without_colour(void **state) {
    (void)state;
    make_pan("pan.y4m", 330, 202, 8);
    const char *one = kinegate("run", "pan.y4m", "--frames", "-", "--threads", "1").out;
    assert_string_equal(one, kinegate("run", "pan.y4m", "--frames", "-", "--threads", "5",
                                      "--predicted", "pan.out.y4m")
                                 .out);
}

static void a_still_is_predicted_exactly(void **state) {
    (void)state;
    write_staged("a.y4m", STEADY, 3, 1);
    ffmpeg("-i", "a.y4m", "-vf", "loop=5:1", "still.y4m");
    const char *truth = read_file("still.y4m", NULL), *guess = predicted("still.y4m", 1);
    for (int frame = 1; frame < 6; frame++)
        assert_memory_equal(frame_of(guess, frame), frame_of(truth, frame), FRAME_SIZE);
}

static void learns_when_duplicates_come_and_is_not_surprised(void **state) {
    (void)state;
    make_pan("pan.y4m", WIDTH, HEIGHT, 30);
    ffmpeg("-i", "pan.y4m", "-vf", "fps=30", "padded.y4m");
    json_t *records = records_of("padded.y4m");
    for (int frame = 2; frame < 35; frame++)
        assert_true(figure(records, frame, "surprise") < 2);
    for (int frame = 12; frame < 35; frame++)
        if (number_at(json_array_get(records, frame), "duplicate"))
            assert_near(figure(records, frame, "psnr"), 58.13, 0.01);
        else
            assert_true(gain_at(records, frame) > 8);
}

static void a_sudden_change_is_not_expected_to_go_on(void **state) {
    (void)state;
    write_staged("a.y4m", STEADY, 3, 1);
    ffmpeg("-i", "a.y4m", "-vf", "loop=11:1,noise=c0s=2:c0f=t,eq=brightness=0.2:enable='gte(n,8)'",
           "lamp.y4m");
    assert_true(gain_at(records_of("lamp.y4m"), 9) > -0.5);
}

static void uses_timestamps_where_intervals_are_uneven(void **state) {
    (void)state;
    make_pan("pan.y4m", WIDTH, HEIGHT, 24);
    ffmpeg("-i", "pan.y4m", "-vf", "select='lt(n,8)+not(mod(n,2))'", "-fps_mode", "vfr", "-c:v",
           "ffv1", "uneven.mkv");
    json_t *records = records_of("uneven.mkv");
    for (int frame = 3; frame < 16; frame++) {
        assert_true(gain_at(records, frame) > 8);
        assert_true(figure(records, frame, "surprise") < 3);
    }
}

static void a_cut_is_no_surprise_and_resets_the_history(void **state) {
    (void)state;
    make_pan("pan.y4m", WIDTH, HEIGHT, 16);
    ffmpeg("-i", "pan.y4m", "-vf", "vflip=enable='gte(n,8)',hflip=enable='gte(n,8)'", "cut.y4m");
    json_t *records = records_of("cut.y4m");
    assert_true(number_at(json_array_get(records, 8), "cut"));
    assert_near(figure(records, 8, "surprise"), 0, 0);
    assert_true(json_is_null(json_at(json_array_get(records, 9), "prediction")));
    for (int frame = 10; frame < 16; frame++) {
        assert_true(gain_at(records, frame) > 8);
        assert_true(figure(records, frame, "surprise") < 2);
    }
}

static void ten_frames_ahead_still_beats_repeating(void **state) {
    (void)state;
    make_pan("pan.y4m", WIDTH, HEIGHT, 18);
    predicted("pan.y4m", 10);
    json_t *records = read_jsonl("out.jsonl");
    assert_true(json_is_null(json_at(json_array_get(records, 10), "prediction")));
    for (int frame = 13; frame < 18; frame++)
        assert_true(gain_at(records, frame) > 3);
}

// The layer that a cell and all around it show, now and in the two frames before, or -1.
static int steady_layer(staged_scene *play, int frame, int column, int row) {
    int layer = -1;
    for (int back = 0; back < 3; back++) {
        for (int i = 0; i <= MOVERS; i++)
            play->scene.layers[i].pose = pose_at(play, i, frame - back);
        for (int corner = 0; corner < 9; corner++) {
            int x = 8 * column + 4 + 10 * (corner % 3 - 1), y = 8 * row + 4 + 10 * (corner / 3 - 1);
            float u, v;
            int found = kg_scene_motion(&play->scene, (float)x, (float)y, &u, &v);
            if (layer >= 0 && found != layer)
                return -1;
            layer = found;
        }
    }
    return layer;
}

static void acceleration_matches_the_rendered_truth(void **state) {
    (void)state;
    enum { COLUMNS = WIDTH / 8, ROWS = HEIGHT / 8 };
    double error = 0, size = 0;
    for (int seed = 1; seed <= 6; seed++) {
        staged_scene play = write_staged("a.y4m", ACCELERATING, seed, MOMENT + 1);
        kinegate("run", "a.y4m", "--acceleration", "a.npy", "-y");
        const float *found = read_npy("a.npy").values + MOMENT * ROWS * COLUMNS * 2;
        for (int row = 2; row < ROWS - 2; row++)
            for (int column = 2; column < COLUMNS - 2; column++) {
                int layer = steady_layer(&play, MOMENT, column, row);
                if (layer < 0)
                    continue;
                const float *cell = found + 2 * (row * COLUMNS + column);
                error += hypotf(cell[0] - play.before[layer].du, cell[1] - play.before[layer].dv);
                size += hypotf(play.before[layer].du, play.before[layer].dv);
            }
    }
    print_message("acceleration: mean error %.2f of the true size\n", error / size);
    assert_true(size > 100);
    assert_near(error / size, 0, 0.25);
}

static void planted_moments_surprise_more_than_steady_movers(void **state) {
    (void)state;
    int wins = 0, contests = 0;
    for (int seed = 0; seed < 8; seed++) {
        write_staged("a.y4m", STOP + seed % 4, seed, MOMENT + 2);
        json_t *records = records_of("a.y4m");
        for (int frame = 5; frame <= MOMENT; frame++, contests++)
            wins += figure(records, MOMENT + 1, "surprise") > figure(records, frame, "surprise");
    }
    assert_near((double)wins / contests, 1, 0.1);
}

static void an_appearance_is_one_event_at_its_place(void **state) {
    (void)state;
    make_pan("pan.y4m", WIDTH, HEIGHT, 20);
    ffmpeg("-i", "pan.y4m", "-vf", "drawbox=96:64:32:32:white:fill:enable='gte(n,12)'", "box.y4m");
    json_t *events = parse_jsonl(kinegate("run", "box.y4m", "--events", "-", "--event-types",
                                          "surprise", "--surprise", "s.npy")
                                     .out);
    int surprises = 0;
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        if (strcmp(json_string_value(json_at(event, "type")), "surprise") != 0)
            continue;
        assert_near(number_at(event, "frame"), 12, 0);
        surprises++;
    }
    assert_int_equal(surprises, 1);
    outcome unasked = kinegate("run", "box.y4m", "--events", "-", "--timings");
    assert_null(strstr(unasked.out, "surprise"));
    assert_null(strstr(unasked.err, "\nnext "));
    const float *cells = read_npy("s.npy").values + 12 * (AREA / 64) * 2;
    assert_true(cells[2 * (9 * WIDTH / 8 + 13) + 1] > 10);
    assert_true(cells[2 * (3 * WIDTH / 8 + 25) + 1] < 1);
}

static double mean_gain(const json_t *records, int first, int end) {
    double sum = 0;
    for (int frame = first; frame < end; frame++)
        sum += gain_at(records, frame);
    return sum / (end - first);
}

static void a_sequence_model_predicts_at_any_size_and_horizon(void **state) {
    (void)state;
    write_file("balls.yaml",
               "model: sequence\ndata: {kind: balls, size: 12}\nsequences: 0\nbatch: 32\n"
               "whitening: {variance: 0.99, noise: 1, normalise: false}\npairs: changes\n"
               "first: {factors: 96, units: 48}\nsecond: {factors: 16, units: 8}\n"
               "prediction: {steps: [900, 300], emphasis: 1}\nscoring: {rollouts: 10}\n");
    kinegate("train", "balls.yaml", "-o", "balls.safetensors");
    // The model's own size, then a larger and wider frame, which it covers with windows.
    const char *const sizes[] = {"12x12", "150x96"};
    for (int i = 0; i < KG_COUNT(sizes); i++) {
        ffmpeg("-f", "lavfi", "-i",
               text_of("color=s=%s,format=gray,geq='255*exp(-pow((pow(X/H-0.2-0.03*N,2)+"
                       "pow(Y/H-0.3-0.02*N,2))/0.0144,2))'",
                       sizes[i]),
               "-frames:v", "18", "-pix_fmt", "yuv420p", "ball.y4m");
        for (int horizon = 1; horizon <= 2; horizon++) {
            json_t *records =
                parse_jsonl(kinegate("run", "ball.y4m", "--predictor", "balls.safetensors",
                                     "--horizon", text_of("%d", horizon), "--frames", "-",
                                     "--predicted", "ball.out.y4m", "-y")
                                .out);
            print_message("%s, %d ahead: %.1f dB over repeating\n", sizes[i], horizon,
                          mean_gain(records, 5, 18));
            assert_near(gain_at(records, horizon + 1), 0, 0); // It needs three frames.
            assert_true(mean_gain(records, 5, 18) > 2);
        }
    }
    // A frame that is smaller than the model, and a model of the first release.
    make_pan("tiny.y4m", 4, 38, 8);
    kinegate("run", "tiny.y4m", "--frames", "-", "--predictor",
             text_of("%s/tests/stored/sequence.safetensors", SOURCE_FOLDER));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(never_depends_on_the_frame_predicted_or_later_ones),
        cmocka_unit_test(starts_grey_then_repeats_then_reports_what_it_painted),
        cmocka_unit_test(data_is_the_same_on_any_threads_and_with_or_without_colour),
        cmocka_unit_test(a_still_is_predicted_exactly),
        cmocka_unit_test(learns_when_duplicates_come_and_is_not_surprised),
        cmocka_unit_test(a_sudden_change_is_not_expected_to_go_on),
        cmocka_unit_test(uses_timestamps_where_intervals_are_uneven),
        cmocka_unit_test(a_cut_is_no_surprise_and_resets_the_history),
        cmocka_unit_test(ten_frames_ahead_still_beats_repeating),
        cmocka_unit_test(acceleration_matches_the_rendered_truth),
        cmocka_unit_test(planted_moments_surprise_more_than_steady_movers),
        cmocka_unit_test(an_appearance_is_one_event_at_its_place),
        cmocka_unit_test(a_sequence_model_predicts_at_any_size_and_horizon)};
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
