// Finds the one affine motion that most trusted cells share. It is usually the background's, which
// is what hidden and blank cells mostly belong to.
#include "models/kernels/velocity_network.h"

static const float TOLERANCE =
    0.015f; // Of the frame's longer side. A cell this far off counts half,
static const float LEAST_TOLERANCE = 0.76f;                // plus so many pixels.
static const float FAINT_GRAIN = 2.9f;                     // A variance.
static const float USUAL_CONTRAST = 14, TONE_POWER = 0.3f; // For the scale of tones.
static const float FAINT_VOTE = 0.15f; // Of a cell that is trusted and has no certainty of its own.

enum { SIDE = 16, SAMPLES = SIDE * SIDE, PARTS = SAMPLES / LANES, GUESSES_APART = 23, REFITS = 3 };

// Places are from the frame's centre.
typedef struct {
    floats x[PARTS], y[PARTS], u[PARTS], v[PARTS], weight[PARTS];
    int at[SAMPLES];
    float sharpness, total;
} samples;

KERNEL float sum_of(floats values) {
    float sum = 0;
    for (int lane = 0; lane < LANES; lane++)
        sum += values[lane];
    return sum;
}

static void take_samples(const kg_grid *grid, samples *all) {
    all->total = 1e-6f;
    for (int n = 0; n < SAMPLES; n++) {
        int column = (2 * (n % SIDE) + 1) * grid->columns / (2 * SIDE),
            row = (2 * (n / SIDE) + 1) * grid->rows / (2 * SIDE);
        int at = all->at[n] = kg_grid_at(grid, column, row), part = n / LANES, lane = n % LANES;
        all->x[part][lane] =
            ((float)column + 0.5f - (float)grid->columns / 2) * (float)grid->spacing;
        all->y[part][lane] = ((float)row + 0.5f - (float)grid->rows / 2) * (float)grid->spacing;
        all->u[part][lane] = grid->flow.u[at];
        all->v[part][lane] = grid->flow.v[at];
        all->total += all->weight[part][lane] = grid->trust[at] * (FAINT_VOTE + grid->seen[at]);
    }
    float tolerance =
        LEAST_TOLERANCE + TOLERANCE * (float)kg_max(grid->first->width, grid->first->height);
    all->sharpness = 1 / (tolerance * tolerance);
}

static kg_usual usual_of(const kg_grid *grid, const samples *all) {
    floats joined = {0}, roughness = {0}, grain = {0}, cost = {0}, bold = {0}, contrast = {0};
    for (int part = 0; part < PARTS; part++) {
        ints at;
        memcpy(&at, all->at + part * LANES, sizeof at);
        joined += gather_floats(grid->joined, at);
        roughness += 1 - lanes_reciprocal(1 + gather_floats(grid->roughness, at));
        floats variance = gather_floats(grid->variance, at), own = boldness(variance);
        bold += own;
        contrast += lanes_root(variance);
        cost += own * gather_floats(grid->cost, at);
        floats middle = gather_floats(grid->centre_variance, at);
        grain += middle * lanes_reciprocal(lanes_max(middle, variance) + FAINT_GRAIN);
    }
    return (kg_usual){sum_of(joined) / SAMPLES, sum_of(roughness) / SAMPLES,
                      sum_of(grain) / SAMPLES, sum_of(cost) / (sum_of(bold) + 1),
                      powf(USUAL_CONTRAST / (1 + sum_of(contrast) / SAMPLES), TONE_POWER)};
}

// The same motion, with its origin moved by (x, y).
KERNEL kg_dominant from_origin(kg_dominant motion, float x, float y) {
    motion.u += x * motion.across_u + y * motion.down_u;
    motion.v += x * motion.across_v + y * motion.down_v;
    return motion;
}

KERNEL vectors misses(const samples *all, const kg_dominant *motion, int part) {
    return (vectors){
        all->u[part] - motion->u - all->x[part] * motion->across_u - all->y[part] * motion->down_u,
        all->v[part] - motion->v - all->x[part] * motion->across_v - all->y[part] * motion->down_v};
}

