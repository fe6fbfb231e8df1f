// How the background moved, from a field in which other things move too.
#pragma once

#include "models/velocity/bars.h"
#include "pipeline/analysis/background/samples.h"

typedef struct kg_camera_fitter kg_camera_fitter;

// Check `arena->failed`.
kg_camera_fitter *kg_camera_fitter_alloc(kg_arena *arena, const kg_lens *lens);
// Only cells within `picture` have a say, and none that is marked in `barred`. `previous` is the
// last frame's drift, which wins a close contest. Deterministic.
kg_camera_fit kg_camera_fit_field(kg_camera_fitter *fitter, const kg_field *field,
                                  kg_bounds picture, const bool *barred, kg_drift previous);
// The cells that voted in the last fit: the surest of each of about 200 tiles.
const kg_samples *kg_camera_voters(const kg_camera_fitter *fitter);
