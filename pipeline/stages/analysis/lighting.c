// Notices when the light changes.
#include "pipeline/stages/analysis/lighting.h"

#include <math.h>

enum { FRAME, MOTION };

static const double MEMORY_SECONDS = 0.5, SETTLING_SECONDS = 0.5;

typedef struct {
    float threshold;

    double recent;    // Changes, summed and fading.
    double unsettled; // Seconds of steady light that must pass before another event.
} lighting;

static const kg_option options[] = {
    {KG_OPTION(lighting, threshold, KG_FLOAT), .fallback = "14", .min = 1, .max = 255,
     .help = "The grey levels that the light must change by within about half a second"},
    {0}};

const kg_product_type kg_light_product = {.name = "lighting", .size = sizeof(float)};

static const kg_event_type LIGHTING = {"lighting", {KG_EVENT_MEMBER(change)}};

static kg_status plan_lighting(kg_stage *stage) {
    stage->history = 12; // About as long as its memory.
    return KG_OK;
}

static void follow(kg_stage *stage, float change, double interval) {
    lighting *self = stage->state;
    self->recent = self->recent * exp(-interval / MEMORY_SECONDS) + change;
    if (self->unsettled > 0) {
        bool steady = fabs(self->recent) < self->threshold / 2;
        self->unsettled = steady ? self->unsettled - interval : SETTLING_SECONDS;
    } else if (fabs(self->recent) >= self->threshold) {
        kg_record_precise(kg_emit(stage, &LIGHTING), "change", self->recent, 1);
        self->unsettled = SETTLING_SECONDS;
        self->recent = 0;
    }
}

static kg_status process_lighting(kg_stage *stage) {
    lighting *self = stage->state;
    const kg_motion *motion = stage->inputs[MOTION].product;
    bool measured = motion->transition == KG_TRANSITION_MEASURED;
    *(float *)stage->product = measured ? motion->light : 0;
    if (measured)
        follow(stage, motion->light, motion->interval);
    else if (motion->transition != KG_TRANSITION_DUPLICATE)
        self->recent = 0;
    return KG_OK;
}

const kg_stage_type kg_lighting_stage = {
    .name = "lighting",
    .help = "Raises an event when the light changes",
    .state_size = sizeof(lighting),
    .options = options,
    .inputs = {[FRAME] = {&kg_frame_product}, [MOTION] = {&kg_motion_product}},
    .product = &kg_light_product,
    .events = {&LIGHTING},
    .can_idle = true,
    .plan = plan_lighting,
    .process = process_lighting,
};
