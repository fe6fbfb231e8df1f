// What the predictor learns from: short, small runs of frames, cut from videos or rendered.
// Memory is set by their number and size, however much footage is read.
#pragma once

#include "models/prediction/learner.h"
#include "pipeline/training/training.h"

enum { KG_TAKE_FRAMES = 16, KG_HELD_BACK_EVERY = 7 };

// The share of a run's progress, and at most of its time, that gathering takes has.
#define KG_GATHERING_SHARE 0.25

typedef struct {
    int length;
    kg_observation frames[KG_TAKE_FRAMES];
    double times[KG_TAKE_FRAMES];
    bool held_back; // It shares no frame with any take that is not.
    const char *source;
} kg_take;

typedef struct {
    kg_training *training;
    int width, height;
    int count, capacity;
    kg_take *takes;
    double footage; // How much has been read, in frames of a take's size.
    kg_random random;
} kg_takes;

// Fill in `training`, the size and `capacity` first.
kg_status kg_takes_reserve(kg_takes *takes);
// Gives KG_INTERRUPTED if the run is to stop.
kg_status kg_takes_progress(const kg_takes *takes);

typedef struct {
    int count;
    bool augment; // Vary scale, orientation, speed and direction of time, and move the camera.
    double until; // When this share of the run's time has passed, the rest is left unread.
} kg_filming;

// Both add up to `count` takes, with luma and times only, and hold some of them back.
// `path` must outlive the takes.
kg_status kg_takes_film(kg_takes *takes, const char *path, kg_filming filming);
kg_status kg_takes_render(kg_takes *takes, const kg_plane *textures, int texture_count, int count);

// Runs the velocity model and the tracker over every take, and leaves out duplicate frames.
kg_status kg_takes_observe(kg_takes *takes, const char *velocity_model);

// The lesson whose latest frame is `frame`, as far as `horizon` if the take allows. False if it has
// nothing to teach.
bool kg_take_lesson(const kg_take *take, int frame, int horizon, kg_lesson *lesson);
