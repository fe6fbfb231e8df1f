// A folder of images, a numbered pattern, or the pages of a TIFF, as frames.
#pragma once

#include "common/status.h"
#include "io/depth.h"
#include "io/stack.h"

// Zero-initialise.
typedef struct {
    char **names;   // In natural order: f2 before f10.
    kg_stack stack; // In their place, if it has pages.
    int count, next;
    kg_depth depth; // One for all, or they would flicker.
    bool incomplete, has_read;
} kg_sequence;

// A file that exists is never a pattern, whatever its name.
bool kg_is_sequence(const char *input);
// Close it after a failure too.
kg_status kg_sequence_open(kg_sequence *sequence, const char *input, const kg_logger *log);
void kg_sequence_close(kg_sequence *sequence);
// Passes over images, to leave at least `warm_up` before the one that is `distance` on.
void kg_sequence_approach(kg_sequence *sequence, int64_t distance, int warm_up);
// The frame's timestamp is its place in the list. An unreadable image is left out, with a warning.
int kg_sequence_next(kg_sequence *sequence, AVFrame *frame, const kg_logger *log);
