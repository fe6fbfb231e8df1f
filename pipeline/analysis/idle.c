#include "pipeline/analysis/idle.h"

#include "common/numbers.h"
#include "common/rank.h"

#include <math.h>
#include <string.h>

enum {
    LONGEST_SIDE = 512, // Of the thumbnail.
    TILE = 4,
    AREA = TILE * TILE,
    NOISE_SAMPLES = 400,
    RENEWAL = 16,    // Frames between references. The older of two is compared with.
    MOST_AWAKE = 16, // Frames.
};

// A tile has changed if a measure is so many times its median over the picture, and at least so
// large. A median beyond `most` is no longer noise.
typedef struct {
    float times, least, most;
} limit;
static const limit MEAN_LIMIT = {12, 6, 2}, POWER_LIMIT = {10, 48, 40};

// For each tile, the mean of the differences, and that of their squares.
typedef struct {
    float *mean, *power;
} changes;

struct kg_idle {
    int level, columns, rows;
    changes sudden, slow;
    kg_plane references[2]; // The older first.
    int64_t renewed;        // The frame's number over RENEWAL, when the newer was taken.
    int awake;              // Frames that must still be measured.
};

kg_idle *kg_idle_alloc(kg_arena *arena, int width, int height) {
    kg_idle *idle = kg_arena_alloc(arena, 1, sizeof *idle);
    if (!idle)
        return NULL;
    int coarsest = kg_pyramid_levels(width, height) - 1;
    while (idle->level < coarsest &&
           (!idle->level || kg_max(width, height) >> idle->level > LONGEST_SIDE))
        idle->level++;
    // The last tiles reach into the pyramid's margin.
    idle->columns = kg_divide_up(width, TILE << idle->level);
    idle->rows = kg_divide_up(height, TILE << idle->level);
    float **arrays[] = {&idle->sudden.mean, &idle->sudden.power, &idle->slow.mean,
                        &idle->slow.power};
    for (int i = 0; i < KG_COUNT(arrays); i++)
        *arrays[i] = kg_arena_floats(arena, (size_t)idle->columns * idle->rows);
    for (int i = 0; i < KG_COUNT(idle->references); i++)
        idle->references[i] = kg_plane_alloc(arena, idle->columns * TILE, idle->rows * TILE, 0);
    return idle;
}

static void compare(const kg_idle *idle, const changes *found, const kg_plane *now,
                    const kg_plane *then) {
    int columns = idle->columns, sums[KG_LARGEST_SIDE] = {0}, squares[KG_LARGEST_SIDE] = {0};
    for (int row = 0; row < idle->rows; row++) {
        const uint8_t *a = kg_plane_row(now, row * TILE), *b = kg_plane_row(then, row * TILE);
        for (int x = 0; x < columns * TILE; x++) {
            int16_t sum = 0;
            int square = 0;
            for (int y = 0; y < TILE; y++) {
                int16_t change = (int16_t)(a[y * now->stride + x] - b[y * then->stride + x]);
                sum = (int16_t)(sum + change);
                square += (uint16_t)(change * change);
            }
            sums[x] = sum;
            squares[x] = square;
        }
        float *means = found->mean + row * columns, *powers = found->power + row * columns;
        for (int column = 0; column < columns; column++) {
            int sum = 0, square = 0;
            for (int x = 0; x < TILE; x++) {
                sum += sums[column * TILE + x];
                square += squares[column * TILE + x];
            }
            means[column] = fabsf((float)sum / AREA);
            powers[column] = (float)square / AREA;
        }
    }
}

// Below 0 if the whole picture has changed.
static float threshold_for(const kg_idle *idle, const float *values, limit rule) {
    float samples[NOISE_SAMPLES];
    int tiles = idle->columns * idle->rows, count = kg_min(tiles, NOISE_SAMPLES);
    for (int i = 0; i < count; i++)
        samples[i] = values[(int64_t)i * tiles / count];
    float median = kg_select_rank(samples, count, count / 2);
    return median > rule.most ? -1 : kg_larger(rule.times * median, rule.least);
}

static void keep_tile(const kg_idle *idle, const kg_plane *now, int tile) {
    int left = tile % idle->columns * TILE, top = tile / idle->columns * TILE;
    for (int i = 0; i < KG_COUNT(idle->references); i++)
        for (int y = top; y < top + TILE; y++)
            memcpy(kg_plane_row(&idle->references[i], y) + left, kg_plane_row(now, y) + left, TILE);
}

static void renew_references(kg_idle *idle, const kg_plane *now, int64_t number) {
    kg_plane oldest = idle->references[0];
    idle->references[0] = idle->references[1];
    idle->references[1] = oldest;
    kg_plane_copy(&oldest, now);
    idle->renewed = number / RENEWAL;
}

// A tile that changes at once is kept as it now is, so the tick of a clock costs only a few frames.
static void look_for_change(kg_idle *idle, const kg_plane *now, const kg_plane *before) {
    compare(idle, &idle->sudden, now, before);
    compare(idle, &idle->slow, now, idle->references);
    float mean = threshold_for(idle, idle->sudden.mean, MEAN_LIMIT),
          power = threshold_for(idle, idle->sudden.power, POWER_LIMIT);
    bool is_sudden = false, is_slow = false;
    for (int i = 0; i < idle->columns * idle->rows; i++) {
        if (idle->sudden.mean[i] > mean || idle->sudden.power[i] > power) {
            is_sudden = true;
            keep_tile(idle, now, i);
        } else {
            is_slow |= (idle->slow.mean[i] > mean) | (idle->slow.power[i] > power);
        }
    }
    idle->awake = is_slow ? MOST_AWAKE : kg_min(idle->awake + (is_sudden ? 1 : -1), MOST_AWAKE);
    idle->awake = kg_max(idle->awake, 0);
}

bool kg_is_idle(kg_idle *idle, const kg_pyramid *now, const kg_pyramid *before, int64_t number) {
    const kg_plane *thumbnail = &now->levels[idle->level];
    if (before) {
        look_for_change(idle, thumbnail, &before->levels[idle->level]);
    } else {
        renew_references(idle, thumbnail, number);
        idle->awake = 1;
    }
    if (!before || number / RENEWAL != idle->renewed)
        renew_references(idle, thumbnail, number);
    return idle->awake == 0;
}
