// The dense field is sampled every few pixels. Each sample votes on whether it moves, and how. The
// votes spread through smooth parts of the picture and stop at its edges, by the recursive filter
// of Gastal and Oliveira's domain transform (2011). That fills the flat inside of a mover, where
// nothing can be verified, and clears the flat ground around it, onto which vectors bleed.
#include "pipeline/draw/flow.h"

#include "pipeline/draw/palette.h"

#include <stdlib.h>
#include <string.h>

// The vector times the weight that says "moves", that weight, and the whole weight.
typedef float vote __attribute__((vector_size(16)));
enum { U, V, MOVES, WEIGHT };

enum {
    RUN = 16,           // So many samples of a row are worked on together, or passed over.
    MARGIN = 6,         // Samples further than this from any mover are still.
    GROUND_FRAMES = 60, // For how long the background under a mover is remembered.
};

static const float REACH = 7;        // How far a vote spreads over flat ground, in samples.
static const float EDGE_LEVELS = 11; // A step of so many grey levels stops most of it.
static const float SAME_LEVELS = 7;  // Within so many, a sample is unchanged.
static const double MEMORY_SECONDS = 0.05;
#define TINY 1e-5f // Keeps long tails clear of denormal numbers, which are slow.
static const vote STILL = {TINY * TINY, TINY *TINY, TINY, 0.3f};

// What a frame leaves for the next, at each sample.
typedef struct {
    float *u, *v, *cover; // As shown.
    uint8_t *ground[3];   // The background's Y, U and V, as they were last seen.
    uint8_t *life;        // For how many more frames those count.
} history;

struct kg_flow_view {
    kg_tint tint;                 // Its rows are whole runs.
    int runs;                     // In a row.
    bool *is_near, *was_near;     // For each run: something moves near it.
    uint8_t *guide[3];            // The picture's Y, U and V at each sample.
    uint8_t *left_step, *up_step; // How unlike those two neighbours it is.
    vote *votes;
    int *origins; // The sample that its content came from.
    history now, past;
    bool has_past;
    float passes[256]; // The share of a vote that crosses each step.
    kg_ink inks[KG_HUES];
};

static history history_alloc(kg_arena *arena, size_t count) {
    history made = {kg_arena_floats(arena, count), kg_arena_floats(arena, count),
                    kg_arena_floats(arena, count), .life = kg_arena_alloc(arena, count, 1)};
    for (int p = 0; p < 3; p++)
        made.ground[p] = kg_arena_alloc(arena, count, 1);
    return made;
}

kg_flow_view *kg_flow_view_alloc(kg_arena *arena, const kg_picture *like) {
    kg_flow_view *view = kg_arena_alloc(arena, 1, sizeof *view);
    if (!view)
        return NULL;
    int width = like->planes[0].width, height = like->planes[0].height;
    int step = width * height < 300 * 300 ? 2 : width * height < 1300 * 1300 ? 4 : KG_CELL;
    view->runs = kg_divide_up(width, RUN * step);
    view->tint = kg_tint_alloc(arena, view->runs * RUN, kg_divide_up(height, step), step);
    size_t count = (size_t)view->tint.columns * view->tint.rows;
    uint8_t **bytes[] = {view->guide, view->guide + 1, view->guide + 2, &view->left_step,
                         &view->up_step};
    for (int i = 0; i < KG_COUNT(bytes); i++)
        *bytes[i] = kg_arena_alloc(arena, count, 1);
    view->is_near = kg_arena_alloc(arena, count / RUN, sizeof(bool));
    view->was_near = kg_arena_alloc(arena, count / RUN, sizeof(bool));
    view->votes = kg_arena_alloc(arena, count, sizeof(vote));
    view->origins = kg_arena_alloc(arena, count, sizeof(int));
    view->now = history_alloc(arena, count);
    view->past = history_alloc(arena, count);
    for (int i = 0; i < KG_COUNT(view->passes); i++)
        view->passes[i] = expf(-1 / REACH - kg_smaller(powf((float)i / EDGE_LEVELS, 1.5f), 9));
    kg_direction_inks(view->inks, like);
    return arena->failed ? NULL : view;
}

