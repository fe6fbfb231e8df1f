#include "pipeline/analysis/background/movers.h"

#include "models/velocity/block.h"

enum { STEPS = KG_BLOCK_STEPS };

// Interpolation alone smooths noise away by a fifth, which must not pass for a better fit.
static const float CLEAR_RATIO = 1.3f, CLEAR_LEVELS = 0.6f;
static const float DEPTH_ALLOWANCE = 0.15f; // Of the background's speed.

// The mean absolute difference, once its mean is removed, between the cell at (x, y) and where a
// vector says that it came from. Negative if that is outside the frame.
static float unexplained(const kg_plane *now, const kg_plane *before, int x, int y,
                         kg_point moved) {
    float from_x = ((float)x - moved.x) * STEPS + 0.5f,
          from_y = ((float)y - moved.y) * STEPS + 0.5f;
    if (!(from_x >= 0 && from_x < (float)((before->width - KG_CELL) * STEPS) && from_y >= 0 &&
          from_y < (float)((before->height - KG_CELL) * STEPS)))
        return -1;
    kg_signed_row differences[KG_CELL], source[KG_CELL], sums = {0};
    kg_block_at(differences, now, x, y);
    kg_block_between(source, before, (int)from_x, (int)from_y);
    for (int row = 0; row < KG_CELL; row++) {
        differences[row] -= source[row];
        sums += differences[row];
    }
    int sum = 0, total = 0;
    for (int i = 0; i < KG_CELL; i++)
        sum += sums[i];
    kg_word_row deviations = {0};
    for (int row = 0; row < KG_CELL; row++) {
        kg_signed_row centred = differences[row] - (int16_t)(sum / (KG_CELL * KG_CELL));
        deviations += (kg_word_row)((centred ^ centred >> 15) - (centred >> 15));
    }
    for (int i = 0; i < KG_CELL; i++)
        total += deviations[i];
    return (float)total / (KG_CELL * KG_CELL * STEPS);
}

// 0 if the background's motion explains the cell about as well as its own.
static float evidence(const kg_plane *now, const kg_plane *before, int column, int row,
                      kg_point own, kg_point background, float mismatch) {
    int x = kg_min(column * KG_CELL, now->width - KG_CELL - 1);
    int y = kg_min(row * KG_CELL, now->height - KG_CELL - 1);
    float as_background = x < 0 || y < 0 ? -1 : unexplained(now, before, x, y, background);
    if (as_background <= 0.7f * mismatch + CLEAR_LEVELS) // Too little for the test below to pass.
        return 0;
    float as_mover = unexplained(now, before, x, y, own);
    if (as_mover < 0 || as_background <= CLEAR_RATIO * as_mover + CLEAR_LEVELS)
        return 0;
    return 1 - (as_mover + CLEAR_LEVELS / CLEAR_RATIO) / as_background;
}

// Gives a confidence of 1 to the cells that are worth testing.
static void mark_row(const kg_field *against, const kg_field *field, int row, float least_speed) {
#pragma omp simd
    for (int i = row * field->columns; i < (row + 1) * field->columns; i++) {
        float u = against->u[i], v = against->v[i];
        float least = least_speed + DEPTH_ALLOWANCE * kg_length(field->u[i] - u, field->v[i] - v);
        // A shift changes a cell by about its contrast a pixel at most, which must exceed its
        // noise.
        float speed = kg_length(u, v), effect = field->contrast[i] * kg_smaller(speed, 1);
        against->confidence[i] = (speed > least) & (effect > field->mismatch[i] + 0.5f) ? 1 : 0;
    }
}

static void test_cell(const kg_field *against, const kg_field *field, const kg_plane *now,
                      const kg_plane *before, int column, int row) {
    int i = row * field->columns + column;
    kg_point own = {field->u[i], field->v[i]};
    kg_point background = {own.x - against->u[i], own.y - against->v[i]};
    against->confidence[i] =
        evidence(now, before, column, row, own, background, field->mismatch[i]);
}

// The least evidence of the two or four cells around this one whose column and row are both even.
static float evidence_around(const kg_field *against, int column, int row) {
    if (column + 1 >= against->columns || row + 1 >= against->rows)
        return 0;
    const float *cell = against->confidence + row * against->columns + column;
    int across = column % 2, down = row % 2 * against->columns;
    return kg_smaller(kg_smaller(cell[-down - across], cell[-down + across]),
                      kg_smaller(cell[down - across], cell[down + across]));
}

// A quarter of the cells are tested first. What lies between movers among those needs no test.
void kg_find_movers(const kg_field *against, const kg_field *field, const kg_plane *now,
                    const kg_plane *before, const kg_rigid_scene *scene, float least_speed) {
    int columns = field->columns;
    for (int row = 0; row < field->rows; row++) {
        kg_rigid_scene_subtract(scene, field, row, against);
        mark_row(against, field, row, least_speed + scene->slack);
        for (int column = 0; row % 2 == 0 && column < columns; column += 2)
            if (against->confidence[row * columns + column] > 0)
                test_cell(against, field, now, before, column, row);
    }
    for (int row = 0; row < field->rows; row++) {
        float *sure = against->confidence + row * columns;
        for (int column = 1 - row % 2; column < columns; column += 2 - row % 2)
            if (sure[column] > 0 && (sure[column] = evidence_around(against, column, row)) == 0)
                test_cell(against, field, now, before, column, row);
    }
}
