// A row of the target is a line through the source. That line is first sampled at each of the
// source's columns, which reads memory in order, and then along its length.
#include "models/core/resample.h"

#include "models/kernels/lanes.h"

#include <math.h>

enum { TAPS = 4 };

// Along one axis: the pixel at or before each place, and the weights from the one before that.
typedef struct {
    ints whole;
    floats weights[TAPS];
} taps;

KERNEL taps taps_at(floats place, int size) {
    place = lanes_clamp(place, 0, (float)(size - 1));
    ints whole = lanes_truncate(place);
    floats t = place - lanes_to_floats(whole), s = 1 - t, dip = -0.5f * t * s;
    return (taps){whole, {dip * s, s + dip * (1 - 3 * s), t + dip * (1 - 3 * t), dip * t}};
}

KERNEL floats load(const uint8_t *row, int x, bool has_floats) {
    return has_floats ? lanes_load((const float *)row + x)
                      : lanes_to_floats(lanes_load_bytes(row + x));
}

KERNEL void store(uint8_t *row, int x, floats values, bool has_floats) {
    if (has_floats)
        lanes_store((float *)row + x, values);
    else
        lanes_store_bytes(row + x, lanes_truncate(lanes_clamp(values + 0.5f, 0, 255)));
}

KERNEL const uint8_t *row_at(const kg_plane *plane, int y) {
    return kg_plane_row(plane, kg_clamp(y, 0, plane->height - 1));
}

// Each of the columns from `x` on, at its own height.
KERNEL floats sample_down(const kg_plane *source, int x, floats y, bool has_floats) {
    taps down = taps_at(y, source->height);
    int top = kg_min(down.whole[0], down.whole[LANES - 1]),
        bottom = kg_max(down.whole[0], down.whole[LANES - 1]);
    floats samples = {0};
    for (int row = top; row <= bottom; row++) {
        floats sum = {0};
        for (int k = 0; k < TAPS; k++)
            sum += down.weights[k] * load(row_at(source, row + k - 1), x, has_floats);
        samples = lanes_select((down.whole - row) >> 31, samples, sum);
    }
    return samples;
}

KERNEL floats sample_along(const float *line, floats x, int width) {
    taps across = taps_at(x, width);
    int first = across.whole[0];
    bool is_compact = across.whole[LANES - 1] - first < LANES;
    floats sum = {0};
    for (int k = 0; k < TAPS; k++)
        sum += across.weights[k] *
               (is_compact ? lanes_pick(lanes_load(line + first + k - 1), across.whole - first)
                           : (floats)lanes_gather(line + k - 1, across.whole * 4));
    return sum;
}

KERNEL ints is_outside(const kg_resampling *job, floats x, floats y) {
    float half_x = (float)(job->source.width - 1) / 2, half_y = (float)(job->source.height - 1) / 2;
    return lanes_less(lanes_all(job->reach),
                      lanes_max(lanes_abs(x - half_x) - half_x, lanes_abs(y - half_y) - half_y));
}

// The last span of a row overlaps the one before it.
KERNEL void resample_line(const kg_resampling *shared, int row, bool has_floats,
                          bool gives_floats) {
    const kg_resampling job = *shared; // So that stores cannot alias it.
    const kg_pixel_map *map = &job.map;
    int width = kg_max(job.source.width, LANES); // As the caller has made sure.
    float first_x = (float)(map->xy * row + map->x), first_y = (float)(map->yy * row + map->y);
    float slope = (float)(map->yx / map->xx), padded[KG_LARGEST_SIDE + LANES + TAPS],
          *line = padded + 1;
    for (int next = 0; next < width; next += LANES) {
        int x = kg_min(next, width - LANES);
        floats y = first_y + slope * (lanes_index() + ((float)x - first_x));
        lanes_store(line + x, sample_down(&job.source, x, y, has_floats));
    }
    line[-1] = line[0];
    for (int x = width; x < width + LANES + TAPS - 1; x++)
        line[x] = line[width - 1];
    uint8_t *target = kg_plane_row(&job.target, row);
    for (int next = 0; next < job.target.width; next += LANES) {
        int at = kg_min(next, job.target.width - LANES);
        floats columns = lanes_index() + (float)at;
        floats x = first_x + (float)map->xx * columns, y = first_y + (float)map->yx * columns;
        store(target, at,
              lanes_select(is_outside(&job, x, y), load(target, at, gives_floats),
                           sample_along(line, x, width)),
              gives_floats);
    }
}

// For a steep line or a narrow picture.
static void resample_pixel(const kg_resampling *job, int column, int row) {
    const kg_pixel_map *map = &job->map;
    floats x = lanes_all((float)(map->xx * column + map->xy * row + map->x));
    floats y = lanes_all((float)(map->yx * column + map->yy * row + map->y)), sum = {0};
    if (is_outside(job, x, y)[0])
        return;
    taps across = taps_at(x, job->source.width), down = taps_at(y, job->source.height);
    for (int j = 0; j < TAPS; j++)
        for (int i = 0; i < TAPS; i++) {
            const uint8_t *pixels = row_at(&job->source, down.whole[0] + j - 1);
            int at = kg_clamp(across.whole[0] + i - 1, 0, job->source.width - 1);
            sum += down.weights[j] * across.weights[i] *
                   (job->has_floats ? ((const float *)pixels)[at] : (float)pixels[at]);
        }
    float stored[LANES];
    size_t size = job->has_floats || job->gives_floats ? sizeof(float) : 1;
    store((uint8_t *)stored, 0, sum, size > 1);
    memcpy(kg_plane_row(&job->target, row) + column * size, stored, size);
}

static void resample_row(const kg_resampling *job, int row) {
    if (kg_min(job->source.width, job->target.width) < LANES ||
        !(2 * fabs(job->map.yx) < job->map.xx))
        for (int column = 0; column < job->target.width; column++)
            resample_pixel(job, column, row);
    else if (job->has_floats)
        resample_line(job, row, true, true);
    else if (job->gives_floats)
        resample_line(job, row, false, true);
    else
        resample_line(job, row, false, false);
}

const kg_resample_kernels KG_KERNEL_TABLE(kg_resample_kernels_for) = {resample_row};
