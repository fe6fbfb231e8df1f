#include "pipeline/api/image_flow.h"

#include "config/presets.h"
#include "io/data/arrays.h"
#include "io/data/destination.h"
#include "io/data/image.h"
#include "io/system/libav.h"
#include "pipeline/api/boundary.h"
#include "pipeline/api/compute.h"
#include "pipeline/draw/palette.h"
#include "pipeline/kinegate.h"
#include "pipeline/records/cell_table.h"

kg_status kg_velocity_preset(kg_velocity_setup *setup, const char *preset, kg_arena *arena,
                             const kg_logger *log) {
    kg_node *root = NULL;
    kg_status status = kg_preset_read(&root, preset, arena, log);
    if (status)
        return status;
    return kg_options_read(kg_velocity_options, setup, kg_node_find(root, "cfgrbm"), arena, log);
}

enum { FLOW, VECTORS, CONFIDENCE, OUTPUTS };

typedef struct {
    const kg_flow_settings *settings;
    const kg_logger *log;
    kg_arena arena;
    kg_compute compute;
    kg_velocity_setup setup;
    kg_destination to[OUTPUTS]; // One that is not wanted has no path.
    int width, height;
    kg_units units;
    kg_motion cells;
    kg_flow flow;
} flow_job;

static bool is_table(const flow_job *job, int output) {
    return job->to[output].path && kg_path_ends_with(job->to[output].path, ".csv");
}

static kg_status check_output(const flow_job *job, int output) {
    static const char *const kinds[OUTPUTS][2] = {
        {"flo,npy,png,csv", "flow is written as .flo, .npy, .png or .csv"},
        {"npy,csv", "vectors go to a .npy or .csv file"},
        {"npy,png", "confidence goes to a .npy or .png file"}};
    const char *path = job->to[output].path;
    if (!av_match_ext(path, kinds[output][0]))
        return kg_fail(job->log, KG_INVALID, "%s: %s", path, kinds[output][1]);
    if (kg_path_same(path, job->settings->first) || kg_path_same(path, job->settings->second))
        return kg_fail(job->log, KG_INVALID, "%s is an input, and is never overwritten", path);
    for (int i = 0; i < output; i++)
        if (job->to[i].path && kg_path_same(path, job->to[i].path))
            return kg_fail(job->log, KG_INVALID, "%s is named for two outputs", path);
    return KG_OK;
}

static kg_status check_settings(const flow_job *job) {
    const kg_flow_settings *given = job->settings;
    if (!given->first || !given->second || !(given->output || given->vectors || given->confidence))
        return kg_fail(job->log, KG_INVALID, "flow needs two images and an output, as -o flow.flo");
    if (!(given->rate >= 0 && given->capture_rate >= 0) || given->channel < 0 || given->plane < 0)
        return kg_fail(job->log, KG_INVALID, "a rate, a channel or a plane cannot be negative");
    if ((given->scale || given->rate > 0 || given->capture_rate > 0) && !is_table(job, FLOW) &&
        !is_table(job, VECTORS))
        kg_log(job->log, KG_LOG_WARNING, "units apply only to a .csv table; the flow is in pixels");
    kg_status status = KG_OK;
    for (int i = 0; i < OUTPUTS && !status; i++)
        status = job->to[i].path ? check_output(job, i) : KG_OK;
    return status;
}

static kg_status read_images(flow_job *job, kg_picture pictures[2]) {
    const kg_flow_settings *given = job->settings;
    kg_image_choice choice = {.channel = given->channel, .plane = given->plane};
    kg_status status = kg_images_read((const char *[]){given->first, given->second}, 2, &choice,
                                      &job->arena, pictures, job->log);
    if (status)
        return status;
    const kg_plane *first = pictures[0].planes, *second = pictures[1].planes;
    job->width = first->width;
    job->height = first->height;
    if (second->width != job->width || second->height != job->height)
        return kg_fail(job->log, KG_FAILED,
                       "the images differ in size: %s is %dx%d, and %s is %dx%d", given->first,
                       job->width, job->height, given->second, second->width, second->height);
    kg_unit_settings units = {.scale = given->scale, .capture_rate = given->capture_rate};
    double rate = given->rate > 0 ? given->rate : 25;
    double aspect = choice.pixel.unit ? choice.pixel.width / choice.pixel.height : 1;
    job->cells.interval = 1 / rate;
    status = kg_units_take_scale(&units, choice.pixel, &job->arena, job->log);
    return status ? status : kg_units_resolve(&job->units, &units, rate, aspect, job->log);
}

static kg_status measure(flow_job *job) {
    kg_picture pictures[2];
    kg_status status = read_images(job, pictures);
    if (status)
        return status;
    kg_arena *arena = &job->arena;
    size_t pixels = (size_t)job->width * job->height;
    if (job->to[CONFIDENCE].path)
        job->flow.confidence = kg_arena_floats(arena, pixels);
    if (job->flow.confidence || (job->to[FLOW].path && !is_table(job, FLOW)))
        job->flow.vectors = kg_arena_floats(arena, 2 * pixels);
    if (job->to[VECTORS].path || is_table(job, FLOW))
        job->cells.field = kg_field_alloc(arena, job->width, job->height);
    kg_pyramid from = kg_pyramid_alloc(arena, job->width, job->height);
    kg_pyramid to = kg_pyramid_alloc(arena, job->width, job->height);
    kg_velocity *velocity = kg_velocity_alloc(arena, &job->setup.weights, &job->setup.settings,
                                              job->width, job->height, job->compute);
    if (arena->failed)
        return kg_out_of_memory(job->log);
    kg_pyramid_build(&from, pictures[0].planes, &job->compute);
    kg_pyramid_build(&to, pictures[1].planes, &job->compute);
    kg_velocity_estimate(velocity, &from, &to);
    job->cells.transition = KG_TRANSITION_MEASURED;
    if (job->cells.field.u)
        kg_velocity_report(velocity, &job->cells.field);
    kg_flow_take(&job->flow, velocity);
    return KG_OK;
}

