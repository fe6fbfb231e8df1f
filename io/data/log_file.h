// Logs: files of lines, which a live run that is started again adds to.
#pragma once

#include "io/system/descriptor.h"

// JSON Lines or CSV.
bool kg_is_log(const char *path);
// Whether it is an HLS playlist that a live run wrote, whose old segments are there to be deleted.
bool kg_is_live_playlist(const char *path);
// Opens a log at its end, after mending a last line that a crash has torn. `heading` is the first
// line of a CSV, with its newline, or else null. Gives AVERROR(EEXIST), and touches nothing, if the
// file has another.
int kg_log_file_continue(kg_descriptor *file, const char *path, const char *heading);
