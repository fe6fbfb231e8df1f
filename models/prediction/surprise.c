#include "models/prediction/surprise.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// An error below this, plus this share of the texture, is always usual.
static const float NOISE = 4, TEXTURE_SHARE = 0.1f;
// How much of its usual error a cell's content keeps each frame, and a place or frame takes on.
static const float CONTENT_FADE = 0.7f, PLACE_RATE = 0.03f, FRAME_RATE = 0.1f;
// The same for a district, which is about as large as a person who fills half the frame's height.
// Its error may grow by the last factor from frame to frame and still score 1.
static const float DISTRICT_FADE = 0.8f, NEIGHBOURS_SHARE = 0.5f, ORDINARY_GROWTH = 1.65f;
// Where people have lately walked, one who has stood still may set off again. So a district allows
// a share of the worst error that came on gradually there, which fades over these seconds.
static const float BUSIEST_SHARE = 0.1f, BUSIEST_SECONDS = 40;
enum { BLOCKS_A_SIDE = 12 };
// Frames that go by before anything can be a surprise.
enum { WARM_UP = 2 };
// Cells at the edge count for no frame's surprise, because whatever comes into view starts there.
enum { BORDER = 2 };

typedef struct {
    int columns, rows;
} grid;

struct kg_surprise {
    grid cells, blocks; // A district is a block and the eight around it.
    int block_side, frames;
    int aftermath;       // Frames still to come whose prediction a surprise has spoilt.
    float restlessness;  // What the strongest region usually scores.
    float unsteadiness;  // The fading peak of how far the movers' speed has strayed.
    float strode, leaps; // Fading counts: of frames with movers, and of those in which they leapt.
    float *content;      // The fading peak of the errors around each cell's content.
    float *texture;      // Of the frame before.
    float *place;        // The long-run mean of each cell's errors.
    float *district;     // The fading peak of each district's mean error.
    float *busiest;      // The same, fading far more slowly.
    float *carried, *usual, *pooled, *scratch, *counted, *growth, *around;
    int *queue;
    bool *visited;
};

static size_t size_of(grid shape) {
    return (size_t)shape.columns * shape.rows;
}

kg_surprise *kg_surprise_alloc(kg_arena *arena, int columns, int rows) {
    kg_surprise *self = kg_arena_alloc(arena, 1, sizeof *self);
    if (!self)
        return NULL;
    int side = kg_max((int)lrint(sqrt((double)columns * rows) / BLOCKS_A_SIDE), 1);
    *self = (kg_surprise){.cells = {columns, rows},
                          .blocks = {kg_divide_up(columns, side), kg_divide_up(rows, side)},
                          .block_side = side,
                          .queue = kg_arena_alloc(arena, (size_t)columns * rows, sizeof(int)),
                          .visited = kg_arena_alloc(arena, (size_t)columns * rows, sizeof(bool))};
    float **of_cells[] = {&self->content, &self->place,   &self->carried, &self->usual,
                          &self->pooled,  &self->scratch, &self->counted, &self->texture};
    float **of_blocks[] = {&self->district, &self->busiest, &self->growth, &self->around};
    for (int i = 0; i < KG_COUNT(of_cells); i++)
        *of_cells[i] = kg_arena_floats(arena, size_of(self->cells));
    for (int i = 0; i < KG_COUNT(of_blocks); i++)
        *of_blocks[i] = kg_arena_floats(arena, size_of(self->blocks));
    return self;
}

void kg_surprise_forget(kg_surprise *self) {
    self->frames = self->aftermath = 0;
    self->restlessness = self->unsteadiness = 1;
    // One frame in five, until the footage has shown otherwise.
    self->leaps = 0.6f;
    self->strode = 3;
    memset(self->content, 0, size_of(self->cells) * sizeof(float));
    memset(self->district, 0, size_of(self->blocks) * sizeof(float));
    memset(self->busiest, 0, size_of(self->blocks) * sizeof(float));
}

static inline float mean_of(float a, float b, float c) {
    return (a + b + c) * (1.0f / 3);
}

static inline float peak_of(float a, float b, float c) {
    return kg_larger(kg_larger(a, b), c);
}

// Combines each value with the eight around it. `out` may be `in`.
static inline void pool(const kg_surprise *self, grid shape, const float *in, float *out,
                        float (*combine)(float, float, float)) {
    int columns = shape.columns, last = columns - 1;
    for (int y = 0; y < shape.rows; y++) {
        const float *row = in + y * columns;
        float *restrict across = self->scratch + y * columns;
        across[0] = combine(row[0], row[0], row[kg_min(1, last)]);
        for (int x = 1; x < last; x++)
            across[x] = combine(row[x - 1], row[x], row[x + 1]);
        across[last] = combine(row[kg_max(last - 1, 0)], row[last], row[last]);
    }
    for (int y = 0; y < shape.rows; y++) {
        const float *row = self->scratch + y * columns;
        const float *above = y ? row - columns : row;
        const float *below = y + 1 < shape.rows ? row + columns : row;
        for (int x = 0; x < columns; x++)
            out[y * columns + x] = combine(above[x], row[x], below[x]);
    }
}

