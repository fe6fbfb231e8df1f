#include "pipeline/training/predictor/adapt.h"

#include "common/clock.h"
#include "config/text.h"
#include "io/read/reader.h"
#include "io/system/path.h"
#include "pipeline/training/predictor/fit.h"

#include <string.h>
#include <sys/stat.h>

// About 850 MB, whatever the footage.
enum { CLIPS = 160, CLIP_WIDTH = 192, CLIP_HEIGHT = 128, FEWEST_CLIPS = 8 };

// More steps than these, for each frame of a clip's size and in all, only learn the clips by heart.
static const double STEPS_A_FRAME = 2, MOST_STEPS = 3600;

static kg_hgae_schedule schedule_for(const kg_training_clips *clips) {
    return (kg_hgae_schedule){.learn = KG_LEARN_ALL,
                              .steps = 1 + (int)fmin(STEPS_A_FRAME * clips->footage, MOST_STEPS),
                              .batch = 8,
                              .rate = 0.001f,
                              .orthogonal = true,
                              .horizon = 4,
                              .later = 0.5f};
}

static kg_status check_files(const kg_training_request *request, const kg_texts *videos,
                             const char *base, const kg_logger *log) {
    if (videos->count > CLIPS / FEWEST_CLIPS)
        return kg_fail(log, KG_INVALID, "adapt takes at most %d videos", CLIPS / FEWEST_CLIPS);
    for (int i = 0; i <= videos->count; i++)
        if (kg_path_same(i < videos->count ? videos->values[i] : base, request->output))
            return kg_fail(log, KG_INVALID, "%s is an input, and would be overwritten",
                           request->output);
    return KG_OK;
}

// Whether it can be opened only once.
static bool is_stream(const char *path) {
    struct stat file;
    return kg_path_is_url(path) || strcmp(path, "-") == 0 ||
           (stat(path, &file) == 0 && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode));
}

// Also finds a video that cannot be read before any time is spent on the others.
static kg_status fit_smallest_video(kg_training_clips *clips, const kg_texts *videos) {
    for (int i = 0; i < videos->count; i++) {
        if (is_stream(videos->values[i]))
            continue;
        kg_reader *reader = NULL;
        kg_reader_settings settings = {.input = videos->values[i],
                                       .stop = clips->training->request->stop};
        kg_status status = kg_reader_open(&reader, &settings, clips->training->log);
        if (status)
            return status;
        clips->width = kg_clamp(kg_reader_info(reader)->width, KG_WINDOW, clips->width);
        clips->height = kg_clamp(kg_reader_info(reader)->height, KG_WINDOW, clips->height);
        kg_reader_close(&reader);
    }
    return KG_OK;
}

static kg_status gather(kg_training_clips *clips, const kg_texts *videos) {
    kg_status status = KG_OK;
    for (int i = 0; i < videos->count && !status; i++)
        status = kg_training_uses(clips->training, videos->values[i]);
    if (!status)
        status = fit_smallest_video(clips, videos);
    if (!status)
        status = kg_training_clips_reserve(clips);
    for (int i = 0; i < videos->count && !status; i++) {
        kg_filming filming = {.count = (CLIPS + i) / videos->count,
                              .until = KG_GATHERING_SHARE * (i + 1) / videos->count};
        status = kg_training_clips_film(clips, videos->values[i], filming);
    }
    return status ? status : kg_training_clips_observe(clips, "builtin");
}

typedef struct {
    kg_hgae_fitting fitting; // First, so that `save` can find the rest.
    float *original;
    double before;
} adaptation;

static kg_status save_the_better(const kg_hgae_fitting *fitting) {
    const adaptation *self = (const adaptation *)fitting;
    kg_training *training = fitting->clips->training;
    double after = NAN;
    kg_status status = kg_hgae_validate(fitting, NULL, &after);
    if (status)
        return status;
    bool better = after > self->before;
    if (better) {
        kg_log(training->log, KG_LOG_INFO, "held-back frames: %.2f dB before, %.2f dB after",
               self->before, after);
    } else {
        kg_log(training->log, KG_LOG_WARNING,
               "held-back frames were predicted no better (%.2f dB before, %.2f dB after), so the "
               "weights are written unchanged",
               self->before, after);
        memcpy(fitting->model->parameters, self->original,
               fitting->model->parameter_count * sizeof(float));
    }
    double gain = better ? round(1000 * (after - self->before)) / 1000 : 0;
    const char *recipe = kg_text_format(
        &training->arena, "%sadapted_steps: %d\nheld_back_gain: %s\n", training->recipe,
        better ? training->steps : 0, kg_text_of_number(&training->arena, gain, true));
    if (training->arena.failed)
        return kg_out_of_memory(training->log);
    return kg_predictor_model_save(fitting->model, training->request->output, recipe,
                                   training->log);
}

// A checkpoint that began from other weights is not this run's.
static void mark_with_weights(kg_training *training, const float *weights, size_t size) {
    for (size_t i = 0; i < size; i++)
        training->data_mark = 31 * training->data_mark + ((const uint8_t *)weights)[i];
}

static kg_status improve(kg_predictor_model *model, kg_training_clips *clips) {
    kg_training *training = clips->training;
    size_t size = model->parameter_count * sizeof(float);
    adaptation self = {.fitting = {model, clips, schedule_for(clips), .save = save_the_better},
                       .original = kg_arena_alloc(&training->arena, 1, size)};
    if (!self.original)
        return kg_out_of_memory(training->log);
    memcpy(self.original, model->parameters, size);
    mark_with_weights(training, self.original, size);
    kg_status status = kg_hgae_validate(&self.fitting, NULL, &self.before);
    if (!status && isnan(self.before))
        return kg_fail(training->log, KG_FAILED,
                       "the footage is too short, or too still at its end, to test a model on");
    if (!status)
        status = kg_hgae_fit(&self.fitting);
    return status ? status : save_the_better(&self.fitting);
}

kg_status kg_predictor_adapt(const kg_training_request *request, const kg_texts *videos,
                             const char *base, const kg_logger *log) {
    kg_training training = {.request = request,
                            .log = log,
                            .recipe = "model: " KG_PREDICTOR_KIND "\n",
                            .started = kg_seconds()};
    kg_predictor_model model;
    kg_training_clips clips = {
        .training = &training, .width = CLIP_WIDTH, .height = CLIP_HEIGHT, .capacity = CLIPS};
    kg_status status = check_files(request, videos, base, log);
    if (!status)
        status = kg_training_open_outputs(&training);
    if (!status)
        status = kg_predictor_model_load(&model, base, &training.arena, log);
    if (!status) {
        clips.lags = model.sizes.lags;
        status = gather(&clips, videos);
    }
    if (!status)
        status = improve(&model, &clips);
    return kg_training_close(&training, status);
}
