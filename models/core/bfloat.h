// Matrix products of values rounded to bfloat16, summed in float32. That is exact enough to train
// with, and twice as quick where the CPU has the instructions. Debian's OpenBLAS leaves them out.
#pragma once

#include "models/core/cpu.h"
#include "models/core/matrix.h"

// Gives kg_multiply_exactly where this level, or this machine, has no bfloat16.
kg_multiplier *kg_bfloat_multiplier(kg_cpu cpu);
