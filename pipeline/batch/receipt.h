// How an output is known to be finished, and to be ours.
//
// It is written in a hidden folder, FOLDER/.kinegate/ID.unfinished/, and moved into place when it
// is whole. So a file under an output's own name is never an unfinished one, and nothing there has
// to be replaced to redo it. The receipt, FOLDER/.kinegate/ID, says what it was made from, and is
// the lock that keeps two runs off one output.
#pragma once

#include "common/memory.h"
#include "common/status.h"

#include <stdint.h>

// Set the first group, zero the rest, and call kg_receipt_locate.
typedef struct {
    const char *path;    // A file, or else the same as `pattern`.
    const char *pattern; // Numbered files, all in one folder. May be null.
    uint64_t input, recipe;
    bool overwrite;
    const kg_logger *log;

    const char *folder, *file, *workshop;
    const char *work_path; // What to write in place of `path`.
    int lock;
    bool is_locked;
} kg_receipt;

void kg_receipt_locate(kg_receipt *receipt, kg_arena *arena);
// Whether the files of this name are as some run finished them, from whatever input.
bool kg_receipt_vouches(const kg_receipt *receipt);
// Refuses an output whose name is taken by anything but its finished self. Touches nothing, unless
// it is locked: then it completes a move that was cut short.
kg_status kg_receipt_check(const kg_receipt *receipt, bool *is_finished);

// Fails if another run holds it.
kg_status kg_receipt_lock(kg_receipt *receipt);
// Clears away what an earlier run left unfinished, and makes the folder for `work_path`.
kg_status kg_receipt_begin(const kg_receipt *receipt);
// Moves what was written into place.
kg_status kg_receipt_finish(const kg_receipt *receipt);
// Removes what is unfinished, and unlocks. Fine on one that is not locked.
void kg_receipt_release(kg_receipt *receipt);
