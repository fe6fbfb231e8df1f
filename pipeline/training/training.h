// Training a model from a recipe.
//
// A recipe is a YAML map whose key `model` names its trainer. The rest is that trainer's options.
#pragma once

#include "config/option.h"
#include "models/cpu.h"
#include "pipeline/record.h"

#include <stdatomic.h>

typedef struct {
    const char *recipe; // A file.
    const char *data;   // The folder that the recipe's paths are inside.
    const char *output; // The model file.
    const char *report; // A JSON file of the figures, or null.
    double minutes;     // Shortens the run, schedule and all, to fit. Zero for no limit.
    bool overwrite;
    kg_compute compute;
    const atomic_bool *stop; // May be null.
    // Called often, with the share of the run that is done. `loss` is NaN until there is one.
    void (*progress)(void *user, double done, double loss);
    void *user;
} kg_training_request;

kg_status kg_train(const kg_training_request *request, const kg_logger *log);

// ---- For trainers ----

typedef struct {
    const kg_training_request *request;
    const kg_logger *log;
    kg_arena arena;     // Freed when the run ends.
    const char *recipe; // With every default filled in, to store in the model file.
    kg_record report;   // The trainer adds its figures.
    double started;     // kg_seconds
} kg_training;

typedef struct {
    const char *model; // As in recipes.
    const kg_option *options;
    size_t options_size;
    // Writes the model to `request->output`, which has been checked.
    kg_status (*train)(kg_training *training, const void *options);
} kg_trainer;

// The share of `--minutes` that has passed, or 0 if there is no limit.
double kg_training_time_used(const kg_training *training);
// Shows progress. Gives KG_INTERRUPTED if the run is to stop.
kg_status kg_training_progress(const kg_training *training, double done, double loss);
// `name` inside the data folder, in the arena. Null if memory runs out.
const char *kg_training_path(kg_training *training, const char *name);
// The files of a folder there, by name, less hidden ones. Fails if there are none.
kg_status kg_training_files(kg_training *training, const char *folder, kg_texts *paths);
