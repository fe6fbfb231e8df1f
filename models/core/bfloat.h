// Matrix products of values rounded to bfloat16 and summed in float32, which is exact enough to
// train with. Debian's OpenBLAS has no such product, and the lanes of models/kernels/ have no such
// type.
//
// It is kept for its gain. On one Zen 5 core, tests/bench/gae_step.py measures a training step at
// 344 GFLOP/s with it, and 114 with OpenBLAS's sgemm (189 once that is told the CPU's type).
#pragma once

#include "models/core/cpu.h"
#include "models/core/matrix.h"

// Gives kg_multiply_exactly where this level, or this machine, has no bfloat16.
kg_multiplier *kg_bfloat_multiplier(kg_cpu cpu);
