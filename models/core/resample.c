#include "models/core/resample.h"

#include "common/numbers.h"

enum { BAND = 32 };

kg_pixel_map kg_pixel_map_then(const kg_pixel_map *first, const kg_pixel_map *second) {
    const kg_pixel_map *a = first, *b = second;
    return (kg_pixel_map){b->xx * a->xx + b->xy * a->yx,      b->xx * a->xy + b->xy * a->yy,
                          b->xx * a->x + b->xy * a->y + b->x, b->yx * a->xx + b->yy * a->yx,
                          b->yx * a->xy + b->yy * a->yy,      b->yx * a->x + b->yy * a->y + b->y};
}

kg_pixel_map kg_pixel_map_inverse(const kg_pixel_map *map) {
    double scale = 1 / (map->xx * map->yy - map->xy * map->yx);
    kg_pixel_map back = {map->yy * scale,  -map->xy * scale, 0,
                         -map->yx * scale, map->xx * scale,  0};
    back.x = -back.xx * map->x - back.xy * map->y;
    back.y = -back.yx * map->x - back.yy * map->y;
    return back;
}

const kg_resample_kernels *kg_resample_kernels_for(kg_cpu cpu);
KG_KERNEL_CHOOSER(kg_resample_kernels, kg_resample_kernels_for)

typedef struct {
    const kg_resampling *job;
    const kg_resample_kernels *kernels;
} bands;

static void resample_band(void *context, int band, int worker) {
    (void)worker;
    const bands *all = context;
    for (int y = band * BAND; y < kg_min((band + 1) * BAND, all->job->target.height); y++)
        all->kernels->row(all->job, y);
}

void kg_resample(const kg_resampling *job, const kg_compute *compute) {
    bands all = {job, kg_resample_kernels_for(compute->cpu)};
    kg_pool_run(compute->pool, kg_divide_up(job->target.height, BAND), resample_band, &all);
}
