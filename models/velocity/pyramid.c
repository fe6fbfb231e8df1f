#include "models/velocity/pyramid.h"

#include "common/numbers.h"
#include "models/velocity/kernels.h"

#include <string.h>

// At this size a tenth of the frame's width is within the cfgRBM's labels.
enum { SMALLEST_LONG_SIDE = 24, SMALLEST_SHORT_SIDE = 6, BAND = 32 };

int kg_pyramid_levels(int width, int height) {
    int count = 1;
    while (count < KG_MOST_LEVELS && kg_max(width, height) >> (count - 1) > SMALLEST_LONG_SIDE &&
           kg_min(width, height) >> count >= SMALLEST_SHORT_SIDE)
        count++;
    return count;
}

kg_pyramid kg_pyramid_alloc(kg_arena *arena, int width, int height) {
    kg_pyramid pyramid = {.count = kg_pyramid_levels(width, height)};
    for (int i = 0; i < pyramid.count; i++)
        pyramid.levels[i] = kg_plane_alloc(arena, kg_divide_up(width, 1 << i),
                                           kg_divide_up(height, 1 << i), KG_PYRAMID_MARGIN);
    return pyramid;
}

typedef struct {
    const kg_plane *source, *target;
    const kg_patch_kernels *halving; // Null to copy.
} level_job;

static void build_band(void *context, int band, int worker) {
    (void)worker;
    const level_job *job = context;
    const kg_plane *source = job->source, *target = job->target;
    int end = kg_min((band + 1) * BAND, target->height);
    for (int y = band * BAND; y < end; y++) {
        if (job->halving)
            job->halving->halve_row(kg_plane_row(target, y), kg_plane_row(source, 2 * y),
                                    source->stride, target->width);
        else if (source != target)
            memcpy(kg_plane_row(target, y), kg_plane_row(source, y), target->width);
    }
    kg_plane_extend_rows(target, KG_PYRAMID_MARGIN, band * BAND, end);
}

void kg_pyramid_build(const kg_pyramid *pyramid, const kg_plane *luma, const kg_compute *compute) {
    level_job job = {.source = luma};
    for (int i = 0; i < pyramid->count; i++) {
        job.target = &pyramid->levels[i];
        kg_pool_run(compute->pool, kg_divide_up(job.target->height, BAND), build_band, &job);
        job = (level_job){.source = job.target, .halving = kg_patch_kernels_for(compute->cpu)};
    }
}

void kg_pyramid_patch(const kg_plane *level, int x, int y, kg_cpu cpu, float values[64]) {
    kg_patch_kernels_for(cpu)->sample(level, x, y, values);
}
