// The dense field is sampled every few pixels. Each sample votes on whether it moves, and how. The
// votes spread through smooth parts of the picture and stop at its edges, by the recursive filter
// of Gastal and Oliveira's domain transform (2011). That fills the flat inside of a mover, where
// nothing can be verified, and clears the flat ground around it, onto which vectors bleed.
#include "pipeline/draw/flow.h"

#include "pipeline/draw/palette.h"

#include <stdlib.h>
#include <string.h>

// A weight, the share of it that says "moves", and the vector times that share.
typedef float vote __attribute__((vector_size(16)));
enum { U, V, MOVES, WEIGHT };

static const float REACH = 7;        // How far a vote spreads over flat ground, in samples.
static const float EDGE_LEVELS = 11; // A step of so many grey levels stops most of it.
static const float TINY = 1e-5f;     // Keeps long tails clear of denormal numbers, which are slow.
static const double MEMORY_SECONDS = 0.05;

// What is shown at a sample.
typedef struct {
    float u, v, cover;
} shade;

struct kg_flow_view {
    kg_tint tint;
    vote *votes;
    uint8_t *guide[3];            // The picture's Y, U and V at each sample.
    uint8_t *left_step, *up_step; // How unlike those two neighbours it is.
    int *origins;                 // The sample that its content came from.
    shade *shades, *past;
    bool has_past;
    float passes[256]; // The share of a vote that crosses each step.
    kg_ink inks[KG_HUES];
};

kg_flow_view *kg_flow_view_alloc(kg_arena *arena, const kg_picture *like) {
    kg_flow_view *view = kg_arena_alloc(arena, 1, sizeof *view);
    if (!view)
        return NULL;
    int width = like->planes[0].width, height = like->planes[0].height;
    int step = width * height < 400 * 400 ? 2 : width * height < 1500 * 1500 ? 4 : KG_CELL;
    view->tint = kg_tint_alloc(arena, kg_divide_up(width, step), kg_divide_up(height, step), step);
    size_t count = (size_t)view->tint.columns * view->tint.rows;
    uint8_t **bytes[] = {view->guide, view->guide + 1, view->guide + 2, &view->left_step,
                         &view->up_step};
    for (int i = 0; i < KG_COUNT(bytes); i++)
        *bytes[i] = kg_arena_alloc(arena, count, 1);
    view->votes = kg_arena_alloc(arena, count, sizeof(vote));
    view->origins = kg_arena_alloc(arena, count, sizeof(int));
    view->shades = kg_arena_alloc(arena, count, sizeof(shade));
    view->past = kg_arena_alloc(arena, count, sizeof(shade));
    for (int i = 0; i < KG_COUNT(view->passes); i++)
        view->passes[i] = expf(-1 / REACH - kg_smaller(powf((float)i / EDGE_LEVELS, 1.5f), 9));
    kg_direction_inks(view->inks, like);
    return arena->failed ? NULL : view;
}

void kg_flow_view_forget(kg_flow_view *view) {
    for (int p = 0; p < KG_COUNT(view->tint.planes); p++)
        memset(view->tint.planes[p], 0, (size_t)view->tint.columns * view->tint.rows);
    view->has_past = false;
}

// The mean of two pixels about the middle of each square.
static void sample_row(uint8_t *restrict samples, int count, const kg_plane *plane, int row,
                       int step) {
    int before = (step - 1) / 2, after = step / 2, last = plane->width - 1;
    const uint8_t *upper = kg_plane_row(plane, kg_min(row * step + before, plane->height - 1));
    const uint8_t *lower = kg_plane_row(plane, kg_min(row * step + after, plane->height - 1));
    for (int x = 0; x < count - 1; x++)
        samples[x] = (uint8_t)((upper[x * step + before] + lower[x * step + after] + 1) / 2);
    samples[count - 1] = upper[kg_min((count - 1) * step + before, last)];
}

static void measure_steps(uint8_t *restrict steps, uint8_t *const guide[3], int offset, int count) {
    const uint8_t *y = guide[0], *u = guide[1], *v = guide[2];
    for (int i = offset; i < count; i++)
        steps[i] = (uint8_t)kg_min(
            abs(y[i] - y[i - offset]) + abs(u[i] - u[i - offset]) + abs(v[i] - v[i - offset]), 255);
}

static void find_edges(const kg_flow_view *view, const kg_picture *frame) {
    const kg_tint *tint = &view->tint;
    for (int p = 0; p < 3 && frame->planes[p].pixels; p++)
        for (int y = 0; y < tint->rows; y++)
            sample_row(view->guide[p] + y * tint->columns, tint->columns, &frame->planes[p], y,
                       tint->step >> (p > 0));
    measure_steps(view->left_step, view->guide, 1, tint->columns * tint->rows);
    measure_steps(view->up_step, view->guide, tint->columns, tint->columns * tint->rows);
}

// Stillness is believed anywhere. Motion is believed as far as it has been verified, and more so on
// texture. The rest nearly abstains.
static vote vote_of(kg_point vector, float least_speed, float strength, int texture) {
    float fast = kg_clampf(2 * kg_point_length(vector) / least_speed - 1, 0, 1);
    float detail = kg_smaller(0.15f + (float)texture / 16, 1);
    float moves = fast * strength * detail + TINY;
    float still =
        (1 - fast) * (0.2f + 0.3f * detail) + (1 - strength) * (0.004f + 0.1f * detail * detail);
    return (vote){moves * (vector.x + TINY), moves * (vector.y + TINY), moves, moves + still};
}

