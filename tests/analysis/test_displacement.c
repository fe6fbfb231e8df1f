// Points, displacement from a reference, and double frames, against known truth.
#include "common/numbers.h"
#include "common/random.h"
#include "pipeline/analysis/geometry.h"
#include "pipeline/kinegate.h"
#include "tests/support/media.h"

#include <stdio.h>
#include <string.h>

enum { WIDTH = 128, HEIGHT = 96, WAVES = 24, BAR = 30 };

// Where the first frame's content has gone, and where a bar in front of it begins.
typedef struct {
    float x, y, radians, bar;
} pose;

static kg_point place_of(pose at, float x, float y) {
    float across = x - WIDTH / 2.0f, down = y - HEIGHT / 2.0f;
    return (kg_point){WIDTH / 2.0f + at.x + across * cosf(at.radians) - down * sinf(at.radians),
                      HEIGHT / 2.0f + at.y + across * sinf(at.radians) + down * cosf(at.radians)};
}

// A sum of waves, which can be sampled anywhere with no interpolation.
static void draw_row(float row[WIDTH], pose at, int y, uint64_t seed) {
    kg_random random = {seed};
    for (int x = 0; x < WIDTH; x++)
        row[x] = 128;
    for (int wave = 0; wave < WAVES; wave++) {
        float frequency = 0.08f * powf(14, (float)wave / WAVES);
        float angle = kg_random_between(&random, 0, 7) + at.radians;
        float across = frequency * cosf(angle), down = frequency * sinf(angle);
        float phase = kg_random_between(&random, 0, 7) - across * (WIDTH / 2.0f + at.x) +
                      down * ((float)y - HEIGHT / 2.0f - at.y);
        for (int x = 0; x < WIDTH; x++)
            row[x] += 9 * sinf(phase + across * (float)x);
    }
}

static void film(const char *path, int frames, pose (*motion)(int frame)) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    fprintf(file, "YUV4MPEG2 W%d H%d F25:1 Cmono\n", WIDTH, HEIGHT);
    kg_random noise = {1};
    for (int frame = 0; frame < frames; frame++) {
        pose at = motion(frame);
        fputs("FRAME\n", file);
        for (int y = 0; y < HEIGHT; y++) {
            float scene[WIDTH], bar[WIDTH];
            draw_row(scene, at, y, 2);
            if (at.bar != 0)
                draw_row(bar, (pose){.x = at.bar}, y, 3);
            for (int x = 0; x < WIDTH; x++) {
                bool is_covered = at.bar != 0 && (float)x >= at.bar && (float)x < at.bar + BAR;
                float value = (is_covered ? bar : scene)[x] + kg_random_between(&noise, -3, 4);
                fputc((int)kg_clampf(value, 0, 255), file);
            }
        }
    }
    fclose(file);
}

static pose slow(int frame) {
    return (pose){0.23f * (float)frame, -0.11f * (float)frame, 0, 0};
}

static pose fast(int frame) {
    float turn = sinf((float)frame / 2);
    return (pose){22 * turn, 12 * sinf((float)frame / 3), 0.08f * turn, 0};
}

static pose passed(int frame) {
    return (pose){0.3f * (float)frame, 0.2f * (float)frame, 0, 5 * (float)frame - BAR};
}

static pose out_and_back(int frame) {
    return (pose){60 * sinf((float)frame * (float)M_PI / 29), 0, 0, 0};
}

static int set_up(void **state) {
    int status = enter_folder(state);
    film("slow.y4m", 101, slow);
    return status;
}

static json_t *follow(const char *path) {
    return parse_jsonl(kinegate("run", path, "--point", "a=80.5,50", "--points", "-").out);
}

static double error_of(const json_t *row, pose at) {
    kg_point truth = place_of(at, 80.5f, 50);
    return hypot(number_at(row, "x") - truth.x, number_at(row, "y") - truth.y);
}

static void a_point_does_not_drift(void **state) {
    (void)state;
    film("fast.y4m", 20, fast);
    for (int is_fast = 0; is_fast < 2; is_fast++) {
        json_t *rows = follow(is_fast ? "fast.y4m" : "slow.y4m");
        assert_int_equal(json_array_size(rows), is_fast ? 20 : 101);
        double mean = 0;
        for (int i = 0; i < (int)json_array_size(rows); i++) {
            const json_t *row = json_array_get(rows, i);
            mean += error_of(row, (is_fast ? fast : slow)(i)) / (double)json_array_size(rows);
            assert_true(number_at(row, "visible") == 1 && number_at(row, "confidence") > 0.8);
        }
        assert_near(mean, 0, is_fast ? 0.08 : 0.05);
    }
}

