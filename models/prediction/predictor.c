#include "models/prediction/predictor.h"

#include "models/prediction/cadence.h"
#include "models/prediction/painter.h"
#include "models/prediction/surprise.h"

#include <string.h>

enum { MID_GREY = 128, LONGEST_MEMORY = KG_LONGEST_HORIZON + 2 };
static const float LEAST_ERROR = 0.1f;

typedef struct past_frame {
    kg_observation seen; // A duplicate has only its luma.
    kg_picture picture;  // Its luma is the observation's.
    double time, next_interval;
    const struct past_frame *original; // Itself, or the frame that it duplicates.
    float change;                      // The mean squared difference from the frame before.
    unsigned pattern;                  // Of still frames, up to this one.
} past_frame;

struct kg_predictor {
    kg_predictor_settings settings;
    const kg_painting_kernels *painting;
    past_frame
        frames[LONGEST_MEMORY]; // Those of the horizon, the oldest one's original, and a new one.
    past_frame *recent[LONGEST_MEMORY]; // By number, as a ring.
    int64_t count;                      // Frames so far.
    int64_t scene;                      // The first frame since the last cut.

    kg_observer *observer;
    kg_painter *painter;                   // For the one kind of model,
    kg_sequence_painter *sequence_painter; // or for the other.
    kg_surprise *surprise;
    kg_cadence cadence;
    float *model_errors, *repeat_errors; // Each cell's mean square.
};

static int plane_count(const kg_predictor *predictor) {
    return predictor->settings.colour ? 3 : 1;
}

static bool has_lags(const kg_predictor_settings *settings) {
    return settings->model && settings->model->sizes.lags;
}

static bool reads_products(const kg_predictor_model *model) {
    for (int i = 0; model && i < model->context.counts[0] + model->context.counts[1]; i++)
        if (kg_is_vector_product(model->context.features[i]))
            return true;
    return false;
}

static past_frame past_frame_alloc(kg_arena *arena, const kg_predictor_settings *settings) {
    past_frame made = {
        .seen = kg_observation_alloc(arena, settings->width, settings->height, has_lags(settings))};
    made.seen.omits_products = !reads_products(settings->model);
    made.picture.planes[0] = kg_observed_picture(&made.seen);
    for (int i = 1; i < 3 && settings->colour; i++)
        made.picture.planes[i] = kg_painter_chroma_alloc(arena, settings->width, settings->height);
    return made;
}

kg_predictor *kg_predictor_alloc(kg_arena *arena, const kg_predictor_settings *settings) {
    int width = settings->width, height = settings->height;
    int columns = kg_divide_up(width, KG_CELL), rows = kg_divide_up(height, KG_CELL);
    kg_predictor *predictor = kg_arena_alloc(arena, 1, sizeof *predictor);
    if (!predictor)
        return NULL;
    *predictor =
        (kg_predictor){.settings = *settings,
                       .painting = kg_painting_kernels_for(settings->compute.cpu),
                       .observer = kg_observer_alloc(arena, width, height, has_lags(settings)),
                       .surprise = kg_surprise_alloc(arena, columns, rows),
                       .model_errors = kg_arena_floats(arena, (size_t)columns * rows),
                       .repeat_errors = kg_arena_floats(arena, (size_t)columns * rows)};
    if (settings->model)
        predictor->painter = kg_painter_alloc(arena, settings->model, width, height,
                                              settings->colour, settings->compute);
    else
        predictor->sequence_painter =
            kg_sequence_painter_alloc(arena, settings->sequence, width, height, settings->horizon);
    for (int i = 0; i < settings->horizon + 2; i++)
        predictor->frames[i] = past_frame_alloc(arena, settings);
    // One frame ahead, an observation is used up before the next is made. Sharing saves cache.
    for (int i = 1; i < 3 && settings->horizon == 1; i++) {
        predictor->frames[i].seen.features = predictor->frames[0].seen.features;
        predictor->frames[i].seen.earlier_changes = predictor->frames[0].seen.earlier_changes;
        predictor->frames[i].seen.lag_products = predictor->frames[0].seen.lag_products;
    }
    return predictor;
}

static past_frame *frame_at(kg_predictor *predictor, int64_t frame) {
    return predictor->recent[frame % LONGEST_MEMORY];
}

static bool is_duplicate(const past_frame *frame) {
    return frame->original != frame;
}

// ---- Predicting, which is not given the frame ----

