// A checked stream of records, in a file or on standard output.
//
// Add a record in as many pieces as you like, then commit it. A commit hands it to the system in
// one write, so it survives a crash. If the disk fills, the file is cut back to whole records.
#pragma once

#include "common/status.h"

#include <stddef.h>

typedef struct kg_output kg_output;

// "-" is standard output. It never replaces a file (see destination.h), but adds to a log if the
// thread's write policy says so. Then a CSV's first record must be its heading.
kg_status kg_output_open(kg_output **output, const char *path, const kg_logger *log);

// A failure here is reported by the next commit.
void kg_output_add(kg_output *output, const void *bytes, size_t size);
// For text and integers. Floating-point formats follow the locale.
__attribute__((format(printf, 2, 3))) void kg_output_print(kg_output *output, const char *format,
                                                           ...);
kg_status kg_output_commit(kg_output *output);
// Commits a record that is already in one piece, without copying it.
kg_status kg_output_write(kg_output *output, const void *bytes, size_t size);

// Replaces the first bytes of the file. Fails on a pipe.
kg_status kg_output_rewrite_start(kg_output *output, const void *bytes, size_t size);

// Commits and frees, even after a failure, which it logs only once. Accepts a null output.
kg_status kg_output_close(kg_output **output);

// The same, but after a failure it removes the file, so that none is left in part.
kg_status kg_output_close_whole(kg_output **output);

// Creates a whole file, or leaves none.
kg_status kg_file_write(const char *path, const void *bytes, size_t size, const kg_logger *log);
