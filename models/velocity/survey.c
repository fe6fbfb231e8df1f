#include "models/velocity/survey.h"

#include <math.h>

// Frames with less variance than this between their patches say little about the gain.
static const double VARIANCE_FLOOR = 25;
static const float LARGEST_GAIN = 4;

enum { SAMPLES_A_SIDE = 24 };

kg_light kg_light_of_tones(const kg_tone_sums *sums) {
    double first = sums->first / sums->weight, second = sums->second / sums->weight;
    double ratio = (sums->first_squared / sums->weight - first * first + VARIANCE_FLOOR) /
                   (sums->second_squared / sums->weight - second * second + VARIANCE_FLOOR);
    float gain = kg_clampf((float)sqrt(ratio), 1 / LARGEST_GAIN, LARGEST_GAIN);
    return (kg_light){gain, (float)(first - gain * second)};
}

kg_light kg_light_of_planes(const kg_plane *first, const kg_plane *second) {
    kg_tone_sums sums = {0};
    for (int y = 0; y < first->height; y++)
        for (int x = 0; x < first->width; x++)
            kg_tones_add(&sums, 1, kg_plane_row(first, y)[x], kg_plane_row(second, y)[x]);
    return kg_light_of_tones(&sums);
}

kg_light kg_light_of_matches(const kg_grid *grid) {
    kg_tone_sums sums = {0};
    for (int row = 0; row < grid->rows; row += 1 + grid->rows / SAMPLES_A_SIDE)
        for (int column = 0; column < grid->columns; column += 1 + grid->columns / SAMPLES_A_SIDE) {
            int at = kg_grid_at(grid, column, row);
            kg_tones_add(&sums, grid->certainty[at] + 1e-3, grid->tone[at], grid->matched_tone[at]);
        }
    return kg_light_of_tones(&sums);
}

int kg_dither_of(const kg_plane *plane) {
    int sum = 0;
    for (int y = 0; y < plane->height; y += 1 + plane->height / SAMPLES_A_SIDE)
        for (int x = 0; x < plane->width; x += 1 + plane->width / SAMPLES_A_SIDE)
            sum += kg_plane_row(plane, y)[x];
    return sum & 15;
}

bool kg_grid_is_still(const kg_grid *grid, float pixels) {
    float limit = pixels / (float)(1 << grid->level), balance = 0;
    for (int row = 0; row < grid->rows; row += 1 + grid->rows / SAMPLES_A_SIDE)
        for (int column = 0; column < grid->columns; column += 1 + grid->columns / SAMPLES_A_SIDE) {
            int at = kg_grid_at(grid, column, row);
            float u = grid->flow.u[at], v = grid->flow.v[at];
            balance += u * u + v * v < limit * limit ? grid->certainty[at] : -grid->certainty[at];
        }
    return balance > 0;
}
