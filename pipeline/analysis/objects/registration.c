#include "pipeline/analysis/objects/registration.h"

#include "pipeline/analysis/background/least_squares.h"

enum { UNKNOWNS = 7, SAMPLES = 1500 }; // An affine displacement, and the light.

float kg_displacement_reach(const kg_displacement *warp, const kg_raster *raster, kg_point shift) {
    float most = 0;
    for (int corner = 0; corner < 4; corner++) {
        kg_point at = kg_displacement_at(warp, (float)(corner & 1 ? raster->width : 0),
                                         (float)(corner & 2 ? raster->height : 0));
        most = kg_larger(most, kg_larger(fabsf(at.x - shift.x), fabsf(at.y - shift.y)));
    }
    return most;
}

static kg_point offset_after(const kg_displacement *offset, const kg_displacement *move, float x,
                             float y) {
    kg_point moved = kg_displacement_at(move, x, y),
             before = kg_displacement_at(offset, x - moved.x, y - moved.y);
    return kg_point_minus(before, moved);
}

kg_displacement kg_offset_after(const kg_displacement *offset, const kg_displacement *move) {
    const float far = 256;
    kg_point shift = offset_after(offset, move, 0, 0);
    return (kg_displacement){
        shift, kg_point_scaled(kg_point_minus(offset_after(offset, move, far, 0), shift), 1 / far),
        kg_point_scaled(kg_point_minus(offset_after(offset, move, 0, far), shift), 1 / far)};
}

float kg_register(kg_displacement *offset, const kg_raster *raster, const kg_scene_planes *memory,
                  const float *luma) {
    int width = raster->width, height = raster->height, stride = raster->stride;
    int step = kg_max((int)sqrtf((float)(width * height) / SAMPLES), 1);
    kg_equations equations = {.unknowns = UNKNOWNS};
    float misfit = 0, total = 1e-3f;
    float half = (float)kg_max(width, height) / 2, edge = KG_RASTER_MARGIN - 2;
    for (int y = step / 2; y < height; y += step)
        for (int x = y * 3 / step % step; x < width; x += step) {
            const float *now = luma + y * stride + x;
            float dx = (now[1] - now[-1]) / 2, dy = (now[stride] - now[-stride]) / 2;
            kg_point at = kg_displacement_at(offset, (float)x, (float)y);
            at = (kg_point){at.x + (float)x + edge, at.y + (float)y + edge};
            if (dx * dx + dy * dy < 4 || !(at.x > 0 && at.x < (float)width + 2 * edge) ||
                !(at.y > 0 && at.y < (float)height + 2 * edge))
                continue;
            int i = ((int)at.y - (int)edge) * stride + (int)at.x - (int)edge;
            if (memory->age[i] == 0 || memory->age[i + stride + 1] == 0)
                continue;
            const float *mean = memory->mean.y + i;
            float right = at.x - (float)(int)at.x, down = at.y - (float)(int)at.y;
            float above = mean[0] + (mean[1] - mean[0]) * right,
                  below = mean[stride] + (mean[stride + 1] - mean[stride]) * right;
            float error = *now - above - (below - above) * down;
            float variance = 16 + memory->luma_variance[i] + 0.1f * (dx * dx + dy * dy);
            float weight = 1 / (variance + error * error), calm = 1 - 0.9f * memory->stir[i];
            misfit += calm * error * error * weight;
            total += calm;
            float across = (float)x / half - 1, along = (float)y / half - 1;
            float terms[UNKNOWNS] = {dx,         dy,         dx * across, dy * across,
                                     dx * along, dy * along, *now / 16};
            kg_equations_add(&equations, terms, error, weight * calm * variance * weight);
        }
    float change[UNKNOWNS] = {0};
    for (int i = 0; i < UNKNOWNS; i++)
        equations.rows[i][i] += 20; // A scene with few edges stays where it is.
    kg_equations_solve(&equations, change);
    offset->shift.x += change[0] - change[2] - change[4];
    offset->shift.y += change[1] - change[3] - change[5];
    offset->per_x = kg_point_plus(offset->per_x, (kg_point){change[2] / half, change[3] / half});
    offset->per_y = kg_point_plus(offset->per_y, (kg_point){change[4] / half, change[5] / half});
    return misfit / total;
}