KERNEL floats agreement(const samples *all, vectors miss) {
    return lanes_reciprocal(1 + all->sharpness * squared_distance(miss, (vectors){0}));
}

static float share_of(const samples *all, const kg_dominant *motion) {
    floats sum = {0};
    for (int part = 0; part < PARTS; part++)
        sum += all->weight[part] * agreement(all, misses(all, motion, part));
    return sum_of(sum) / all->total;
}

// One step of reweighted least squares. Each axis is damped, for frames that are a cell or two
// wide.
static void refit(const samples *all, kg_dominant *motion) {
    enum { ONE, X, Y, XX, XY, YY, U, UX, UY, V, VX, VY, SUMS };
    floats lanes[SUMS] = {0};
    for (int part = 0; part < PARTS; part++) {
        vectors miss = misses(all, motion, part);
        floats fit = agreement(all, miss), weight = all->weight[part] * fit * fit, x = all->x[part],
               y = all->y[part];
        floats terms[SUMS] = {lanes_all(1), x,          y,          x * x,  x * y,      y * y,
                              miss.u,       miss.u * x, miss.u * y, miss.v, miss.v * x, miss.v * y};
        for (int i = 0; i < SUMS; i++)
            lanes[i] += weight * terms[i];
    }
    float mean[SUMS], total = sum_of(lanes[ONE]) + 1e-6f;
    for (int i = X; i < SUMS; i++)
        mean[i] = sum_of(lanes[i]) / total;
    float damping = KG_PATCH + 1e-3f * (mean[XX] + mean[YY]);
    float xx = mean[XX] - mean[X] * mean[X] + damping, yy = mean[YY] - mean[Y] * mean[Y] + damping;
    float xy = mean[XY] - mean[X] * mean[Y], scale = 1 / (xx * yy - xy * xy);
    float *const fitted[2][3] = {{&motion->u, &motion->across_u, &motion->down_u},
                                 {&motion->v, &motion->across_v, &motion->down_v}};
    for (int i = 0; i < 2; i++) {
        const float *own = mean + (i ? V : U);
        float with_x = own[X] - own[ONE] * mean[X], with_y = own[Y] - own[ONE] * mean[Y];
        float across = scale * (yy * with_x - xy * with_y),
              down = scale * (xx * with_y - xy * with_x);
        *fitted[i][0] += own[ONE] - across * mean[X] - down * mean[Y];
        *fitted[i][1] += across;
        *fitted[i][2] += down;
    }
}

// It starts from the last fit, or from a cell's vector and slope if more cells agree with that.
static void fit(kg_grid *grid) {
    samples all;
    take_samples(grid, &all);
    grid->usual = usual_of(grid, &all);
    float x = (float)(grid->columns * grid->spacing) / 2,
          y = (float)(grid->rows * grid->spacing) / 2;
    kg_dominant best = from_origin(grid->dominant, x, y);
    best.share = share_of(&all, &best);
    for (int n = 1; n < SAMPLES; n += GUESSES_APART) {
        int at = all.at[n];
        kg_dominant guess = {grid->flow.u[at],
                             grid->flow.v[at],
                             grid->across.u[at],
                             grid->across.v[at],
                             grid->down.u[at],
                             grid->down.v[at],
                             0};
        guess = from_origin(guess, -all.x[n / LANES][n % LANES], -all.y[n / LANES][n % LANES]);
        guess.share = share_of(&all, &guess);
        if (guess.share > best.share)
            best = guess;
    }
    for (int i = 0; i < REFITS; i++)
        refit(&all, &best);
    best.share = share_of(&all, &best);
    grid->dominant = from_origin(best, -x, -y);
}

const kg_dominant_kernels KG_KERNEL_TABLE(kg_dominant_kernels_for) = {fit};
