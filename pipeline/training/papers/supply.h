// A data set's sequences, whitened and loaded into one batch for each thread.
#pragma once

#include "models/papers/unrolled.h"
#include "pipeline/training/papers/dataset.h"

typedef struct {
    kg_unrolled batch;
    float *pixels, *inputs, *scratch;
    uint8_t *labels; // Of the batch's sequences.
} kg_desk;

typedef struct {
    kg_training *training;
    const kg_dataset *dataset;
    const kg_sequence_model *model;
    int capacity, horizon; // Of each batch.
    float emphasis;
    float wear; // The share of new random sequences whose seeds are worn, if frames follow them.

    kg_desk *desks;
    int stored; // Training sequences that are kept whitened. Zero draws new ones for every step.
    float *store;
    uint8_t *stored_labels;
} kg_supply;

// Fits the model's whitening to the training frames. It keeps `variance` of their variance.
kg_status kg_fit_source_whitening(kg_sequence_model *model, const kg_dataset *dataset,
                                  kg_training *training, float variance, int most, float noise);

// Set the fields above `desks` first. Stores up to `count` sequences, until `time_share` is used.
kg_status kg_supply_open(kg_supply *supply, int count, double time_share);

// These fill the worker's desk with `count` sequences: the seeds, and `horizon` frames more.
kg_desk *kg_supply_in_order(const kg_supply *supply, int worker, kg_part part, int first, int count,
                            int horizon);
kg_desk *kg_supply_at_random(const kg_supply *supply, int worker, kg_random *random, int horizon);
