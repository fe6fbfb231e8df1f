// Every instruction set resamples as the definition says, at any size and under any map.
#include "models/core/resample.h"

#include "common/numbers.h"
#include "common/random.h"
#include "tests/support/support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { UNTOUCHED = 7 };

// With no padding, so that a sanitizer sees a stray read.
static kg_plane plane_of(int width, int height, bool has_floats) {
    int size = has_floats ? sizeof(float) : 1;
    kg_plane plane = {calloc((size_t)width * height, size), (ptrdiff_t)width * size, width, height};
    assert_non_null(plane.pixels);
    return plane;
}

static void put(const kg_plane *plane, bool has_floats, int i, double value) {
    if (has_floats)
        ((float *)plane->pixels)[i] = (float)value;
    else
        plane->pixels[i] = (uint8_t)lrint(value);
}

static double get(const kg_plane *plane, bool has_floats, int i) {
    return has_floats ? (double)((const float *)plane->pixels)[i] : plane->pixels[i];
}

static double waves(double x, double y) {
    return 128 + 60 * sin(x / 4) + 50 * cos(x / 7 + y / 5);
}

static void check(kg_cpu cpu, int width, int height, bool has_floats, kg_pixel_map map) {
    kg_resampling job = {plane_of(width, height, has_floats), plane_of(width, height, has_floats),
                         has_floats, map, .reach = 1};
    for (int y = 0, i = 0; y < height; y++)
        for (int x = 0; x < width; x++, i++) {
            put(&job.source, has_floats, i, waves(x, y));
            put(&job.target, has_floats, i, UNTOUCHED);
        }
    kg_resample(&job, &(kg_compute){.cpu = cpu});
    for (int row = 0, i = 0; row < height; row++)
        for (int column = 0; column < width; column++, i++) {
            double x = map.xx * column + map.xy * row + map.x,
                   y = map.yx * column + map.yy * row + map.y;
            double inside = fmin(fmin(x, width - 1 - x), fmin(y, height - 1 - y));
            double value = get(&job.target, has_floats, i);
            if (inside < -1.01)
                assert_near(value, UNTOUCHED, 0);
            else if (inside > -0.99)
                assert_near(value, waves(x, y), inside < 2 ? 35 : has_floats ? 0.1 : 1.4);
        }
    free(job.target.pixels);
    free(job.source.pixels);
}

static void any_map_gives_the_picture_there(void **state) {
    (void)state;
    kg_random random = {3};
    for (int i = 0; i < 400; i++) {
        int width = 1 + kg_random_below(&random, 90), height = 1 + kg_random_below(&random, 40);
        double angle = kg_random_normal(&random) * (i % 4 ? 0.1 : 1),
               scale = kg_random_between(&random, 0.7f, 1.3f);
        kg_pixel_map map = {scale * cos(angle), -sin(angle),        8 * kg_random_normal(&random),
                            sin(angle),         scale * cos(angle), 4 * kg_random_normal(&random)};
        for (kg_cpu cpu = 0; cpu < KG_CPU_BEST; cpu++)
            if (kg_cpu_choose(cpu) == cpu)
                check(cpu, width, height, i % 3 == 0, map);
    }
}

static void no_move_copies_exactly(void **state) {
    (void)state;
    enum { WIDTH = 37, HEIGHT = 9 };
    kg_random random = {4};
    kg_resampling job = {plane_of(WIDTH, HEIGHT, true), plane_of(WIDTH, HEIGHT, true), true,
                         KG_SAME_PLACE, .reach = 0};
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        put(&job.source, true, i, 1000 * kg_random_normal(&random));
    kg_resample(&job, &(kg_compute){.cpu = kg_cpu_choose(KG_CPU_BEST)});
    assert_memory_equal(job.target.pixels, job.source.pixels, sizeof(float) * WIDTH * HEIGHT);
    free(job.target.pixels);
    free(job.source.pixels);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_map_gives_the_picture_there),
        cmocka_unit_test(no_move_copies_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
