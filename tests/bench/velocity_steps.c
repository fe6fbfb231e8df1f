// Times each step of velocity on raw grey frames, for velocity.py, and prints milliseconds a frame.
// It writes the last pair's dense field, that field's confidence, and then its cells' u, v and
// confidence, to RESULT.
//
//     bench_velocity_steps FRAMES WIDTH HEIGHT COUNT THREADS CPU PRESET '{option: value}' RESULT
#include "common/clock.h"
#include "config/presets.h"
#include "pipeline/api/compute.h"
#include "pipeline/stages/analysis/cfgrbm.h"
#include "tests/bench/log.h"

#include <stdlib.h>

enum { FRAMES = 1, WIDTH, HEIGHT, COUNT, THREADS, CPU, PRESET, OPTIONS, RESULT, ARGUMENTS };
enum { PYRAMID, ESTIMATE, DENSE, CELLS, STEPS };

static kg_status read_setup(kg_velocity_setup *setup, char **arguments, kg_arena *arena) {
    kg_node *preset = NULL, *changes = NULL;
    if (kg_preset_read(&preset, arguments[PRESET], arena, &BENCH_LOG) ||
        kg_document_parse(&changes, arguments[OPTIONS], strlen(arguments[OPTIONS]), "options",
                          arena, &BENCH_LOG))
        return KG_INVALID;
    kg_node *options = kg_node_find(preset, "cfgrbm");
    for (const kg_node *change = changes->first; change; change = change->next)
        kg_node_put(options, kg_node_copy(arena, change));
    if (kg_options_read(kg_velocity_options, setup, options, arena, &BENCH_LOG))
        return KG_INVALID;
    return kg_velocity_model_load(&setup->weights, setup->model, &BENCH_LOG);
}

static double lap(double *last) {
    double before = *last;
    *last = kg_seconds();
    return *last - before;
}

static bool write_result(const char *path, const float *flow, size_t size, const kg_field *field) {
    FILE *file = fopen(path, "wb");
    if (!file)
        return false;
    const float *arrays[] = {field->u, field->v, field->confidence};
    fwrite(flow, sizeof(float), size, file);
    for (int i = 0; i < KG_COUNT(arrays); i++)
        fwrite(arrays[i], sizeof(float), (size_t)field->columns * field->rows, file);
    return !fclose(file);
}

static bool measure(char **arguments, const kg_velocity_setup *setup, kg_compute compute,
                    kg_arena *arena) {
    int width = (int)strtol(arguments[WIDTH], NULL, 10);
    int height = (int)strtol(arguments[HEIGHT], NULL, 10);
    int count = (int)strtol(arguments[COUNT], NULL, 10);
    size_t area = (size_t)width * height;
    uint8_t *frames = kg_arena_alloc(arena, count, area);
    float *flow = kg_arena_floats(arena, 3 * area);
    kg_pyramid pyramids[] = {kg_pyramid_alloc(arena, width, height),
                             kg_pyramid_alloc(arena, width, height)};
    kg_field field = kg_field_alloc(arena, width, height);
    kg_velocity *velocity =
        kg_velocity_alloc(arena, &setup->weights, &setup->settings, width, height, compute);
    FILE *file = arena->failed ? NULL : fopen(arguments[FRAMES], "rb");
    if (!file || (fread(frames, area, count, file) != (size_t)count) + fclose(file))
        return false;
    double spent[STEPS] = {0};
    for (int n = 0; n < count; n++) {
        double last = kg_seconds(), share = n > 1 ? 1e3 / (count - 2) : 0; // One pair warms up.
        kg_plane frame = {frames + n * area, width, width, height};
        kg_pyramid_build(&pyramids[n % 2], &frame, &compute);
        spent[PYRAMID] += share * lap(&last);
        if (n == 0)
            continue;
        kg_velocity_estimate(velocity, &pyramids[!(n % 2)], &pyramids[n % 2]);
        spent[ESTIMATE] += share * lap(&last);
        kg_velocity_dense(velocity, flow);
        spent[DENSE] += share * lap(&last);
        kg_velocity_report(velocity, &field);
        spent[CELLS] += share * lap(&last);
    }
    printf("%f %f %f %f\n", spent[PYRAMID], spent[ESTIMATE], spent[DENSE], spent[CELLS]);
    kg_velocity_dense_confidence(velocity, flow, flow + 2 * area);
    return write_result(arguments[RESULT], flow, 3 * area, &field);
}

int main(int count, char **arguments) {
    kg_arena arena = {0};
    kg_velocity_setup setup = {0};
    kg_compute compute = {0};
    bool done = count == ARGUMENTS && !read_setup(&setup, arguments, &arena) &&
                !kg_compute_open(&compute, (int)strtol(arguments[THREADS], NULL, 10),
                                 arguments[CPU], &BENCH_LOG) &&
                measure(arguments, &setup, compute, &arena);
    kg_compute_close(&compute);
    kg_velocity_model_free(&setup.weights);
    kg_arena_free(&arena);
    return !done;
}