typedef struct {
    const kg_picture *repeat; // The latest frame allowed, if there is one.
    bool painted;             // If not, nothing moved, and the model's answer is the repeat.
    bool repeats;             // The repeat is the prediction. Any painting is only for scoring.
} forecast;

// Of each step from `latest` to `time`.
static double step_seconds(const past_frame *latest, double time, int horizon) {
    // Further ahead, some of the steps may be duplicates too, and only the times tell how many.
    if (latest->next_interval > 0 && (horizon == 1 || !latest->pattern))
        return latest->next_interval;
    return (time - latest->original->time) / horizon;
}

// It knows no colour, so that is repeated.
static forecast predict_by_sequence(const kg_predictor *predictor, const past_frame *latest,
                                    const kg_picture *picture) {
    const kg_plane *luma = &latest->picture.planes[0];
    if (!is_duplicate(latest))
        kg_sequence_painter_add(predictor->sequence_painter, luma, picture->full_range,
                                latest->seen.has_motion);
    bool painted =
        latest->original->seen.any_active &&
        kg_sequence_painter_paint(predictor->sequence_painter, luma, &picture->planes[0]);
    for (int i = 1; painted && i < plane_count(predictor); i++)
        kg_plane_copy(&picture->planes[i], &latest->picture.planes[i]);
    return (forecast){&latest->picture, painted, !painted};
}

static forecast predict(kg_predictor *predictor, double time, const kg_picture *picture) {
    int horizon = predictor->settings.horizon;
    if (predictor->count < horizon)
        return (forecast){.repeats = true};
    const past_frame *latest = frame_at(predictor, predictor->count - horizon);
    if (predictor->sequence_painter)
        return predict_by_sequence(predictor, latest, picture);
    const past_frame *original = latest->original;
    if (!is_duplicate(latest))
        kg_painter_advance(predictor->painter);
    if (!original->seen.any_active)
        return (forecast){&latest->picture, false, true};
    float time_scale = kg_time_scale(&original->seen, step_seconds(latest, time, horizon));
    kg_painter_paint(predictor->painter, &original->seen, original->picture.planes + 1, horizon,
                     time_scale, picture);
    return (forecast){&latest->picture, true,
                      kg_cadence_expects_repeat(&predictor->cadence, latest->pattern)};
}

static void show(const kg_predictor *predictor, const kg_picture *picture, kg_picture *shown) {
    for (int i = 0; i < plane_count(predictor); i++) {
        const kg_plane *plane = &shown->planes[i];
        if (picture)
            kg_plane_copy(plane, &picture->planes[i]);
        for (int y = 0; !picture && y < plane->height; y++)
            memset(kg_plane_row(plane, y), MID_GREY, plane->width);
    }
}

// ---- Taking the frame in ----

static bool is_needed(kg_predictor *predictor, const past_frame *frame) {
    for (int back = 1; back <= predictor->settings.horizon && back <= predictor->count; back++) {
        const past_frame *kept = frame_at(predictor, predictor->count - back);
        if (frame == kept || frame == kept->original)
            return true;
    }
    return false;
}

static past_frame *remember(kg_predictor *predictor, const kg_picture *frame,
                            const kg_motion *motion, double time) {
    past_frame *now = predictor->frames;
    while (is_needed(predictor, now))
        now++;
    predictor->recent[predictor->count % LONGEST_MEMORY] = now;
    const past_frame *last = predictor->count ? frame_at(predictor, predictor->count - 1) : NULL;
    bool continues = last && kg_has_vectors(motion->transition);
    now->time = time;
    now->next_interval = motion->next_interval;
    now->original =
        continues && motion->transition == KG_TRANSITION_DUPLICATE ? last->original : now;
    kg_observation_keep_luma(&now->seen, &frame->planes[0]);
    for (int i = 1; i < plane_count(predictor); i++) {
        kg_plane_copy(&now->picture.planes[i], &frame->planes[i]);
        kg_plane_extend(&now->picture.planes[i], KG_OBSERVED_MARGIN);
    }
    if (!continues) {
        kg_observe_start(predictor->observer, &now->seen);
        kg_surprise_forget(predictor->surprise);
        predictor->scene = predictor->count;
    } else if (!is_duplicate(now)) {
        kg_observe(predictor->observer, &last->original->seen, &motion->field, motion->interval,
                   predictor->settings.compute, &now->seen);
    }
    now->change = continues && !is_duplicate(now) ? now->seen.difference : 0;
    now->pattern = continues ? kg_cadence_append(last->pattern, now->change, last->change) : 0;
    return now;
}

