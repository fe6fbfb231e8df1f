#include "pipeline/batch/receipt.h"

#include "pipeline/batch/fingerprint.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef enum { NONE, MOVING = 'm', FINISHED = 'f', MOVING_PARTIAL = 'n', PARTIAL = 'p' } state;

// One line of a fixed length, so that a single write replaces it.
typedef struct {
    state state;
    uint64_t input, recipe, files;
    int format;
} entry;

static const char HEADING[] = "kinegate receipt ";
enum { FORMAT = 2, ENTRY_SIZE = sizeof HEADING - 1 + 3 + 3 * 17 + 1 };

static kg_status cannot_write(const kg_destination *to, const char *path) {
    return kg_fail(to->log, KG_FAILED, "cannot write %s: %s", path, strerror(errno));
}

// NFS lets a lock go when any descriptor of its file is closed, so a locked one is not reopened.
static entry read_entry(const kg_destination *to) {
    char line[ENTRY_SIZE + 1] = "", *rest = line + strlen(HEADING);
    int file = to->is_locked ? to->lock : open(to->lock_path, O_RDONLY | O_CLOEXEC);
    bool is_whole = file >= 0 && pread(file, line, ENTRY_SIZE, 0) == ENTRY_SIZE;
    if (file >= 0 && !to->is_locked)
        close(file);
    if (!is_whole || strncmp(line, HEADING, strlen(HEADING)) != 0 || rest[0] - '0' > FORMAT)
        return (entry){0};
    entry found = {.format = rest[0] - '0', .state = (unsigned char)rest[2]};
    found.input = strtoull(rest + 3, &rest, 16);
    found.recipe = strtoull(rest, &rest, 16);
    found.files = strtoull(rest, &rest, 16);
    return found;
}

static kg_status write_entry(const kg_destination *to, entry made) {
    char line[ENTRY_SIZE + 1];
    snprintf(line, sizeof line, "%s%c %c %016" PRIx64 " %016" PRIx64 " %016" PRIx64 "\n", HEADING,
             '0' + made.format, made.state, made.input, made.recipe, made.files);
    bool is_written = pwrite(to->lock, line, ENTRY_SIZE, 0) == ENTRY_SIZE;
    return is_written ? KG_OK : cannot_write(to, to->lock_path);
}

static bool is_moving(entry found) {
    return found.state == MOVING || found.state == MOVING_PARTIAL;
}

static bool is_settled(entry found) {
    return found.state == FINISHED || found.state == PARTIAL;
}

static void add_file(void *sum, const char *path) {
    *(uint64_t *)sum += kg_file_fingerprint(path);
}

// 0 if there are none.
static uint64_t files_in_place(const kg_destination *to) {
    uint64_t sum = to->place ? kg_file_fingerprint(to->path) : 0;
    kg_destination_find(to, add_file, &sum);
    return sum;
}

uint64_t kg_receipt_first_recipe(const kg_receipt *receipt) {
    entry found = read_entry(&receipt->destination);
    return found.format == 1 ? found.recipe : 0;
}

bool kg_receipt_vouches(const kg_receipt *receipt) {
    entry found = read_entry(&receipt->destination);
    return is_settled(found) && found.files == files_in_place(&receipt->destination);
}

// Or a power cut could leave a receipt for data that never reached the disk.
static kg_status flush_file(const kg_destination *to, const char *path, void *user) {
    (void)user;
    int file = open(path, O_WRONLY | O_CLOEXEC);
    kg_status status = file >= 0 && fdatasync(file) == 0 ? KG_OK : cannot_write(to, path);
    if (file >= 0)
        close(file);
    return status;
}

static kg_status add_numbered_draft(const kg_destination *to, const char *path, void *sum) {
    if (!to->place || strcmp(path, to->draft) != 0)
        add_file(sum, path);
    return KG_OK;
}

// A move changes no fingerprint, so the sum is known with no new listing of the folder.
static kg_status complete_move(const kg_destination *to, entry *made) {
    made->files = 0;
    kg_status status = kg_destination_for_each_draft(to, add_numbered_draft, &made->files);
    if (status || (status = kg_destination_publish(to, add_file, &made->files)))
        return status;
    made->files += to->place ? kg_file_fingerprint(to->path) : 0;
    made->state = made->state == MOVING ? FINISHED : PARTIAL;
    return write_entry(to, *made);
}

// Null if the files in place are this output.
static const char *find_obstacle(const kg_receipt *receipt, entry found, uint64_t files) {
    if (!is_settled(found))
        return "exists";
    if (files != found.files)
        return "has changed since it was made";
    bool is_first = found.format == 1;
    if (found.input != (is_first ? receipt->first_input : receipt->input))
        return "was made from another input, or one that has changed since";
    return found.recipe != (is_first ? receipt->first_recipe : receipt->recipe)
               ? "was made with other options"
               : NULL;
}

kg_status kg_receipt_check(kg_receipt *receipt, bool *is_finished) {
    kg_destination *to = &receipt->destination;
    entry found = read_entry(to);
    *is_finished = false;
    if (to->overwrite || (is_moving(found) && !to->is_locked))
        return KG_OK;
    bool was_moving = is_moving(found);
    kg_status status = was_moving ? complete_move(to, &found) : KG_OK;
    uint64_t files = was_moving ? found.files : files_in_place(to);
    if (status || (!files && found.files))
        return status;
    // The input of a partial one may well have changed: someone has mended it.
    if (found.state == PARTIAL && files == found.files && found.recipe == receipt->recipe &&
        found.input == receipt->name) {
        to->overwrite = to->is_locked;
        return KG_OK;
    }
    const char *obstacle = find_obstacle(receipt, found, files);
    *is_finished = !obstacle && found.state == FINISHED;
    if (!obstacle || !files)
        return KG_OK;
    return kg_fail(to->log, KG_INVALID, "%s %s; use -y to overwrite it", to->path, obstacle);
}

kg_status kg_receipt_finish(const kg_receipt *receipt, bool has_whole_input) {
    const kg_destination *to = &receipt->destination;
    entry made = {has_whole_input ? MOVING : MOVING_PARTIAL,
                  has_whole_input ? receipt->input : receipt->name, receipt->recipe, 0, FORMAT};
    // Numbered files may be a million. One that is cut short shows by its size.
    kg_status status = to->pattern ? KG_OK : kg_destination_for_each_draft(to, flush_file, NULL);
    if (!status)
        status = write_entry(to, made);
    return status ? status : complete_move(to, &made);
}

void kg_receipt_release(kg_receipt *receipt) {
    kg_destination *to = &receipt->destination;
    kg_destination_release(to, to->is_locked && is_moving(read_entry(to)));
}
