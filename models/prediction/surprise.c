#include "models/prediction/surprise.h"

#include <math.h>
#include <string.h>

// An error below this, plus this share of the texture, is always usual.
static const float NOISE = 4, TEXTURE_SHARE = 0.1f;
// How much of its usual error a cell's content keeps each frame, and a place or frame takes on.
static const float CONTENT_FADE = 0.7f, PLACE_RATE = 0.03f, FRAME_RATE = 0.1f;
// Frames that go by before anything can be unusual.
enum { WARM_UP = 2 };
// Cells at the edge count for no frame's surprise, because whatever comes into view starts there.
enum { BORDER = 2 };

struct kg_surprise {
    int columns, rows, frames;
    float restlessness; // What the strongest region usually scores.
    float *content;     // The fading peak of the errors around each cell's content.
    float *place;       // The long-run mean of each cell's errors.
    float *carried, *usual, *pooled, *scratch;
};

kg_surprise *kg_surprise_alloc(kg_arena *arena, int columns, int rows) {
    kg_surprise *surprise = kg_arena_alloc(arena, 1, sizeof *surprise);
    if (!surprise)
        return NULL;
    *surprise = (kg_surprise){.columns = columns, .rows = rows};
    float **planes[] = {&surprise->content, &surprise->place,  &surprise->carried,
                        &surprise->usual,   &surprise->pooled, &surprise->scratch};
    for (int i = 0; i < KG_COUNT(planes); i++)
        *planes[i] = kg_arena_floats(arena, (size_t)columns * rows);
    return surprise;
}

void kg_surprise_forget(kg_surprise *surprise) {
    surprise->frames = 0;
    surprise->restlessness = 1;
    memset(surprise->content, 0, (size_t)surprise->columns * surprise->rows * sizeof(float));
}

static inline float mean_of(float a, float b, float c) {
    return (a + b + c) * (1.0f / 3);
}

static inline float peak_of(float a, float b, float c) {
    return kg_larger(kg_larger(a, b), c);
}

// Combines each cell with the eight around it. `out` may be `in`.
static inline void pool(const kg_surprise *surprise, const float *in, float *out,
                        float (*combine)(float, float, float)) {
    int columns = surprise->columns, last = columns - 1;
    for (int y = 0; y < surprise->rows; y++) {
        const float *row = in + y * columns;
        float *restrict across = surprise->scratch + y * columns;
        across[0] = combine(row[0], row[0], row[kg_min(1, last)]);
        for (int x = 1; x < last; x++)
            across[x] = combine(row[x - 1], row[x], row[x + 1]);
        across[last] = combine(row[kg_max(last - 1, 0)], row[last], row[last]);
    }
    for (int y = 0; y < surprise->rows; y++) {
        const float *row = surprise->scratch + y * columns;
        const float *above = y ? row - columns : row;
        const float *below = y + 1 < surprise->rows ? row + columns : row;
        for (int x = 0; x < columns; x++)
            out[y * columns + x] = combine(above[x], row[x], below[x]);
    }
}

static void find_usual(const kg_surprise *surprise, const kg_observation *now) {
    for (int cell = 0; cell < now->cells; cell++) {
        int origin = now->origins[cell] < 0 ? cell : now->origins[cell];
        surprise->carried[cell] = kg_larger(surprise->content[cell], surprise->content[origin]);
    }
    pool(surprise, surprise->carried, surprise->usual, peak_of);
    for (int cell = 0; cell < now->cells; cell++)
        surprise->usual[cell] += surprise->place[cell] + NOISE + TEXTURE_SHARE * now->texture[cell];
}

static float strongest_region(const kg_surprise *surprise, const float *cells) {
    pool(surprise, cells, surprise->pooled, mean_of);
    int left = kg_min(BORDER, surprise->columns / 4), top = kg_min(BORDER, surprise->rows / 4);
    float peak = 0;
    for (int y = top; y < surprise->rows - top; y++)
        for (int x = left; x < surprise->columns - left; x++)
            peak = kg_larger(peak, surprise->pooled[y * surprise->columns + x]);
    return peak;
}

void kg_surprise_judge(kg_surprise *surprise, const float *errors, const kg_observation *now,
                       kg_prediction *prediction) {
    find_usual(surprise, now);
    if (surprise->frames >= WARM_UP) {
        for (int cell = 0; cell < now->cells; cell++)
            prediction->cell_surprise[cell] = sqrtf(errors[cell] / surprise->usual[cell]);
        // Rain, leaves and water put something unusual in every frame, which makes it usual.
        float peak = strongest_region(surprise, prediction->cell_surprise);
        float level = kg_larger(surprise->restlessness, 1);
        prediction->surprise = peak / level;
        surprise->restlessness += FRAME_RATE * (fminf(peak, 2 * level) - surprise->restlessness);
    }
    pool(surprise, errors, surprise->pooled, mean_of);
    surprise->frames = kg_min(surprise->frames + 1, 1000);
    float rate = kg_larger(PLACE_RATE, 1 / (float)surprise->frames);
    for (int cell = 0; cell < now->cells; cell++) {
        // The small term keeps a fading value from becoming a slow denormal.
        float error = surprise->pooled[cell] + 1e-6f;
        surprise->content[cell] = kg_larger(CONTENT_FADE * surprise->carried[cell], error);
        surprise->place[cell] += rate * (error - surprise->place[cell]);
    }
}
