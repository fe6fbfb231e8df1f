// Training a model from a recipe.
//
// A recipe is a YAML map whose key `model` names its trainer. The rest is that trainer's options.
#pragma once

#include "config/option.h"
#include "models/core/cpu.h"
#include "pipeline/kinegate.h"
#include "pipeline/records/record.h"

#include <stdatomic.h>

// As kg_training_settings, with its defaults filled in and its threads started.
typedef struct {
    const char *recipe;        // A file.
    kg_texts changes;          // To the recipe, each "OPTION=VALUE" or "GROUP.OPTION=VALUE".
    const char *data;          // The folder that the recipe's paths are inside.
    const char *output;        // The model file.
    const char *report;        // A JSON file of the figures, or null.
    double minutes;            // Shortens the run, schedule and all, to fit. Zero for no limit.
    double checkpoint_seconds; // Between checkpoints. Zero for 5, or more if writing one is slow.
    bool overwrite;
    kg_compute compute;
    const atomic_bool *stop;                                      // May be null.
    void (*progress)(void *user, const kg_training_state *state); // Called often. May be null.
    void *user;
} kg_training_request;

kg_status kg_recipe_train(const kg_training_request *request, const kg_logger *log);

// ---- For trainers ----

typedef struct kg_checkpoint kg_checkpoint;

typedef struct {
    const kg_training_request *request;
    const kg_logger *log;
    kg_arena arena;     // Freed when the run ends.
    const char *recipe; // With every default filled in, to store in the model file.
    kg_record report;   // The trainer adds its figures.
    double started;     // kg_seconds
    int steps;          // Of all phases so far.

    const char *phase;
    int phases;
    double done;                // The share last shown.
    double skipped, skipped_at; // The share that a resumed run began with, and when.
    uint64_t data_mark;         // Tells a checkpoint's data from other data.
    kg_checkpoint *checkpoint;

    const char *model_name;         // As the user gave it.
    kg_training_request redirected; // To the outputs' drafts.
    struct kg_training_output *outputs;
} kg_training;

typedef struct {
    const char *model; // As in recipes.
    const kg_option *options;
    size_t options_size;
    // Writes the model to `request->output`, which is a draft until the run ends.
    kg_status (*train)(kg_training *training, const void *options);
} kg_trainer;

// The share of `--minutes` that has passed, or 0 if there is no limit.
double kg_training_time_used(const kg_training *training);
// Shows progress. Gives KG_INTERRUPTED if the run is to stop.
kg_status kg_training_progress(kg_training *training, double done, double loss);
// Takes the run up to `done` as finished earlier, so that it does not count towards its pace.
void kg_training_skip(kg_training *training, double done);
// Locks the names of the model and the report, and points `request` at where to write them.
kg_status kg_training_open_outputs(kg_training *training);
// Whether `path` is one of its outputs.
bool kg_training_writes(const kg_training *training, const char *path);
// Puts the outputs in place, frees everything, and removes the checkpoint of a run that has
// succeeded. Gives `status`, or a failure of its own.
kg_status kg_training_close(kg_training *training, kg_status status);
// A further output, named as the model is but with this ending: ".hidden.npy". Gives where to write
// it. Fails if it may not be written, so ask before training.
kg_status kg_training_side_file(kg_training *training, const char *ending, const char **path);
// Makes a file of data part of what a checkpoint must match. Fails if an output is that file, or
// lies in that folder. The two below do so themselves.
kg_status kg_training_uses(kg_training *training, const char *path);
// `name` inside the data folder, in the arena.
kg_status kg_training_path(kg_training *training, const char *name, const char **path);
// The files of a folder there, by name, less hidden ones. Fails if there are none.
kg_status kg_training_files(kg_training *training, const char *folder, kg_texts *paths);
