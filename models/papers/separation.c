#include "models/papers/separation.h"

#include "common/numbers.h"
#include "models/core/matrix.h"

#include <math.h>

enum { BLOCK = 64 };

// The nearest to a is the b with the greatest a.b - b.b / 2.
static int nearest_other(const float *products, const float *squares, int count, int self) {
    int nearest = self;
    float best = -INFINITY;
    for (int other = 0; other < count; other++) {
        float closeness = products[other] - squares[other] / 2;
        if (closeness > best && other != self) {
            best = closeness;
            nearest = other;
        }
    }
    return nearest;
}

int *kg_nearest_others(const float *points, int count, int size, kg_arena *arena) {
    int *nearest = kg_arena_alloc(arena, count, sizeof(int));
    float *squares = kg_arena_floats(arena, count);
    float *products = kg_arena_floats(arena, (size_t)BLOCK * count);
    if (arena->failed)
        return NULL;
    for (size_t n = 0; n < (size_t)count; n++)
        squares[n] = cblas_sdot(size, points + n * size, 1, points + n * size, 1);
    for (int first = 0; first < count; first += BLOCK) {
        int rows = kg_min(BLOCK, count - first);
        kg_multiply_by_transpose(products, 0, points + (size_t)first * size, points, rows, size,
                                 count);
        for (int n = 0; n < rows; n++)
            nearest[first + n] =
                nearest_other(products + (size_t)n * count, squares, count, first + n);
    }
    return nearest;
}

// The squared length of the sum of a class's points, over their number. -1 is every class.
static double weight_of_mean(const float *points, const uint8_t *classes, int count, int size,
                             int chosen) {
    double weight = 0;
    for (int i = 0; i < size; i++) {
        double sum = 0;
        int members = 0;
        for (int n = 0; n < count; n++)
            if (chosen < 0 || classes[n] == chosen) {
                sum += points[(size_t)n * size + i];
                members++;
            }
        weight += sum * sum / kg_max(members, 1);
    }
    return weight;
}

double kg_variance_between(const float *points, const uint8_t *classes, int count, int size,
                           int class_count) {
    double overall = weight_of_mean(points, classes, count, size, -1), between = 0, total = 0;
    for (int chosen = 0; chosen < class_count; chosen++)
        between += weight_of_mean(points, classes, count, size, chosen);
    for (size_t i = 0; i < (size_t)count * size; i++)
        total += (double)points[i] * points[i];
    return (between - overall) / (total - overall);
}
