// Keeps the outputs of many inputs off each other, and off the other inputs.
#pragma once

#include "pipeline/batch/job.h"

// Marks the inputs that are redundant or would threaten another. Each must have its plan. Fails if
// two outputs would have one name, unless they are cameras' and can be merged. Those are listed in
// `*merged`, which stays null if there are none.
kg_status kg_clashes_find(kg_input_list *list, const char *const **merged);