static void a_hidden_point_is_reported_and_found_again(void **state) {
    (void)state;
    for (int leaves = 0; leaves < 2; leaves++) {
        pose (*motion)(int) = leaves ? out_and_back : passed;
        film("hidden.y4m", 30, motion);
        json_t *rows = follow("hidden.y4m");
        int hidden = 0;
        for (int i = 0; i < 30; i++) {
            const json_t *row = json_array_get(rows, i);
            float x = place_of(motion(i), 80.5f, 50).x;
            float depth = leaves ? x - WIDTH : BAR / 2.0f - fabsf(x - motion(i).bar - BAR / 2.0f);
            hidden += depth > 3;
            if (depth > 3)
                assert_true(number_at(row, "visible") == 0 && number_at(row, "confidence") == 0);
            if (depth < -8)
                assert_true(number_at(row, "visible") == 1 && error_of(row, motion(i)) < 0.2);
        }
        assert_true(hidden >= 4);
    }
}

static void points_are_written_as_a_table(void **state) {
    (void)state;
    kinegate("run", "slow.y4m", "--start", "0.04", "--end", "0.12", "--point", "left, top=10,12.5",
             "--point", "b=0,95", "--points", "p.csv", "--frames", "f.jsonl");
    const char *table = read_file("p.csv", NULL);
    assert_contains(table, "frame,time,point,x,y,visible,confidence\n1,0.04,\"left, top\",10");
    assert_int_equal(count_lines(table), 5);
    assert_int_equal(json_array_size(json_at(json_array_get(read_jsonl("f.jsonl"), 1), "points")),
                     2);
    const char *const mistakes[][2] = {{"--point=a=128,5", "outside the 128x96"},
                                       {"--point=a=1,2,3", "two numbers"},
                                       {"--quiet", "--point NAME=X,Y"}};
    for (int i = 0; i < KG_COUNT(mistakes); i++) {
        outcome refused = try_kinegate("run", "slow.y4m", mistakes[i][0], "--points", "-");
        assert_int_equal(refused.status, 2);
        assert_contains(refused.err, mistakes[i][1]);
    }
}

static void a_points_trail_is_drawn(void **state) {
    (void)state;
    kinegate("run", "slow.y4m", "--point", "a=30,50", "--view", "points", "-o", "trail.y4m");
    kg_arena arena = {0};
    kg_picture drawn = picture_at("trail.y4m", 100, &arena);
    for (int frame = 20; frame <= 100; frame += 40) {
        kg_point at = place_of(slow(frame), 30, 50);
        int x = (int)lrintf(at.x) / 2, y = (int)lrintf(at.y) / 2;
        assert_true(hypot(kg_plane_row(&drawn.planes[1], y)[x] - 128,
                          kg_plane_row(&drawn.planes[2], y)[x] - 128) > 8);
    }
    assert_int_equal(kg_plane_row(&drawn.planes[1], 40)[10], 128);
    kg_arena_free(&arena);
}

// The mean error of a frame's cells, of those that stay well inside.
static double field_error(const npy_array *vectors, int entry, pose from, pose to) {
    enum { COLUMNS = WIDTH / 8, CELLS = COLUMNS * HEIGHT / 8 };
    double sum = 0;
    int count = 0;
    for (int i = 0; i < CELLS; i++) {
        const float *cell = vectors->values + 3 * ((size_t)entry * CELLS + i);
        int row = i / COLUMNS;
        float x = (float)(i % COLUMNS * 8) + 3.5f, y = (float)(row * 8) + 3.5f;
        kg_point there = place_of(to, x - from.x, y - from.y);
        if (there.x < 8 || there.y < 8 || there.x > WIDTH - 8 || there.y > HEIGHT - 8)
            continue;
        sum += hypotf(x + cell[0] - there.x, y + cell[1] - there.y);
        count++;
    }
    assert_true(count > 20);
    return sum / count;
}

static void displacement_does_not_add_up_errors(void **state) {
    (void)state;
    kinegate("run", "slow.y4m", "--reference", "0", "--vectors", "v.npy", "--frames", "v.jsonl");
    npy_array vectors = read_npy("v.npy");
    assert_int_equal(vectors.shape[0], 101);
    assert_near(field_error(&vectors, 0, slow(0), slow(0)), 0, 1e-3);
    assert_near(field_error(&vectors, 100, slow(0), slow(100)), 0, 0.06);
    const json_t *last = json_array_get(read_jsonl("v.jsonl"), 100);
    assert_near(number_at(last, "motion.u"), 23, 0.05);
    assert_near(number_at(last, "camera.dx"), 0.23, 0.05);
}

static pose far(int frame) {
    return (pose){5 * (float)frame, 0, 0.004f * (float)frame, 0};
}

