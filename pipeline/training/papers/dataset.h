// Where sequences of square grey frames come from.
#pragma once

#include "common/plane.h"
#include "common/random.h"
#include "pipeline/training/training.h"

typedef enum {
    KG_DATASET_SHIFTS,
    KG_DATASET_ROTATIONS,
    KG_DATASET_BALLS,
    KG_DATASET_VIDEOS
} kg_dataset_kind;
typedef enum { KG_TRAINING, KG_VALIDATION, KG_TEST, KG_PARTS } kg_part;

enum { KG_SOURCE_CLASSES = 8, KG_LONGEST_SEQUENCE = 64 };
// Every model is shown this many frames when it is scored, so that all predict the same ones.
enum { KG_SEED_FRAMES = 3 };

typedef struct {
    kg_dataset_kind kind;
    const char *train, *test; // Folders.
    int size;
    bool accelerate, backwards;
    float range;
} kg_dataset_options;

extern const kg_option kg_dataset_rows[];

// A photo, or a clip's frames one below another.
typedef struct {
    int count;
    const kg_plane *planes;
} kg_pictures;

typedef struct {
    kg_dataset_options options;
    int seed;
    kg_pictures parts[KG_PARTS];
} kg_dataset;

// A sequence, and the square of its frames that is wanted.
typedef struct {
    kg_part part;
    kg_random random;
    int length, left, top, side;
} kg_draw;

// Validation is held back from the training folder. Clips must have `length` frames.
kg_status kg_dataset_open(kg_dataset *dataset, kg_training *training, int length);
bool kg_dataset_has(const kg_dataset *dataset, kg_part part);
bool kg_dataset_has_labels(const kg_dataset *dataset);

// Fills pixels[length][side * side], from 0 to 1, with a square of the sequence that `index`
// stands for, and gives its class. Safe on several threads.
int kg_dataset_draw(const kg_dataset *dataset, kg_part part, uint64_t index, int length, int side,
                    float *pixels);

// The kinds.
int kg_draw_warps(const kg_dataset *dataset, kg_draw *draw, float *pixels);
void kg_draw_balls(int size, kg_draw *draw, float *pixels);
void kg_draw_clip(const kg_dataset *dataset, kg_draw *draw, float *pixels);
kg_status kg_clips_read(kg_training *training, const kg_texts *paths, int size, int length,
                        kg_pictures *clips);