static void cast_row(const kg_flow_view *view, const kg_movement *movement, const kg_plane *luma,
                     const float *backward, int row) {
    const kg_field *plain = movement->now.plain, *movers = movement->now.movers;
    int columns = view->tint.columns, step = view->tint.step;
    int y = kg_min(row * step + step / 2, luma->height - 1);
    float inverse = 1 / (float)step;
    for (int column = 0, i = row * columns; column < columns; column++, i++) {
        int x = kg_min(column * step + step / 2, luma->width - 1);
        int cell = y / KG_CELL * movement->columns + x / KG_CELL;
        kg_point own = {movers->u[cell], movers->v[cell]}, moved = {plain->u[cell], plain->v[cell]};
        kg_point background = kg_point_minus(moved, own);
        if (backward) {
            const float *back = backward + 2 * ((size_t)y * luma->width + x);
            moved = (kg_point){-back[0], -back[1]};
        }
        // At the rim of a mover, what is much slower than its cell is the ground behind it.
        float least = movement->now.least_speed + 0.4f * kg_point_length(own);
        view->votes[i] = vote_of(kg_point_minus(moved, background), least, movement->strength[cell],
                                 view->left_step[i] + view->up_step[i]);
        int from_x =
            (int)kg_clampf((float)column + 0.5f - moved.x * inverse, 0, (float)columns - 1);
        int from_y =
            (int)kg_clampf((float)row + 0.5f - moved.y * inverse, 0, (float)view->tint.rows - 1);
        view->origins[i] = from_y * columns + from_x;
    }
}

// There and back along `count` lines that lie side by side, which keeps the processor busy.
static inline void spread_lines(vote *votes, const uint8_t *steps, const float *passes, int length,
                                int stride, int count, int apart) {
    for (int at = stride; at < length * stride; at += stride)
        for (int i = at; i < at + count * apart; i += apart)
            votes[i] += passes[steps[i]] * (votes[i - stride] - votes[i]);
    for (int at = (length - 2) * stride; at >= 0; at -= stride)
        for (int i = at; i < at + count * apart; i += apart)
            votes[i] += passes[steps[i + stride]] * (votes[i + stride] - votes[i]);
}

static void spread_votes(const kg_flow_view *view) {
    enum { ROUNDS = 2, BAND = 6 };
    int columns = view->tint.columns, rows = view->tint.rows;
    for (int round = 0; round < ROUNDS; round++) {
        for (int y = 0; y < rows; y += BAND)
            spread_lines(view->votes + y * columns, view->left_step + y * columns, view->passes,
                         columns, 1, kg_min(BAND, rows - y), columns);
        spread_lines(view->votes, view->up_step, view->passes, rows, columns, columns, 1);
    }
}

// The cover follows its past. So does the vector, but only as far as the two agree.
static shade shade_of(vote sum, shade past, float memory) {
    float share = 1 / sum[MOVES];
    shade now = {sum[U] * share, sum[V] * share, sum[MOVES] / sum[WEIGHT]};
    float off_u = past.u - now.u, off_v = past.v - now.v;
    float unlike = (off_u * off_u + off_v * off_v) / (now.u * now.u + now.v * now.v + TINY);
    float kept = memory * kg_larger(1 - 2 * unlike, 0);
    return (shade){now.u + kept * off_u, now.v + kept * off_v,
                   now.cover + memory * (past.cover - now.cover)};
}

static void colour_row(const kg_flow_view *view, int row, float memory, float full_speed,
                       float opacity) {
    enum { MOST = KG_LARGEST_SIDE / 2 };
    float u[MOST], v[MOST], cover[MOST];
    u[0] = v[0] = 0; // The compiler cannot tell that a row is never empty.
    uint8_t hues[MOST], opacities[MOST];
    const kg_tint tint = view->tint;
    int start = row * tint.columns;
    for (int x = 0, i = start; x < tint.columns; x++, i++) {
        shade now = view->shades[i] =
            shade_of(view->votes[i], view->past[view->origins[i]], memory);
        u[x] = now.u;
        v[x] = now.v;
        cover[x] = now.cover;
    }
    kg_direction_hues(hues, u, v, tint.columns);
    for (int x = 0; x < tint.columns; x++)
        opacities[x] =
            (uint8_t)(int)(255 * opacity * kg_clampf(3 * cover[x] - 0.9f, 0, 1) *
                           (0.3f + 0.5f * kg_speed_level(kg_length(u[x], v[x]), full_speed)));
    for (int x = 0; x < tint.columns; x++) {
        kg_ink ink = view->inks[hues[x]];
        ink.alpha = opacities[x];
        kg_tint_set(&tint, start + x, ink);
    }
}

void kg_flow_view_follow(kg_flow_view *view, const kg_movement *movement, const kg_picture *frame,
                         const float *backward, float full_speed, float opacity) {
    shade *past = view->shades;
    view->shades = view->past;
    view->past = past;
    find_edges(view, frame);
    for (int row = 0; row < view->tint.rows; row++)
        cast_row(view, movement, frame->planes, backward, row);
    spread_votes(view);
    float memory = view->has_past ? (float)exp(-movement->now.interval / MEMORY_SECONDS) : 0;
    for (int row = 0; row < view->tint.rows; row++)
        colour_row(view, row, memory, full_speed, opacity);
    view->has_past = true;
}

void kg_draw_flow(const kg_picture *picture, const kg_flow_view *view) {
    kg_draw_tint(picture, &view->tint);
}
