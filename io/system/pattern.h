// Names of numbered files. A pattern holds one %d or %0Nd, and %% for a percent sign. The name of
// an output may also hold {clock}, the time at which each file is created, and then needs no
// number.
#pragma once

#include "io/system/path.h"

#define KG_CLOCK_FIELD "{clock}"

bool kg_path_is_pattern(const char *path); // It has a number.
bool kg_path_is_series(const char *path);  // It has a number or the time.
// Puts the local time for {clock}, if the name has that, such that no file has the name yet. False
// if it gets too long.
bool kg_path_fill_clock(char name[KG_PATH_SIZE]);
// False if `pattern` is no series, or the name is too long. It leaves {clock} as it is.
bool kg_path_numbered(char name[KG_PATH_SIZE], const char *pattern, int64_t number);
// The pattern for NAME-000000.END, NAME-000001.END and so on, from `path` less its own ending.
bool kg_pattern_beside(char pattern[KG_PATH_SIZE], const char *path, const char *ending);
// The number for which `pattern` gives `name`, or -1. 0 if it has only the time.
int64_t kg_pattern_number(const char *pattern, const char *name);

// Calls `found`, if not null, for each existing file that the pattern names, in no set order.
// Gives the highest number among them, or -1.
typedef void kg_path_found(void *user, const char *name);
int64_t kg_pattern_find(const char *pattern, kg_path_found *found, void *user);

// Refuses a pattern that cannot name outputs. Touches nothing.
kg_status kg_pattern_check_form(const char *pattern, const kg_logger *log);
// That, and kg_path_check for every file that it could name. Its folder need not exist yet.
kg_status kg_pattern_check(const char *pattern, bool overwrite, const kg_logger *log);
