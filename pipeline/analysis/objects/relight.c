// Light multiplies what is there, and brings no edges of its own. So a tile that is its memory
// times one number gives the gain there, if such tiles lead to it by small steps from the usual
// gain: the plain side of a lorry does not. The other tiles take their neighbours' gain.
#include "pipeline/analysis/objects/relight.h"

#include "common/rank.h"

enum { TILE = KG_LIGHT_TILE, MOST_LEVELS = 10, GAIN_BINS = 128, TINT_SIDE = 24 };

static const float NEAR_USUAL = 1.08f, SMALL_STEP = 1.15f; // Ratios of gains.
static const float TINT_SECONDS = 3;

kg_light_tiles kg_light_tiles_alloc(kg_arena *arena, const kg_raster *raster) {
    int columns = kg_divide_up(raster->width, TILE), rows = kg_divide_up(raster->height, TILE);
    size_t room = 2 * (size_t)(columns + 3) * (rows + 3);
    return (kg_light_tiles){columns, rows, kg_arena_floats(arena, room),
                            kg_arena_floats(arena, room), kg_arena_alloc(arena, room, sizeof(int))};
}

// 0 if light does not explain the tile.
static float gain_of(const kg_tile_means *tile, float shake) {
    float gain = tile->now / tile->mean, change = fabsf(gain - 1);
    float left = tile->now_squared - 2 * gain * tile->product + gain * gain * tile->mean_squared;
    float texture = tile->mean_squared - tile->mean * tile->mean;
    float share = 0.15f + 0.4f * change + kg_smaller(shake, 1) * 0.2f;
    bool fits = left < 12 + 1.5f * tile->noise + share * share * texture &&
                tile->tint < 20 + 400 * change * change;
    return fits && tile->motion < 0.2f ? gain : 0;
}

static float median_gain(const float *gains, int count) {
    int bins[GAIN_BINS] = {0}, total = 0, bin = 0;
    for (int i = 0; i < count; i++) {
        bins[(int)((GAIN_BINS - 1) * gains[i] / (1 + gains[i]))] += gains[i] > 0;
        total += gains[i] > 0;
    }
    for (int below = bins[0]; 2 * below < total; below += bins[bin])
        bin++;
    return ((float)bin + 0.5f) / (GAIN_BINS - 0.5f - (float)bin);
}

static bool are_close(float a, float b, float ratio) {
    return a < ratio * b && b < ratio * a;
}

// Gives a weight of 1 to each tile that can be reached, and multiplies the gains by the weights.
static void keep_reachable(const kg_light_tiles *tiles) {
    int columns = tiles->columns, count = columns * tiles->rows, queued = 0;
    float usual = median_gain(tiles->gains, count);
    for (int i = 0; i < count; i++)
        if ((tiles->weights[i] = are_close(tiles->gains[i], usual, NEAR_USUAL)) > 0)
            tiles->queue[queued++] = i;
    for (int next = 0; next < queued; next++) {
        int from = tiles->queue[next], column = from % columns;
        int around[] = {from - columns, from + columns, column ? from - 1 : -1,
                        column + 1 < columns ? from + 1 : -1};
        for (int *to = around; to < around + KG_COUNT(around); to++)
            if (*to >= 0 && *to < count && tiles->weights[*to] == 0 &&
                are_close(tiles->gains[*to], tiles->gains[from], SMALL_STEP)) {
                tiles->weights[*to] = 1;
                tiles->queue[queued++] = *to;
            }
    }
    for (int i = 0; i < count; i++)
        tiles->gains[i] *= tiles->weights[i];
}

// Each level's gaps are filled from a level of half its size. `values` come multiplied by
// `weights`.
static void fill_gaps(float *values, float *weights, int columns, int rows) {
    float *level_values[MOST_LEVELS] = {values}, *level_weights[MOST_LEVELS] = {weights};
    int widths[MOST_LEVELS] = {columns}, heights[MOST_LEVELS] = {rows}, top = 0;
    for (; widths[top] * heights[top] > 1; top++) {
        int size = widths[top] * heights[top], width = widths[top + 1] = (widths[top] + 1) / 2;
        heights[top + 1] = (heights[top] + 1) / 2;
        float *sums = level_values[top + 1] = level_values[top] + size;
        float *totals = level_weights[top + 1] = level_weights[top] + size;
        for (int i = 0; i < width * heights[top + 1]; i++)
            sums[i] = totals[i] = 0;
        for (int y = 0, i = 0; y < heights[top]; y++)
            for (int x = 0; x < widths[top]; x++, i++) {
                sums[y / 2 * width + x / 2] += level_values[top][i];
                totals[y / 2 * width + x / 2] += level_weights[top][i];
            }
    }
    level_values[top][0] = (level_values[top][0] + 1) / (level_weights[top][0] + 1);
    for (int level = top - 1; level >= 0; level--) {
        float prior = level ? 1 : 0.3f;
        for (int y = 0, i = 0; y < heights[level]; y++)
            for (int x = 0; x < widths[level]; x++, i++) {
                float around = level_values[level + 1][y / 2 * widths[level + 1] + x / 2];
                level_values[level][i] =
                    (level_values[level][i] + prior * around) / (level_weights[level][i] + prior);
            }
    }
}

// A new white balance, or a camera's night mode, is more than a gain. Until the memory has learnt
// it, an object's colour must differ by more than most of the scenery's does.
static float tint_error(const kg_raster *raster, const kg_scene_pixels *scene) {
    const kg_colours *mean = &scene->recalled.mean;
    float errors[TINT_SIDE * TINT_SIDE] = {0};
    int count = 0;
    for (int k = 0; k < KG_COUNT(errors); k++) {
        int i = k / TINT_SIDE * raster->height / TINT_SIDE * raster->stride +
                k % TINT_SIDE * raster->width / TINT_SIDE;
        if (scene->verdicts[i] == KG_COVERED || scene->recalled.age[i] == 0 || scene->motion[i] > 0)
            continue;
        float gain = scene->gain[i], size = kg_tint_size(gain * mean->y[i], mean->u[i], mean->v[i]);
        float du = scene->frame.u[i] - gain * mean->u[i],
              dv = scene->frame.v[i] - gain * mean->v[i];
        float usual = 4 * (scene->recalled.chroma_variance[i] + 2);
        errors[count++] = (du * du + dv * dv - usual) / (size * size);
    }
    return kg_select_rank(errors, kg_max(count, 1), count * 85 / 100);
}

void kg_relight(const kg_light_tiles *tiles, const kg_raster *raster, kg_scene_pixels *scene) {
    for (int y = 0; y < tiles->rows; y++) {
        kg_tile_means means[KG_SCENE_MOST_SIDE / TILE];
        int top = kg_min(y * TILE, raster->height - TILE);
        raster->kernels->measure_tiles(scene, top * raster->stride, means);
        for (int x = 0; x < tiles->columns; x++)
            tiles->gains[y * tiles->columns + x] = gain_of(&means[x], scene->shake);
    }
    keep_reachable(tiles);
    fill_gaps(tiles->gains, tiles->weights, tiles->columns, tiles->rows);
    kg_raster_expand(raster, scene->gain, tiles->gains, tiles->columns, tiles->rows, TILE);
    // It fades slowly, since what is hidden now has yet to be learnt. The floor avoids denormals.
    float faded = scene->tint_error * TINT_SECONDS / (TINT_SECONDS + scene->interval);
    scene->tint_error = kg_larger(tint_error(raster, scene), kg_larger(faded, 1e-9f));
}
