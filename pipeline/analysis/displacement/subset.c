#include "pipeline/analysis/displacement/subset.h"

#include "common/rank.h"
#include "models/velocity/kernels.h"
#include "pipeline/analysis/background/least_squares.h"

#include <string.h>

enum {
    SPACING = 4,
    ACROSS = (KG_SUBSET - KG_PATCH) / SPACING + 1,
    PATCHES = ACROSS * ACROSS / 2 + 1, // Every other one, like the black squares of a chessboard.
    MOST_ROUNDS = 8,
};

// The unknowns of a step: a shift, and its change across and down the subset.
enum { U, V, U_ACROSS, V_ACROSS, U_DOWN, V_DOWN, UNKNOWNS };

static const float MIDDLE = (KG_SUBSET - 1) / 2.0f;
static const float SETTLED = 0.06f; // Pixels.
static const float QUIET = 8;       // A variance that is too small to mean anything.
static const float FITS = 0.35f;    // The misfit of a patch that shows the same content.
static const float FITS_CLOSELY = 0.08f;
// Precisions, against about 2000 from well textured patches: of the guess's place, and its shape.
static const float GUESSED_PLACE = 8, GUESSED_SHAPE = 3000;

// Keys's cubic, for the four pixels around a place.
static void cubic_weights(float part, float weights[4]) {
    float rest = 1 - part;
    weights[0] = -0.5f * part * rest * rest;
    weights[3] = -0.5f * rest * part * part;
    weights[1] = rest + part * rest * (1 - 1.5f * part);
    weights[2] = part + part * rest * (1 - 1.5f * rest);
}

static kg_point warped(const kg_warp *warp, float x, float y) {
    return (kg_point){warp->centre.x + x * warp->across.x + y * warp->down.x,
                      warp->centre.y + x * warp->across.y + y * warp->down.y};
}

// The plane's margin covers the pixels beyond its edge.
void kg_subset_take(kg_subset *subset, const kg_plane *luma, const kg_warp *warp) {
    for (int y = 0; y < KG_SUBSET; y++) {
        float weights[2][4][KG_SUBSET];
        int starts[KG_SUBSET];
        for (int x = 0; x < KG_SUBSET; x++) {
            kg_point at = warped(warp, (float)x - MIDDLE, (float)y - MIDDLE);
            at.x = kg_clampf(at.x, 0, (float)luma->width - 1);
            at.y = kg_clampf(at.y, 0, (float)luma->height - 1);
            float across[4], down[4];
            cubic_weights(at.x - (float)(int)at.x, across);
            cubic_weights(at.y - (float)(int)at.y, down);
            for (int i = 0; i < 4; i++) {
                weights[0][i][x] = across[i];
                weights[1][i][x] = down[i];
            }
            starts[x] = ((int)at.y - 1) * (int)luma->stride + (int)at.x - 1;
        }
        float *values = memset(subset->values[y], 0, sizeof subset->values[y]);
        for (int row = 0; row < 4; row++) {
            uint8_t fours[KG_SUBSET][4];
            for (int x = 0; x < KG_SUBSET; x++)
                memcpy(fours[x], kg_plane_row(luma, row) + starts[x], 4);
            for (int x = 0; x < KG_SUBSET; x++)
                values[x] +=
                    weights[1][row][x] *
                    (weights[0][0][x] * (float)fours[x][0] + weights[0][1][x] * (float)fours[x][1] +
                     weights[0][2][x] * (float)fours[x][2] + weights[0][3][x] * (float)fours[x][3]);
        }
    }
}

typedef struct {
    float values[KG_PATCH_AREA]; // Less their mean.
    float mean, variance;
} patch;

static void cut_patches(const kg_subset *subset, patch patches[PATCHES]) {
    for (int i = 0; i < PATCHES; i++) {
        int top = 2 * i / ACROSS * SPACING, left = 2 * i % ACROSS * SPACING;
        float *values = patches[i].values, sum = 0, squares = 0;
        for (int y = 0; y < KG_PATCH; y++)
            memcpy(values + y * KG_PATCH, &subset->values[top + y][left], sizeof(float) * KG_PATCH);
#pragma omp simd reduction(+ : sum)
        for (int k = 0; k < KG_PATCH_AREA; k++)
            sum += values[k];
#pragma omp simd reduction(+ : squares)
        for (int k = 0; k < KG_PATCH_AREA; k++) {
            values[k] -= sum / KG_PATCH_AREA;
            squares += values[k] * values[k];
        }
        patches[i].mean = sum / KG_PATCH_AREA;
        patches[i].variance = squares / KG_PATCH_AREA;
    }
}

