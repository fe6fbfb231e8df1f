#include "models/core/filter_bank.h"

#include "common/numbers.h"

#include <math.h>

// The whole-number taps nearest to an exact shift over a photo's spectrum, with an error of phase
// counted 12 times one of amplitude: it is phase that pulls vectors towards whole pixels.
const int8_t kg_subpixel_taps[KG_SUBPIXELS][4] = {
    {0, 64, 0, 0},    {-1, 63, 3, -1},  {-1, 61, 5, -1},  {-3, 62, 7, -2},  {-3, 60, 9, -2},
    {-4, 59, 12, -3}, {-4, 57, 14, -3}, {-5, 56, 17, -4}, {-5, 54, 19, -4}, {-4, 50, 22, -4},
    {-6, 51, 24, -5}, {-5, 47, 27, -5}, {-5, 45, 29, -5}, {-6, 44, 32, -6}, {-6, 42, 34, -6},
    {-6, 40, 36, -6}, {-6, 38, 38, -6}, {-6, 36, 40, -6}, {-6, 34, 42, -6}, {-6, 32, 44, -6},
    {-5, 29, 45, -5}, {-5, 27, 47, -5}, {-5, 24, 51, -6}, {-4, 22, 50, -4}, {-4, 19, 54, -5},
    {-4, 17, 56, -5}, {-3, 14, 57, -4}, {-3, 12, 59, -4}, {-2, 9, 60, -3},  {-2, 7, 62, -3},
    {-1, 5, 61, -1},  {-1, 3, 63, -1}};

// Rounds so that the weights still sum to exactly zero. Gives the size of one step.
static float quantise(const float *filter, int size, int *steps) {
    float largest = 1e-30f;
    for (int i = 0; i < size; i++)
        largest = fmaxf(largest, fabsf(filter[i]));
    float step = largest / KG_LARGEST_WEIGHT;
    int sum = 0;
    for (int i = 0; i < size; i++) {
        steps[i] = (int)lrintf(kg_clampf(filter[i] / step, -KG_LARGEST_WEIGHT, KG_LARGEST_WEIGHT));
        sum += steps[i];
    }
    while (sum) {
        int sign = sum > 0 ? 1 : -1, furthest = 0;
        float most = -INFINITY;
        for (int i = 0; i < size; i++) {
            float excess = sign * (steps[i] - filter[i] / step);
            if (excess > most && sign * steps[i] > -KG_LARGEST_WEIGHT) {
                most = excess;
                furthest = i;
            }
        }
        steps[furthest] -= sign;
        sum -= sign;
    }
    return step;
}

kg_filter_bank kg_filter_bank_make(kg_arena *arena, const float *filters, int count, int size) {
    int padded = kg_round_up(count, KG_LAYER_BLOCK);
    kg_filter_bank bank = {padded, size, kg_arena_floats(arena, (size_t)padded * size),
                           kg_arena_alloc(arena, padded, size), kg_arena_floats(arena, padded)};
    for (int f = 0; f < count && !arena->failed; f++) {
        float *filter = bank.weights + f * size, sum = 0;
        for (int i = 0; i < size; i++)
            sum += filters[f * size + i];
        for (int i = 0; i < size; i++)
            filter[i] = filters[f * size + i] - sum / size;
        int steps[KG_LARGEST_FILTER], place = f % KG_LAYER_BLOCK;
        bank.scales[f] = quantise(filter, size, steps);
        int8_t *block = bank.quantised + (f - place) * size;
        for (int i = 0; i < size; i++)
            block[(i / 4 * KG_LAYER_BLOCK + place) * 4 + i % 4] = (int8_t)steps[i];
    }
    return bank;
}
