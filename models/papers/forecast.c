#include "models/papers/forecast.h"

#include "common/numbers.h"
#include "models/core/matrix.h"

#include <string.h>

enum { OVERLAP = 4, FEWEST_ROWS = 64 };
// How far a prediction that is fed back may leave the range of pixels. The model was trained on its
// own ripples, and does worse without them, but unbounded they can grow until the picture is lost.
static const float LEEWAY = 0.15f;

static int corner_of(const kg_forecaster *self, int window) {
    int x = window % self->across, y = window / self->across;
    int room = self->size - self->batch.model->side, gaps = kg_max(self->across - 1, 1);
    return y * room / gaps * self->size + x * room / gaps;
}

static void add_window(const kg_forecaster *self, float *frame, int window, const float *values) {
    int side = self->batch.model->side;
    float *row = frame + corner_of(self, window);
    for (int y = 0; y < side; y++, row += self->size)
        for (int x = 0; x < side; x++)
            row[x] += self->taper[y] * self->taper[x] * values[y * side + x];
}

kg_forecaster kg_forecaster_alloc(kg_arena *arena, const kg_sequence_model *model, int size) {
    int side = model->side, across = 1 + kg_divide_up(OVERLAP * (size - side), side);
    int capacity = kg_divide_up(FEWEST_ROWS, across * across), rows = capacity * across * across;
    size_t frames = (size_t)rows * kg_sequence_seeds(model);
    kg_forecaster self = {kg_unrolled_alloc(arena, model, rows, 1, 0),
                          size,
                          across,
                          capacity,
                          kg_arena_floats(arena, frames * side * side),
                          kg_arena_floats(arena, frames * model->shape.first.inputs),
                          kg_arena_floats(arena, rows),
                          kg_arena_floats(arena, side),
                          kg_arena_floats(arena, (size_t)size * size)};
    if (arena->failed)
        return self;
    // A window knows least about its edges, where new content comes in.
    for (int i = 0; i < side; i++)
        self.taper[i] = powf(sinf((float)M_PI * ((float)i + 0.5f) / (float)side), 4);
    for (int i = 0; i < side * side; i++)
        self.windows[i] = 1;
    for (int window = 0; window < across * across; window++)
        add_window(&self, self.weights, window, self.windows);
    return self;
}

// `seeds` is the first sequence's first seed frame, and `stride` leads to the next sequence's.
static void load_windows(kg_forecaster *self, const float *seeds, int count, size_t stride) {
    const kg_sequence_model *model = self->batch.model;
    int side = model->side, length = kg_sequence_seeds(model), each = self->across * self->across;
    float *out = self->windows;
    self->batch.count = count * each;
    for (int row = 0; row < count * each; row++)
        for (int t = 0; t < length; t++) {
            const float *corner = seeds + row / each * stride +
                                  (size_t)t * self->size * self->size + corner_of(self, row % each);
            for (int y = 0; y < side; y++, out += side)
                memcpy(out, corner + y * self->size, side * sizeof(float));
        }
    kg_sequence_whiten(model, self->windows, count * each, length, self->inputs, self->contrasts);
    for (int row = 0; row < count * each; row++)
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

void kg_forecast(kg_forecaster *self, float *sequences, int count, int length, int first) {
    const kg_sequence_model *model = self->batch.model;
    size_t area = (size_t)self->size * self->size, each = (size_t)self->across * self->across;
    for (int t = first; t < length; t++) {
        load_windows(self, sequences + (t - kg_sequence_seeds(model)) * area, count, length * area);
        predict_changes(self);
        for (int n = 0; n < count; n++) {
            float *next = memset(sequences + (n * length + t) * area, 0, area * sizeof(float));
            const float *latest = next - area;
            for (size_t window = 0; window < each; window++)
                add_window(self, next, (int)window,
                           self->windows + (n * each + window) * model->whitening.size);
            for (size_t i = 0; i < area; i++)
                next[i] = kg_clampf(latest[i] + next[i] / self->weights[i], -LEEWAY, 1 + LEEWAY);
        }
    }
    for (int n = 0; n < count; n++)
        for (size_t i = (n * length + first) * area; i < (n + 1) * length * area; i++)
            sequences[i] = kg_clampf(sequences[i], 0, 1);
}
