#include "models/papers/forecast.h"

#include "common/numbers.h"
#include "models/core/matrix.h"

#include <string.h>

enum { OVERLAP = 4, FEWEST_ROWS = 64, MOST_ROWS = 256 };
// How far a prediction that is fed back may leave the range of pixels. The model was trained on its
// own ripples, and does worse without them, but unbounded they can grow until the picture is lost.
static const float LEEWAY = 0.15f;

static int windows_along(int size, int side) {
    return 1 + kg_divide_up(OVERLAP * (size - side), side);
}

static size_t corner_of(const kg_forecaster *self, int window) {
    int x = window % self->across, y = window / self->across, side = self->batch.model->side;
    return (size_t)(y * (self->height - side) / kg_max(self->down - 1, 1)) * self->width +
           x * (self->width - side) / kg_max(self->across - 1, 1);
}

static void add_window(const kg_forecaster *self, float *frame, int window, const float *values) {
    int side = self->batch.model->side;
    float *row = frame + corner_of(self, window);
    for (int y = 0; y < side; y++, row += self->width)
        for (int x = 0; x < side; x++)
            row[x] += self->taper[y] * self->taper[x] * values[y * side + x];
}

kg_forecaster kg_forecaster_alloc(kg_arena *arena, const kg_sequence_model *model, int width,
                                  int height) {
    int side = model->side, across = windows_along(width, side), down = windows_along(height, side);
    int capacity = kg_divide_up(FEWEST_ROWS, across * down);
    int rows = kg_min(capacity * across * down, MOST_ROWS);
    size_t frames = (size_t)rows * kg_sequence_seeds(model);
    kg_forecaster self = {kg_unrolled_alloc(arena, model, rows, 1, 0),
                          width,
                          height,
                          across,
                          down,
                          rows,
                          capacity,
                          kg_arena_floats(arena, frames * side * side),
                          kg_arena_floats(arena, frames * model->shape.first.inputs),
                          kg_arena_floats(arena, rows),
                          kg_arena_floats(arena, side),
                          kg_arena_floats(arena, (size_t)width * height)};
    if (arena->failed)
        return self;
    // A window knows least about its edges, where new content comes in.
    for (int i = 0; i < side; i++)
        self.taper[i] = powf(sinf((float)M_PI * ((float)i + 0.5f) / (float)side), 4);
    for (int i = 0; i < side * side; i++)
        self.windows[i] = 1;
    for (int window = 0; window < across * down; window++)
        add_window(&self, self.weights, window, self.windows);
    return self;
}

// `seeds` is the first sequence's first seed frame, and `stride` leads to the next sequence's.
// The batch's windows are numbered from `first`, through one sequence after another.
static void load_windows(const kg_forecaster *self, const float *seeds, size_t stride, int first) {
    const kg_sequence_model *model = self->batch.model;
    int side = model->side, length = kg_sequence_seeds(model), each = self->across * self->down;
    int count = self->batch.count;
    float *out = self->windows;
    for (int window = first; window < first + count; window++)
        for (int t = 0; t < length; t++) {
            const float *corner = seeds + window / each * stride +
                                  (size_t)t * self->width * self->height +
                                  corner_of(self, window % each);
            for (int y = 0; y < side; y++, out += side)
                memcpy(out, corner + y * self->width, side * sizeof(float));
        }
    kg_sequence_whiten(model, self->windows, count, length, self->inputs, self->contrasts);
    for (int row = 0; row < count; row++)
        kg_unrolled_load(&self->batch, row,
                         self->inputs + (size_t)row * length * model->shape.first.inputs, length);
}

// Leaves each window's change in `windows`. Adding that to the latest frame keeps the brightness
// and the detail that whitening drops.
static void predict_changes(const kg_forecaster *self) {
    const kg_unrolled *batch = &self->batch;
    const kg_whitening *whitening = &batch->model->whitening;
    const float *latest = batch->frames[kg_sequence_seeds(batch->model) - 1];
    const float *predicted = batch->links[0].predicted;
    int components = whitening->components, width = components + 1;
    kg_unrolled_predict(batch);
    for (int n = 0; n < batch->count; n++)
        for (int c = 0; c < components; c++)
            self->inputs[n * components + c] =
                self->contrasts[n] * (predicted[n * width + c] - latest[n * width + c]);
    kg_multiply(self->windows, 0, self->inputs, whitening->inverse, batch->count, components,
                whitening->size);
}

// `next` is the first sequence's frame to predict.
static void predict_frames(kg_forecaster *self, float *next, int count, size_t stride) {
    const kg_sequence_model *model = self->batch.model;
    size_t area = (size_t)self->width * self->height;
    int each = self->across * self->down;
    for (int n = 0; n < count; n++)
        memset(next + n * stride, 0, area * sizeof(float));
    for (int first = 0; first < count * each; first += self->rows) {
        self->batch.count = kg_min(self->rows, count * each - first);
        load_windows(self, next - kg_sequence_seeds(model) * area, stride, first);
        predict_changes(self);
        for (int row = 0; row < self->batch.count; row++)
            add_window(self, next + (first + row) / each * stride, (first + row) % each,
                       self->windows + row * model->whitening.size);
    }
    for (int n = 0; n < count; n++) {
        float *frame = next + n * stride;
        const float *latest = frame - area;
        for (size_t i = 0; i < area; i++)
            frame[i] = kg_clampf(latest[i] + frame[i] / self->weights[i], -LEEWAY, 1 + LEEWAY);
    }
}

void kg_forecast(kg_forecaster *self, float *sequences, int count, int length, int first) {
    size_t area = (size_t)self->width * self->height;
    for (int t = first; t < length; t++)
        predict_frames(self, sequences + t * area, count, length * area);
    for (int n = 0; n < count; n++)
        for (size_t i = (n * length + first) * area; i < (n + 1) * length * area; i++)
            sequences[i] = kg_clampf(sequences[i], 0, 1);
}
