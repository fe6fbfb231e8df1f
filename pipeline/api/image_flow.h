// Dense flow between two still images.
#pragma once

#include "pipeline/stages/analysis/cfgrbm.h"

// The cfgRBM stage's options under a preset, with no model loaded. Strings live in the arena.
kg_status kg_velocity_preset(kg_velocity_setup *setup, const char *preset, kg_arena *arena,
                             const kg_logger *log);
