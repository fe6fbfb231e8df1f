// Makes a velocity model's confidence mean what it says.
#pragma once

#include "common/plane.h"
#include "common/random.h"
#include "models/velocity/model.h"
#include "pipeline/training/training.h"

// Runs the folded model under every preset on newly rendered scenes, and fits `model->confidence`
// to whether each textured cell came within a pixel of the truth.
kg_status kg_calibrate(kg_training *training, kg_velocity_model *model, const kg_plane *photos,
                       int photo_count, int scenes, kg_random *random);
