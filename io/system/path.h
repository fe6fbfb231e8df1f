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
// Whether both name one regular file, by any route, existing or not. Use it to keep an output off
// the input, and two outputs off each other.
bool kg_path_same(const char *first, const char *second);
// Whether a file at `path`, existing or not, lies directly in `folder`.
bool kg_path_is_in(const char *path, const char *folder);

// Says why a file could not be written at `path`, and touches nothing. Check every output before
// opening any. "-", URLs, named pipes and devices pass.
kg_status kg_path_check(const char *path, bool overwrite, const kg_logger *log);

// A pattern holds one %d or %0Nd, and %% for a percent sign.
bool kg_path_is_pattern(const char *path);
// False if `pattern` is none, or the name is too long.
bool kg_path_numbered(char name[KG_PATH_SIZE], const char *pattern, int64_t number);
// Calls `found`, if not null, for each existing file that the pattern names, in no set order.
// Gives the highest number among them, or -1.
typedef void kg_path_found(void *user, const char *name);
int64_t kg_pattern_find(const char *pattern, kg_path_found *found, void *user);
// The pattern for NAME-000000.END, NAME-000001.END and so on, from `path` less its own ending.
bool kg_pattern_beside(char pattern[KG_PATH_SIZE], const char *path, const char *ending);
// As kg_path_check, for every file that the pattern could name. Its folder need not exist yet.
kg_status kg_pattern_check(const char *pattern, bool overwrite, const kg_logger *log);
// Creates the folders that `path` lies in.
kg_status kg_path_make_folders(const char *path, const kg_logger *log);

// Replaces the passwords and tokens of any URLs in `text` with ***. Everything that shows or stores
// the name of an input or an output passes it through here.
void kg_redact(char *shown, size_t size, const char *text);