void kg_flow_view_forget(kg_flow_view *view) {
    size_t count = (size_t)view->tint.columns * view->tint.rows;
    for (int p = 0; p < KG_COUNT(view->tint.planes); p++)
        memset(view->tint.planes[p], 0, count);
    memset(view->now.life, 0, count);
    view->has_past = false;
}

// The mean of two pixels about the middle of each square.
static inline void sample_row_by(uint8_t *restrict samples, int count, const kg_plane *plane,
                                 int row, int step) {
    int before = (step - 1) / 2, after = step / 2, whole = plane->width / step;
    const uint8_t *upper = kg_plane_row(plane, kg_min(row * step + before, plane->height - 1));
    const uint8_t *lower = kg_plane_row(plane, kg_min(row * step + after, plane->height - 1));
    for (int x = 0; x < whole; x++)
        samples[x] = (uint8_t)((upper[x * step + before] + lower[x * step + after] + 1) / 2);
    memset(samples + whole, upper[plane->width - 1], count - whole);
}

// With a constant step, the loop vectorises.
static void sample_row(uint8_t *samples, int count, const kg_plane *plane, int row, int step) {
    if (step == 2)
        sample_row_by(samples, count, plane, row, 2);
    else if (step == 4)
        sample_row_by(samples, count, plane, row, 4);
    else
        sample_row_by(samples, count, plane, row, step);
}

static inline uint8_t apart(uint8_t a, uint8_t b) {
    uint8_t difference = (uint8_t)((a > b ? a : b) - (a > b ? b : a));
    return difference < 85 ? difference : 85; // So that three fit in a byte.
}