// A specimen in one corner of a noisy, empty field.
static void blank_cells_do_not_wander(void **state) {
    (void)state;
    FILE *file = fopen("blank.y4m", "wb");
    assert_non_null(file);
    fprintf(file, "YUV4MPEG2 W%d H%d F25:1 Cmono\n", WIDTH, HEIGHT);
    kg_random noise = {1};
    for (int frame = 0; frame < 600; frame++) {
        kg_random specimen = {2};
        fputs("FRAME\n", file);
        for (int i = 0; i < WIDTH * HEIGHT; i++) {
            int detail = i % WIDTH < 32 && i / WIDTH < 32 ? kg_random_below(&specimen, 150) : 0;
            fputc(50 + detail + (int)(3 * kg_random_normal(&noise)), file);
        }
    }
    fclose(file);
    kinegate("run", "blank.y4m", "--reference", "0", "--vectors", "blank.npy");
    npy_array vectors = read_npy("blank.npy");
    size_t cells = vectors.shape[1] * vectors.shape[2];
    double sum = 0;
    for (size_t i = 500 * cells; i < 600 * cells; i++)
        sum += hypotf(vectors.values[3 * i], vectors.values[3 * i + 1]);
    assert_near(sum / (double)(100 * cells), 0, 5);
}

static void displacement_follows_content_that_travels_far(void **state) {
    (void)state;
    film("far.y4m", 15, far);
    kinegate("run", "far.y4m", "--reference", "0", "--vectors", "far.npy", "--flow", "far/%d.flo");
    npy_array vectors = read_npy("far.npy");
    assert_near(field_error(&vectors, 14, far(0), far(14)), 0, 0.2);
    const float *flow = (const float *)read_file("far/14.flo", NULL) + 3;
    assert_near(flow[2 * (48 * WIDTH + 24)], place_of(far(14), 24, 48).x - 24, 0.3);
}

// A small part near the edge stays where it is, while all the rest travels.
static void what_stays_behind_is_still_followed(void **state) {
    (void)state;
    const char *graph = "split[a][b];[a]crop=320:256:160-4*n:0[c];[b]crop=32:32:300:100,vflip[d];"
                        "[c][d]overlay=24:96,format=gray";
    ffmpeg("-f", "lavfi", "-i", "color=gray:512x256:d=1.6,noise=alls=100,gblur=1.2",
           "-filter_complex", graph, "behind.y4m");
    kinegate("run", "behind.y4m", "--reference", "0", "--vectors", "behind.npy");
    npy_array vectors = read_npy("behind.npy");
    const float *last = vectors.values + 3 * 39 * 40 * 32;
    assert_near(last[3 * (13 * 40 + 4)], 0, 1);
    assert_near(last[3 * (20 * 40 + 10)], 156, 0.2);
}

static pose turning(int frame) {
    return (pose){0.5f * (float)frame, 0, 0.04f * (float)frame, 0};
}

// Beyond 26 degrees the resampling takes another path.
static void a_specimen_may_turn(void **state) {
    (void)state;
    film("turn.y4m", 25, turning);
    kinegate("run", "turn.y4m", "--reference", "0", "--vectors", "turn.npy", "--flow",
             "turn/%d.flo");
    npy_array vectors = read_npy("turn.npy");
    json_t *rows = follow("turn.y4m");
    for (int frame = 8; frame < 25; frame += 8) {
        assert_near(field_error(&vectors, frame, turning(0), turning(frame)), 0, 0.06);
        const float *flow = (const float *)read_file(text_of("turn/%d.flo", frame), NULL) + 3;
        assert_near(flow[2 * (48 * WIDTH + 44) + 1], place_of(turning(frame), 44, 48).y - 48, 0.2);
        assert_near(error_of(json_array_get(rows, frame), turning(frame)), 0, 0.15);
    }
    assert_near(vectors.values[3 * 24 * (WIDTH * HEIGHT / 64) + 2], 0, 0); // It has left the frame.
}

static void the_reference_may_come_later_or_lie_outside_the_piece(void **state) {
    (void)state;
    kinegate("run", "slow.y4m", "--reference", "9", "--end", "0.2", "--vectors", "early.npy");
    kinegate("run", "slow.y4m", "--reference", "9", "--start", "3.92", "--vectors", "late.npy");
    npy_array early = read_npy("early.npy"), late = read_npy("late.npy");
    assert_near(field_error(&early, 0, slow(9), slow(0)), 0, 0.06);
    assert_near(field_error(&late, 0, slow(9), slow(98)), 0, 0.06);
    const char *piped = "cat slow.y4m | \"$0\" run - --reference $1 --end 0.2 --frames -";
    json_t *records = parse_jsonl(expect_success(run("sh", "-c", piped, KINEGATE, "2")).out);
    assert_true(isnan(number_at(json_array_get(records, 1), "motion.u")));
    assert_near(number_at(json_array_get(records, 4), "motion.u"), 0.46, 0.05);
    assert_contains(run("sh", "-c", piped, KINEGATE, "50").err, "ended before the reference");
    outcome beyond = try_kinegate("run", "slow.y4m", "--reference", "101", "--frames", "-");
    assert_int_equal(beyond.status, 2);
    assert_contains(beyond.err, "the last is 100");
}

