#include "pipeline/training/adapt.h"

#include "common/clock.h"
#include "config/text.h"
#include "io/path.h"
#include "io/reader.h"
#include "pipeline/training/hgae_fit.h"

#include <string.h>
#include <sys/stat.h>

// About 600 MB, whatever the footage.
enum { TAKES = 160, TAKE_WIDTH = 192, TAKE_HEIGHT = 128, FEWEST_TAKES = 8 };

// More steps than this for each frame of a take's size only learn the footage by heart.
static const double STEPS_A_FRAME = 2, MOST_STEPS = 50000;

static kg_hgae_schedule schedule_for(const kg_takes *takes) {
    return (kg_hgae_schedule){.learn = KG_LEARN_ALL,
                              .steps = 1 + (int)fmin(STEPS_A_FRAME * takes->footage, MOST_STEPS),
                              .batch = 8,
                              .rate = 0.002f,
                              .horizon = 4,
                              .later = 0.5f};
}

static kg_status check_files(const kg_training_request *request, const kg_texts *videos,
                             const char *base, const kg_logger *log) {
    if (videos->count > TAKES / FEWEST_TAKES)
        return kg_fail(log, KG_INVALID, "adapt takes at most %d videos", TAKES / FEWEST_TAKES);
    if (strcmp(request->output, "-") == 0 || kg_path_is_url(request->output))
        return kg_fail(log, KG_INVALID, "a model can only be written to a file");
    for (int i = 0; i <= videos->count; i++)
        if (kg_path_same(i < videos->count ? videos->values[i] : base, request->output))
            return kg_fail(log, KG_INVALID, "%s is an input, and would be overwritten",
                           request->output);
    return kg_path_check(request->output, request->overwrite, log);
}

// Whether it can be opened only once.
static bool is_stream(const char *path) {
    struct stat file;
    return kg_path_is_url(path) || strcmp(path, "-") == 0 ||
           (stat(path, &file) == 0 && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode));
}

// Also finds a video that cannot be read before any time is spent on the others.
static kg_status fit_smallest_video(kg_takes *takes, const kg_texts *videos) {
    for (int i = 0; i < videos->count; i++) {
        if (is_stream(videos->values[i]))
            continue;
        kg_reader *reader = NULL;
        kg_reader_settings settings = {.input = videos->values[i],
                                       .stop = takes->training->request->stop};
        kg_status status = kg_reader_open(&reader, &settings, takes->training->log);
        if (status)
            return status;
        takes->width = kg_clamp(kg_reader_info(reader)->width, KG_WINDOW, takes->width);
        takes->height = kg_clamp(kg_reader_info(reader)->height, KG_WINDOW, takes->height);
        kg_reader_close(&reader);
    }
    return KG_OK;
}

static kg_status gather(kg_takes *takes, const kg_texts *videos) {
    kg_status status = fit_smallest_video(takes, videos);
    if (!status)
        status = kg_takes_reserve(takes);
    for (int i = 0; i < videos->count && !status; i++) {
        kg_filming filming = {.count = (TAKES + i) / videos->count,
                              .until = KG_GATHERING_SHARE * (i + 1) / videos->count};
        status = kg_takes_film(takes, videos->values[i], filming);
    }
    return status ? status : kg_takes_observe(takes, "builtin");
}

static kg_status improve(const kg_hgae_fitting *fitting) {
    kg_training *training = fitting->takes->training;
    size_t size = fitting->model->parameter_count * sizeof(float);
    float *original = kg_arena_alloc(&training->arena, 1, size);
    if (!original)
        return kg_out_of_memory(training->log);
    memcpy(original, fitting->model->parameters, size);
    double before = NAN, after = NAN;
    int steps = 0;
    kg_status status = kg_hgae_validate(fitting, NULL, &before);
    if (!status && isnan(before))
        return kg_fail(training->log, KG_FAILED,
                       "the footage is too short, or too still at its end, to test a model on");
    if (status || (status = kg_hgae_fit(fitting, &steps)) ||
        (status = kg_hgae_validate(fitting, NULL, &after)))
        return status;
    if (after > before) {
        kg_log(training->log, KG_LOG_INFO, "held-back frames: %.2f dB before, %.2f dB after",
               before, after);
    } else {
        kg_log(training->log, KG_LOG_WARNING,
               "held-back frames were predicted no better (%.2f dB before, %.2f dB after), so the "
               "weights are written unchanged",
               before, after);
        memcpy(fitting->model->parameters, original, size);
        steps = 0;
    }
    training->recipe =
        kg_text_format(&training->arena, "model: %s\nadapted_steps: %d\nheld_back_gain: %.3f\n",
                       KG_PREDICTOR_KIND, steps, steps ? after - before : 0);
    return training->arena.failed ? kg_out_of_memory(training->log) : KG_OK;
}

kg_status kg_adapt(const kg_training_request *request, const kg_texts *videos, const char *base,
                   const kg_logger *log) {
    kg_training training = {.request = request, .log = log, .started = kg_seconds()};
    kg_predictor_model model;
    kg_takes takes = {
        .training = &training, .width = TAKE_WIDTH, .height = TAKE_HEIGHT, .capacity = TAKES};
    kg_status status = check_files(request, videos, base, log);
    if (!status)
        status = kg_predictor_model_load(&model, base, &training.arena, log);
    if (!status)
        status = gather(&takes, videos);
    if (!status)
        status = improve(&(kg_hgae_fitting){&model, &takes, schedule_for(&takes)});
    if (!status)
        status = kg_predictor_model_save(&model, request->output, training.recipe, log);
    kg_arena_free(&training.arena);
    return status;
}
