#include "pipeline/stages/analysis/cfgrbm.h"

#include "models/velocity/kernels.h"
#include "models/velocity/motion.h"
#include "models/velocity/pacing.h"
#include "pipeline/analysis/displacement/reference.h"
#include "pipeline/analysis/idle.h"
#include "pipeline/stages/analysis/patches.h"

#include <math.h>
#include <stdio.h>

typedef struct {
    kg_velocity_setup setup;
    kg_velocity *velocity;
    kg_motion_history history;
    const kg_patches *previous;
    int64_t previous_number;
    double previous_time;
    kg_reference reference;
    kg_pacing pacing;
    kg_idle *idle;
    kg_field resting; // As measured at the first of a stretch of idle frames.
    bool has_resting;
    bool warmed_up; // The frames before --start are over.
    long cuts;
} cfgrbm;

#define SETTING(field, option_type)                                                                \
    .name = #field, .type = (option_type), .offset = offsetof(kg_velocity_setup, settings.field)

const kg_option kg_velocity_options[] = {
    {KG_OPTION(kg_velocity_setup, model, KG_TEXT), .fallback = "builtin",
     .help = "A model file from train, or builtin"},
    {SETTING(finest_level, KG_INT), .fallback = "0", .min = 0, .max = 4,
     .help = "The finest pyramid level measured: 0 is full size, 1 half"},
    {SETTING(finest_step, KG_INT), .fallback = "8", .min = 4, .max = 8,
     .help = "Pixels between that level's patches: 4 or 8"},
    {SETTING(passes, KG_INT), .fallback = "1", .min = 1, .max = 16,
     .help = "Rounds of searching, classifying and smoothing at the finest level"},
    {SETTING(coarse_passes, KG_INT), .fallback = "1", .min = 1, .max = 5,
     .help = "Rounds at the next level; each coarser one has one more, up to 5"},
    {SETTING(reach, KG_INT), .fallback = "8", .min = 0, .max = KG_MOST_REACH,
     .help = "How many cells away a patch looks for a better start; at most 4 at the two finest "
             "levels"},
    {SETTING(probes, KG_INT), .fallback = "16", .min = 0, .max = 256,
     .help = "Places that a badly matched patch tries; half as many at the two finest levels"},
    {SETTING(sweeps, KG_INT), .fallback = "8", .min = 0, .max = 64,
     .help = "Steps of smoothing in the last pass; each other has half as many"},
    {SETTING(smoothness, KG_FLOAT), .fallback = "0.55", .min = 0.01, .max = 100,
     .help = "The neighbours' weight against a cell's own answer"},
    {SETTING(dense_level, KG_INT), .fallback = "0", .min = 0, .max = 4,
     .help = "The level at which a dense field's edges are found"},
    {SETTING(choices, KG_INT), .fallback = "3", .min = 0, .max = 16,
     .help = "How many of its neighbours' vectors a patch compares with its own; half as many at "
             "the two finest levels, unless the camera is still"},
    {SETTING(two_way_level, KG_INT), .fallback = "2", .min = 0, .max = KG_MOST_LEVELS,
     .help = "The finest level that is also measured backwards, as a check"},
    {SETTING(far_cells, KG_INT), .fallback = "1000", .min = 0, .max = 20000,
     .help = "Levels with up to this many patches are searched far and wide for lost ones"},
    {SETTING(fill_level, KG_INT), .fallback = "2", .min = 0, .max = KG_MOST_LEVELS,
     .help = "The finest level at which a network chooses what hidden and blank patches borrow"},

    {0}};

kg_vectors_result kg_motion_summary(const kg_motion *motion) {
    const kg_field *field = &motion->field;
    double u = 0, v = 0, weight = 0;
    for (int i = 0; i < field->columns * field->rows; i++) {
        u += field->confidence[i] * field->u[i];
        v += field->confidence[i] * field->v[i];
        weight += field->confidence[i];
    }
    weight = kg_has_vectors(motion->transition) ? fmax(weight, 1e-9) : NAN;
    return (kg_vectors_result){.columns = field->columns,
                               .rows = field->rows,
                               .mean_u = u / weight,
                               .mean_v = v / weight,
                               .interval = isnan(weight) ? NAN : motion->interval};
}

