#include "pipeline/analysis/displacement/denoise.h"

#include "pipeline/analysis/background/least_squares.h"
#include "pipeline/analysis/geometry.h"

#include <string.h>

enum { REACH = 4, TERMS = 6, POWERS = 5 };

// Of x and y in each term of the surface.
static const int X_POWER[TERMS] = {0, 1, 0, 2, 1, 0}, Y_POWER[TERMS] = {0, 0, 1, 0, 1, 2};
// Pixels. A surface that misses its cells by this much lies across an edge, and is not used.
static const float EDGE = 0.5f;

// Weighted sums over a column's cells, times each power of y.
typedef struct {
    double weight[POWERS], u[3], v[3], squares;
} column_sums;

struct kg_denoiser {
    double taps[2 * REACH + 1][POWERS]; // A bell with a deviation of two cells, times each power.
    column_sums *columns;               // With REACH empty ones on either side.
    float *u, *v;                       // As measured.
    float *weights;
};

kg_denoiser *kg_denoiser_alloc(kg_arena *arena, const kg_field *like) {
    kg_denoiser *self = kg_arena_alloc(arena, 1, sizeof *self);
    if (!self)
        return NULL;
    for (int offset = -REACH; offset <= REACH; offset++)
        for (int power = 0; power < POWERS; power++)
            self->taps[offset + REACH][power] = exp(-offset * offset / 8.0) * pow(offset, power);
    self->columns = kg_arena_alloc(arena, like->columns + 2 * REACH, sizeof *self->columns);
    self->u = kg_arena_floats(arena, (size_t)like->columns * like->rows);
    self->v = kg_arena_floats(arena, (size_t)like->columns * like->rows);
    self->weights = kg_arena_floats(arena, (size_t)like->columns * like->rows);
    return self;
}

// In pixels.
static float noise_of(const kg_field *field, int cell) {
    return field->mismatch[cell] / (2 * field->contrast[cell] + 1);
}

static void sum_columns(const kg_denoiser *self, const kg_field *field, int row) {
    column_sums *columns = memset(self->columns + REACH, 0, sizeof *columns * field->columns);
    for (int y = kg_max(row - REACH, 0); y <= kg_min(row + REACH, field->rows - 1); y++)
        for (int x = 0; x < field->columns; x++) {
            const double *taps = self->taps[y - row + REACH];
            int cell = y * field->columns + x;
            double u = self->u[cell], v = self->v[cell], sure = self->weights[cell];
            for (int power = 0; power < POWERS; power++)
                columns[x].weight[power] += sure * taps[power];
            for (int power = 0; power < 3; power++) {
                columns[x].u[power] += sure * u * taps[power];
                columns[x].v[power] += sure * v * taps[power];
            }
            columns[x].squares += sure * (u * u + v * v) * taps[0];
        }
}

// The normal equations about one cell, for how far the surface lies from that cell's own vector.
typedef struct {
    double weights[POWERS][POWERS], sides[2][TERMS], squares;
} window_sums;

static window_sums sum_window(const kg_denoiser *self, int column, double u, double v) {
    window_sums sums = {0};
    for (int i = 0; i <= 2 * REACH; i++) {
        const column_sums *each = &self->columns[column + i];
        const double *taps = self->taps[i];
        for (int x = 0; x < POWERS; x++)
            for (int y = 0; x + y < POWERS; y++)
                sums.weights[x][y] += taps[x] * each->weight[y];
        for (int term = 0; term < TERMS; term++) {
            sums.sides[0][term] += taps[X_POWER[term]] * each->u[Y_POWER[term]];
            sums.sides[1][term] += taps[X_POWER[term]] * each->v[Y_POWER[term]];
        }
        sums.squares += taps[0] * each->squares;
    }
    sums.squares +=
        (u * u + v * v) * sums.weights[0][0] - 2 * (u * sums.sides[0][0] + v * sums.sides[1][0]);
    for (int term = 0; term < TERMS; term++) {
        sums.sides[0][term] -= u * sums.weights[X_POWER[term]][Y_POWER[term]];
        sums.sides[1][term] -= v * sums.weights[X_POWER[term]][Y_POWER[term]];
    }
    return sums;
}

static kg_point fit_change(const window_sums *sums) {
    const double steadiness = 0.02; // Keeps the surface level and in place where cells are few.
    float surfaces[2][TERMS] = {{0}};
    double unexplained = sums->squares;
    for (int axis = 0; axis < 2; axis++) {
        kg_equations equations = {.unknowns = TERMS};
        for (int row = 0; row < TERMS; row++) {
            for (int k = 0; k < TERMS; k++)
                equations.rows[row][k] =
                    sums->weights[X_POWER[row] + X_POWER[k]][Y_POWER[row] + Y_POWER[k]];
            equations.rows[row][row] += steadiness;
            equations.rows[row][TERMS] = sums->sides[axis][row];
        }
        kg_equations_solve(&equations, surfaces[axis]);
        for (int term = 0; term < TERMS; term++)
            unexplained -= surfaces[axis][term] * sums->sides[axis][term];
    }
    float miss = (float)sqrt(fmax(unexplained, 0) / (sums->weights[0][0] + steadiness));
    float trust = kg_agreement(miss, 0, EDGE);
    return (kg_point){trust * surfaces[0][0], trust * surfaces[1][0]};
}

void kg_denoise(kg_denoiser *denoiser, const kg_field *field) {
    const float least_noise = 0.1f;
    for (int cell = 0; cell < field->columns * field->rows; cell++) {
        float noise = least_noise + noise_of(field, cell);
        denoiser->u[cell] = field->u[cell];
        denoiser->v[cell] = field->v[cell];
        denoiser->weights[cell] = field->confidence[cell] * least_noise / (noise * noise);
    }
    for (int row = 0, cell = 0; row < field->rows; row++) {
        sum_columns(denoiser, field, row);
        for (int column = 0; column < field->columns; column++, cell++) {
            window_sums sums = sum_window(denoiser, column, field->u[cell], field->v[cell]);
            kg_point change = fit_change(&sums);
            float share =
                kg_smaller(noise_of(field, cell) / (kg_length(change.x, change.y) + 1e-6f), 1);
            field->u[cell] += share * change.x;
            field->v[cell] += share * change.y;
        }
    }
}
