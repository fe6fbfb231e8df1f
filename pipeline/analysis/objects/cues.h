// What the cfgRBM's vectors say about each place.
#pragma once

#include "models/velocity/field.h"
#include "pipeline/analysis/objects/raster.h"

static const float KG_CREEP_SPEED =
    0.4f; // Pixels of the frame. A shorter vector cannot count alone.

typedef struct {
    kg_raster raster;
    kg_field field, against; // As measured, and with the background's motion taken out.
    float age, interval;

    // For each cell.
    float *creep_u, *creep_v; // A fading sum of short vectors, which shows what no one of them can.
    float *creep_path;        // The same of their lengths.
    float *usual_u, *usual_v; // A fading sum of the directions in which things have moved there.
    float *sway;              // The share of the time for which they go against that.
    float *cells; // From -1 where it surely goes with the scene, to 1 where it does not.

    float *motion; // The same for each pixel of the raster.
} kg_cues;

// Check `arena->failed`.
void kg_cues_alloc(kg_cues *cues, kg_arena *arena, const kg_raster *raster, int cells);
void kg_cues_start(kg_cues *cues);
// The fields must outlast the use of the cues. It reads the scene's shake, interval and verdicts.
// Unless they `are_heeded`, no vector has any confidence.
void kg_cues_read(kg_cues *cues, const kg_field *field, const kg_field *against,
                  const kg_scene_pixels *scene, bool are_heeded);

// Grows a box on the raster to take in the moving cells that adjoin it.
kg_box kg_cues_moving_around(const kg_cues *cues, kg_box box);

static inline int kg_cue_cell(const kg_cues *cues, int x, int y) {
    int scale = cues->raster.scale;
    return (y * scale / KG_CELL) * cues->field.columns + x * scale / KG_CELL;
}

// Against the background, on the raster.
static inline kg_point kg_cue_step(const kg_cues *cues, int cell) {
    return kg_point_scaled((kg_point){cues->against.u[cell], cues->against.v[cell]},
                           1 / (float)cues->raster.scale);
}
