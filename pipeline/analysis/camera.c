// A vote among one cell from each part of the frame finds the background. Reweighted least squares
// over thousands of cells then makes it precise.
#include "pipeline/analysis/camera.h"

#include "common/random.h"

#include <complex.h>

enum { TILES = 200, MOST_POINTS = 3700, GUESSES = 48, UNKNOWNS = 4 };

static const float LEAST_CONFIDENCE = 0.25f, LEAST_QUALITY = 0.15f;

// Positions and vectors, in square pixels from the centre.
typedef struct {
    int count;
    float *x, *y, *u, *v, *weight;
} points;

struct kg_camera_fitter {
    kg_lens lens;
    points voters, cells;
    int tiles;   // How many voters a frame with texture everywhere would have.
    float pixel; // How much coarser than a pixel the vectors of a frame this large are.
};

kg_lens kg_lens_for(int width, int height, double pixel_aspect, double fov) {
    double aspect = pixel_aspect > 0 ? pixel_aspect : 1;
    double inverse_focal = tan(fov * (M_PI / 360)) / (width * aspect / 2);
    return (kg_lens){{(float)(width - 1) / 2, (float)(height - 1) / 2},
                     (float)aspect,
                     (float)(inverse_focal * inverse_focal)};
}

static kg_similarity from_complex(double complex shift, double complex factor, double rotation,
                                  const kg_lens *lens) {
    return (kg_similarity){creal(shift) / lens->aspect, cimag(shift), rotation, cabs(factor)};
}

// Vectors belong to where content has arrived, so the forward map is their inverse.
kg_similarity kg_drift_similarity(kg_drift drift, const kg_lens *lens) {
    double complex factor = 1 / (1.0 - drift.stretch - I * (double)drift.turn);
    return from_complex((drift.shift_x + I * drift.shift_y) * factor, factor,
                        carg(factor) * (180 / M_PI), lens);
}

kg_similarity kg_similarity_then(kg_similarity first, kg_similarity second, const kg_lens *lens) {
    double complex factor = second.zoom * cexp(I * second.rotation * (M_PI / 180));
    double complex shift = factor * (first.dx * lens->aspect + I * first.dy) +
                           second.dx * lens->aspect + I * second.dy;
    return from_complex(shift, factor * first.zoom, first.rotation + second.rotation, lens);
}

static points points_alloc(kg_arena *arena) {
    points set = {0};
    float **arrays[] = {&set.x, &set.y, &set.u, &set.v, &set.weight};
    for (int i = 0; i < KG_COUNT(arrays); i++)
        *arrays[i] = kg_arena_floats(arena, MOST_POINTS);
    return set;
}

kg_camera_fitter *kg_camera_fitter_alloc(kg_arena *arena, const kg_lens *lens) {
    kg_camera_fitter *fitter = kg_arena_alloc(arena, 1, sizeof *fitter);
    if (fitter)
        *fitter = (kg_camera_fitter){*lens, points_alloc(arena), points_alloc(arena),
                                     .pixel = kg_coarseness(lens)};
    return fitter;
}

// Noise has contrast too, but no vector explains any of it.
static float trust(const kg_field *field, int cell) {
    float confidence = field->confidence[cell];
    bool explained = field->contrast[cell] > field->mismatch[cell] + 0.5f;
    return explained & (confidence > LEAST_CONFIDENCE) ? confidence : 0;
}

static void add_point(points *set, const kg_lens *lens, const kg_field *field, int column, int row,
                      float weight) {
    int cell = row * field->columns + column, i = set->count;
    kg_point centre = kg_cell_centre(column, row);
    set->x[i] = (centre.x - lens->centre.x) * lens->aspect;
    set->y[i] = centre.y - lens->centre.y;
    set->u[i] = field->u[cell] * lens->aspect;
    set->v[i] = field->v[cell];
    set->weight[i] = weight;
    set->count += weight > 0 && i < MOST_POINTS - 1;
}

// One vote a tile, so that a richly textured mover counts for no more than its area.
static void gather_voters(kg_camera_fitter *fitter, const kg_field *field) {
    int side = kg_max((int)lrintf(sqrtf((float)(field->columns * field->rows) / TILES)), 1);
    int stride = 1 + side / 5;
    fitter->voters.count = fitter->tiles = 0;
    for (int top = 0; top < field->rows; top += side)
        for (int left = 0; left < field->columns; left += side, fitter->tiles++) {
            int best_x = left, best_y = top;
            float best = 0;
            for (int y = top; y < kg_min(top + side, field->rows); y += stride)
                for (int x = left; x < kg_min(left + side, field->columns); x += stride)
                    if (trust(field, y * field->columns + x) > best) {
                        best = trust(field, y * field->columns + x);
                        best_x = x;
                        best_y = y;
                    }
            add_point(&fitter->voters, &fitter->lens, field, best_x, best_y, best);
        }
}

