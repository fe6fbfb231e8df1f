// The one way that an output takes its name. Writers only ever create files, where this says.
//
// While a destination is open, a lock in FOLDER/.kinegate/ keeps other runs off the name. An output
// that is not to be seen yet is written as a draft, in FOLDER/.kinegate/ID.unfinished/, and moved
// into place when it is whole. So nothing is replaced until its replacement exists.
//
//     kg_destination to = {.path = path, .overwrite = overwrite, .log = log};
//     kg_status status = kg_destination_open(&to);
//     if (!status)
//         status = kg_file_write(to.write_to, bytes, size, log);
//     return kg_destination_close_after(&to, status);
#pragma once

#include "io/system/listing.h"

#include <sys/types.h>

// When the output appears under its name.
typedef enum {
    KG_APPEARS_WHOLE,   // Once it is finished.
    KG_APPEARS_IF_FREE, // As it grows, if it replaces nothing. Otherwise once it is finished.
    // As it grows, and after what an earlier run left: a log is added to, and numbered files go on.
    // Any other file is written beside the earlier one, or with `overwrite` sets that aside.
    KG_APPEARS_AT_ONCE,
} kg_appearance;

typedef enum { KG_WROTE_NOTHING, KG_WROTE_PART, KG_WROTE_ALL } kg_extent;

// Set the first group, and zero the rest. Strings must outlast it.
typedef struct kg_destination {
    const char *path;    // A file, a stream, or else the same pointer as `pattern`.
    const char *pattern; // Numbered files, all in one folder. May be null.
    double piece;        // Where in its input the run starts. Pieces may share a pattern.
    bool overwrite;
    kg_appearance appearance;
    bool keeps_part; // A part is of use, so it is kept, beside the file that it would replace.
    kg_listings *listings; // May be null.
    const kg_logger *log;

    const char *write_to; // What to write in place of `path`, once it has begun.
    int64_t first_number; // The lowest that is free of earlier files, if they are gone on from.

    kg_arena arena;
    const char *place; // Of a single file: `path`, or what that links to.
    const char *folder, *lock_path, *drafts, *draft;
    int lock; // Its contents are the caller's. An empty one is removed at the end.
    bool is_locked, is_drafted, is_set_aside;
    bool is_taken;      // An earlier file was there.
    size_t old_folders; // How much of `folder` was there before.
    struct timespec last_run;
    ino_t created;
} kg_destination;

// Not a stream or a device, which is simply written to.
bool kg_is_file_output(const char *path);
// Whether it lies among the drafts of a destination.
bool kg_path_is_draft(const char *path);
// Where the file will be in the end, and with no secrets. Also "standard output".
void kg_output_name(char shown[KG_PATH_SIZE], const char *path);

// Locks the name and begins. Refuses one that is taken. Close it after a failure too.
kg_status kg_destination_open(kg_destination *destination);
// Says that a file now at `write_to` is the caller's own, and so may be removed if it comes to
// nothing.
void kg_destination_note_created(kg_destination *destination);
// Keeps or removes what was written, and releases the destination.
kg_status kg_destination_close(kg_destination *destination, kg_extent written);
// For an output that is all or nothing. Gives `status`, or else a failure of its own.
kg_status kg_destination_close_after(kg_destination *destination, kg_status status);

// ---- The same in steps, for a caller that keeps a receipt in the lock ----

// Names the lock and the drafts. Touches nothing.
kg_status kg_destination_locate(kg_destination *destination);
// Calls `found` for each numbered file that is in place. Gives the highest number, or -1.
int64_t kg_destination_find(const kg_destination *destination, kg_path_found *found, void *user);
// Creates the folders. Refuses if another run holds the lock.
kg_status kg_destination_lock(kg_destination *destination);
// Clears away an earlier run's drafts, and sets `write_to`.
kg_status kg_destination_begin(kg_destination *destination);
typedef kg_status kg_draft_action(const kg_destination *destination, const char *path, void *user);
kg_status kg_destination_for_each_draft(const kg_destination *destination, kg_draft_action *act,
                                        void *user);
// Moves the drafts into place, or none if one is in the way. `stayed`, if not null, is called for
// each older numbered file that they do not replace.
kg_status kg_destination_publish(const kg_destination *destination, kg_path_found *stayed,
                                 void *user);
// Unlocks and frees, and removes the drafts unless `keeps_drafts`.
void kg_destination_release(kg_destination *destination, bool keeps_drafts);
