// A vote among one cell from each part of the frame finds the background. Reweighted least squares
// over thousands of cells then makes it precise.
#include "pipeline/analysis/background/election.h"

#include "common/random.h"

enum { TILES = 200, MOST_VOTERS = 4 * TILES, MOST_CELLS = 3700, GUESSES = 48, FEWEST_VOTERS = 4 };

static const float LEAST_CONFIDENCE = 0.25f, LEAST_QUALITY = 0.15f;
// A rigid scene's vectors are within this many pixels of their fit.
static const float EXACT = 0.2f;
// A bank covers this share of the picture, and outvotes so many times its weight.
static const float LEAST_BANK = 0.07f, BANK_ADVANTAGE = 3.5f;
// Few cells but those of lettering have a standard deviation of this many grey levels.
static const float LETTERING_CONTRAST = 45;

struct kg_camera_fitter {
    kg_lens lens;
    float pixel; // How much coarser than a pixel the vectors of a frame this large are.
    kg_samples voters, cells;
    kg_samples scenery; // The voters that look neither like a caption nor like a followed subject.

    const kg_field *field;
    const bool *barred;
    kg_bounds picture; // In cells.
    int tiles;         // How many voters a picture with texture everywhere would have.
};

kg_camera_fitter *kg_camera_fitter_alloc(kg_arena *arena, const kg_lens *lens) {
    kg_camera_fitter *fitter = kg_arena_alloc(arena, 1, sizeof *fitter);
    if (fitter)
        *fitter = (kg_camera_fitter){.lens = *lens,
                                     .pixel = kg_coarseness(lens),
                                     .voters = kg_samples_alloc(arena, MOST_VOTERS),
                                     .cells = kg_samples_alloc(arena, MOST_CELLS),
                                     .scenery = kg_samples_alloc(arena, MOST_VOTERS)};
    return fitter;
}

const kg_samples *kg_camera_voters(const kg_camera_fitter *fitter) {
    return &fitter->voters;
}

// Noise has contrast too, but no vector explains any of it.
static float trust(const kg_camera_fitter *fitter, int column, int row) {
    const kg_field *field = fitter->field;
    int cell = row * field->columns + column;
    float confidence = field->confidence[cell];
    bool explained = field->contrast[cell] > field->mismatch[cell] + 0.5f;
    return explained & (confidence > LEAST_CONFIDENCE) & !fitter->barred[cell] ? confidence : 0;
}

static void add_cell(const kg_camera_fitter *fitter, kg_samples *set, int column, int row,
                     float weight) {
    int cell = row * fitter->field->columns + column;
    kg_samples_add(set, &fitter->lens, kg_cell_centre(column, row),
                   (kg_point){fitter->field->u[cell], fitter->field->v[cell]}, weight);
}

static void add_voter(kg_camera_fitter *fitter, kg_bounds tile, int stride) {
    int column = tile.left, row = tile.top;
    float best = 0, contrast = 0;
    for (int y = tile.top; y < tile.bottom; y += stride)
        for (int x = tile.left; x < tile.right; x += stride) {
            contrast = kg_larger(contrast, fitter->field->contrast[y * fitter->field->columns + x]);
            if (trust(fitter, x, y) > best) {
                best = trust(fitter, x, y);
                column = x;
                row = y;
            }
        }
    add_cell(fitter, &fitter->voters, column, row, best);
    if (contrast < LETTERING_CONTRAST && !kg_is_central(&fitter->lens, kg_cell_centre(column, row)))
        add_cell(fitter, &fitter->scenery, column, row, best);
}

// One vote a tile, so that a richly textured mover counts for no more than its area.
static void gather_voters(kg_camera_fitter *fitter) {
    kg_bounds all = fitter->picture;
    int cells = (all.right - all.left) * (all.bottom - all.top);
    int side = kg_max((int)lrintf(sqrtf((float)cells / TILES)), 1);
    fitter->voters.count = fitter->scenery.count = fitter->tiles = 0;
    for (int top = all.top; top < all.bottom; top += side)
        for (int left = all.left; left < all.right; left += side, fitter->tiles++)
            add_voter(fitter,
                      (kg_bounds){left, top, kg_min(left + side, all.right),
                                  kg_min(top + side, all.bottom)},
                      1 + side / 5);
}

// A vector's variance falls as its cell's contrast stands out from what the vector leaves over.
static float precision(const kg_field *field, int cell) {
    float signal = field->contrast[cell] * field->contrast[cell];
    float noise = field->mismatch[cell] * field->mismatch[cell] + 0.25f;
    return signal / (signal + 50 * noise);
}

// The outermost cells are left out: their content may not have been in the previous frame.
static void gather_cells(kg_camera_fitter *fitter) {
    kg_bounds all = fitter->picture;
    int columns = all.right - all.left, rows = all.bottom - all.top;
    int stride = kg_divide_up(columns * rows, MOST_CELLS), margin = kg_min(columns, rows) > 8;
    fitter->cells.count = 0;
    for (int y = all.top + margin; y < all.bottom - margin; y++)
        for (int x = all.left + margin + y * 5 % stride; x < all.right - margin; x += stride)
            add_cell(fitter, &fitter->cells, x, y,
                     trust(fitter, x, y) *
                         precision(fitter->field, y * fitter->field->columns + x));
}

// Real backgrounds have depth, so they fit less well the faster they move.
static float tolerance_for(const kg_camera_fitter *fitter, kg_drift drift) {
    return 0.5f * fitter->pixel + 0.06f * kg_length(drift.shift_x, drift.shift_y);
}

