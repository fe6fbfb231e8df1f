// Fine-tuning the predictor on footage, with no labels and in bounded memory.
#pragma once

#include "pipeline/training/training.h"

// `base` is a model file, or "builtin". Of the request, `recipe` and `data` are not used, and
// `minutes` is the longest to take. The last part of each video is held back, and if that is
// predicted no better than before, the base's weights are written unchanged.
kg_status kg_predictor_adapt(const kg_training_request *request, const kg_texts *videos,
                             const char *base, const kg_logger *log);
