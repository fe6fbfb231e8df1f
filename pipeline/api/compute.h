// Threads and a CPU level, from the caps that a user gives.
#pragma once

#include "common/status.h"
#include "models/core/cpu.h"

// `threads` of 0 is one for each core, and a null `cpu` is the best level.
kg_status kg_compute_open(kg_compute *compute, int threads, const char *cpu, const kg_logger *log);
void kg_compute_close(kg_compute *compute); // Accepts a zeroed one.
