// A vector for every pixel: the nearby cells' vectors, weighed by how well each explains it.
#include "models/kernels/velocity_cells.h"

static const float SAME_MOTION = 0.45f; // Pixels.
// Vectors this far apart are still one motion, if the picture is faint or they are long.
static const float FAINT_TILE = 130, LOOSEST = 4.5f, SAME_SHARE = 0.27f;
static const float SAME_IF_WHOLE = 8.9f; // Squared pixels more, where the judge sees one surface.
static const float ERROR_FLOOR = 0.93f;  // Grey levels, like the next.
static const float ERROR_CEILING = 11;
static const float ERROR_CENTRE = 0.86f;     // A pixel's weight beside each neighbour's.
static const float PIXEL_LIKENESS = 3.8f;    // Grey levels between a pixel and a patch.
static const float SPREAD_LIKENESS = 0.038f; // Its square grows so with the patch's variance.

enum { PARTS = KG_PATCH_AREA / LANES, ROW_PARTS = 2 * KG_PATCH / LANES, GUARD = 16 };

typedef ints tile[2 * PARTS]; // The bits of u and v for each pixel, row by row.

// The cells around one tile, sorted into groups that move alike.
typedef struct {
    int count, groups;
    float same; // The squared distance within which they do.
    int at[KG_MOST_BLENDED], group[KG_MOST_BLENDED], leader[KG_MOST_BLENDED];
    float u[KG_MOST_BLENDED], v[KG_MOST_BLENDED];
} neighbourhood;

// `span` is a constant at each call, so that these loops unroll.
KERNEL void gather_cells(const kg_blend *blend, int span, int left, int top, neighbourhood *cells) {
    const kg_grid *grid = blend->grid;
    int spacing = KG_PATCH / (span - 2);
    cells->count = span * span;
    for (int y = 0; y < span; y++) {
        int start = kg_grid_at(grid, left / spacing - 1, top / spacing - 1 + y);
        for (int x = 0; x < span; x++) {
            cells->at[y * span + x] = start + x;
            cells->u[y * span + x] = blend->scale * grid->flow.u[start + x];
            cells->v[y * span + x] = blend->scale * grid->flow.v[start + x];
        }
    }
}

// Bit i is set where cell `column` + i of the tile's first row has a neighbour that moves unlike
// it.
KERNEL unsigned find_edges(const kg_blend *blend, int span, int column, int row, floats *same) {
    const kg_grid *grid = blend->grid;
    vectors own = vectors_load(grid->flow, kg_grid_at(grid, column, row));
    floats furthest = {0};
    for (int y = 0; y < span; y++)
        for (int x = 0; x < span; x++) {
            vectors other = vectors_load(grid->flow, kg_grid_at(grid, column - 1 + x, row - 1 + y));
            furthest = lanes_max(furthest, squared_distance(other, own));
        }
    float area = blend->scale * blend->scale;
    floats variance = lanes_load(grid->variance + kg_grid_at(grid, column, row));
    floats whole = lanes_load(grid->whole + kg_grid_at(grid, column, row));
    *same =
        lanes_min(SAME_MOTION * SAME_MOTION * (1 + FAINT_TILE * lanes_reciprocal(variance + 1)) +
                      SAME_IF_WHOLE * area * whole +
                      SAME_SHARE * SAME_SHARE * area * squared_distance(own, (vectors){0}),
                  lanes_all(LOOSEST * LOOSEST));
    return lanes_signs(lanes_less(*same, area * furthest));
}

KERNEL void group_cells(const kg_blend *blend, neighbourhood *cells) {
    int middle = blend->span + 1;
    cells->groups = 1;
    cells->leader[0] = middle;
    for (int i = 0; i < cells->count; i++) {
        int group = 0;
        for (; group < cells->groups; group++) {
            float du = cells->u[i] - cells->u[cells->leader[group]];
            float dv = cells->v[i] - cells->v[cells->leader[group]];
            if (du * du + dv * dv < cells->same)
                break;
        }
        if (group == cells->groups)
            cells->leader[cells->groups++] = i;
        cells->group[i] = group;
    }
}

KERNEL int subpixel(float position, int size) {
    float inside = kg_clampf(position, -KG_PATCH, (float)size) + KG_PATCH;
    return (int)(inside * KG_SUBPIXELS + 0.5f) - KG_PATCH * KG_SUBPIXELS;
}

