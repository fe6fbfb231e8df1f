#include "pipeline/analysis/objects/raster.h"

#include <string.h>

enum { MOST_PIXELS = 200000, MOST_SIDE = KG_SCENE_MOST_SIDE, EDGE = 2 };

kg_raster kg_raster_for(int width, int height, kg_cpu cpu) {
    kg_raster raster = {width, height, .scale = 1, .kernels = kg_scene_kernels_for(cpu)};
    while (raster.width * raster.height > MOST_PIXELS ||
           kg_max(raster.width, raster.height) > MOST_SIDE) {
        raster.scale *= 2;
        raster.width = kg_max(width / raster.scale, 1);
        raster.height = kg_max(height / raster.scale, 1);
    }
    raster.stride = kg_round_up(raster.width, 16) + 2 * KG_RASTER_MARGIN;
    return raster;
}

void *kg_raster_plane(kg_arena *arena, const kg_raster *raster, size_t pixel_size) {
    size_t rows = raster->height + 2 * KG_RASTER_MARGIN + 2;
    char *plane = kg_arena_alloc(arena, rows * raster->stride, pixel_size);
    return plane ? plane + pixel_size * (KG_RASTER_MARGIN * (raster->stride + 1)) : NULL;
}

kg_colours kg_raster_colours(kg_arena *arena, const kg_raster *raster) {
    return (kg_colours){kg_raster_plane(arena, raster, sizeof(float)),
                        kg_raster_plane(arena, raster, sizeof(float)),
                        kg_raster_plane(arena, raster, sizeof(float))};
}

static void extend(const kg_raster *raster, float *plane) {
    int width = raster->width, stride = raster->stride;
    for (int y = 0; y < raster->height; y++)
        for (int i = 1; i <= EDGE; i++) {
            plane[y * stride - i] = plane[y * stride];
            plane[y * stride + width - 1 + i] = plane[y * stride + width - 1];
        }
    float *first = plane - EDGE, *last = first + (raster->height - 1) * stride;
    for (int i = 1; i <= EDGE; i++) {
        memcpy(first - i * stride, first, sizeof(float) * (width + 2 * EDGE));
        memcpy(last + i * stride, last, sizeof(float) * (width + 2 * EDGE));
    }
}

// `scale` is 0 for chroma that is coarser than the raster.
static void reduce_row(const kg_raster *raster, float *row, const kg_plane *source, int y,
                       int scale, float zero) {
    if (scale > kg_min(source->width, source->height)) { // The frame is a mere strip.
        for (int x = 0; x < raster->width; x++)
            row[x] = (float)kg_plane_row(source, y * scale)[x * scale] - zero;
    } else if (scale) {
        raster->kernels->reduce(row, raster->width, kg_plane_row(source, y * scale), source->stride,
                                scale, zero);
    } else if (y % 2) {
        memcpy(row, row - raster->stride, raster->width * sizeof *row);
    } else {
        float halves[MOST_SIDE / 2];
        raster->kernels->reduce(halves, source->width, kg_plane_row(source, y / 2), 0, 1, zero);
        for (int x = 0; x < source->width; x++)
            row[2 * x] = row[2 * x + 1] = halves[x];
    }
}

void kg_raster_reduce(const kg_raster *raster, const kg_colours *reduced, const kg_picture *frame) {
    float *planes[] = {reduced->y, reduced->u, reduced->v};
    for (int p = 0; p < 3 && frame->planes[p].pixels; p++) {
        for (int y = 0; y < raster->height; y++)
            reduce_row(raster, planes[p] + y * raster->stride, &frame->planes[p], y,
                       p ? raster->scale / 2 : raster->scale, p ? 128 : 0);
        extend(raster, planes[p]);
    }
}

void kg_raster_expand(const kg_raster *raster, float *plane, const float *grid, int columns,
                      int rows, float size) {
    float lines[2][MOST_SIDE], parts[MOST_SIDE];
    int lefts[MOST_SIDE], held[2] = {-1, -1};
    for (int x = 0; x < raster->width; x++) {
        float at = kg_clampf(((float)x + 0.5f) / size - 0.5f, 0, (float)columns - 1);
        lefts[x] = (int)at;
        parts[x] = at - (float)lefts[x];
    }
    for (int y = 0; y < raster->height; y++) {
        float at = kg_clampf(((float)y + 0.5f) / size - 0.5f, 0, (float)rows - 1);
        int top = (int)at;
        for (int row = top; row <= top + 1; row++) {
            const float *values = grid + kg_min(row, rows - 1) * columns;
            for (int x = 0; held[row % 2] != row && x < raster->width; x++)
                lines[row % 2][x] = values[lefts[x]] * (1 - parts[x]) +
                                    values[kg_min(lefts[x] + 1, columns - 1)] * parts[x];
            held[row % 2] = row;
        }
        const float *above = lines[top % 2], *below = lines[1 - top % 2];
        float *line = plane + y * raster->stride, part = at - (float)top;
        for (int x = 0; x < raster->width; x++)
            line[x] = above[x] + (below[x] - above[x]) * part;
    }
}

void kg_raster_blur(const kg_raster *raster, float *blurred, float *source) {
    extend(raster, source);
    for (int i = 0; i < raster->height * raster->stride; i += raster->stride)
        raster->kernels->blur(blurred + i, source + i, raster->width, raster->stride);
}