static void record(const void *product, kg_record *fields) {
    const kg_motion *motion = product;
    kg_vectors_result summary = kg_motion_summary(kg_reported_motion(product));
    kg_record_bool(fields, "cut", motion->transition == KG_TRANSITION_CUT);
    kg_record_bool(fields, "duplicate", motion->transition == KG_TRANSITION_DUPLICATE);
    kg_record_group(fields, "motion", true);
    kg_record_number(fields, "u", summary.mean_u);
    kg_record_number(fields, "v", summary.mean_v);
    kg_record_precise(fields, "interval", summary.interval, KG_TIME_DECIMALS);
    kg_record_end(fields);
}

const kg_product_type kg_motion_product = {
    .name = "motion", .size = sizeof(kg_motion_and_flow), .record = record};

static const kg_event_type CUT = {.name = "cut"};

static kg_status plan(kg_stage *stage) {
    const kg_velocity_setup *setup = stage->state;
    kg_will_read_model(stage, setup->model);
    stage->history = kg_max(KG_PACING_FRAMES, KG_IDLE_FRAMES) + 4; // Enough to judge cuts too.
    if (setup->settings.finest_step % 4)
        return kg_fail(stage->log, KG_INVALID, "%s.finest_step must be 4 or 8", stage->name);
    return KG_OK;
}

// Overlapping patches have been asked for, and are kept.
static bool can_be_rough(const kg_stage *stage, const kg_velocity_settings *settings) {
    enum { LEAST_SIDE = 300 };
    return stage->wanted & ~stage->unwanted & KG_WANT_ROUGH &&
           kg_fineness_of(settings) == KG_FULL_SIZE &&
           kg_min(stage->width, stage->height) >= LEAST_SIDE;
}

// Each step of the search moves one level up.
static void roughen(kg_velocity_settings *settings) {
    settings->finest_level = settings->dense_level = 1;
    settings->two_way_level = kg_min(settings->two_way_level + 1, KG_MOST_LEVELS);
    settings->fill_level = kg_min(settings->fill_level + 1, KG_MOST_LEVELS);
}

static kg_status open_cfgrbm(kg_stage *stage) {
    cfgrbm *self = stage->state;
    kg_velocity_setup *setup = &self->setup;
    kg_status status = kg_velocity_model_load(&setup->weights, setup->model, stage->log);
    if (status)
        return status;
    if (can_be_rough(stage, &setup->settings))
        roughen(&setup->settings);
    self->velocity = kg_velocity_alloc(stage->arena, &setup->weights, &setup->settings,
                                       stage->width, stage->height, stage->compute);
    self->idle = kg_idle_alloc(stage->arena, stage->width, stage->height);
    self->resting = kg_field_alloc(stage->arena, stage->width, stage->height);
    self->pacing.nominal = 1 / stage->source->rate;
    self->history.repeats.first_limit = (int)fmin(stage->source->rate, KG_PACING_FRAMES / 2.0);
    kg_patches_use_whitening(&stage->inputs[0], &setup->weights.whitening);
    stage->info = setup;
    const kg_comparison *comparison = &stage->source->comparison;
    if (kg_has_reference(comparison))
        self->reference =
            kg_reference_alloc(stage->arena, stage->width, stage->height, stage->compute);
    if (comparison->luma.pixels && !stage->arena->failed)
        kg_reference_set(&self->reference, &comparison->luma, comparison->time);
    return KG_OK;
}

static kg_flow make_flow(kg_stage *stage, unsigned direction) {
    size_t pixels = (size_t)stage->width * stage->height;
    kg_flow flow = {0};
    if (stage->wanted & direction)
        flow.vectors = kg_arena_floats(stage->arena, 2 * pixels);
    if (stage->wanted & direction && stage->wanted & KG_WANT_FLOW_CONFIDENCE)
        flow.confidence = kg_arena_floats(stage->arena, pixels);
    return flow;
}

