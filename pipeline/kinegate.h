// kinegate as a library: describe a pipeline, then run it.
//
//     kg_pipeline *pipeline;
//     kg_status status = kg_pipeline_open(&pipeline, NULL, log);
//     if (!status) status = kg_pipeline_input(pipeline, "clip.mp4");
//     if (!status) status = kg_pipeline_flag(pipeline, "frames", "clip.jsonl");
//     if (!status) status = kg_pipeline_run(pipeline, &(kg_run_settings){0}, NULL);
//     kg_pipeline_close(&pipeline);
//
// Nothing here prints or exits. A failure is one line to the logger, with passwords hidden, and a
// negative status. Use a pipeline from one thread at a time, except to stop it.
#pragma once

#include "common/status.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct kg_pipeline kg_pipeline;

const char *kg_version(void);

// Reads a YAML pipeline, or the built-in one if `path` is null. The logger must outlive it.
kg_status kg_pipeline_open(kg_pipeline **pipeline, const char *path, const kg_logger *log);
void kg_pipeline_close(kg_pipeline **pipeline); // Accepts a null pipeline.

// Edits, each like its namesake on the command line. Strings are copied. Values are checked when
// the pipeline is printed or run.
kg_status kg_pipeline_preset(kg_pipeline *pipeline, const char *name);
kg_status kg_pipeline_input(kg_pipeline *pipeline, const char *input);
// `name` has no dashes: "vectors". `value` is null for a switch.
kg_status kg_pipeline_flag(kg_pipeline *pipeline, const char *name, const char *value);
// "STAGE.OPTION=VALUE".
kg_status kg_pipeline_set(kg_pipeline *pipeline, const char *assignment);

// The pipeline with every option and connection spelt out, as YAML that lives as long as it does.
kg_status kg_pipeline_print(kg_pipeline *pipeline, const char **yaml);

typedef struct {
    int64_t frames;  // That every stage has finished.
    int64_t dropped; // From a live input, because the stages were too slow.
    double seconds;  // Since the run began.
    double time;     // Of the latest finished frame.
    double share;    // Of the work that is done, from 0 to 1. Negative if the length is not known.
} kg_progress;

typedef struct {
    int threads;     // At most this many in each stage and codec. 0 is one for each core.
    const char *cpu; // The highest level: "c", "avx2", "avx512" or "neon". Null for the best.
    bool overwrite;  // Replace outputs that exist. An input is never replaced.
    // Called a few times a second, from one of the run's threads at a time. Optional.
    void (*progress)(void *user, const kg_progress *progress);
    void *user;
} kg_run_settings;

typedef struct {
    const char *stage;
    double seconds; // Of CPU, less what it handed to other threads. Complete with one thread.
} kg_timing;

// The pointers live as long as the pipeline. The strings may be empty.
typedef struct {
    kg_progress progress;
    const char *findings;     // What the stages have to say: "prediction 34.1 dB".
    const char *outputs;      // The files and URLs that were written.
    const kg_timing *timings; // For each stage that ran.
    int stage_count;
} kg_summary;

// Runs until the input ends, something fails, or kg_pipeline_stop is called, and completes the
// outputs in each case. A stop gives KG_INTERRUPTED, except that it is a live input's normal end.
// Mistakes are found before any output is created. `summary` may be null.
kg_status kg_pipeline_run(kg_pipeline *pipeline, const kg_run_settings *settings,
                          kg_summary *summary);
// Safe from any thread, and from a signal handler. A stopped pipeline stays stopped.
void kg_pipeline_stop(kg_pipeline *pipeline);
