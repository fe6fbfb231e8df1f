// Points, displacement from a reference, and double frames, against known truth.
#include "common/numbers.h"
#include "common/random.h"
#include "pipeline/analysis/geometry.h"
#include "tests/support/support.h"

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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_point_does_not_drift),
        cmocka_unit_test(a_hidden_point_is_reported_and_found_again),
        cmocka_unit_test(points_are_written_as_a_table),
    };
    return cmocka_run_group_tests(tests, set_up, leave_folder);
}
