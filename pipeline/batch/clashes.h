// Keeps the outputs of many inputs off each other, and off the other inputs.
#pragma once

#include "pipeline/batch/job.h"

typedef struct {
    bool is_redundant;      // It is named twice, or is what an earlier run made of another input.
    const char *threatened; // An input that one of its outputs would replace, or null.
} kg_clash;

// Fills one clash for each input, from zero. Fails if two outputs would have one name.
kg_status kg_clashes_find(kg_clash *clashes, const kg_job_plan *plan, const char *const *inputs,
                          int count);
