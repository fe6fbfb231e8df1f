#include "models/prediction/sequence_painter.h"

#include "common/numbers.h"
#include "models/papers/forecast.h"

#include <string.h>

// Detail finer than the model sees is kept in place, unless the picture changes by about this many
// grey levels there. It would then be a ghost of what has moved away.
static const float GHOSTLY_CHANGE = 6;

struct kg_sequence_painter {
    kg_forecaster forecaster;
    int seeds, horizon, known;
    float *frames;      // At the model's scale: the seeds, and then the predictions.
    float black, range; // Grey levels, of 0 and from that to 1.
};

static size_t area_of(const kg_sequence_painter *self) {
    return (size_t)self->forecaster.width * self->forecaster.height;
}

static int scaled_side(const kg_video_sequence_model *model, int side, int other) {
    double scale = model->shorter_side ? (double)model->shorter_side / kg_min(side, other) : 1;
    return kg_max((int)fmin(round(side * scale), KG_LARGEST_SIDE), model->model.side);
}

kg_sequence_painter *kg_sequence_painter_alloc(kg_arena *arena,
                                               const kg_video_sequence_model *model, int width,
                                               int height, int horizon) {
    kg_sequence_painter *self = kg_arena_alloc(arena, 1, sizeof *self);
    if (!self)
        return NULL;
    *self = (kg_sequence_painter){
        .forecaster = kg_forecaster_alloc(arena, &model->model, scaled_side(model, width, height),
                                          scaled_side(model, height, width)),
        .seeds = kg_sequence_seeds(&model->model),
        .horizon = horizon};
    self->frames = kg_arena_floats(arena, (self->seeds + horizon) * area_of(self));
    return self;
}

void kg_sequence_painter_add(kg_sequence_painter *self, const kg_plane *luma, bool full_range,
                             bool continues) {
    size_t area = area_of(self);
    int width = self->forecaster.width, height = self->forecaster.height;
    self->known = continues ? kg_min(self->known + 1, self->seeds) : 1;
    self->black = full_range ? 0 : 16;
    self->range = full_range ? 255 : 219;
    memmove(self->frames, self->frames + area, (self->seeds - 1) * area * sizeof(float));
    float *pixel = self->frames + (self->seeds - 1) * area;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            float mean =
                kg_plane_mean(luma, x * luma->width / width, y * luma->height / height,
                              (x + 1) * luma->width / width, (y + 1) * luma->height / height);
            *pixel++ = kg_clampf((mean - self->black) / self->range, 0, 1);
        }
}

// Between two of the model's pixels, along one axis.
typedef struct {
    int first, second;
    float share; // Of the second.
} between;

static between locate(int pixel, int size, int small_size) {
    float place = ((float)pixel + 0.5f) * (float)small_size / (float)size - 0.5f;
    place = kg_clampf(place, 0, (float)small_size - 1);
    return (between){(int)place, kg_min((int)place + 1, small_size - 1), place - floorf(place)};
}

static float interpolate(const float *frame, int width, between x, between y) {
    const float *upper = frame + y.first * width, *lower = frame + y.second * width;
    float above = upper[x.first] + x.share * (upper[x.second] - upper[x.first]);
    float below = lower[x.first] + x.share * (lower[x.second] - lower[x.first]);
    return above + y.share * (below - above);
}

bool kg_sequence_painter_paint(kg_sequence_painter *self, const kg_plane *latest,
                               const kg_plane *predicted) {
    if (self->known < self->seeds)
        return false;
    kg_forecast(&self->forecaster, self->frames, 1, self->seeds + self->horizon, self->seeds);
    const float *before = self->frames + (self->seeds - 1) * area_of(self);
    const float *after = before + self->horizon * area_of(self);
    int width = self->forecaster.width;
    for (int y = 0; y < predicted->height; y++) {
        between down = locate(y, predicted->height, self->forecaster.height);
        for (int x = 0; x < predicted->width; x++) {
            between across = locate(x, predicted->width, width);
            float was = self->black + self->range * interpolate(before, width, across, down);
            float level = self->black + self->range * interpolate(after, width, across, down);
            float change = (level - was) / GHOSTLY_CHANGE;
            level += ((float)kg_plane_row(latest, y)[x] - was) / (1 + change * change);
            kg_plane_row(predicted, y)[x] = (uint8_t)kg_clampf(level + 0.5f, 0, 255);
        }
    }
    return true;
}
