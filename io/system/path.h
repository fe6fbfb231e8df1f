// Names of inputs and outputs.
#pragma once

#include "common/status.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { KG_PATH_SIZE = 4096 };

// Whether `path` ends in `ending`, such as ".csv", in either case.
bool kg_path_ends_with(const char *path, const char *ending);
// From the last dot of the file's name on. Empty if it has none.
const char *kg_path_ending(const char *path);
// Whether it has the form scheme://...
bool kg_path_is_url(const char *path);
// Whether it is "-", /dev/stdout, /dev/fd/3 or the like: something that is open already.
bool kg_path_is_descriptor(const char *path);
// Whether both name one regular file, by any route, existing or not. Use it to keep an output off
// the input, and two outputs off each other.
bool kg_path_same(const char *first, const char *second);
// What `path` leads to if it is a link, or else itself. That file need not exist.
void kg_path_follow(char place[KG_PATH_SIZE], const char *path);
// Whether a file at `path`, existing or not, lies directly in `folder`.
bool kg_path_is_in(const char *path, const char *folder);

// Says why a file could not be written at `path`, and touches nothing. Check every output before
// opening any. "-", URLs, named pipes and devices pass.
kg_status kg_path_check(const char *path, bool overwrite, const kg_logger *log);

// Creates the folders that `path` lies in.
kg_status kg_path_make_folders(const char *path, const kg_logger *log);
// The same, with no message. Gives an errno value.
int kg_path_try_folders(const char *path);
