// Takes noise out of a displacement field, as strain measurement needs. A quadratic surface is
// fitted around each cell, and the cell moves towards it, but by no more than its own noise
// explains.
#pragma once

#include "models/velocity/field.h"

typedef struct kg_denoiser kg_denoiser;

// Check `arena->failed`.
kg_denoiser *kg_denoiser_alloc(kg_arena *arena, const kg_field *like);
void kg_denoise(kg_denoiser *denoiser, const kg_field *field);
