// How the writes of a thread behave when they cannot go ahead. A run sets this around each call of
// a stage, so that every output follows it, however it is written.
#pragma once

#include "io/system/libav.h"
#include "io/system/path.h"

#define KG_ERROR_STALLED FFERRTAG('K', 'S', 'T', 'L')

// Zero-initialise.
typedef struct {
    // Once it is set, a pipe that takes nothing for a second gives KG_ERROR_STALLED. May be null.
    const atomic_bool *stop;
    bool appends;            // A log that exists is added to.
    bool outlives_full_disk; // That stops only the output that it hits, and is no failure.

    double last_full;     // By kg_seconds().
    atomic_bool has_news; // Of a full disk, at `full_name`. Whoever reads that clears this.
    char full_name[KG_PATH_SIZE];
} kg_write_policy;

// Gives the policy that it replaces. Either may be null.
kg_write_policy *kg_write_policy_set(kg_write_policy *policy);
const kg_write_policy *kg_write_policy_get(void); // Never null.

// Says that a file has been written whole, so that the next full disk is news.
void kg_write_success(void);
bool kg_is_full_disk(int error);
// Logs why `name` could not be written, and gives the status for that. KG_OK means a full disk that
// the run outlives.
kg_status kg_write_failure(const char *name, int error, const kg_logger *log);
