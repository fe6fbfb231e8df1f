// Gives each of a run's outputs its destination, and settles them all when the run is over.
#pragma once

#include "pipeline/graph/vertex.h"

// Before the stage's `open`. Points its options at where it is to write.
kg_status kg_outputs_open(const kg_graph *graph, kg_vertex *vertex, bool overwrite);
// After its `start`.
void kg_outputs_note_started(const kg_vertex *vertex);
// On the source's thread: has it emit `disk_full` for each output that has met one, so that every
// other output hears of it.
void kg_outputs_tell_news(const kg_graph *graph, const kg_frame *frame);
// Once the stages have finished. A second call does nothing. Gives `status`, or a failure to put an
// output in place. `names` gains those that were written, for showing.
kg_status kg_outputs_close(kg_graph *graph, kg_status status, bool has_frames, const char **names,
                           kg_arena *arena);
// Adds an output to such a list.
const char *kg_outputs_append(const char *names, const char *path, kg_arena *arena);

// For a stage, from `open` on.
bool kg_is_only_output(const kg_stage *stage);
bool kg_can_run_again(const kg_stage *stage); // Not if the input is a pipe.
