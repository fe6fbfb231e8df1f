#include "pipeline/draw/movement.h"

#include "pipeline/draw/style.h"

#include <string.h>

// How soon a cell is believed to move, and to have stopped.
static const double RISE_SECONDS = 0.05, FALL_SECONDS = 0.16;
// A codec nudges still blocks by half a pixel now and then, so slower motion must last longer.
static const float NUDGE = 1, NUDGE_RISE = 0.4f;
// A cell has full support if so many of the nine around it move.
static const float CROWD = 3.5f;
static const float SURE = 0.4f; // The least confidence, and strength, of a cell that is surveyed.

kg_movement kg_movement_alloc(kg_arena *arena, const kg_lens *lens, int width, int height) {
    kg_movement movement = {.lens = *lens,
                            .columns = kg_divide_up(width, KG_CELL),
                            .rows = kg_divide_up(height, KG_CELL)};
    size_t cells = (size_t)movement.columns * movement.rows;
    movement.strength = kg_arena_floats(arena, cells);
    movement.beliefs = kg_arena_alloc(arena, cells, sizeof(kg_belief));
    movement.past = kg_arena_alloc(arena, cells, sizeof(kg_belief));
    movement.support = kg_arena_floats(arena, (size_t)movement.columns + 2);
    return movement;
}

void kg_movement_forget(kg_movement *movement) {
    memset(movement->strength, 0, sizeof(float) * movement->columns * movement->rows);
    movement->has_past = false;
}

// Counts the movers in each column of three rows. Beyond the frame, its edge repeats.
static void count_support(const kg_movement *movement, int row) {
    int columns = movement->columns;
    const float *sure = movement->now.movers->confidence;
    const float *above = sure + kg_max(row - 1, 0) * columns, *level = sure + row * columns,
                *below = sure + kg_min(row + 1, movement->rows - 1) * columns;
    float *support = movement->support + 1;
    for (int x = 0; x < columns; x++)
        support[x] =
            (above[x] > 0 ? 1.0f : 0) + (level[x] > 0 ? 1.0f : 0) + (below[x] > 0 ? 1.0f : 0);
    support[-1] = support[0];
    support[columns] = support[columns - 1];
}

// The cell that held a cell's content in the frame before.
static int origin_of(const kg_movement *movement, int column, int row) {
    const kg_field *plain = movement->now.plain;
    int i = row * movement->columns + column;
    kg_point from =
        kg_point_minus(kg_cell_centre(column, row), (kg_point){plain->u[i], plain->v[i]});
    return kg_cell_at(from.y, movement->rows) * movement->columns +
           kg_cell_at(from.x, movement->columns);
}

// Ground that a mover has just left is much slower than the mover was, and inherits nothing.
static float carried_belief(const kg_movement *movement, int column, int row, float speed) {
    kg_belief past = movement->past[origin_of(movement, column, row)];
    return past.moves * kg_clampf(4 * speed / (past.speed + 1e-6f) - 1, 0, 1);
}

static void follow_row(kg_movement *movement, int row, float rise, float fall) {
    const kg_field *movers = movement->now.movers;
    float least = movement->now.least_speed;
    count_support(movement, row);
    for (int x = 0, i = row * movement->columns; x < movement->columns; x++, i++) {
        float square = movers->u[i] * movers->u[i] + movers->v[i] * movers->v[i];
        movement->strength[i] = 0;
        movement->beliefs[i] = (kg_belief){0};
        if (4 * square <= least * least)
            continue;
        const float *support = movement->support + x;
        float speed = sqrtf(square);
        float seen =
            kg_clampf((support[0] + support[1] + support[2] - 0.5f) / (CROWD - 0.5f), 0, 1);
        float carried = movement->has_past ? carried_belief(movement, x, row, speed) : seen;
        float rate = seen < carried ? fall : speed < NUDGE ? NUDGE_RISE * rise : rise;
        float belief = carried + rate * (seen - carried);
        movement->beliefs[i] = (kg_belief){belief > 0.01f ? belief : 0, speed};
        movement->strength[i] =
            kg_clampf(2.5f * belief - 0.75f, 0, 1) * kg_smaller(2 * speed / least - 1, 1);
    }
}

// Speeds are counted in quarters of an octave, which a float's leading bits give.
enum { SPEED_SHIFT = 21, SPEED_BINS = 1 << (31 - SPEED_SHIFT) };

typedef union {
    float speed;
    uint32_t bits;
} speed_bits;

// It leaves out the fastest twentieth and three more, which may be mistakes.
static float top_speed(const int *speeds, int count) {
    int bin = SPEED_BINS - 1;
    for (int faster = 0; bin > 0 && (faster += speeds[bin]) <= count / 20 + 3;)
        bin--;
    return bin ? (speed_bits){.bits = (uint32_t)(bin + 1) << SPEED_SHIFT}.speed : 0;
}

static void survey(kg_movement *movement, float following) {
    const float *confidence = movement->now.plain->confidence;
    int speeds[SPEED_BINS] = {0}, measured = 0, moving = 0;
    for (int i = 0; i < movement->columns * movement->rows; i++) {
        measured += confidence[i] > SURE;
        if (movement->strength[i] > SURE && confidence[i] > SURE) {
            speeds[(speed_bits){movement->beliefs[i].speed}.bits >> SPEED_SHIFT]++;
            moving++;
        }
    }
    movement->has_subject = moving > 3 + movement->columns * movement->rows / 1000;
    movement->top_speed = top_speed(speeds, moving);
    measured = kg_max(measured, movement->columns * movement->rows / 2);
    movement->share += following * ((float)moving / (float)(measured + 1) - movement->share);
    if (movement->now.fills_frame)
        movement->share = 1;
}

void kg_movement_follow(kg_movement *movement, const kg_movement_input *input) {
    kg_belief *past = movement->beliefs;
    movement->beliefs = movement->past;
    movement->past = past;
    movement->now = *input;
    float rise = (float)(1 - exp(-input->interval / RISE_SECONDS));
    float fall = (float)(1 - exp(-input->interval / FALL_SECONDS));
    for (int row = 0; row < movement->rows; row++)
        follow_row(movement, row, rise, fall);
    survey(movement, movement->has_past ? fall : 1);
    movement->has_past = true;
}

// It rises in the second frame of faster motion, and falls only after seconds of much slower
// motion.
void kg_speed_scale_follow(kg_speed_scale *scale, double top_speed, double interval) {
    const double first_room = 2, room = 1.1, slack = 4, patience = 3;
    double before = scale->is_fitted ? scale->latest : top_speed;
    scale->latest = top_speed;
    top_speed = fmin(top_speed, before);
    if (top_speed == 0)
        return;
    bool is_slack = slack * top_speed < scale->full;
    scale->slack_time = is_slack ? scale->slack_time + interval : 0;
    scale->slack_peak = is_slack ? fmax(scale->slack_peak, top_speed) : 0;
    double first = scale->first > 0 ? fmax(scale->first, scale->full / slack) : 0;
    double wanted = top_speed > scale->full        ? room * top_speed
                    : !is_slack                    ? 0
                    : !scale->is_fitted            ? fmax(first_room * top_speed, first)
                    : scale->slack_time > patience ? room * scale->slack_peak
                                                   : 0;
    scale->is_fitted = true;
    if (wanted == 0)
        return;
    scale->full = kg_round_step(fmax(wanted, scale->least));
    scale->slack_time = scale->slack_peak = 0;
}