// With one channel, the array has no axis for it.
static kg_status write_array(const char *path, const float *values, int rows, int columns,
                             int channels, const kg_logger *log) {
    kg_npy *npy = NULL;
    kg_status status = kg_npy_open(&npy, path, (int[]){columns, channels}, 1 + (channels > 1), log);
    if (!status)
        status = kg_npy_append(npy, values, rows);
    kg_status closed = kg_npy_close(&npy);
    return status ? status : closed;
}

static kg_status write_table(flow_job *job, const char *path) {
    kg_cell_table *table = NULL;
    kg_frame second = {.number = 1, .time = job->cells.interval};
    kg_status status = kg_cell_table_open(&table, path, kg_vector_columns(&job->units, &job->arena),
                                          job->cells.field.columns, &job->arena, job->log);
    if (!status)
        status = kg_cell_table_add_vectors(table, &second, &job->cells, &job->units);
    kg_status closed = kg_cell_table_close(table);
    return status ? status : closed;
}

static kg_status write_vectors(flow_job *job, const char *path) {
    const kg_field *field = &job->cells.field;
    kg_cell_vector *cells =
        kg_arena_alloc(&job->arena, (size_t)field->rows * field->columns, sizeof *cells);
    if (!cells)
        return kg_out_of_memory(job->log);
    for (int i = 0; i < field->rows * field->columns; i++)
        cells[i] = kg_cell_vector_at(&job->cells, i);
    return write_array(path, (const float *)cells, field->rows, field->columns, 3, job->log);
}

static kg_status write_confidence(flow_job *job, const char *path) {
    if (kg_path_ends_with(path, ".npy"))
        return write_array(path, job->flow.confidence, job->height, job->width, 1, job->log);
    kg_plane grey = kg_plane_alloc(&job->arena, job->width, job->height, 0);
    if (job->arena.failed)
        return kg_out_of_memory(job->log);
    const float *confidence = job->flow.confidence;
    for (int y = 0; y < job->height; y++)
        for (int x = 0; x < job->width; x++)
            kg_plane_row(&grey, y)[x] = (uint8_t)(255 * *confidence++ + 0.5f);
    return kg_png_write_grey(path, &grey, job->log);
}

static kg_status write_flow(flow_job *job, const char *path) {
    if (kg_path_ends_with(path, ".npy"))
        return write_array(path, job->flow.vectors, job->height, job->width, 2, job->log);
    if (kg_path_ends_with(path, ".flo"))
        return kg_flo_write(path, job->flow.vectors, job->width, job->height, job->log);
    kg_plane rgb = kg_plane_alloc(&job->arena, 3 * job->width, job->height, 0);
    if (job->arena.failed)
        return kg_out_of_memory(job->log);
    rgb.width = job->width;
    kg_draw_dense_flow(&rgb, job->flow.vectors);
    return kg_png_write_rgb(path, &rgb, job->log);
}

static kg_status do_job(flow_job *job) {
    static kg_status (*const writers[OUTPUTS])(flow_job *, const char *) = {
        write_flow, write_vectors, write_confidence};
    const kg_flow_settings *given = job->settings;
    kg_status status = kg_compute_open(&job->compute, given->threads, given->cpu, job->log);
    if (!status)
        status = kg_velocity_preset(&job->setup, given->preset ? given->preset : "balanced",
                                    &job->arena, job->log);
    if (!status)
        status = check_settings(job);
    for (int i = 0; i < OUTPUTS && !status; i++)
        status = job->to[i].path ? kg_destination_open(&job->to[i]) : KG_OK;
    if (!status)
        status = kg_velocity_model_load(&job->setup.weights,
                                        given->model ? given->model : job->setup.model, job->log);
    if (!status)
        status = measure(job);
    for (int i = 0; i < OUTPUTS && !status; i++)
        if (job->to[i].path)
            status = (is_table(job, i) ? write_table : writers[i])(job, job->to[i].write_to);
    return status;
}

static kg_status make_flow(const kg_flow_settings *settings, const kg_logger *log) {
    flow_job job = {.settings = settings, .log = log};
    const char *paths[OUTPUTS] = {settings->output, settings->vectors, settings->confidence};
    for (int i = 0; i < OUTPUTS; i++)
        job.to[i] =
            (kg_destination){.path = paths[i], .overwrite = settings->overwrite, .log = log};
    kg_status status = do_job(&job);
    for (int i = OUTPUTS - 1; i >= 0; i--)
        if (paths[i])
            status = kg_destination_close_after(&job.to[i], status);
    kg_velocity_model_free(&job.setup.weights);
    kg_compute_close(&job.compute);
    kg_arena_free(&job.arena);
    return status;
}

kg_status kg_image_flow(const kg_flow_settings *given, const kg_logger *log) {
    kg_call call;
    kg_flow_settings settings;
    kg_status status = kg_call_begin(&call, &settings, sizeof settings, given, log);
    return kg_call_end(&call, status ? status : make_flow(&settings, call.log));
}
