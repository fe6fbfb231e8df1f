// What the predictor learns from: short, small runs of frames, cut from videos or rendered.
// Memory is set by their number and size, however much footage is read.
#pragma once

#include "models/prediction/learner.h"
#include "pipeline/training/training.h"

enum { KG_TRAINING_CLIP_FRAMES = 16, KG_HELD_BACK_EVERY = 7 };

// The share of a run's progress, and at most of its time, that gathering clips has.
#define KG_GATHERING_SHARE 0.25

typedef struct {
    int length;
    kg_observation frames[KG_TRAINING_CLIP_FRAMES];
    double times[KG_TRAINING_CLIP_FRAMES];
    bool held_back; // It shares no frame with any clip that is not.
    const char *source;
} kg_training_clip;

typedef struct {
    kg_training *training;
    int width, height;
    bool lags; // As the model has.
    int count, capacity;
    kg_training_clip *clips;
    double footage; // How much has been read, in frames of a clip's size.
    kg_random random;
} kg_training_clips;

// Fill in `training`, the size, `lags` and `capacity` first.
kg_status kg_training_clips_reserve(kg_training_clips *clips);
// Gives KG_INTERRUPTED if the run is to stop.
kg_status kg_training_clips_progress(const kg_training_clips *clips);

typedef struct {
    int count;
    bool augment; // Vary scale, orientation, speed and direction of time, and move the camera.
    float rough; // The share of clips to give a low frame rate with uneven timing, and the share to
                 // make noisy.
    double until; // When this share of the run's time has passed, the rest is left unread.
} kg_filming;

// Both add up to `count` clips, with luma and times only, and hold some of them back.
// `path` must outlive the clips.
kg_status kg_training_clips_film(kg_training_clips *clips, const char *path, kg_filming filming);
kg_status kg_training_clips_render(kg_training_clips *clips, const kg_plane *textures,
                                   int texture_count, int count, bool transparent);

// Runs the velocity model and the observer over every clip, and leaves out duplicate frames.
kg_status kg_training_clips_observe(kg_training_clips *clips, const char *velocity_model);

// The example whose latest frame is `frame`, as far as `horizon` if the clip allows. False if it
// has nothing to teach.
bool kg_training_clip_example(const kg_training_clip *clip, int frame, int horizon,
                              kg_example *example);