// Faint patches are amplified, so that rounding them to bytes loses nothing.
static void round_patch(const patch *from, float gain, uint8_t *restrict to) {
    for (int k = 0; k < KG_PATCH_AREA; k++)
        to[k] = (uint8_t)(int)kg_clampf(128.5f + gain * from->values[k], 0, 255);
}

// The subset's patches beside those that the frame shows under a warp.
typedef struct {
    patch known[PATCHES], seen[PATCHES];
    float gain, offset; // The light's change: known is about gain * seen + offset.
    float misfits[PATCHES];
} comparison;

static void find_light(comparison *both, float noise) {
    float values[PATCHES];
    for (int i = 0; i < PATCHES; i++)
        values[i] = (both->known[i].variance + noise + 1) / (both->seen[i].variance + noise + 1);
    both->gain = kg_clampf(sqrtf(kg_select_rank(values, PATCHES, PATCHES / 2)), 0.5f, 2);
    for (int i = 0; i < PATCHES; i++)
        values[i] = both->known[i].mean - both->gain * both->seen[i].mean;
    both->offset = kg_select_rank(values, PATCHES, PATCHES / 2);
}

static float energy_of(const comparison *both, int i) {
    return both->known[i].variance + both->gain * both->gain * both->seen[i].variance + QUIET;
}

static void compare(comparison *both, const kg_subset_frame *frame, const kg_warp *warp) {
    kg_subset seen;
    kg_subset_take(&seen, frame->luma, warp);
    cut_patches(&seen, both->seen);
    find_light(both, frame->noise);
    for (int i = 0; i < PATCHES; i++) {
        const float *known = both->known[i].values, *shown = both->seen[i].values;
        float squares = 0, gain = both->gain;
#pragma omp simd reduction(+ : squares)
        for (int k = 0; k < KG_PATCH_AREA; k++)
            squares += (known[k] - gain * shown[k]) * (known[k] - gain * shown[k]);
        both->misfits[i] = squares / KG_PATCH_AREA / energy_of(both, i);
    }
}

// With what noise explains taken out, and a change of brightness counted too.
static float misfit_of(const comparison *both, int i, float noise) {
    float energy = energy_of(both, i);
    float step = both->known[i].mean - both->gain * both->seen[i].mean - both->offset;
    float squares = kg_larger(both->misfits[i] * energy - noise, 0) + step * step / 4;
    return squares / (energy + 2 * noise + step * step / 4);
}

static void classify(const comparison *both, const kg_subset_frame *frame,
                     kg_shift_moments shifts[PATCHES]) {
    uint8_t known[PATCHES][KG_PATCH_AREA], seen[PATCHES][KG_PATCH_AREA];
    for (int i = 0; i < PATCHES; i++) {
        float gain = kg_smaller(32 / sqrtf(both->known[i].variance + 1), 4);
        round_patch(&both->known[i], gain, known[i]);
        round_patch(&both->seen[i], gain * both->gain, seen[i]);
    }
    kg_classify_kernels_for(frame->cpu)
        ->classify_pairs(frame->model, known[0], seen[0], PATCHES, shifts);
}

static kg_point offset_of(int patch_index) {
    int row = 2 * patch_index / ACROSS - ACROSS / 2, column = 2 * patch_index % ACROSS - ACROSS / 2;
    return (kg_point){(float)(column * SPACING), (float)(row * SPACING)};
}

// Each of a posterior's two axes is one equation, weighted by its precision.
static void add_patch(kg_equations *equations, kg_point at, const kg_shift_moments *shift,
                      float weight) {
    const float least_variance = 0.03f, prior_precision = 1; // The model's, with no evidence.
    float half_gap = (shift->uu - shift->vv) / 2, radius = kg_length(half_gap, shift->uv);
    kg_point axis = half_gap > 0 ? (kg_point){radius + half_gap, shift->uv}
                                 : (kg_point){shift->uv, radius - half_gap + 1e-9f};
    weight /= axis.x * axis.x + axis.y * axis.y;
    for (int sign = 1; sign >= -1; sign -= 2) {
        float variance = kg_larger((shift->uu + shift->vv) / 2 + (float)sign * radius, 0);
        float precision = kg_larger(1 / (variance + least_variance) - prior_precision, 0);
        const float terms[UNKNOWNS] = {axis.x,        axis.y,        axis.x * at.x,
                                       axis.y * at.x, axis.x * at.y, axis.y * at.y};
        kg_equations_add(equations, terms, axis.x * shift->u + axis.y * shift->v,
                         weight * precision);
        axis = (kg_point){-axis.y, axis.x};
    }
}

