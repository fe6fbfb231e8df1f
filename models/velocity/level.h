// Measures one level of the pyramids, in one direction or in both.
#pragma once

#include "models/velocity/kernels.h"

typedef struct {
    kg_pass pass;
    int passes, sweeps;
    int widest_sweep; // In cells.
    float smoothness;
    bool is_last;                      // No finer level follows.
    const kg_descriptors *descriptors; // Room for both frames', or null for no far search.
    float *rays;                       // Room for them, or null to fill without the filler.
    kg_compute compute;
} kg_refinement;

// For a frame of this size. Check `arena->failed`.
kg_grid kg_grid_alloc(kg_arena *arena, int width, int height, int level, int spacing);
// For this grid or any smaller one. Check `arena->failed`.
float *kg_rays_alloc(kg_arena *arena, const kg_grid *grid);
// For a level of this size. Check `arena->failed`.
kg_descriptors kg_descriptors_alloc(kg_arena *arena, int width, int height);

// The grids have their planes, light and hints, and their coarser grids are done. `backward` may be
// null.
void kg_refine(const kg_refinement *plan, kg_grid *forward, kg_grid *backward);