// Adds to each pixel its neighbours `distance` before and after, or itself at the tile's edge.
KERNEL void blur(const float *errors, float *blurred, int distance) {
    for (int i = 0; i < KG_PATCH_AREA; i += LANES) {
        ints place = (lanes_truncate(lanes_index()) + i) & (distance * (KG_PATCH - 1));
        floats own = lanes_load(errors + i);
        floats before = lanes_select((place - 1) >> 31, own, lanes_load(errors + i - distance));
        floats after = lanes_select((place - distance * (KG_PATCH - 1)) >> 31,
                                    lanes_load(errors + i + distance), own);
        lanes_store(blurred + i, (ERROR_CENTRE * own + before + after) * (1 / (ERROR_CENTRE + 2)));
    }
}

// How well each group's motion explains each pixel.
KERNEL void weigh_groups(const kg_blend *blend, const neighbourhood *cells, const floats *pixels,
                         int left, int top, floats fit[][PARTS]) {
    _Alignas(64) float errors[2][KG_MOST_BLENDED * KG_PATCH_AREA + 2 * GUARD];
    int end = GUARD + cells->groups * KG_PATCH_AREA;
    for (int i = 0; i < 2; i++) {
        memset(errors[i], 0, GUARD * sizeof(float));
        memset(errors[i] + end, 0, GUARD * sizeof(float));
    }
    for (int group = 0; group < cells->groups; group++) {
        patch moved;
        patch_sample(&moved, blend->second,
                     subpixel((float)left + cells->u[cells->leader[group]], blend->second->width),
                     subpixel((float)top + cells->v[cells->leader[group]], blend->second->height));
        for (int part = 0; part < PARTS; part++) {
            floats other = lanes_to_floats(lanes_load_bytes(moved.pixels + part * LANES));
            floats error = pixels[part] - (blend->grid->gain * other + blend->grid->offset);
            lanes_store(errors[0] + GUARD + group * KG_PATCH_AREA + part * LANES,
                        lanes_min(blend->grid->usual.tone_scale * lanes_abs(error),
                                  lanes_all(ERROR_CEILING)));
        }
    }
    for (int at = GUARD; at < end; at += KG_PATCH_AREA)
        blur(errors[0] + at, errors[1] + at, 1);
    for (int group = 0; group < cells->groups; group++) {
        blur(errors[1] + GUARD + group * KG_PATCH_AREA, (float *)fit[group], KG_PATCH);
        for (int part = 0; part < PARTS; part++) {
            floats good = lanes_reciprocal(fit[group][part] + ERROR_FLOOR);
            fit[group][part] = good * good * good * good;
        }
    }
}

// Bilinear, along the rows of cells and then down the tile.
KERNEL void blend_one_motion(const kg_blend *blend, int span, int left, int top, tile out) {
    const kg_grid *grid = blend->grid;
    int spacing = KG_PATCH / (span - 2);
    ints is_v = -(lanes_truncate(lanes_index()) & 1);
    floats rows[4][ROW_PARTS] = {0};
#pragma GCC unroll 4
    for (int y = 0; y < span; y++) {
        int start = kg_grid_at(grid, left / spacing - 1, top / spacing - 1 + y);
#pragma GCC unroll 4
        for (int x = 0; x < span; x++) {
            floats flow = lanes_select(is_v, lanes_all(grid->flow.v[start + x]),
                                       lanes_all(grid->flow.u[start + x]));
            for (int part = 0; part < ROW_PARTS; part++)
                rows[y][part] += flow * lanes_load(blend->tent[x] + part * LANES);
        }
    }
#pragma GCC unroll 8
    for (int y = 0; y < KG_PATCH; y++) {
        int above = (y + spacing / 2) / spacing;
        float share = ((float)((y + spacing / 2) % spacing) + 0.5f) / (float)spacing;
        for (int part = 0; part < ROW_PARTS; part++)
            out[y * ROW_PARTS + part] =
                (ints)(rows[above][part] + share * (rows[above + 1][part] - rows[above][part]));
    }
}

static void blend_motions(const kg_blend *blend, neighbourhood *cells, int left, int top,
                          tile out) {
    group_cells(blend, cells);
    patch own;
    patch_take(&own, blend->first, left, top);
    floats pixels[PARTS], fit[KG_MOST_BLENDED][PARTS];
    for (int part = 0; part < PARTS; part++)
        pixels[part] = lanes_to_floats(lanes_load_bytes(own.pixels + part * LANES));
    weigh_groups(blend, cells, pixels, left, top, fit);
    const kg_grid *grid = blend->grid;
    float likeness = PIXEL_LIKENESS / blend->grid->usual.tone_scale;
    floats u[PARTS] = {0}, v[PARTS] = {0}, total[PARTS] = {0};
    for (int i = 0; i < cells->count; i++) {
        int at = cells->at[i];
        float tone = grid->centre[at];
        float spread = likeness * likeness * (1 + SPREAD_LIKENESS * grid->centre_variance[at]);
#pragma GCC unroll 4
        for (int part = 0; part < PARTS; part++) {
            floats shade = pixels[part] - tone;
            floats weight = lanes_load(blend->bell[i] + part * LANES) * grid->blend[at] *
                            fit[cells->group[i]][part] * lanes_reciprocal(spread + shade * shade);
            total[part] += weight;
            u[part] += weight * cells->u[i];
            v[part] += weight * cells->v[i];
        }
    }
    for (int part = 0; part < PARTS; part++) {
        floats scale = 1 / total[part];
        lanes_zip((ints)(u[part] * scale), (ints)(v[part] * scale), &out[2 * part],
                  &out[2 * part + 1]);
    }
}