// ---- Cells ----

static void find_usual(const kg_surprise *self, const kg_observation *now) {
    for (int cell = 0; cell < now->cells; cell++) {
        int origin = now->origins[cell] < 0 ? cell : now->origins[cell];
        self->carried[cell] = kg_larger(self->content[cell], self->content[origin]);
    }
    pool(self, self->cells, self->carried, self->usual, peak_of);
    // Garbage is full of texture, so a cell's counts only as far as its content had some before.
    for (int cell = 0; cell < now->cells; cell++) {
        int origin = now->origins[cell] < 0 ? cell : now->origins[cell];
        float texture = kg_smaller(now->texture[cell],
                                   4 * kg_larger(self->texture[cell], self->texture[origin]));
        self->usual[cell] += self->place[cell] + NOISE + TEXTURE_SHARE * texture;
    }
    memcpy(self->texture, now->texture, now->cells * sizeof(float));
}

// One ruined frame must not make large errors usual for seconds.
static void remember_errors(kg_surprise *self, const float *errors, float surprise) {
    enum { SPOILT_FRAMES = 4 };
    self->aftermath = surprise >= KG_SURPRISING ? SPOILT_FRAMES : kg_max(self->aftermath - 1, 0);
    pool(self, self->cells, errors, self->pooled, mean_of);
    self->frames = kg_min(self->frames + 1, 1000);
    float rate = self->aftermath ? 0 : kg_larger(PLACE_RATE, 1 / (float)self->frames);
    for (size_t cell = 0; cell < size_of(self->cells); cell++) {
        // The small term keeps a fading value from becoming a slow denormal.
        float error = self->pooled[cell] + 1e-6f;
        self->content[cell] = kg_larger(CONTENT_FADE * self->carried[cell], error);
        self->place[cell] += rate * (error - self->place[cell]);
    }
}

// ---- What is ordinary, though it was not predicted ----

// Clears the surprising cells that touch `first`, which is at an edge, if they reach only as far
// into the frame as something that is coming into view.
static void excuse_entry(const kg_surprise *self, int first) {
    int columns = self->cells.columns, rows = self->cells.rows, count = 0;
    int left = columns, right = 0, top = rows, bottom = 0;
    if (self->visited[first] || self->counted[first] <= 1)
        return;
    self->visited[self->queue[count++] = first] = true;
    for (int next = 0; next < count; next++) {
        int x = self->queue[next] % columns, y = self->queue[next] / columns;
        left = kg_min(left, x);
        right = kg_max(right, x + 1);
        top = kg_min(top, y);
        bottom = kg_max(bottom, y + 1);
        for (int i = 0; i < 9; i++) {
            int other = kg_clamp(y + i / 3 - 1, 0, rows - 1) * columns +
                        kg_clamp(x + i % 3 - 1, 0, columns - 1);
            if (!self->visited[other] && self->counted[other] > 1)
                self->visited[self->queue[count++] = other] = true;
        }
    }
    // A damaged slice of a compressed frame may touch the top or bottom too, but is wider.
    bool from_side = (left == 0 || right == columns) && right - left <= columns / 4;
    bool from_end =
        (top == 0 || bottom == rows) && bottom - top <= rows / 3 && right - left <= columns / 2;
    for (int i = 0; (from_side || from_end) && i < count; i++)
        self->counted[self->queue[i]] = 0;
}

static void excuse_entries(const kg_surprise *self) {
    int columns = self->cells.columns, rows = self->cells.rows;
    memset(self->visited, 0, size_of(self->cells) * sizeof(bool));
    for (int x = 0; x < columns; x++) {
        excuse_entry(self, x);
        excuse_entry(self, (rows - 1) * columns + x);
    }
    for (int y = 0; y < rows; y++) {
        excuse_entry(self, y * columns);
        excuse_entry(self, y * columns + columns - 1);
    }
}

