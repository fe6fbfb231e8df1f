// Follows blobs from frame to frame, and gives lasting identities to those that travel.
#pragma once

#include "pipeline/analysis/objects/track.h"

// Check `arena->failed`.
void kg_tracker_alloc(kg_tracker *tracker, kg_arena *arena, const kg_raster *raster,
                      const kg_object_settings *settings);
void kg_tracker_clear(kg_tracker *tracker);
// Set the fields of this frame first. `move` is the background's.
void kg_tracker_update(kg_tracker *tracker, const kg_displacement *move);
void kg_tracker_report(const kg_tracker *tracker, kg_objects *objects);
