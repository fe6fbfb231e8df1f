#include "pipeline/api/image_flow.h"

#include "config/presets.h"
#include "io/data/arrays.h"
#include "io/data/destination.h"
#include "io/data/image.h"
#include "models/velocity/kernels.h"
#include "pipeline/api/boundary.h"
#include "pipeline/api/compute.h"
#include "pipeline/draw/palette.h"
#include "pipeline/kinegate.h"

kg_status kg_velocity_preset(kg_velocity_setup *setup, const char *preset, kg_arena *arena,
                             const kg_logger *log) {
    kg_node *root = NULL;
    kg_status status = kg_preset_read(&root, preset, arena, log);
    if (status)
        return status;
    return kg_options_read(kg_velocity_options, setup, kg_node_find(root, "cfgrbm"), arena, log);
}

static kg_status check_output(const kg_flow_settings *settings, const kg_logger *log) {
    const char *path = settings->output;
    if (!settings->first || !settings->second || !path)
        return kg_fail(log, KG_INVALID, "flow needs two images and an output");
    if (!kg_path_ends_with(path, ".flo") && !kg_path_ends_with(path, ".npy") &&
        !kg_path_ends_with(path, ".png"))
        return kg_fail(log, KG_INVALID, "%s: flow is written as .flo, .npy or .png", path);
    if (kg_path_same(path, settings->first) || kg_path_same(path, settings->second))
        return kg_fail(log, KG_INVALID, "%s is an input, and is never overwritten", path);
    return KG_OK;
}

static kg_status write_array(const char *path, const kg_dense *flow, const kg_logger *log) {
    kg_npy *npy = NULL;
    kg_status status = kg_npy_open(&npy, path, (int[]){flow->width, 2}, 2, log);
    if (!status)
        status = kg_npy_append(npy, flow->values, flow->height);
    kg_status closed = kg_npy_close(&npy);
    return status ? status : closed;
}

static kg_status write_picture(const char *path, const kg_dense *flow, kg_arena *arena,
                               const kg_logger *log) {
    kg_plane rgb = kg_plane_alloc(arena, 3 * flow->width, flow->height, 0);
    if (arena->failed)
        return kg_out_of_memory(log);
    rgb.width = flow->width;
    kg_draw_dense_flow(&rgb, flow->values);
    return kg_png_write_rgb(path, &rgb, log);
}

static kg_status measure(const kg_flow_settings *settings, const kg_velocity_setup *setup,
                         kg_compute compute, kg_arena *arena, kg_dense *flow,
                         const kg_logger *log) {
    kg_picture pictures[2];
    kg_status status = kg_images_read((const char *[]){settings->first, settings->second}, 2,
                                      &(kg_image_choice){0}, arena, pictures, log);
    if (status)
        return status;
    kg_picture first = pictures[0], second = pictures[1];
    int width = first.planes->width, height = first.planes->height;
    if (second.planes->width != width || second.planes->height != height)
        return kg_fail(log, KG_FAILED, "the images differ in size: %s is %dx%d, and %s is %dx%d",
                       settings->first, width, height, settings->second, second.planes->width,
                       second.planes->height);
    *flow = (kg_dense){kg_arena_floats(arena, 2 * (size_t)width * height), width, height};
    kg_pyramid from = kg_pyramid_alloc(arena, width, height);
    kg_pyramid to = kg_pyramid_alloc(arena, width, height);
    kg_velocity *velocity =
        kg_velocity_alloc(arena, &setup->weights, &setup->settings, width, height, compute);
    if (arena->failed)
        return kg_out_of_memory(log);
    kg_pyramid_build(&from, first.planes, &compute);
    kg_pyramid_build(&to, second.planes, &compute);
    kg_velocity_estimate(velocity, &from, &to);
    kg_velocity_dense(velocity, flow->values);
    return KG_OK;
}

static kg_status write_flow(const char *path, const kg_dense *flow, kg_arena *arena,
                            const kg_logger *log) {
    if (kg_path_ends_with(path, ".npy"))
        return write_array(path, flow, log);
    if (kg_path_ends_with(path, ".png"))
        return write_picture(path, flow, arena, log);
    return kg_flo_write(path, flow->values, flow->width, flow->height, log);
}

static kg_status make_flow(const kg_flow_settings *settings, const kg_logger *log) {
    kg_arena arena = {0};
    kg_compute compute = {0};
    kg_velocity_setup setup = {0};
    kg_dense flow = {0};
    kg_destination to = {.path = settings->output, .overwrite = settings->overwrite, .log = log};
    kg_status status = kg_compute_open(&compute, settings->threads, settings->cpu, log);
    if (!status)
        status = kg_velocity_preset(&setup, settings->preset ? settings->preset : "balanced",
                                    &arena, log);
    if (!status)
        status = check_output(settings, log);
    if (!status)
        status = kg_destination_open(&to);
    if (!status)
        status = kg_velocity_model_load(&setup.weights,
                                        settings->model ? settings->model : setup.model, log);
    if (!status)
        status = measure(settings, &setup, compute, &arena, &flow, log);
    if (!status)
        status = write_flow(to.write_to, &flow, &arena, log);
    kg_velocity_model_free(&setup.weights);
    kg_compute_close(&compute);
    kg_arena_free(&arena);
    return kg_destination_close_after(&to, status);
}

kg_status kg_image_flow(const kg_flow_settings *given, const kg_logger *log) {
    kg_call call;
    kg_flow_settings settings;
    kg_status status = kg_call_begin(&call, &settings, sizeof settings, given, log);
    return kg_call_end(&call, status ? status : make_flow(&settings, call.log));
}
