// Runs a batch that has cameras in it. Each has its own threads for reading and for stages that may
// block, so that none can hold up another. They share the threads that split the arithmetic.
#pragma once

#include "pipeline/batch/batch.h"

// Sets each input's `status`, unless it gives a failure of its own.
kg_status kg_batch_run_at_once(kg_batch *batch);
