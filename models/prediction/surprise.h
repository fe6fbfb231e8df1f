// Scales prediction error by what is usual for each place, its content and its texture.
#pragma once

#include "models/prediction/observation.h"
#include "models/prediction/prediction.h"

typedef struct kg_surprise kg_surprise;

// Check `arena->failed`.
kg_surprise *kg_surprise_alloc(kg_arena *arena, int columns, int rows);
void kg_surprise_forget(kg_surprise *surprise);

// `errors` is each cell's mean squared error on the frame that `now` observed. Fills the
// prediction's `surprise` and `cell_surprise`.
void kg_surprise_judge(kg_surprise *surprise, const float *errors, const kg_observation *now,
                       kg_prediction *prediction);