// A limb that swings out is a surprise to its cells, but adds little to the error of its district.
static void find_growth(const kg_surprise *self, const float *errors, double interval) {
    int side = self->block_side, columns = self->cells.columns;
    memset(self->growth, 0, size_of(self->blocks) * sizeof(float));
    for (int y = 0; y < self->cells.rows; y++)
        for (int left = 0; left < columns; left += side) {
            float sum = 0;
            for (int x = left; x < kg_min(left + side, columns); x++)
                sum += errors[y * columns + x];
            self->growth[y / side * self->blocks.columns + left / side] +=
                sum / (float)(side * side);
        }
    pool(self, self->blocks, self->growth, self->growth, mean_of);
    pool(self, self->blocks, self->district, self->around, peak_of);
    float kept = expf(-(float)interval / BUSIEST_SECONDS);
    for (size_t i = 0; i < size_of(self->blocks); i++) {
        float usual = peak_of(self->district[i], NEIGHBOURS_SHARE * self->around[i],
                              BUSIEST_SHARE * self->busiest[i]) +
                      NOISE;
        float gradual = self->aftermath ? 0 : kg_smaller(self->growth[i], usual);
        self->busiest[i] = kg_larger(kept * self->busiest[i], gradual + 1e-6f);
        self->district[i] = kg_larger(DISTRICT_FADE * self->district[i], self->growth[i] + 1e-6f);
        self->growth[i] = sqrtf(self->growth[i] / (ORDINARY_GROWTH * usual));
    }
}

// The most that any 3x3 cells and their district both score.
static float strongest_region(kg_surprise *self, const float *cells) {
    int columns = self->cells.columns, rows = self->cells.rows, side = self->block_side;
    memcpy(self->counted, cells, size_of(self->cells) * sizeof(float));
    excuse_entries(self);
    pool(self, self->cells, self->counted, self->pooled, mean_of);
    int left = kg_min(BORDER, columns / 4), top = kg_min(BORDER, rows / 4);
    // Rain, leaves and water put something unusual in every frame, which makes it usual.
    float level = kg_larger(self->restlessness, 1), peak = 0, strongest = 0;
    for (int y = top; y < rows - top; y++)
        for (int x = left; x < columns - left; x++) {
            float score = self->pooled[y * columns + x];
            peak = kg_larger(peak, score);
            if (score > strongest * level)
                strongest =
                    kg_larger(strongest,
                              kg_smaller(score / level,
                                         self->growth[y / side * self->blocks.columns + x / side]));
        }
    self->restlessness += FRAME_RATE * (fminf(peak, 2 * level) - self->restlessness);
    return strongest;
}

// ---- Damage ----

// A cell's error that even its new vector does not explain, over what is usual for anything near.
static float unexplained(const kg_surprise *self, const float *errors, const kg_observation *now,
                         int cell) {
    enum { REACH = 2, SIDE = 2 * REACH + 1 };
    int columns = self->cells.columns;
    float near = 0, mismatch = exp2f(*kg_observed(now, KG_FEATURE_MISMATCH, cell));
    for (int i = 0; i < SIDE * SIDE; i++) {
        int x = kg_clamp(cell % columns + i % SIDE - REACH, 0, columns - 1);
        int y = kg_clamp(cell / columns + i / SIDE - REACH, 0, self->cells.rows - 1);
        near = kg_larger(self->carried[y * columns + x], near);
    }
    return sqrtf(kg_smaller(mismatch, errors[cell]) / (self->usual[cell] + near));
}

// A damaged patch may add little to a busy district. Unlike a limb, it fills 5x5 cells that came
// from nowhere. Gives that patch's score, or `least` if it is lower.
static float strongest_patch(const kg_surprise *self, const float *errors,
                             const kg_observation *now, float least) {
    enum { SIDE = 2 * BORDER + 1 };
    int columns = self->cells.columns;
    float strongest = kg_larger(least, 1);
    for (int y = BORDER; y < self->cells.rows - BORDER; y++)
        for (int x = BORDER; x < columns - BORDER; x++) {
            float weakest = self->counted[y * columns + x];
            for (int i = 0; i < SIDE * SIDE && weakest > strongest; i++) {
                int cell = (y + i / SIDE - BORDER) * columns + x + i % SIDE - BORDER;
                weakest = kg_smaller(weakest, self->counted[cell]);
                if (weakest > strongest)
                    weakest = kg_smaller(weakest, unexplained(self, errors, now, cell));
            }
            if (weakest > strongest)
                least = strongest = weakest;
        }
    return least;
}

