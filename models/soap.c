#include "models/soap.h"

#include "common/numbers.h"
#include "models/eigen.h"

#include <string.h>

// The axes are found again after a time that grows with the run, up to the longest.
enum { SHORTEST_WAIT = 8, LONGEST_WAIT = 128, STEPS_A_SAMPLE = 2 };
// The share of the scatter that is kept each time.
static const float KEPT_SCATTER = 0.5f;

// Of the rows or of the columns: [order][order] each, the axes one a row.
typedef struct {
    int order;
    float *scatter, *axes;
} side;

size_t kg_soap_state_size(kg_weight_matrix matrix) {
    return 2 * ((size_t)matrix.rows * matrix.rows + (size_t)matrix.columns * matrix.columns);
}

size_t kg_soap_scratch_size(kg_weight_matrix matrix) {
    size_t longer = kg_max(matrix.rows, matrix.columns);
    return longer * longer + 2 * (size_t)matrix.rows * matrix.columns;
}

static side side_of(const kg_soap *soap, bool columns) {
    size_t rows = soap->matrix.rows, order = columns ? (size_t)soap->matrix.columns : rows;
    float *scatter = soap->state + (columns ? 2 * rows * rows : 0);
    return (side){(int)order, scatter, scatter + order * order};
}

static void turn_to_axes(const kg_soap *soap, float *values) {
    int rows = soap->matrix.rows, columns = soap->matrix.columns;
    soap->multiply(KG_A_B, soap->scratch, 0, side_of(soap, false).axes, values, rows, rows,
                   columns);
    soap->multiply(KG_A_BT, values, 0, soap->scratch, side_of(soap, true).axes, rows, columns,
                   columns);
}

static void turn_back(const kg_soap *soap, float *out, float keep, const float *values) {
    int rows = soap->matrix.rows, columns = soap->matrix.columns;
    soap->multiply(KG_AT_B, soap->scratch, 0, side_of(soap, false).axes, values, rows, rows,
                   columns);
    soap->multiply(KG_A_B, out, keep, soap->scratch, side_of(soap, true).axes, rows, columns,
                   columns);
}

// The old axes stay if the new cannot be found.
static void find_axes(const kg_soap *soap, side of) {
    int size = of.order * of.order;
    float *vectors = memcpy(soap->scratch, of.scatter, size * sizeof(float));
    if (kg_eigen_decompose(vectors, of.order, vectors + size))
        memcpy(of.axes, vectors, size * sizeof(float));
    cblas_sscal(size, KEPT_SCATTER, of.scatter, 1);
}

static bool axes_are_due(int step) {
    int wait = SHORTEST_WAIT;
    while (wait < LONGEST_WAIT && 4 * wait < step)
        wait *= 2;
    return step == 1 || step % wait == 0;
}

void kg_soap_step(const kg_soap *soap, const kg_optimiser *adam, kg_descent_step step,
                  float *parameters, float *gradient) {
    int first = soap->matrix.first, rows = soap->matrix.rows, columns = soap->matrix.columns;
    int size = rows * columns;
    float *slopes = gradient + first;
    if (step.number == 1 || step.number % STEPS_A_SAMPLE == 0) {
        // Only the gradient's direction counts, so that one wild batch cannot set the axes.
        float *direction = memcpy(soap->scratch, slopes, size * sizeof(float));
        cblas_sscal(size, step.scale / (step.length + 1e-20f), direction, 1);
        soap->multiply(KG_A_BT, side_of(soap, false).scatter, 1, direction, direction, rows,
                       columns, rows);
        soap->multiply(KG_AT_B, side_of(soap, true).scatter, 1, direction, direction, columns, rows,
                       columns);
    }
    kg_optimiser own = {adam->settings, adam->mean + first, adam->variance + first};
    if (axes_are_due(step.number)) {
        turn_back(soap, own.mean, 0, own.mean);
        find_axes(soap, side_of(soap, false));
        find_axes(soap, side_of(soap, true));
        turn_to_axes(soap, own.mean);
    }
    // The first gradient lies wholly along its own axes, which says nothing of later ones.
    if (step.number == 1)
        return;
    turn_to_axes(soap, slopes);
    float *move = memset(soap->scratch + size, 0, size * sizeof(float));
    kg_optimiser_step(&own, step, move, slopes, 0, size);
    cblas_sscal(size, 1 - step.rate * adam->settings.decay, parameters + first, 1);
    turn_back(soap, parameters + first, 1, move);
}