static void make_product(kg_stage *stage, void *product) {
    kg_motion_and_flow *made = product;
    *made = (kg_motion_and_flow){.motion.field =
                                     kg_field_alloc(stage->arena, stage->width, stage->height),
                                 .forward = make_flow(stage, KG_WANT_FLOW),
                                 .backward = make_flow(stage, KG_WANT_BACKWARD_FLOW)};
    if (kg_has_reference(&stage->source->comparison))
        made->displacement.field = kg_field_alloc(stage->arena, stage->width, stage->height);
}

// The estimator still holds the estimate that gave the cells.
static void measure_flow(const kg_stage *stage, const kg_pyramid *now) {
    const cfgrbm *self = stage->state;
    const kg_motion_and_flow *product = stage->product;
    if (product->motion.transition == KG_TRANSITION_MEASURED) {
        kg_flow_take(&product->backward, self->velocity);
        kg_flow_measure(&product->forward, self->velocity, &self->previous->pyramid, now);
        return;
    }
    bool repeats = product->motion.transition == KG_TRANSITION_DUPLICATE;
    size_t pixels = (size_t)stage->width * stage->height;
    kg_flow_fill(&product->backward, pixels, repeats ? 0 : NAN, repeats);
    kg_flow_fill(&product->forward, pixels, repeats ? 0 : NAN, repeats);
}

// An input that cannot be read ahead has no displacement until its reference comes.
static kg_status measure_displacement(kg_stage *stage, const kg_pyramid *now) {
    cfgrbm *self = stage->state;
    kg_motion_and_flow *product = stage->product;
    kg_reference *reference = &self->reference;
    const kg_frame *frame = stage->frame;
    int wanted = stage->source->comparison.reference;
    if (!reference->is_set && frame->number > wanted && !stage->source->live)
        return kg_fail(stage->log, KG_INVALID,
                       "the reference, frame %d, is not among the frames that are read", wanted);
    if (!reference->is_set && frame->number >= wanted) // A live input may have dropped it.
        kg_reference_set(reference, now->levels, frame->time);
    else if (reference->is_set)
        kg_reference_follow(reference, &product->motion);
    product->displacement.transition =
        reference->is_set ? KG_TRANSITION_MEASURED : KG_TRANSITION_START;
    product->displacement.interval = fabs(frame->time - reference->time);
    if (reference->is_set) {
        kg_reference_measure(reference, self->velocity, now, &product->displacement.field,
                             &product->forward, &product->backward);
    } else {
        kg_flow_fill(&product->backward, (size_t)stage->width * stage->height, NAN, 0);
        kg_flow_fill(&product->forward, (size_t)stage->width * stage->height, NAN, 0);
    }
    return KG_OK;
}

// Particles that have all moved look like a cut, and a still fluid like a repeat. It is neither.
static void measure_pair(kg_stage *stage, const kg_pyramid *now) {
    const cfgrbm *self = stage->state;
    kg_motion *motion = stage->product;
    kg_field_measure(&motion->field, self->velocity, now, &self->previous->pyramid);
    motion->transition = KG_TRANSITION_MEASURED;
    motion->interval = stage->frame->time - self->previous_time;
}

static void copy_without_movement(const kg_field *to, const kg_field *from) {
    size_t size = sizeof(float) * to->columns * to->rows;
    memset(to->u, 0, size);
    memset(to->v, 0, size);
    memcpy(to->confidence, from->confidence, size);
    memcpy(to->contrast, from->contrast, size);
    memcpy(to->mismatch, from->mismatch, size);
}

