// Dense flow between two images in memory.
#include "io/read/intake.h"
#include "pipeline/api/boundary.h"
#include "pipeline/api/compute.h"
#include "pipeline/api/image_flow.h"
#include "pipeline/draw/palette.h"

#include <stdlib.h>

struct kg_estimator {
    kg_redactor redactor;
    kg_arena arena;
    kg_compute compute;
    kg_velocity_setup setup;
    kg_velocity *velocity;
    kg_intake *intake;
    kg_pyramid pyramids[2];
};

static kg_status prepare(kg_estimator *self, const kg_estimator_settings *given,
                         const kg_logger *log) {
    kg_estimator_settings settings;
    kg_status status = kg_settings_read(&settings, given, log);
    kg_intake_settings intake = {
        settings.width,   settings.height,   settings.pixel_format ? settings.pixel_format : "gray",
        .rate = 1,        .pixel_aspect = 1, .ticks_per_second = 1,
        .luma_only = true};
    kg_velocity_setup *setup = &self->setup;
    if (status || (status = kg_intake_open(&self->intake, &intake, log)) ||
        (status = kg_velocity_preset(setup, settings.preset ? settings.preset : "balanced",
                                     &self->arena, log)) ||
        (status = kg_velocity_model_load(&setup->weights,
                                         settings.model ? settings.model : setup->model, log)) ||
        (status = kg_compute_open(&self->compute, settings.threads, settings.cpu, log)))
        return status;
    for (int i = 0; i < KG_COUNT(self->pyramids); i++)
        self->pyramids[i] = kg_pyramid_alloc(&self->arena, settings.width, settings.height);
    self->velocity = kg_velocity_alloc(&self->arena, &setup->weights, &setup->settings,
                                       settings.width, settings.height, self->compute);
    return self->arena.failed ? kg_out_of_memory(log) : KG_OK;
}

kg_status kg_estimator_open(kg_estimator **estimator, const kg_estimator_settings *settings,
                            const kg_logger *log) {
    kg_call call;
    kg_call_open(&call, log);
    kg_estimator *self = *estimator = calloc(1, sizeof *self);
    kg_status status = self ? prepare(self, settings, kg_redactor_open(&self->redactor, log))
                            : kg_out_of_memory(call.log);
    if (status)
        kg_estimator_close(estimator);
    return kg_call_end(&call, status);
}

static kg_status take_images(kg_estimator *self, const kg_image *const given[2]) {
    kg_image images[2];
    kg_pixels pixels[2];
    kg_status status = KG_OK;
    for (int i = 0; i < 2 && !status; i++) {
        pixels[i] = (kg_pixels){images[i].planes, images[i].strides, 0};
        if (!(status = kg_settings_read(&images[i], given[i], &self->redactor.log)))
            status = kg_intake_check(self->intake, &pixels[i]);
    }
    if (!status)
        kg_intake_calibrate(self->intake, pixels, 2);
    for (int i = 0; i < 2 && !status; i++) {
        const kg_pyramid *pyramid = &self->pyramids[i];
        if (!(status = kg_intake_luma(self->intake, &pixels[i], pyramid->levels)))
            kg_pyramid_build(pyramid, pyramid->levels, &self->compute);
    }
    return status;
}

kg_status kg_estimator_flow(kg_estimator *self, const kg_image *first, const kg_image *second,
                            const kg_flow_buffers *given) {
    kg_flow_buffers to;
    kg_status status = kg_settings_read(&to, given, &self->redactor.log);
    if (status)
        return status;
    if ((to.confidence && !to.flow) || (to.backward_confidence && !to.backward_flow))
        return kg_fail(&self->redactor.log, KG_INVALID,
                       "a confidence needs a buffer for its flow too");
    if ((status = take_images(self, (const kg_image *[]){first, second})))
        return status;
    const kg_pyramid *pyramids = self->pyramids;
    kg_flow_measure(&(kg_flow){to.flow, to.confidence}, self->velocity, &pyramids[0], &pyramids[1]);
    kg_flow_measure(&(kg_flow){to.backward_flow, to.backward_confidence}, self->velocity,
                    &pyramids[1], &pyramids[0]);
    return KG_OK;
}

void kg_estimator_close(kg_estimator **estimator) {
    kg_estimator *self = *estimator;
    if (!self)
        return;
    kg_intake_close(&self->intake);
    kg_velocity_model_free(&self->setup.weights);
    kg_compute_close(&self->compute);
    kg_arena_free(&self->arena);
    free(self);
    *estimator = NULL;
}

void kg_colour_flow(uint8_t *rgb, const float *flow, int width, int height) {
    kg_draw_dense_flow(&(kg_plane){rgb, (ptrdiff_t)3 * width, width, height}, flow);
}