// A vector's variance falls as its cell's contrast stands out from what the vector leaves over.
static float precision(const kg_field *field, int cell) {
    float signal = field->contrast[cell] * field->contrast[cell];
    float noise = field->mismatch[cell] * field->mismatch[cell] + 0.25f;
    return trust(field, cell) * signal / (signal + 50 * noise);
}

// The outermost cells are left out: their content may not have been in the previous frame.
static void gather_cells(kg_camera_fitter *fitter, const kg_field *field) {
    int stride = kg_divide_up(field->columns * field->rows, MOST_POINTS - 1);
    int margin = kg_min(field->columns, field->rows) > 8;
    fitter->cells.count = 0;
    for (int y = margin; y < field->rows - margin; y++)
        for (int x = margin + y * 5 % stride; x < field->columns - margin; x += stride)
            add_point(&fitter->cells, &fitter->lens, field, x, y,
                      precision(field, y * field->columns + x));
}

static inline kg_point residual(const points *set, int i, kg_drift drift, float curvature) {
    kg_point expected = kg_drift_centred(drift, curvature, set->x[i], set->y[i]);
    return (kg_point){set->u[i] - expected.x, set->v[i] - expected.y};
}

// Tukey's weight: 1 for no residual, and 0 from `tolerance` on.
static inline float agreement(float off_x, float off_y, float tolerance) {
    float inside = 1 - (off_x * off_x + off_y * off_y) * (1 / (tolerance * tolerance));
    return inside > 0 ? inside * inside : 0;
}

// Gaussian elimination, which needs no pivoting for normal equations. False if they are singular.
static bool solve(double rows[UNKNOWNS][UNKNOWNS + 1]) {
    for (int pivot = 0; pivot < UNKNOWNS; pivot++) {
        if (!(rows[pivot][pivot] > 1e-6))
            return false;
        for (int k = UNKNOWNS; k >= pivot; k--)
            rows[pivot][k] /= rows[pivot][pivot];
        for (int row = 0; row < UNKNOWNS; row++)
            for (int k = UNKNOWNS; row != pivot && k >= pivot; k--)
                rows[row][k] -= rows[row][pivot] * rows[pivot][k];
    }
    return true;
}

