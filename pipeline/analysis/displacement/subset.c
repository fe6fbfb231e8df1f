#include "pipeline/analysis/displacement/subset.h"

#include "models/core/resample.h"
#include "models/velocity/kernels.h"
#include "pipeline/analysis/background/least_squares.h"

#include <float.h>

enum {
    SPACING = 4,
    ACROSS = (KG_SUBSET - KG_PATCH) / SPACING + 1,
    PATCHES = KG_SUBSET_PATCHES, // Every other one, like the black squares of a chessboard.
    MOST_ROUNDS = 8,
};

// The unknowns of a step: a shift, and its change across and down the subset.
enum { U, V, U_ACROSS, V_ACROSS, U_DOWN, V_DOWN, UNKNOWNS };

static const float MIDDLE = (KG_SUBSET - 1) / 2.0f;
static const float SETTLED = 0.06f, NEAR = 0.15f; // Pixels. A first step that is near is the last.
static const float QUIET = 8;                     // A variance that is too small to mean anything.
static const float FITS = 0.35f; // The misfit of a patch that shows the same content.
static const float FITS_CLOSELY = 0.08f;
// Precisions, against about 2000 from well textured patches: of the guess's place, and its shape.
static const float GUESSED_PLACE = 8, GUESSED_SHAPE = 3000;

static kg_point warped(const kg_warp *warp, float x, float y) {
    return (kg_point){warp->centre.x + x * warp->across.x + y * warp->down.x,
                      warp->centre.y + x * warp->across.y + y * warp->down.y};
}

// Resampling reads the source's whole width, so it is given only the columns that it needs.
static void sample(float values[KG_SUBSET][KG_SUBSET], const kg_subset_frame *frame,
                   const kg_warp *warp) {
    const kg_plane *luma = frame->luma;
    float reach = MIDDLE * (fabsf(warp->across.x) + fabsf(warp->down.x)) + 2;
    int left = (int)kg_clampf(warp->centre.x - reach, 0, (float)luma->width - 1);
    int right = (int)kg_clampf(warp->centre.x + reach + 1, 0, (float)luma->width - 1);
    left = kg_max(kg_min(left, right - KG_SUBSET), 0);
    right = kg_min(kg_max(right, KG_SUBSET), luma->width - 1);
    kg_point first = warped(warp, -MIDDLE, -MIDDLE);
    kg_resampling job = {{(uint8_t *)values, sizeof *values, KG_SUBSET, KG_SUBSET},
                         {luma->pixels + left, luma->stride, right + 1 - left, luma->height},
                         .gives_floats = true,
                         .map = {warp->across.x, warp->down.x, first.x - (float)left,
                                 warp->across.y, warp->down.y, first.y},
                         .reach = FLT_MAX};
    kg_resample(&job, &(kg_compute){.cpu = frame->cpu});
}

void kg_subset_take(kg_subset *subset, const kg_subset_frame *frame, const kg_warp *warp) {
    float square[KG_SUBSET][KG_SUBSET] = {{0}};
    sample(square, frame, warp);
    for (int i = 0; i < PATCHES; i++) {
        int top = 2 * i / ACROSS * SPACING, left = 2 * i % ACROSS * SPACING;
        float *values = subset->patches[i].values, sums[KG_PATCH] = {0}, sum = 0, squares = 0;
        for (int y = 0; y < KG_PATCH; y++)
            for (int x = 0; x < KG_PATCH; x++)
                sums[x] += square[top + y][left + x];
        for (int x = 0; x < KG_PATCH; x++)
            sum += sums[x];
        for (int y = 0; y < KG_PATCH; y++)
            for (int x = 0; x < KG_PATCH; x++)
                values[y * KG_PATCH + x] = square[top + y][left + x] - sum / KG_PATCH_AREA;
#pragma omp simd reduction(+ : squares)
        for (int k = 0; k < KG_PATCH_AREA; k++)
            squares += values[k] * values[k];
        subset->patches[i].mean = sum / KG_PATCH_AREA;
        subset->patches[i].variance = squares / KG_PATCH_AREA;
    }
}

// Faint patches are amplified, so that rounding them to bytes loses nothing.
static void round_patch(const kg_subset_patch *from, float gain, uint8_t *restrict to) {
    for (int k = 0; k < KG_PATCH_AREA; k++) {
        int16_t level = (int16_t)(int)(128.5f + gain * from->values[k]); // Quicker to clamp.
        to[k] = (uint8_t)(level < 0 ? 0 : level > 255 ? 255 : level);
    }
}

// The subset's patches beside those that the frame shows under a warp.
typedef struct {
    const kg_subset_patch *known;
    kg_subset seen;
    float gain, offset; // The light's change: known is about gain * seen + offset.
    float misfits[PATCHES];
} comparison;

// By counting, which has no branch to guess wrongly.
static float median_of(const float values[PATCHES]) {
    int below[PATCHES] = {0};
    for (int k = 0; k < PATCHES; k++)
        for (int i = 0; i < PATCHES; i++)
            below[i] += values[k] < values[i];
    float median = -INFINITY;
    for (int i = 0; i < PATCHES; i++)
        median = kg_larger(below[i] <= PATCHES / 2 ? values[i] : -INFINITY, median);
    return median;
}

