// Files and pipes that we read and write ourselves. FFmpeg's own cannot be interrupted while a pipe
// is silent, and cannot cut a file back when the disk fills.
#pragma once

#include "io/system/write_policy.h"

// Zero-initialise. It must not move while `io` is in use.
typedef struct {
    bool is_open, is_regular, was_cut_back;
    bool may_block; // Its reader may stall, and its flags are not ours to change.
    int number;
    int64_t whole; // The length up to which a written file is known to be valid.
    const atomic_bool *stop;
    AVIOContext *io;
} kg_descriptor;

// "-" is standard input or output.
int kg_descriptor_open(kg_descriptor *file, const char *path, const atomic_bool *stop);
// Never replaces a file, and holds a shared flock on it. A named pipe is waited for until it has a
// reader.
int kg_descriptor_create(kg_descriptor *file, const char *path);
// Opens a file at its end, for reading too, and creates it if need be. All of it counts as whole.
int kg_descriptor_append(kg_descriptor *file, const char *path);
// A file with no name, in the folder for temporary ones.
int kg_descriptor_create_temporary(kg_descriptor *file);
// Sets `io`, for FFmpeg.
int kg_descriptor_wrap(kg_descriptor *file, bool writes);

int kg_descriptor_write(kg_descriptor *file, const void *bytes, size_t size);
// Says that what has been written so far is valid as it stands.
void kg_descriptor_mark_whole(kg_descriptor *file);
// Drops what was written after the last mark.
void kg_descriptor_cut_back(kg_descriptor *file);
int kg_descriptor_close(kg_descriptor *file);
