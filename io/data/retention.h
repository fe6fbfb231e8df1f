// Deletes the oldest of a set of recordings, to keep them within an age and a size.
#pragma once

#include "common/memory.h"

typedef struct {
    double seconds, bytes; // Infinite for no limit.
} kg_retention_limits;

// Tightens `limits` by such as 7 "d" or 20 "GB". False if that is neither an age nor a size.
bool kg_retention_unit(kg_retention_limits *limits, double count, const char *unit);

// Zero-initialise.
typedef struct {
    kg_arena arena;
    struct kg_recording *files;
    size_t count, room;
} kg_recordings;

// A kg_path_found. Links and folders are passed over.
void kg_recordings_add(void *recordings, const char *path);
// Deletes, and empties the set. It spares a file that is still being written, and for the sake of
// size it never deletes the newest. Gives an errno value if some file could not be deleted.
int kg_recordings_prune(kg_recordings *recordings, kg_retention_limits limits);
