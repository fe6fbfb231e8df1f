// Writes what the predictor knows of each cell, as NumPy arrays.
#include "io/data/arrays.h"
#include "io/system/path.h"
#include "pipeline/stages/analysis/hgae.h"

#include <math.h>

enum { ACCELERATION, SURPRISE, ARRAYS, CHANNELS = 2 };

typedef struct {
    const char *paths[ARRAYS];
    kg_npy *arrays[ARRAYS];
    float *values;
} cells;

static const kg_option options[] = {
    {"acceleration", KG_TEXT, offsetof(cells, paths[ACCELERATION]),
     .help = "Each cell's change of u and v since the frame before, as .npy"},
    {"surprise", KG_TEXT, offsetof(cells, paths[SURPRISE]),
     .help = "Each cell's prediction error and surprise, as .npy"},
    {0}};

static const kg_flag flags[] = {{"acceleration", .value = "FILE.npy", .option = "acceleration"},
                                {"surprise", .value = "FILE.npy", .option = "surprise"},
                                {0}};

static kg_status plan(kg_stage *stage) {
    const cells *self = stage->state;
    if (!self->paths[ACCELERATION] && !self->paths[SURPRISE])
        return kg_fail(stage->log, KG_INVALID, "'%s' needs a file for acceleration or surprise",
                       stage->name);
    for (int i = 0; i < ARRAYS; i++) {
        const char *path = self->paths[i];
        if (path && (kg_path_is_url(path) || !kg_path_ends_with(path, ".npy")))
            return kg_fail(stage->log, KG_INVALID, "%s: %s goes to a .npy file", path,
                           options[i].name);
        kg_will_write(stage, path);
    }
    return KG_OK;
}

static kg_status start(kg_stage *stage) {
    cells *self = stage->state;
    int shape[] = {kg_divide_up(stage->height, KG_CELL), kg_divide_up(stage->width, KG_CELL),
                   CHANNELS};
    self->values = kg_arena_floats(stage->arena, (size_t)shape[0] * shape[1] * CHANNELS);
    kg_status status = KG_OK;
    for (int i = 0; i < ARRAYS && !status; i++)
        if (self->paths[i])
            status =
                kg_npy_open(&self->arrays[i], self->paths[i], shape, KG_COUNT(shape), stage->log);
    return status;
}

static kg_status process(kg_stage *stage) {
    cells *self = stage->state;
    const kg_prediction *prediction = stage->inputs[0].product;
    const float *channels[ARRAYS][CHANNELS] = {
        [ACCELERATION] = {prediction->acceleration_u, prediction->acceleration_v},
        [SURPRISE] = {prediction->cell_error, prediction->cell_surprise}};
    kg_status status = KG_OK;
    for (int array = 0; array < ARRAYS && !status; array++) {
        if (!self->arrays[array])
            continue;
        for (int i = 0; i < prediction->rows * prediction->columns * CHANNELS; i++)
            self->values[i] =
                prediction->scored ? channels[array][i % CHANNELS][i / CHANNELS] : NAN;
        status = kg_npy_append(self->arrays[array], self->values, 1);
    }
    return status;
}

static kg_status finish(kg_stage *stage) {
    cells *self = stage->state;
    kg_status first = kg_npy_close(&self->arrays[ACCELERATION]);
    kg_status second = kg_npy_close(&self->arrays[SURPRISE]);
    return first ? first : second;
}

const kg_stage_type kg_cells_stage = {
    .name = "cells",
    .help = "Writes the acceleration and surprise of each 8x8 cell",
    .state_size = sizeof(cells),
    .options = options,
    .flags = flags,
    .inputs = {{&kg_prediction_product}},
    .plan = plan,
    .start = start,
    .process = process,
    .finish = finish,
};