// Each pair shows another part of the scene.
static pose doubled(int frame) {
    int pair = frame / 2;
    return (pose){500 * (float)pair + 3 * (float)(frame % 2), 0, 0, 0};
}

static void only_the_steps_within_pairs_are_measured(void **state) {
    (void)state;
    film("pairs.y4m", 7, doubled);
    outcome result =
        kinegate("run", "pairs.y4m", "--pairs", "--frames", "-", "--vectors", "pairs.npy", "--flow",
                 "pairs/%d.flo", "--events", "pairs.jsonl", "-o", "pairs.mp4");
    assert_contains(result.err, "no partner");
    assert_int_equal(read_npy("pairs.npy").shape[0], 3);
    assert_null(strstr(read_file("pairs.jsonl", NULL), "cut"));
    json_t *records = parse_jsonl(result.out);
    assert_int_equal(json_array_size(records), 3);
    for (int i = 0; i < 3; i++) {
        const json_t *record = json_array_get(records, i);
        assert_near(number_at(record, "frame"), 2 * i + 1, 0);
        assert_near(number_at(record, "motion.u"), 3, 0.05);
        assert_near(number_at(record, "motion.interval"), 0.04, 1e-6);
        assert_true(file_exists(text_of("pairs/%d.flo", 2 * i)));
        assert_false(file_exists(text_of("pairs/%d.flo", 2 * i + 1)));
    }
}

// Every tenth frame of the slow clip, with one flag and perhaps a point.
static const kg_result *push_four(const char *flag, const char *value, const char *point) {
    kg_pipeline *pipeline;
    kg_analyser *analyser;
    kg_analyser_settings settings = {sizeof settings, WIDTH, HEIGHT, "gray", .threads = 1};
    assert_int_equal(kg_pipeline_open(&pipeline, NULL, &test_log), KG_OK);
    assert_int_equal(kg_pipeline_flag(pipeline, flag, value), KG_OK);
    assert_true(!point || kg_pipeline_flag(pipeline, "point", point) == KG_OK);
    assert_int_equal(kg_analyser_open(&analyser, pipeline, &settings), KG_OK);
    const char *first = strstr(read_file("slow.y4m", NULL), "FRAME\n") + 6;
    const kg_result *result = NULL;
    for (int i = 0; i < 4; i++) {
        kg_image image = {sizeof image,
                          .planes = {(const uint8_t *)first + 10 * i * (WIDTH * HEIGHT + 6)}};
        assert_int_equal(kg_analyser_push(analyser, &image, &result), KG_OK);
        assert_int_equal(!result->vectors, !value && i % 2 == 0);
    }
    kg_result_retain(result);
    kg_analyser_close(&analyser);
    kg_pipeline_close(&pipeline);
    return result;
}

static void pushed_frames_have_all_three(void **state) {
    (void)state;
    const kg_result *result = push_four("reference", "0", "spot=60,50");
    assert_near(result->vectors->mean_u, slow(30).x, 0.05);
    assert_int_equal(result->point_count, 1);
    assert_string_equal(result->points[0]->name, "spot");
    assert_near(result->points[0]->y, 50 + slow(30).y, 0.1);
    kg_result_release(&result);
    result = push_four("pairs", NULL, NULL);
    assert_near(result->vectors->mean_u, slow(10).x, 0.05);
    kg_result_release(&result);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_point_does_not_drift),
        cmocka_unit_test(a_hidden_point_is_reported_and_found_again),
        cmocka_unit_test(points_are_written_as_a_table),
        cmocka_unit_test(a_points_trail_is_drawn),
        cmocka_unit_test(displacement_does_not_add_up_errors),
        cmocka_unit_test(blank_cells_do_not_wander),
        cmocka_unit_test(displacement_follows_content_that_travels_far),
        cmocka_unit_test(what_stays_behind_is_still_followed),
        cmocka_unit_test(a_specimen_may_turn),
        cmocka_unit_test(the_reference_may_come_later_or_lie_outside_the_piece),
        cmocka_unit_test(only_the_steps_within_pairs_are_measured),
        cmocka_unit_test(pushed_frames_have_all_three),
    };
    return cmocka_run_group_tests(tests, set_up, leave_folder);
}
