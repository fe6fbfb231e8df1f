#include "tests/support/painting.h"

#include "common/numbers.h"
#include "common/random.h"

#include <math.h>
#include <stdio.h>

enum { SIDE = 128 };

static float knots[SIDE][SIDE];

// Random knots, joined by a quadratic spline.
static float smooth_noise(float x, float y) {
    int left = (int)(x + 4096), top = (int)(y + 4096);
    float s = x - (float)(left - 4096), t = y - (float)(top - 4096), sum = 0;
    const float across[] = {(1 - s) * (1 - s) / 2, 0.5f + s * (1 - s), s * s / 2};
    const float down[] = {(1 - t) * (1 - t) / 2, 0.5f + t * (1 - t), t * t / 2};
    for (int row = 0; row < 3; row++) {
        const float *line = knots[(top + row) & (SIDE - 1)];
        sum += down[row] *
               (across[0] * line[left & (SIDE - 1)] + across[1] * line[(left + 1) & (SIDE - 1)] +
                across[2] * line[(left + 2) & (SIDE - 1)]);
    }
    return sum;
}

float scenery(int which, float x, float y) {
    kg_random random = {11};
    for (int i = knots[0][0] == 0 ? 0 : SIDE * SIDE; i < SIDE * SIDE; i++)
        knots[i / SIDE][i % SIDE] = kg_random_normal(&random);
    y += 1000 * (float)which;
    return 120 + 22 * smooth_noise(x / 3.1f, y / 3.1f) + 50 * smooth_noise(y / 13, x / 13);
}

void paint_clip(const char *path, int frames, float noise, painter *paint) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    kg_random random = {5};
    fprintf(file, "YUV4MPEG2 W%d H%d F25:1 Cmono XCOLORRANGE=FULL\n", PAINTED_WIDTH,
            PAINTED_HEIGHT);
    for (int frame = 0; frame < frames; frame++) {
        fputs("FRAME\n", file);
        for (int y = 0; y < PAINTED_HEIGHT; y++) {
            uint8_t row[PAINTED_WIDTH];
            for (int x = 0; x < PAINTED_WIDTH; x++) {
                float grain = noise * kg_random_between(&random, -1.732f, 1.732f);
                row[x] =
                    (uint8_t)kg_clampf(paint(frame, (float)x, (float)y) + grain + 0.5f, 0, 255);
            }
            fwrite(row, sizeof row, 1, file);
        }
    }
    assert_int_equal(fclose(file), 0);
}