// ---- Scoring ----

// Fills each cell's mean squared error, and gives the PSNR.
static float compare(const kg_predictor *predictor, const kg_plane *guess, const kg_plane *truth,
                     float *errors) {
    int columns = kg_divide_up(truth->width, KG_CELL);
    double total = 0;
    for (int y = 0; y < truth->height; y += KG_CELL, errors += columns)
        total += predictor->painting->compare(guess, truth, y / KG_CELL, errors);
    double error = fmax(total / ((double)truth->width * truth->height), LEAST_ERROR);
    return (float)(10 * log10(255 * 255 / error));
}

static void report_acceleration(const kg_observation *seen, kg_prediction *prediction) {
    for (int cell = 0; cell < seen->cells; cell++) {
        prediction->acceleration_u[cell] = kg_observed_acceleration(seen, 0, cell);
        prediction->acceleration_v[cell] = kg_observed_acceleration(seen, 1, cell);
    }
}

static void report_mappings(const kg_predictor *predictor, const kg_observation *painted,
                            const kg_observation *now, const kg_cell_mappings *mappings) {
    for (int cell = 0; mappings->units && cell < now->cells; cell++) {
        int origin = now->origins[cell];
        mappings->known[cell] = now->active[cell] && origin >= 0 && painted->active[origin];
        if (mappings->known[cell])
            memcpy(mappings->values + (size_t)cell * mappings->units,
                   kg_painter_mapping(predictor->painter, origin), mappings->units * sizeof(float));
    }
}

static void score(kg_predictor *predictor, const forecast *made, const past_frame *now,
                  kg_prediction *prediction) {
    int64_t latest = predictor->count - predictor->settings.horizon;
    const kg_plane *truth = &now->picture.planes[0];
    float *repeat_errors = predictor->repeat_errors, *model_errors = repeat_errors;
    float repeat_psnr = compare(predictor, &made->repeat->planes[0], truth, repeat_errors);
    float model_psnr = repeat_psnr;
    if (made->painted) {
        model_errors = predictor->model_errors;
        model_psnr = compare(predictor, &prediction->picture.planes[0], truth, model_errors);
    }
    prediction->psnr = made->repeats ? repeat_psnr : model_psnr;
    prediction->psnr_repeat = repeat_psnr;
    const float *errors = made->repeats ? repeat_errors : model_errors;
    for (int cell = 0; cell < now->seen.cells; cell++)
        prediction->cell_error[cell] = sqrtf(errors[cell]);
    if (latest < predictor->scene)
        return;
    if (made->painted)
        kg_cadence_learn(&predictor->cadence, frame_at(predictor, latest)->pattern,
                         model_psnr - repeat_psnr);
    if (is_duplicate(now) || predictor->settings.only_errors)
        return;
    kg_surprise_judge(predictor->surprise, model_errors, &now->seen, prediction);
    report_acceleration(&now->seen, prediction);
    if (made->painted)
        report_mappings(predictor, &frame_at(predictor, latest)->original->seen, &now->seen,
                        &prediction->mappings);
}

static void clear(kg_prediction *prediction) {
    float *arrays[] = {prediction->cell_error, prediction->cell_surprise,
                       prediction->acceleration_u, prediction->acceleration_v};
    for (int i = 0; i < KG_COUNT(arrays); i++)
        memset(arrays[i], 0, (size_t)prediction->columns * prediction->rows * sizeof(float));
    if (prediction->mappings.units)
        memset(prediction->mappings.known, 0,
               (size_t)prediction->columns * prediction->rows * sizeof(bool));
    prediction->psnr = prediction->psnr_repeat = prediction->surprise = 0;
}

void kg_predictor_push(kg_predictor *predictor, const kg_picture *frame, const kg_motion *motion,
                       double time, kg_prediction *prediction) {
    int64_t latest = predictor->count - predictor->settings.horizon;
    clear(prediction);
    prediction->picture.full_range = frame->full_range;
    prediction->picture.bt709 = frame->bt709;
    prediction->scored = latest >= 0 && frame_at(predictor, latest)->original->seen.has_motion;
    forecast made = predict(predictor, time, &prediction->picture);
    const past_frame *now = remember(predictor, frame, motion, time);
    if (prediction->scored)
        score(predictor, &made, now, prediction);
    if (made.repeats)
        show(predictor, made.repeat, &prediction->picture);
    predictor->count++;
}
