#include "pipeline/analysis/background/samples.h"

#include "pipeline/analysis/background/least_squares.h"

kg_samples kg_samples_alloc(kg_arena *arena, int room) {
    kg_samples set = {.room = room};
    float **arrays[] = {&set.x, &set.y, &set.u, &set.v, &set.weight};
    for (int i = 0; i < KG_COUNT(arrays); i++)
        *arrays[i] = kg_arena_floats(arena, (size_t)room + 1);
    return set;
}

kg_consensus kg_consensus_for(const kg_samples *set, kg_drift drift, float curvature,
                              float tolerance) {
    float total = 1e-9f, x = 0, y = 0, xx = 0, yy = 0, scatter = 0;
#pragma omp simd reduction(+ : total, x, y, xx, yy, scatter)
    for (int i = 0; i < set->count; i++) {
        float off_x = kg_sample_residual(set, i, drift, curvature).x;
        float off_y = kg_sample_residual(set, i, drift, curvature).y;
        float weight = set->weight[i] * kg_agreement(off_x, off_y, tolerance);
        total += weight;
        x += weight * set->x[i];
        y += weight * set->y[i];
        xx += weight * set->x[i] * set->x[i];
        yy += weight * set->y[i] * set->y[i];
        scatter += weight * kg_length(off_x, off_y);
    }
    float variances = fmaxf(xx - x * x / total, 0) * fmaxf(yy - y * y / total, 0);
    return (kg_consensus){total, sqrtf(sqrtf(variances) / total), scatter / total};
}

// The unknowns are named x, y, s(tretch) and t(urn).
kg_drift kg_drift_refined(const kg_samples *set, kg_drift drift, float curvature, float tolerance) {
    float xx = 0, xy = 0, yy = 0, xs = 0, ys = 0, xt = 0, yt = 0, ss = 0;
    float to_x = 0, to_y = 0, to_s = 0, to_t = 0;
#pragma omp simd reduction(+ : xx, xy, yy, xs, ys, xt, yt, ss, to_x, to_y, to_s, to_t)
    for (int i = 0; i < set->count; i++) {
        float x = set->x[i], y = set->y[i];
        float off_x = kg_sample_residual(set, i, drift, curvature).x;
        float off_y = kg_sample_residual(set, i, drift, curvature).y;
        float weight = set->weight[i] * kg_agreement(off_x, off_y, tolerance);
        float a = 1 + curvature * x * x, b = curvature * x * y, c = 1 + curvature * y * y;
        xx += weight * (a * a + b * b);
        xy += weight * b * (a + c);
        yy += weight * (b * b + c * c);
        xs += weight * (a * x + b * y);
        ys += weight * (b * x + c * y);
        xt -= weight * y;
        yt += weight * x;
        ss += weight * (x * x + y * y);
        to_x += weight * (a * off_x + b * off_y);
        to_y += weight * (b * off_x + c * off_y);
        to_s += weight * (x * off_x + y * off_y);
        to_t += weight * (x * off_y - y * off_x);
    }
    kg_equations equations = {4,
                              {{xx, xy, xs, xt, to_x},
                               {xy, yy, ys, yt, to_y},
                               {xs, ys, ss, 0, to_s},
                               {xt, yt, 0, ss, to_t}}};
    float values[] = {drift.shift_x, drift.shift_y, drift.stretch, drift.turn};
    kg_equations_solve(&equations, values);
    return (kg_drift){values[0], values[1], values[2], values[3]};
}

kg_drift kg_drift_settled(const kg_samples *set, kg_drift drift, float curvature,
                          float *tolerance) {
    float widest = *tolerance;
    for (int pass = 0; pass < 3; pass++) {
        drift = kg_drift_refined(set, drift, curvature, *tolerance);
        float scatter = kg_consensus_for(set, drift, curvature, *tolerance).scatter;
        *tolerance = kg_clampf(4 * scatter, 0.05f, widest);
    }
    return drift;
}
