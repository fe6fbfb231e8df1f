#include "pipeline/analysis/objects/cues.h"

#include "models/velocity/bars.h"

#include <string.h>

// What short vectors must add up to, in pixels of the frame, and the contrast that they need.
static const float LEAST_CREEP = 0.6f, CREEP_CONTRAST = 4;
static const float CREEP_SECONDS = 0.7f, USUAL_SECONDS = 2, SWAY_SECONDS = 40;
static const float CLUE = 0.7f; // What creeping, or a sure vector of zero, is worth.

void kg_cues_alloc(kg_cues *cues, kg_arena *arena, const kg_raster *raster, int cells) {
    *cues = (kg_cues){*raster, .motion = kg_raster_floats(arena, raster)};
    float **arrays[] = {&cues->creep_u, &cues->creep_v, &cues->creep_path, &cues->usual_u,
                        &cues->usual_v, &cues->sway,    &cues->cells};
    for (int i = 0; i < KG_COUNT(arrays); i++)
        *arrays[i] = kg_arena_floats(arena, cells);
}

void kg_cues_start(kg_cues *cues) {
    cues->age = 0;
    memset(cues->motion, 0, sizeof(float) * cues->raster.stride * cues->raster.height);
}

static void judge_cells(const kg_cues *cues, float shake, float interval) {
    const kg_cues c = *cues;
    float kept = shake > 0.1f || c.age == 0 ? 0 : kg_larger(1 - interval / CREEP_SECONDS, 0);
    float least = LEAST_CREEP * sqrtf((float)c.raster.scale);
    float per_speed = 1 / (0.5f + 0.1f * shake);
#pragma omp simd
    for (int i = 0; i < c.field.columns * c.field.rows; i++) {
        float u = c.against.u[i], v = c.against.v[i], speed = kg_length(u, v);
        float confidence = c.field.confidence[i], sure = c.against.confidence[i];
        float weight =
            (speed < KG_CREEP_SPEED) & (confidence > 0.5f) & (c.field.contrast[i] > CREEP_CONTRAST)
                ? 1
                : 0;
        // The small constant keeps the sums from fading into denormals, which are slow.
        float x = c.creep_u[i] = kept * (c.creep_u[i] + weight * u + 1e-6f),
              y = c.creep_v[i] = kept * (c.creep_v[i] + weight * v + 1e-6f);
        float path = c.creep_path[i] = kept * (c.creep_path[i] + weight * speed + 1e-6f);
        bool creeps = (kg_length(x, y) > kg_larger(least, 0.8f * path)) & (weight > 0) &
                      (u * x + v * y > 0.04f * path);
        float still = -CLUE * confidence * kg_larger(1 - speed * per_speed, 0);
        c.cells[i] = sure > 0 ? 0.5f + 0.5f * sure : creeps ? CLUE : still;
    }
}

// Traffic goes one way in one place. Branches and their shadows come back.
static void learn_sway(const kg_cues *cues, const kg_scene_pixels *scene) {
    float kept = cues->age == 0 ? 0 : 1 - scene->interval / (scene->interval + USUAL_SECONDS);
    float rate = scene->interval / (scene->interval + kg_smaller(cues->age, SWAY_SECONDS));
    float shrink = 1 / (float)cues->raster.scale;
    for (int row = 0, i = 0; row < cues->field.rows; row++)
        for (int column = 0; column < cues->field.columns; column++, i++) {
            float u = cues->usual_u[i] = kept * cues->usual_u[i] + 1e-6f,
                  v = cues->usual_v[i] = kept * cues->usual_v[i] + 1e-6f, opposes = 1e-6f;
            if (cues->cells[i] > 0) {
                kg_point step = {cues->against.u[i], cues->against.v[i]};
                step = kg_point_scaled(step, 1 / (kg_point_length(step) + 1e-3f));
                int pixel =
                    kg_raster_index(&cues->raster, ((float)column + 0.5f) * KG_CELL * shrink,
                                    ((float)row + 0.5f) * KG_CELL * shrink);
                if (scene->verdicts[pixel] >= KG_BESIDE)
                    continue;
                opposes += (float)(step.x * u + step.y * v < -0.3f);
                cues->usual_u[i] += step.x;
                cues->usual_v[i] += step.y;
            }
            cues->sway[i] += rate * (opposes - cues->sway[i]);
        }
}

void kg_cues_read(kg_cues *cues, const kg_field *field, const kg_field *against,
                  const kg_scene_pixels *scene, bool are_heeded) {
    cues->interval = scene->interval;
    cues->field = *field;
    cues->against = *against;
    if (are_heeded) {
        judge_cells(cues, scene->shake, scene->interval);
        learn_sway(cues, scene);
    } else {
        cues->field.confidence = cues->against.u = cues->against.v = cues->cells; // All zero.
    }
    cues->age += scene->interval;
    kg_raster_expand(&cues->raster, cues->motion, cues->cells, field->columns, field->rows,
                     (float)KG_CELL / (float)cues->raster.scale);
}

static bool any_moves(const kg_cues *cues, kg_bounds cells) {
    for (int row = kg_max(cells.top, 0); row < kg_min(cells.bottom, cues->field.rows); row++)
        for (int column = kg_max(cells.left, 0); column < kg_min(cells.right, cues->field.columns);
             column++)
            if (cues->cells[row * cues->field.columns + column] > 0)
                return true;
    return false;
}

kg_box kg_cues_moving_around(const kg_cues *cues, kg_box box) {
    float size = (float)KG_CELL / (float)cues->raster.scale;
    kg_bounds cells = {(int)(box.left / size), (int)(box.top / size), (int)ceilf(box.right / size),
                       (int)ceilf(box.bottom / size)};
    for (bool has_grown = true; has_grown;) {
        const kg_bounds was = cells;
        cells.left -= any_moves(cues, (kg_bounds){was.left - 1, was.top, was.left, was.bottom});
        cells.top -= any_moves(cues, (kg_bounds){was.left, was.top - 1, was.right, was.top});
        cells.right += any_moves(cues, (kg_bounds){was.right, was.top, was.right + 1, was.bottom});
        cells.bottom +=
            any_moves(cues, (kg_bounds){was.left, was.bottom, was.right, was.bottom + 1});
        has_grown = memcmp(&was, &cells, sizeof was) != 0;
    }
    return (kg_box){size * (float)cells.left, size * (float)cells.top, size * (float)cells.right,
                    size * (float)cells.bottom};
}