// Small blocks of garbage are told from a limb, or from one who steps out of a door, by turning up
// in several places at once. Gives the score of the weakest of those places.
static float scattered_damage(const kg_surprise *self, const float *errors,
                              const kg_observation *now) {
    enum { PLACES = 3, APART = 2 }; // In blocks.
    int columns = self->cells.columns, side = self->block_side;
    float ordinary = 3 * kg_larger(self->restlessness, 1), *worst = self->around, score = 0;
    memset(worst, 0, size_of(self->blocks) * sizeof(float));
    for (int y = BORDER; y < self->cells.rows - BORDER; y++)
        for (int x = BORDER; x < columns - BORDER; x++)
            if (self->counted[y * columns + x] > ordinary) {
                float *block = worst + y / side * self->blocks.columns + x / side;
                *block = kg_larger(*block, unexplained(self, errors, now, y * columns + x));
            }
    for (int place = 0, across = self->blocks.columns; place < PLACES; place++) {
        int peak = 0, count = (int)size_of(self->blocks);
        for (int i = 1; i < count; i++)
            peak = worst[i] > worst[peak] ? i : peak;
        score = worst[peak] / ordinary;
        for (int i = 0; i < count; i++)
            if (abs(i % across - peak % across) <= APART &&
                abs(i / across - peak / across) <= APART)
                worst[i] = 0;
    }
    return score;
}

// ---- Dropped frames ----

enum { BINS_A_RATIO = 32, RATIO_BINS = 4 * BINS_A_RATIO, FEWEST_MOVERS = 9, MOST_SAMPLES = 4096 };

static const float HABIT_FADE = 0.98f;

typedef struct {
    int movers, straight;   // In both frames, and those of them that kept their direction.
    int counts[RATIO_BINS]; // Of the latter, by how far they went over how far they were going.
} strides;

// Ground that a mover has just left seems to have stopped, so what rests now has no say.
static void count_strides(const kg_observation *now, strides *found) {
    const float least_square = 0.16f, least_cosine = 0.8f;
    for (int cell = 0; cell < now->cells; cell += now->cells / MOST_SAMPLES | 1) {
        float along = 0, expected = 0, actual = 0;
        if (!now->active[cell] || *kg_observed(now, KG_FEATURE_CONFIDENCE, cell) < 0.3f)
            continue;
        for (int axis = 0; axis < 2; axis++) {
            float moved = *kg_observed(now, KG_FEATURE_VECTORS + 2 * KG_VELOCITY + axis, cell) +
                          *kg_observed(now, KG_FEATURE_VECTORS + 2 * KG_VELOCITY_NEAR + axis, cell);
            float was = moved - kg_observed_acceleration(now, axis, cell);
            along += moved * was;
            expected += was * was;
            actual += moved * moved;
        }
        if (expected <= least_square)
            continue;
        found->movers += actual > least_square;
        if (along > kg_larger(least_cosine * sqrtf(expected * actual), expected / 4)) {
            found->counts[(int)kg_clampf(along / expected * BINS_A_RATIO + 0.5f, 0,
                                         RATIO_BINS - 1)]++;
            found->straight++;
        }
    }
}

static float ratio_at(const int counts[RATIO_BINS], int rank) {
    int bin = 0;
    for (int passed = counts[0]; passed <= rank;)
        passed += counts[++bin];
    return (float)bin / BINS_A_RATIO;
}

// Where a frame is missing, most of what moved steadily goes twice as far at once. Some recorders
// skip every few frames, and there it is no surprise.
static float leap(kg_surprise *self, const kg_observation *now) {
    strides found = {0};
    count_strides(now, &found);
    float allowed = peak_of(self->unsteadiness + 0.1f, 3 * self->leaps / self->strode, 0.22f);
    if (found.straight < FEWEST_MOVERS) {
        self->unsteadiness = 1;
        return 0;
    }
    float median = ratio_at(found.counts, found.straight / 2);
    self->unsteadiness = kg_larger(CONTENT_FADE * self->unsteadiness, fabsf(median - 1) + 1e-6f);
    self->leaps = HABIT_FADE * self->leaps + (median > 1.5f ? 1 : 1e-6f);
    self->strode = HABIT_FADE * self->strode + 1;
    if (5 * found.straight < 3 * found.movers)
        return 0;
    return (ratio_at(found.counts, found.straight * 2 / 5) - 1) / allowed;
}

void kg_surprise_judge(kg_surprise *self, const float *errors, const kg_observation *now,
                       kg_prediction *prediction) {
    find_usual(self, now);
    find_growth(self, errors, now->interval);
    float leapt = leap(self, now);
    if (self->frames >= WARM_UP) {
        for (int cell = 0; cell < now->cells; cell++)
            prediction->cell_surprise[cell] = sqrtf(errors[cell] / self->usual[cell]);
        float strongest = kg_larger(strongest_region(self, prediction->cell_surprise), leapt);
        strongest = kg_larger(strongest, scattered_damage(self, errors, now));
        prediction->surprise = strongest_patch(self, errors, now, strongest);
    }
    remember_errors(self, errors, prediction->surprise);
}