// 1 for samples spread evenly over the picture.
static float relative_spread(const kg_camera_fitter *fitter, kg_consensus found) {
    kg_bounds cells = fitter->picture;
    int area = (cells.right - cells.left) * (cells.bottom - cells.top) * KG_CELL * KG_CELL;
    return found.spread / sqrtf((float)area * fitter->lens.aspect / 12);
}

// Backgrounds surround movers, so a wide consensus beats a compact one of the same weight.
static float merit(const kg_camera_fitter *fitter, kg_drift drift) {
    kg_consensus found = kg_consensus_for(&fitter->voters, drift, fitter->lens.curvature,
                                          tolerance_for(fitter, drift));
    return found.weight * relative_spread(fitter, found);
}

static kg_drift guess(const kg_camera_fitter *fitter, kg_random *random) {
    const kg_samples *voters = &fitter->voters;
    float x[2], y[2], u[2], v[2], weight[2] = {1, 1};
    for (int i = 0; i < 2; i++) {
        int voter = kg_random_below(random, voters->count);
        x[i] = voters->x[voter];
        y[i] = voters->y[voter];
        u[i] = voters->u[voter];
        v[i] = voters->v[voter];
    }
    return kg_drift_refined(&(kg_samples){2, 2, x, y, u, v, weight}, (kg_drift){0},
                            fitter->lens.curvature, INFINITY);
}

// Guessing stops once a better consensus could hardly have been missed.
static kg_drift elect(const kg_camera_fitter *fitter, kg_drift previous) {
    const float incumbency = 1.2f;
    float all = kg_consensus_for(&fitter->voters, previous, 0, INFINITY).weight;
    kg_random random = {1};
    kg_drift best = {0};
    float best_merit = incumbency * merit(fitter, best);
    for (int i = 0; i < GUESSES; i++) {
        kg_drift drift = i ? guess(fitter, &random) : previous;
        drift = kg_drift_refined(&fitter->voters, drift, fitter->lens.curvature,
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

// 1 if the voters all move one way, and near 0 if they spread out or mill about.
static float unanimity(const kg_samples *voters) {
    float u = 0, v = 0, speed = 1e-6f;
    for (int i = 0; i < voters->count; i++) {
        u += voters->u[i];
        v += voters->v[i];
        speed += kg_length(voters->u[i], voters->v[i]);
    }
    return kg_length(u, v) / speed;
}

// A moving camera leaves no scenery at rest. So where a bank is at rest beside a loose flow, the
// flow is water, however much of the frame it fills. The view over a dashboard differs in that it
// spreads out, and a pan under a banner in that it is exact.
static bool find_bank(const kg_camera_fitter *fitter, kg_drift elected, kg_drift *calm) {
    const kg_samples *voters = &fitter->voters;
    float curvature = fitter->lens.curvature, exact = EXACT * fitter->pixel;
    float speed = kg_drift_reach(elected, &fitter->lens);
    if (speed < 2 * exact || unanimity(voters) < 0.7f)
        return false;
    float tolerance = kg_smaller(tolerance_for(fitter, (kg_drift){0}), speed / 2);
    *calm = kg_drift_settled(&fitter->scenery, (kg_drift){0}, curvature, &tolerance);
    float bank = kg_consensus_for(&fitter->scenery, *calm, curvature, exact).weight;
    float flow = kg_consensus_for(voters, elected, curvature, exact + 0.03f * speed).weight;
    return bank > LEAST_BANK * (float)fitter->tiles && BANK_ADVANTAGE * bank > flow &&
           kg_drift_reach(*calm, &fitter->lens) < kg_smaller(speed / 3, fitter->pixel / 2);
}

static float quality_of(const kg_camera_fitter *fitter, kg_drift drift) {
    float curvature = fitter->lens.curvature;
    kg_consensus all = kg_consensus_for(&fitter->voters, drift, curvature, INFINITY);
    kg_consensus found =
        kg_consensus_for(&fitter->voters, drift, curvature, 3 * tolerance_for(fitter, drift));
    float enough = kg_clampf(found.weight / (0.1f * (float)fitter->tiles), 0, 1);
    float wide = kg_clampf((relative_spread(fitter, found) - 0.35f) / 0.3f, 0, 1);
    return found.weight / all.weight * enough * wide;
}

kg_camera_fit kg_camera_fit_field(kg_camera_fitter *fitter, const kg_field *field,
                                  kg_bounds picture, const bool *barred, kg_drift previous) {
    fitter->field = field;
    fitter->barred = barred;
    fitter->picture =
        (kg_bounds){picture.left / KG_CELL, picture.top / KG_CELL,
                    kg_divide_up(picture.right, KG_CELL), kg_divide_up(picture.bottom, KG_CELL)};
    gather_voters(fitter);
    if (fitter->voters.count < FEWEST_VOTERS)
        return (kg_camera_fit){.lost = true};
    gather_cells(fitter);
    kg_drift drift = elect(fitter, previous), calm;
    float curvature = fitter->lens.curvature, tolerance = tolerance_for(fitter, drift);
    bool is_bank = find_bank(fitter, drift, &calm);
    if (is_bank) {
        drift = calm;
        tolerance = EXACT * fitter->pixel;
    }
    drift = kg_drift_settled(&fitter->voters, drift, curvature, &tolerance);
    drift = kg_drift_refined(&fitter->cells, drift, curvature, tolerance);
    float quality = quality_of(fitter, drift);
    if (quality < LEAST_QUALITY && !is_bank)
        return (kg_camera_fit){.quality = quality, .lost = true};
    return (kg_camera_fit){drift, kg_larger(quality, LEAST_QUALITY), false};
}