// A vector of the frame, in the subset's own coordinates.
static kg_point unwarped(const kg_warp *warp, kg_point from, kg_point to) {
    float x = to.x - from.x, y = to.y - from.y;
    float area = kg_larger(warp->across.x * warp->down.y - warp->across.y * warp->down.x, 0.01f);
    return (kg_point){(x * warp->down.y - y * warp->down.x) / area,
                      (y * warp->across.x - x * warp->across.y) / area};
}

static void add_guess(kg_equations *equations, const kg_warp *warp, const kg_warp *guess) {
    const kg_point back[] = {unwarped(warp, warp->centre, guess->centre),
                             unwarped(warp, warp->across, guess->across),
                             unwarped(warp, warp->down, guess->down)};
    for (int i = 0; i < UNKNOWNS; i++) {
        float terms[UNKNOWNS] = {0};
        terms[i] = 1;
        kg_equations_add(equations, terms, i % 2 ? back[i / 2].y : back[i / 2].x,
                         i < U_ACROSS ? GUESSED_PLACE : GUESSED_SHAPE);
    }
}

static bool is_inside(const kg_plane *luma, kg_point at) {
    const float reach = KG_PATCH / 2.0f - 1;
    return at.x >= reach && at.y >= reach && at.x <= (float)luma->width - 1 - reach &&
           at.y <= (float)luma->height - 1 - reach;
}

// A patch counts for more the nearer it is, and the less of it is noise or other content.
static float weight_of(const comparison *both, int i) {
    kg_point at = offset_of(i);
    float misfit = both->misfits[i];
    return 1 /
           ((1 + (at.x * at.x + at.y * at.y) / 64) * (misfit + 0.03f) * (1 + 4 * misfit * misfit));
}

static float weaker_precision(const kg_equations *equations) {
    double uu = equations->rows[U][U], uv = equations->rows[U][V], vv = equations->rows[V][V];
    return (float)((uu + vv) / 2 - hypot((uu - vv) / 2, uv));
}

// Gives about how far the step moves the middle patch's edge.
static float take_step(kg_subset_match *match, const comparison *both, const kg_subset_frame *frame,
                       const kg_warp *guess) {
    kg_shift_moments shifts[PATCHES];
    classify(both, frame, shifts);
    kg_warp *warp = &match->warp;
    kg_equations equations = {.unknowns = UNKNOWNS};
    for (int i = 0; i < PATCHES; i++) {
        kg_point at = offset_of(i);
        float length = kg_length(shifts[i].u, shifts[i].v);
        if (is_inside(frame->luma, warped(warp, at.x, at.y)))
            add_patch(&equations, at, &shifts[i], weight_of(both, i) / (1 + 4 * length));
    }
    float precision = kg_larger(weaker_precision(&equations), 0);
    match->certainty = precision / (precision + GUESSED_PLACE);
    add_guess(&equations, warp, guess);
    float step[UNKNOWNS] = {0};
    kg_equations_solve(&equations, step);
    kg_warp linear = {{0, 0}, warp->across, warp->down};
    *warp = (kg_warp){warped(warp, step[U], step[V]),
                      warped(&linear, 1 + step[U_ACROSS], step[V_ACROSS]),
                      warped(&linear, step[U_DOWN], 1 + step[V_DOWN])};
    return kg_length(step[U], step[V]) + SPACING * kg_length(step[U_ACROSS], step[V_ACROSS]) +
           SPACING * kg_length(step[U_DOWN], step[V_DOWN]);
}

kg_subset_match kg_subset_align(const kg_subset *subset, const kg_subset_frame *frame,
                                kg_warp guess) {
    comparison both;
    kg_subset_match match = {.warp = guess};
    cut_patches(subset, both.known);
    float step = INFINITY;
    for (int round = 0; round < MOST_ROUNDS && step > SETTLED; round++) {
        compare(&both, frame, &match.warp);
        step = take_step(&match, &both, frame, &guess);
    }
    match.misfit = misfit_of(&both, PATCHES / 2, frame->noise);
    for (int i = 0; i < PATCHES; i++) {
        float misfit = misfit_of(&both, i, frame->noise);
        bool has_detail = both.known[i].variance > 2 * frame->noise + QUIET;
        match.agreement += misfit < FITS ? 1.0f / PATCHES : 0;
        match.intact += misfit < FITS_CLOSELY && has_detail ? 1.0f / PATCHES : 0;
    }
    return match;
}
