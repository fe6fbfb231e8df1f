// What a run has learnt so far, in MODEL.checkpoint, so that the same command can go on from there.
//
// It is a model file of kind "checkpoint". Its recipe is the run's, followed by a second YAML
// document with the position. Phase N's tensors are named "N.NAME".
#pragma once

#include "models/core/model_file.h"
#include "pipeline/training/training.h"

typedef struct {
    int phase, step;
    int earlier_steps; // Of the phases before.
    double progress;   // Through the phase.
    double first_loss, loss, best_loss;
} kg_position;

// Sets `training->checkpoint`, with what the file holds if there is one. A file of another recipe
// or other data is refused, or with `overwrite` ignored.
kg_status kg_checkpoint_open(kg_training *training);
// Removes the file too, if it is of no more use.
void kg_checkpoint_close(kg_training *training, bool spent);

// Where the run had got to. Null for a fresh run.
const kg_position *kg_checkpoint_position(const kg_checkpoint *checkpoint);
// How many rows the phase's tensor has in the file that the run resumes from. 0 if it is not there.
int kg_checkpoint_rows(const kg_checkpoint *checkpoint, int phase, const char *name);
kg_status kg_checkpoint_restore(kg_checkpoint *checkpoint, int phase, const kg_tensor *tensors,
                                int count);
// Copies a finished phase's tensors, to be part of every later file.
kg_status kg_checkpoint_keep(kg_checkpoint *checkpoint, int phase, const kg_tensor *tensors,
                             int count);

bool kg_checkpoint_due(const kg_checkpoint *checkpoint);
// Replaces the file atomically. The tensors are those of the phase under way.
kg_status kg_checkpoint_write(kg_checkpoint *checkpoint, const kg_position *position,
                              const kg_tensor *tensors, int count);