KERNEL void store_tile(const kg_dense *target, int left, int top, const tile zipped) {
    const size_t pixel_size = 2 * sizeof(float), row_size = KG_PATCH * pixel_size;
    size_t stride = 2 * (size_t)target->width;
    float *corner = target->values + top * stride + 2 * left;
    int width = kg_min(KG_PATCH, target->width - left),
        height = kg_min(KG_PATCH, target->height - top);
    if (width == KG_PATCH && height == KG_PATCH)
        for (int y = 0; y < KG_PATCH; y++)
            memcpy(corner + y * stride, (const char *)zipped + y * row_size, row_size);
    else
        for (int y = 0; y < height; y++)
            memcpy(corner + y * stride, (const char *)zipped + y * row_size, width * pixel_size);
}

KERNEL void blend_tiles_of_span(const kg_blend *blend, int span, int top) {
    int spacing = KG_PATCH / (span - 2);
    unsigned edges = 0;
    floats same = {0};
    for (int left = 0; left < blend->target.width; left += KG_PATCH) {
        int column = left / spacing;
        tile blended;
        if (column % LANES == 0)
            edges = find_edges(blend, span, column, top / spacing, &same);
        if (edges >> column % LANES & 1) {
            neighbourhood cells;
            gather_cells(blend, span, left, top, &cells);
            cells.same = same[column % LANES];
            blend_motions(blend, &cells, left, top, blended);
        } else {
            blend_one_motion(blend, span, left, top, blended);
        }
        store_tile(&blend->target, left, top, blended);
    }
}

static void blend_tiles(const kg_blend *blend, int tile_row) {
    if (blend->span == 3)
        blend_tiles_of_span(blend, 3, tile_row * KG_PATCH);
    else
        blend_tiles_of_span(blend, 4, tile_row * KG_PATCH);
}

KERNEL void widen_by(const float *row, int width, int factor, float *restrict wide) {
    for (int x = 0; x < width; x++, wide += 2 * factor) {
        const float *own = row + 2 * x;
        const float *before = x ? own - 2 : own, *after = x + 1 < width ? own + 2 : own;
        for (int i = 0; i < 2 * factor; i++) {
            int pixel = i / 2;
            float other = (i < factor ? before : after)[i % 2];
            float distance = __builtin_fabsf((float)pixel + 0.5f - (float)factor / 2);
            wide[i] = (float)factor * own[i % 2] + distance * (other - own[i % 2]);
        }
    }
}

static void widen(const kg_dense *source, int y, int shift, float *wide) {
    const float *row =
        source->values + 2 * (size_t)kg_clamp(y, 0, source->height - 1) * source->width;
    // The usual factors are spelt out, so that their loops unroll.
    if (shift == 1)
        widen_by(row, source->width, 2, wide);
    else if (shift == 2)
        widen_by(row, source->width, 4, wide);
    else
        widen_by(row, source->width, 1 << shift, wide);
}

static void enlarge_rows(const kg_dense *source, const kg_dense *target, int shift, int row,
                         int end, float *scratch) {
    int factor = 1 << shift, held = INT32_MIN;
    float *upper = scratch, *lower = scratch + 2 * (source->width << shift);
    for (int y = row; y < end; y++) {
        int above = (y - factor / 2) >> shift;
        if (above != held) {
            float *former = upper;
            upper = lower;
            lower = former;
            if (y == row)
                widen(source, above, shift, upper);
            widen(source, above + 1, shift, lower);
            held = above;
        }
        float share = ((float)y + 0.5f) / (float)factor - 0.5f - (float)above;
        float *restrict out = target->values + 2 * (size_t)y * target->width;
        for (int i = 0; i < 2 * target->width; i++)
            out[i] = upper[i] + share * (lower[i] - upper[i]);
    }
}

const kg_dense_kernels KG_KERNEL_TABLE(kg_dense_kernels_for) = {blend_tiles, enlarge_rows};
