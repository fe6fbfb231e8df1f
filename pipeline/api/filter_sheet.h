// A picture of a model's filter pairs, as they act on pixels.
#pragma once

#include "common/plane.h"
#include "models/core/model_file.h"

// Each pair stands side by side and has its own contrast, with zero as mid-grey. A second layer
// sees no pixels, and is left out. The sheet lives in the arena.
kg_status kg_filter_sheet(kg_plane *sheet, const kg_model_file *file, kg_arena *arena,
                          const kg_logger *log);
