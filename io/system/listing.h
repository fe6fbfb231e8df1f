// Remembers what the latest few folders hold, so that many patterns in one folder cost one reading
// of it, and not one each.
#pragma once

#include "common/memory.h"
#include "io/system/pattern.h"

#include <time.h>

enum { KG_MOST_LISTINGS = 16 };

typedef struct {
    kg_arena arena;
    const char *folder; // Null if the place is free.
    struct timespec read_at;
    struct kg_listed *names;
    size_t count;
    uint64_t last_use;
} kg_listing;

// Zero-initialise.
typedef struct {
    kg_listing folders[KG_MOST_LISTINGS];
    uint64_t uses;
} kg_listings;

// As kg_pattern_find, for a pattern with its number in the file's own name. It gives the files that
// were there when the folder was read, which was no earlier than `since`. `listings` may be null.
int64_t kg_listings_find(kg_listings *listings, const char *pattern, struct timespec since,
                         kg_path_found *found, void *user);
void kg_listings_free(kg_listings *listings);
