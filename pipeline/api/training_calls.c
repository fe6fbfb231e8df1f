// kg_train and kg_adapt: the caller's settings, checked and made into a request.
#include "io/system/path.h"
#include "pipeline/api/boundary.h"
#include "pipeline/api/compute.h"
#include "pipeline/kinegate.h"
#include "pipeline/training/predictor/adapt.h"

#include <cblas.h>
#include <string.h>
#include <sys/stat.h>

static const double ADAPTING_MINUTES = 2;

_Static_assert(sizeof(kg_stopper) == sizeof(atomic_bool), "a stopper is used as an atomic_bool");

void kg_stop(kg_stopper *stopper) {
    atomic_store((atomic_bool *)stopper, true);
}

static kg_training_request request_of(const kg_training_settings *settings) {
    return (kg_training_request){.changes = {settings->change_count, settings->changes},
                                 .data = settings->data ? settings->data : ".",
                                 .output = settings->output,
                                 .report = settings->report,
                                 .minutes = settings->minutes,
                                 .checkpoint_seconds = settings->checkpoint_seconds,
                                 .overwrite = settings->overwrite,
                                 .stop = (const atomic_bool *)settings->stopper,
                                 .progress = settings->progress,
                                 .user = settings->user};
}

// A model is renamed into its place, which would do away with a device, a named pipe or a link.
static bool can_hold_model(const char *path) {
    struct stat file;
    return strcmp(path, "-") != 0 && !kg_path_is_url(path) &&
           (lstat(path, &file) != 0 || S_ISREG(file.st_mode));
}

// Training shares out its products among the pool's threads, and gives the same model on any number
// of them only if OpenBLAS adds none. That count is the whole process's, so it is put back.
static void hold_blas_threads(int change) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int trainings, threads;
    pthread_mutex_lock(&lock);
    if (!trainings)
        threads = openblas_get_num_threads();
    trainings += change;
    openblas_set_num_threads(trainings ? 1 : threads);
    pthread_mutex_unlock(&lock);
}

// Trains from the recipe, or else adapts to the videos.
static kg_status learn(const char *recipe, const kg_texts *videos,
                       const kg_training_settings *settings, const kg_logger *log) {
    if (!settings->output || (!recipe && videos->count < 1))
        return kg_fail(log, KG_INVALID, "training needs an output, and a recipe or a video");
    if (!can_hold_model(settings->output))
        return kg_fail(log, KG_INVALID,
                       "a model can only be written to a file, and %s is no plain file",
                       settings->output);
    if (!(settings->minutes >= 0 && settings->checkpoint_seconds >= 0))
        return kg_fail(log, KG_INVALID, "minutes and checkpoint_seconds must be 0 or more");
    kg_training_request request = request_of(settings);
    request.recipe = recipe;
    if (!recipe && request.minutes == 0)
        request.minutes = ADAPTING_MINUTES;
    kg_status status = kg_compute_open(&request.compute, settings->threads, settings->cpu, log);
    const char *base = settings->model ? settings->model : "builtin";
    hold_blas_threads(1);
    if (!status)
        status = recipe ? kg_recipe_train(&request, log)
                        : kg_predictor_adapt(&request, videos, base, log);
    hold_blas_threads(-1);
    kg_compute_close(&request.compute);
    return status;
}

static kg_status call_to_learn(const char *recipe, const kg_texts *videos,
                               const kg_training_settings *given, const kg_logger *log) {
    kg_call call;
    kg_training_settings settings;
    kg_status status = kg_call_begin(&call, &settings, sizeof settings, given, log);
    return kg_call_end(&call, status ? status : learn(recipe, videos, &settings, call.log));
}

kg_status kg_train(const char *recipe, const kg_training_settings *settings, const kg_logger *log) {
    return call_to_learn(recipe, &(kg_texts){0}, settings, log);
}

kg_status kg_adapt(const char *const *videos, int video_count, const kg_training_settings *settings,
                   const kg_logger *log) {
    return call_to_learn(NULL, &(kg_texts){video_count, videos}, settings, log);
}