// One step of reweighted least squares. The unknowns are named x, y, s(tretch) and t(urn).
static kg_drift refine(const points *set, kg_drift drift, float curvature, float tolerance) {
    float xx = 0, xy = 0, yy = 0, xs = 0, ys = 0, xt = 0, yt = 0, ss = 0;
    float to_x = 0, to_y = 0, to_s = 0, to_t = 0;
#pragma omp simd reduction(+ : xx, xy, yy, xs, ys, xt, yt, ss, to_x, to_y, to_s, to_t)
    for (int i = 0; i < set->count; i++) {
        float x = set->x[i], y = set->y[i];
        float off_x = residual(set, i, drift, curvature).x;
        float off_y = residual(set, i, drift, curvature).y;
        float weight = set->weight[i] * agreement(off_x, off_y, tolerance);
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
    double rows[UNKNOWNS][UNKNOWNS + 1] = {{xx, xy, xs, xt, to_x},
                                           {xy, yy, ys, yt, to_y},
                                           {xs, ys, ss, 0, to_s},
                                           {xt, yt, 0, ss, to_t}};
    if (!solve(rows))
        return drift;
    return (kg_drift){
        drift.shift_x + (float)rows[0][UNKNOWNS], drift.shift_y + (float)rows[1][UNKNOWNS],
        drift.stretch + (float)rows[2][UNKNOWNS], drift.turn + (float)rows[3][UNKNOWNS]};
}

// The weight of the points that agree with a drift, and how they lie.
typedef struct {
    float weight;
    float spread;  // The geometric mean of their standard deviations in x and y.
    float scatter; // Their mean residual.
} consensus;

static consensus consensus_for(const points *set, kg_drift drift, float curvature,
                               float tolerance) {
    float total = 1e-9f, x = 0, y = 0, xx = 0, yy = 0, scatter = 0;
#pragma omp simd reduction(+ : total, x, y, xx, yy, scatter)
    for (int i = 0; i < set->count; i++) {
        float off_x = residual(set, i, drift, curvature).x;
        float off_y = residual(set, i, drift, curvature).y;
        float weight = set->weight[i] * agreement(off_x, off_y, tolerance);
        total += weight;
        x += weight * set->x[i];
        y += weight * set->y[i];
        xx += weight * set->x[i] * set->x[i];
        yy += weight * set->y[i] * set->y[i];
        scatter += weight * kg_length(off_x, off_y);
    }
    float variances = fmaxf(xx - x * x / total, 0) * fmaxf(yy - y * y / total, 0);
    return (consensus){total, sqrtf(sqrtf(variances) / total), scatter / total};
}

// Real backgrounds have depth, so they fit less well the faster they move.
static float tolerance_for(const kg_camera_fitter *fitter, kg_drift drift) {
    return 0.5f * fitter->pixel + 0.06f * kg_length(drift.shift_x, drift.shift_y);
}

// 1 for points spread evenly over the frame.
static float relative_spread(const kg_lens *lens, consensus found) {
    return found.spread / sqrtf((lens->centre.x + 1) * lens->aspect * (lens->centre.y + 1) / 3);
}

// Backgrounds surround movers, so a wide consensus beats a compact one of the same weight.
static float merit(const kg_camera_fitter *fitter, kg_drift drift) {
    consensus found =
        consensus_for(&fitter->voters, drift, fitter->lens.curvature, tolerance_for(fitter, drift));
    return found.weight * relative_spread(&fitter->lens, found);
}

static kg_drift guess(const kg_camera_fitter *fitter, kg_random *random) {
    const points *voters = &fitter->voters;
    float x[2], y[2], u[2], v[2], weight[2] = {1, 1};
    for (int i = 0; i < 2; i++) {
        int voter = kg_random_below(random, voters->count);
        x[i] = voters->x[voter];
        y[i] = voters->y[voter];
        u[i] = voters->u[voter];
        v[i] = voters->v[voter];
    }
    return refine(&(points){2, x, y, u, v, weight}, (kg_drift){0}, fitter->lens.curvature,
                  INFINITY);
}

// Guessing stops once a better consensus could hardly have been missed.
static kg_drift elect(const kg_camera_fitter *fitter, kg_drift previous) {
    const float incumbency = 1.2f;
    float all = consensus_for(&fitter->voters, previous, 0, INFINITY).weight;
    kg_random random = {1};
    kg_drift best = {0};
    float best_merit = incumbency * merit(fitter, best);
    for (int i = 0; i < GUESSES; i++) {
        kg_drift drift = i ? guess(fitter, &random) : previous;
        drift = refine(&fitter->voters, drift, fitter->lens.curvature,
                       2 * tolerance_for(fitter, drift));
        float drift_merit = merit(fitter, drift) * (i ? 1 : incumbency);
        if (drift_merit > best_merit) {
            best = drift;
            best_merit = drift_merit;
        }
        float share = kg_smaller(best_merit / (incumbency * all), 0.95f);
        if (powf(1 - share * share, (float)i) < 1e-3f)
            break;
    }
    return best;
}

static float quality_of(const kg_camera_fitter *fitter, kg_drift drift) {
    float curvature = fitter->lens.curvature;
    consensus all = consensus_for(&fitter->voters, drift, curvature, INFINITY);
    consensus found =
        consensus_for(&fitter->voters, drift, curvature, 3 * tolerance_for(fitter, drift));
    float enough = kg_clampf(found.weight / (0.1f * (float)fitter->tiles), 0, 1);
    float wide = kg_clampf((relative_spread(&fitter->lens, found) - 0.35f) / 0.3f, 0, 1);
    return found.weight / all.weight * enough * wide;
}

kg_camera_fit kg_camera_fit_field(kg_camera_fitter *fitter, const kg_field *field,
                                  kg_drift previous) {
    gather_voters(fitter, field);
    if (fitter->voters.count < UNKNOWNS)
        return (kg_camera_fit){.lost = true};
    gather_cells(fitter, field);
    kg_drift drift = elect(fitter, previous);
    float curvature = fitter->lens.curvature, widest = tolerance_for(fitter, drift);
    float tolerance = widest;
    for (int pass = 0; pass < 3; pass++) {
        drift = refine(&fitter->voters, drift, curvature, tolerance);
        tolerance = kg_clampf(
            4 * consensus_for(&fitter->voters, drift, curvature, tolerance).scatter, 0.05f, widest);
    }
    drift = refine(&fitter->cells, drift, curvature, tolerance);
    float quality = quality_of(fitter, drift);
    if (quality < LEAST_QUALITY)
        return (kg_camera_fit){.quality = quality, .lost = true};
    return (kg_camera_fit){drift, quality, false};
}
