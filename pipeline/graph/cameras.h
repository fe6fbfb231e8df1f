// A document's `cameras`: a name, an input, and any stages that differ from the common ones.
#pragma once

#include "pipeline/graph/pipeline.h"

kg_status kg_cameras_check(const kg_node *cameras, const kg_logger *log);
const char *kg_camera_input(const kg_node *camera);
// A copy with that camera's own stages and edits. Null if it has none. Close it after a failure
// too.
kg_status kg_pipeline_copy_camera(kg_pipeline **copy, const kg_pipeline *pipeline,
                                  const char *name);
// The reverse. Each of `cameras` has all its `stages`, and what they agree on moves to `common`.
void kg_cameras_factor(kg_node *cameras, kg_node *common, kg_arena *arena);