// An idle step is always judged as one of no movement, and only then measured if need be. So cuts,
// intervals and events do not depend on which outputs there are.
static void measure_unless_idle(kg_stage *stage, const kg_pyramid *now, const kg_pyramid *before) {
    cfgrbm *self = stage->state;
    kg_motion *motion = stage->product;
    bool is_idle = kg_is_idle(self->idle, now, before, stage->frame->number);
    motion->is_idle = is_idle && self->has_resting;
    if (motion->is_idle)
        copy_without_movement(&motion->field, &self->resting);
    kg_motion_measure(motion, self->velocity, &self->history, now, before);
    self->has_resting = is_idle && kg_has_vectors(motion->transition);
    if (self->has_resting && !motion->is_idle)
        copy_without_movement(&self->resting, &motion->field);
    if (motion->is_idle && stage->measures_idle && motion->transition == KG_TRANSITION_MEASURED)
        kg_field_measure(&motion->field, self->velocity, now, before);
}

static void measure_step(kg_stage *stage, const kg_pyramid *now) {
    cfgrbm *self = stage->state;
    const kg_frame *frame = stage->frame;
    kg_motion *motion = stage->product;
    bool pairs = stage->source->comparison.pairs;
    bool follows =
        self->previous && !frame->restart && (!pairs || self->previous_number == frame->number - 1);
    measure_unless_idle(stage, now, follows && !pairs ? &self->previous->pyramid : NULL);
    if (stage->source->is_rate_assumed && frame->number == 1) // Or fast frames would seem a burst.
        self->pacing.nominal = frame->time;
    kg_pacing_add(&self->pacing, motion, &self->history, frame->number, frame->time);
    if (follows && pairs)
        measure_pair(stage, now);
    if (motion->transition == KG_TRANSITION_CUT) {
        kg_emit(stage, &CUT);
        self->cuts += !frame->is_margin;
    }
}

static kg_status process(kg_stage *stage) {
    cfgrbm *self = stage->state;
    const kg_patches *patches = stage->inputs[0].product;
    kg_status status = KG_OK;
    measure_step(stage, &patches->pyramid);
    self->warmed_up |= !stage->frame->is_margin;
    if (kg_has_reference(&stage->source->comparison))
        status = measure_displacement(stage, &patches->pyramid);
    else if (self->warmed_up)
        measure_flow(stage, &patches->pyramid);
    KG_HOLD(self->previous, patches);
    self->previous_number = stage->frame->number;
    self->previous_time = stage->frame->time;
    return status;
}

static kg_status finish(kg_stage *stage) {
    const cfgrbm *self = stage->state;
    const kg_source_info *source = stage->source;
    if (*stage->stop)
        return KG_OK;
    if (kg_has_reference(&source->comparison) && !self->reference.is_set)
        return kg_fail(stage->log, KG_FAILED, "the input ended before the reference, frame %d",
                       source->comparison.reference);
    if (self->previous && kg_begins_pair(&source->comparison, self->previous_number) &&
        (source->end == 0 || self->previous_time < source->end))
        kg_log(stage->log, KG_LOG_WARNING, "the last frame has no partner, and was left out");
    return KG_OK;
}

static void summarise(const kg_stage *stage, char *text, size_t size) {
    const cfgrbm *self = stage->state;
    if (self->cuts)
        snprintf(text, size, "%ld cut%s", self->cuts, self->cuts == 1 ? "" : "s");
}

static void close_cfgrbm(kg_stage *stage) {
    kg_velocity_model_free(&((cfgrbm *)stage->state)->setup.weights);
}

const kg_stage_type kg_cfgrbm_stage = {
    .name = "cfgrbm",
    .usual_name = "velocity",
    .help = "Classifies each cell's velocity, and finds cuts and duplicates",
    .state_size = sizeof(cfgrbm),
    .options = kg_velocity_options,
    .inputs = {{&kg_patches_product}},
    .product = &kg_motion_product,
    .events = {&CUT},
    .plan = plan,
    .open = open_cfgrbm,
    .make_product = make_product,
    .process = process,
    .finish = finish,
    .summarise = summarise,
    .close = close_cfgrbm,
};