static void measure_steps(uint8_t *restrict steps, uint8_t *const guide[3], int offset, int count) {
    const uint8_t *y = guide[0], *u = guide[1], *v = guide[2];
    for (int i = offset; i < count; i++)
        steps[i] = (uint8_t)(apart(y[i], y[i - offset]) + apart(u[i], u[i - offset]) +
                             apart(v[i], v[i - offset]));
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

// Where nearly all that can be measured moves, the flat parts are trusted to move too.
static float trust_of(const kg_movement *movement) {
    return kg_clampf(4 * (movement->share - 0.55f), 0, 1);
}

static void find_near_runs(const kg_flow_view *view, const kg_movement *movement) {
    int across = KG_CELL / view->tint.step, rows = view->tint.rows, runs = view->runs;
    bool all = trust_of(movement) > 0;
    static const uint8_t clear[RUN];
    for (int i = 0; i < runs * rows; i++) // The flat inside of a large mover stays coloured.
        view->is_near[i] = all || memcmp(view->tint.planes[3] + i * RUN, clear, RUN) != 0;
    for (int y = 0; y < movement->rows && !all; y++)
        for (int x = 0, done = -1; x < movement->columns; x++) {
            if (movement->strength[y * movement->columns + x] == 0)
                continue;
            int first = kg_max(kg_max(x * across - MARGIN, 0) / RUN, done + 1);
            done = kg_min(((x + 1) * across + MARGIN) / RUN, runs - 1);
            for (int run = first; run <= done; run++)
                for (int row = kg_max(y * across - MARGIN, 0);
                     row < kg_min((y + 1) * across + MARGIN, rows); row++)
                    view->is_near[row * runs + run] = true;
        }
}

// The samples of a run, an array for each quantity so that the arithmetic vectorises.
typedef struct {
    int start, column, row;
    float u[RUN], v[RUN];               // Against the background.
    float behind_u[RUN], behind_v[RUN]; // The background's own motion.
    float cell_u[RUN], cell_v[RUN], strength[RUN];
    float speed[RUN];
    float unproven[RUN]; // 1 if the pixels of its cell do not bear the motion out.
    float fast[RUN];     // From 0 to 1: the vector is no ground's.
    float bare[RUN]; // From 1 if the sample looks as the background did, to -1 if it clearly does
                     // not.
} run_samples;

static void read_vectors(run_samples *restrict run, const kg_movement *movement,
                         const kg_plane *luma, const float *backward, int step) {
    const kg_field *plain = movement->now.plain, *movers = movement->now.movers;
    int y = kg_min(run->row * step + step / 2, luma->height - 1);
    for (int i = 0; i < RUN; i++) {
        unsigned x = kg_min((run->column + i) * step + step / 2, luma->width - 1);
        size_t cell = y / KG_CELL * movement->columns + x / KG_CELL;
        size_t pixel = 2 * ((size_t)y * luma->width + x);
        if (backward && y + step < luma->height) // The next row of samples is far away in memory.
            __builtin_prefetch(backward + pixel + 2 * (size_t)step * luma->width);
        run->cell_u[i] = movers->u[cell];
        run->cell_v[i] = movers->v[cell];
        run->strength[i] = movement->strength[cell];
        run->unproven[i] = movers->confidence[cell] > 0 ? 0 : 1;
        run->behind_u[i] = plain->u[cell] - movers->u[cell];
        run->behind_v[i] = plain->v[cell] - movers->v[cell];
        run->u[i] = backward ? -backward[pixel] - run->behind_u[i] : movers->u[cell];
        run->v[i] = backward ? -backward[pixel + 1] - run->behind_v[i] : movers->v[cell];
    }
    // At the rim of a mover, what is much slower than its cell is the ground behind it.
    for (int i = 0; i < RUN; i++) {
        float least = movement->now.least_speed + 0.4f * kg_length(run->cell_u[i], run->cell_v[i]);
        run->speed[i] = kg_length(run->u[i], run->v[i]);
        run->fast[i] = kg_clampf(2 * run->speed[i] / least - 1, 0, 1);
    }
}

// Where the samples came from: as background if `own` is 0, and by their own vectors if it is 1.
static inline void find_origins(int *restrict origins, const kg_tint *tint, const run_samples *run,
                                float own) {
    float inverse = 1 / (float)tint->step, columns = (float)tint->columns, rows = (float)tint->rows;
    for (int i = 0; i < RUN; i++) {
        float x = (float)(run->column + i) + 0.5f - (run->behind_u[i] + own * run->u[i]) * inverse;
        float y = (float)run->row + 0.5f - (run->behind_v[i] + own * run->v[i]) * inverse;
        origins[i] = (int)((float)(int)kg_clampf(y, 0, rows - 1) * columns) +
                     (int)kg_clampf(x, 0, columns - 1);
    }
}

// Still samples become the background. Under a mover, that is remembered.
static void follow_ground(const kg_flow_view *view, run_samples *restrict run) {
    const history past = view->past, now = view->now;
    const uint8_t *const guide[] = {view->guide[0], view->guide[1], view->guide[2]};
    int origins[RUN];
    find_origins(origins, &view->tint, run, 0);
    for (int i = 0, at = run->start; i < RUN; i++, at++) {
        int from = origins[i], life = past.life[from], change = 0;
        bool is_still =
            (past.cover[from] < 0.3f) & ((run->fast[i] < 0.5f) | (!life & (run->strength[i] == 0)));
        for (int p = 0; p < 3; p++) {
            uint8_t seen = guide[p][at], known = past.ground[p][from];
            change += abs(seen - known);
            now.ground[p][at] = is_still ? seen : known;
        }
        now.life[at] = (uint8_t)(is_still ? GROUND_FRAMES : kg_max(life - 1, 0));
        run->bare[i] = life ? (float)change : 2 * SAME_LEVELS;
    }
    for (int i = 0; i < RUN; i++)
        run->bare[i] = kg_clampf(2 - run->bare[i] * (1 / SAME_LEVELS), -1, 1);
}

// Stillness is believed anywhere. Motion is believed as far as it has been verified or hides the
// background, and more so on texture, but not where the background still shows. The rest nearly
// abstains.
static void cast_votes(const kg_flow_view *view, const run_samples *run,
                       const kg_movement *movement) {
    const uint8_t *left = view->left_step + run->start, *up = view->up_step + run->start;
    float trust = trust_of(movement), slowness = 1 / (4 * movement->now.least_speed);
    float *restrict votes = (float *)(view->votes + run->start);
#pragma omp simd
    for (int i = 0; i < RUN; i++) {
        // A slow mover looks like its own past, so that says nothing about it.
        float shown = run->bare[i] * kg_clampf(run->speed[i] * slowness - 1, 0, 1);
        float bare = kg_larger(shown, 0) * (1 - trust), fast = run->fast[i];
        float strength = kg_larger(kg_larger(run->strength[i], trust), -0.35f * shown);
        float detail = kg_smaller(0.15f + (float)(left[i] + up[i]) / 16, 1);
        // Fast motion of texture is easy to prove. Without proof, it is a mover's wake.
        float wake =
            run->unproven[i] * kg_clampf(run->speed[i] * slowness / 2 - 1, 0, 1) * (1 - trust);
        float moves = fast * strength * detail * (1 - bare) * (1 - 0.7f * wake) + TINY;
        float still = (1 - fast) * (0.2f + 0.3f * detail) + 0.6f * bare +
                      0.1f * wake * detail * detail +
                      (1 - strength) * (0.01f + 0.1f * detail * detail);
        votes[4 * i + U] = moves * (run->u[i] + TINY);
        votes[4 * i + V] = moves * (run->v[i] + TINY);
        votes[4 * i + MOVES] = moves;
        votes[4 * i + WEIGHT] = moves + still;
    }
}

static void clear_run(const kg_flow_view *view, int index) {
    int start = index * RUN;
    for (int p = 0; p < 3; p++)
        memcpy(view->now.ground[p] + start, view->guide[p] + start, RUN);
    memset(view->now.life + start, GROUND_FRAMES, RUN);
    memset(view->now.cover + start, 0, RUN * sizeof(float));
    if (view->has_past && !view->was_near[index])
        return;
    for (int i = 0; i < RUN; i++)
        view->votes[start + i] = STILL;
    for (int p = 0; p < KG_COUNT(view->tint.planes); p++)
        memset(view->tint.planes[p] + start, 0, RUN);
}

// Lets a run's votes take from those `offset` away, across the edges in `steps`.
static inline void take_votes(const kg_flow_view *view, int run, int offset, const uint8_t *steps) {
    vote *votes = view->votes;
    int way = offset > 0 ? -1 : 1, at = run * RUN + (offset > 0 ? RUN - 1 : 0);
    for (int i = 0; i < RUN; i++, at += way)
        votes[at] += view->passes[steps[at]] * (votes[at + offset] - votes[at]);
}

// Along rows, each vote waits for its neighbour. Several rows at once keep the processor busy.
static void spread_along(const kg_flow_view *view, int top, int bottom, int way) {
    int columns = view->tint.columns;
    vote *votes = view->votes;
    const uint8_t *steps = view->left_step + (way < 0);
    for (int run = way > 0 ? 0 : view->runs - 1; run >= 0 && run < view->runs; run += way) {
        int starts[KG_CELL], count = 0, column = run * RUN + (way > 0 ? 0 : RUN - 1);
        for (int row = top; row < bottom; row++)
            if (view->is_near[row * view->runs + run])
                starts[count++] = row * columns + column;
        for (int i = column == 0 || column == columns - 1; count && i < RUN; i++)
            for (int k = 0; k < count; k++) {
                int at = starts[k] + i * way;
                votes[at] += view->passes[steps[at]] * (votes[at - way] - votes[at]);
            }
    }
}

static void spread_sideways(const kg_flow_view *view) {
    for (int top = 0; top < view->tint.rows; top += KG_CELL)
        for (int way = 1; way >= -1; way -= 2)
            spread_along(view, top, kg_min(top + KG_CELL, view->tint.rows), way);
}

// The last pass takes out the streaks that the one before leaves.
static void spread_votes(const kg_flow_view *view) {
    int columns = view->tint.columns, rows = view->tint.rows, runs = view->runs;
    spread_sideways(view);
    for (int run = runs; run < rows * runs; run++)
        if (view->is_near[run])
            take_votes(view, run, -columns, view->up_step);
    for (int run = (rows - 1) * runs - 1; run >= 0; run--)
        if (view->is_near[run])
            take_votes(view, run, columns, view->up_step + columns);
    spread_sideways(view);
}

// The cover follows its past. So does the vector, but only as far as the two agree.
static void settle_run(const kg_flow_view *view, int start, float memory) {
    float *restrict u = view->now.u + start, *restrict v = view->now.v + start;
    float *restrict cover = view->now.cover + start;
    const float *votes = (const float *)(view->votes + start);
    for (int i = 0; i < RUN; i++) {
        int from = view->origins[start + i];
        u[i] = view->past.u[from];
        v[i] = view->past.v[from];
        cover[i] = view->past.cover[from];
    }
#pragma omp simd
    for (int i = 0; i < RUN; i++) {
        float share = 1 / votes[4 * i + MOVES], now = votes[4 * i + MOVES] / votes[4 * i + WEIGHT];
        float now_u = votes[4 * i + U] * share, now_v = votes[4 * i + V] * share;
        float off_u = u[i] - now_u, off_v = v[i] - now_v;
        float unlike = (off_u * off_u + off_v * off_v) / (now_u * now_u + now_v * now_v + TINY);
        float kept = memory * kg_larger(1 - 2 * unlike, 0);
        u[i] = now_u + kept * off_u;
        v[i] = now_v + kept * off_v;
        cover[i] = now + memory * (cover[i] - now);
    }
}

static void colour_run(const kg_flow_view *view, int start, float full_speed, float opacity) {
    const float *u = view->now.u + start, *v = view->now.v + start,
                *cover = view->now.cover + start;
    uint8_t hues[RUN], inks[4][RUN];
    kg_direction_hues(hues, u, v, RUN);
    for (int i = 0; i < RUN; i++) {
        float level = kg_speed_level(kg_length(u[i], v[i]), full_speed);
        inks[3][i] = (uint8_t)(int)(255 * opacity * kg_clampf(3 * cover[i] - 1.25f, 0, 1) *
                                    (0.3f + 0.42f * level));
    }
    for (int i = 0; i < RUN; i++)
        for (int p = 0; p < 3; p++)
            inks[p][i] = view->inks[hues[i]].yuv[p];
    for (int p = 0; p < 3; p++)
        for (int i = 0; i < RUN; i++)
            inks[p][i] = kg_blended(0, inks[p][i], inks[3][i], 255);
    for (int p = 0; p < 4; p++)
        memcpy(view->tint.planes[p] + start, inks[p], RUN);
}

void kg_flow_view_follow(kg_flow_view *view, const kg_movement *movement, const kg_picture *frame,
                         const float *backward, float full_speed, float opacity) {
    int runs = view->runs * view->tint.rows;
    history past = view->now;
    view->now = view->past;
    view->past = past;
    memcpy(view->was_near, view->is_near, runs);
    find_near_runs(view, movement);
    find_edges(view, frame);
    for (int index = 0; index < runs; index++) {
        if (!view->is_near[index]) {
            clear_run(view, index);
            continue;
        }
        run_samples run;
        run.start = index * RUN, run.column = index % view->runs * RUN,
        run.row = index / view->runs;
        read_vectors(&run, movement, frame->planes, backward, view->tint.step);
        follow_ground(view, &run);
        cast_votes(view, &run, movement);
        find_origins(view->origins + run.start, &view->tint, &run, 1);
    }
    spread_votes(view);
    float memory = view->has_past ? (float)exp(-movement->now.interval / MEMORY_SECONDS) : 0;
    for (int index = 0; index < runs; index++)
        if (view->is_near[index]) {
            settle_run(view, index * RUN, memory);
            colour_run(view, index * RUN, full_speed, opacity);
        }
    view->has_past = true;
}

void kg_draw_flow(const kg_picture *picture, const kg_flow_view *view) {
    kg_draw_tint(picture, &view->tint);
}