static void find_light(comparison *both, float noise) {
    float values[PATCHES];
    for (int i = 0; i < PATCHES; i++)
        values[i] =
            (both->known[i].variance + noise + 1) / (both->seen.patches[i].variance + noise + 1);
    both->gain = kg_clampf(sqrtf(median_of(values)), 0.5f, 2);
    for (int i = 0; i < PATCHES; i++)
        values[i] = both->known[i].mean - both->gain * both->seen.patches[i].mean;
    both->offset = median_of(values);
}

static float energy_of(const comparison *both, int i) {
    return both->known[i].variance + both->gain * both->gain * both->seen.patches[i].variance +
           QUIET;
}

static void compare(comparison *both, float noise) {
    find_light(both, noise);
    for (int i = 0; i < PATCHES; i++) {
        const float *known = both->known[i].values, *shown = both->seen.patches[i].values;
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
    float step = both->known[i].mean - both->gain * both->seen.patches[i].mean - both->offset;
    float squares = kg_larger(both->misfits[i] * energy - noise, 0) + step * step / 4;
    return squares / (energy + 2 * noise + step * step / 4);
}

static void classify(const comparison *both, const kg_subset_frame *frame,
                     kg_shift_moments shifts[PATCHES]) {
    uint8_t known[PATCHES][KG_PATCH_AREA], seen[PATCHES][KG_PATCH_AREA];
    for (int i = 0; i < PATCHES; i++) {
        float gain = kg_smaller(32 / sqrtf(both->known[i].variance + 1), 4);
        round_patch(&both->known[i], gain, known[i]);
        round_patch(&both->seen.patches[i], gain * both->gain, seen[i]);
    }
    kg_classify_kernels_for(frame->cpu)
        ->classify_pairs(frame->model, known[0], seen[0], PATCHES, shifts);
}

static kg_point offset_of(int patch_index) {
    int row = 2 * patch_index / ACROSS - ACROSS / 2, column = 2 * patch_index % ACROSS - ACROSS / 2;
    return (kg_point){(float)(column * SPACING), (float)(row * SPACING)};
}

// Along one axis of a posterior. What the model says with no evidence is taken off.
static float precision_of(float variance) {
    const float least_variance = 0.03f, prior_precision = 1;
    return kg_larger(1 / (kg_larger(variance, 0) + least_variance) - prior_precision, 0);
}

// A patch's shift is the unknowns times 1, x and y. So its normal equations are its precision, a
// 2x2 matrix, times each product of those.
static void add_patch(float rows[UNKNOWNS][UNKNOWNS + 2], kg_point at,
                      const kg_shift_moments *shift, float weight) {
    float half_gap = (shift->uu - shift->vv) / 2, middle = (shift->uu + shift->vv) / 2;
    float radius = kg_length(half_gap, shift->uv) + 1e-9f;
    float weaker = precision_of(middle + radius), stronger = precision_of(middle - radius);
    float mean = weight * (stronger + weaker) / 2, lean = weight * (stronger - weaker) / 2 / radius;
    const float precision[2][2] = {{mean - lean * half_gap, -lean * shift->uv},
                                   {-lean * shift->uv, mean + lean * half_gap}};
    const float place[] = {1, at.x, at.y};
    for (int row = 0; row < UNKNOWNS; row++) {
        float u = place[row / 2] * precision[row % 2][0],
              v = place[row / 2] * precision[row % 2][1];
        const float of_u[UNKNOWNS + 2] = {1, 0, at.x, 0, at.y, 0, shift->u},
                                    of_v[UNKNOWNS + 2] = {0, 1, 0, at.x, 0, at.y, shift->v};
        for (int k = 0; k < UNKNOWNS + 2; k++)
            rows[row][k] += u * of_u[k] + v * of_v[k];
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
        float precision = i < U_ACROSS ? GUESSED_PLACE : GUESSED_SHAPE;
        equations->rows[i][i] += precision;
        equations->rows[i][UNKNOWNS] += precision * (i % 2 ? back[i / 2].y : back[i / 2].x);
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
    return (float)((uu + vv) / 2 - sqrt((uu - vv) * (uu - vv) / 4 + uv * uv));
}

// Gives about how far the step moves the middle patch's edge.
static float take_step(kg_subset_match *match, const comparison *both, const kg_subset_frame *frame,
                       const kg_warp *guess) {
    kg_shift_moments shifts[PATCHES];
    classify(both, frame, shifts);
    kg_warp *warp = &match->warp;
    float rows[UNKNOWNS][UNKNOWNS + 2] = {{0}}; // With the right side, and padded for speed.
    for (int i = 0; i < PATCHES; i++) {
        kg_point at = offset_of(i);
        float length = kg_length(shifts[i].u, shifts[i].v);
        if (is_inside(frame->luma, warped(warp, at.x, at.y)))
            add_patch(rows, at, &shifts[i], weight_of(both, i) / (1 + 4 * length));
    }
    kg_equations equations = {.unknowns = UNKNOWNS};
    for (int row = 0; row < UNKNOWNS; row++)
        for (int k = 0; k <= UNKNOWNS; k++)
            equations.rows[row][k] = rows[row][k];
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
    both.known = subset->patches;
    kg_subset_match match = {.warp = guess};
    for (int round = 0; round < MOST_ROUNDS; round++) {
        kg_subset_take(&both.seen, frame, &match.warp);
        compare(&both, frame->noise);
        if (take_step(&match, &both, frame, &guess) <= (round ? SETTLED : NEAR))
            break;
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
