#include "pipeline/batch/receipt.h"

#include "config/text.h"
#include "io/system/path.h"
#include "pipeline/batch/fingerprint.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

// One line of a fixed length, so that a single write replaces it.
typedef struct {
    enum { NONE, MOVING = 'm', FINISHED = 'f' } state;
    uint64_t input, recipe, files;
} entry;

static const char HEADING[] = "kinegate receipt 1 ";
enum { ENTRY_SIZE = sizeof HEADING - 1 + 1 + 3 * 17 + 1 };

void kg_receipt_locate(kg_receipt *receipt, kg_arena *arena) {
    const char *path = receipt->path, *name = basename(path);
    const char *hidden = kg_text_format(arena, ".kinegate/%016" PRIx64, kg_text_fingerprint(name));
    receipt->work_path =
        kg_text_format(arena, "%.*s%s.unfinished/%s", (int)(name - path), path, hidden, name);
    char first[KG_PATH_SIZE];
    if (path == receipt->pattern && kg_path_numbered(first, path, 0))
        path = first;
    receipt->folder = kg_text_copy(arena, path, basename(path) - path);
    receipt->file = kg_text_format(arena, "%s%s", receipt->folder, hidden);
    receipt->workshop = kg_text_format(arena, "%s.unfinished/", receipt->file);
}

static kg_status cannot_write(const kg_receipt *receipt, const char *path) {
    return kg_fail(receipt->log, KG_FAILED, "cannot write %s: %s", path, strerror(errno));
}

// NFS lets a lock go when any descriptor of its file is closed, so a locked one is not reopened.
static entry read_entry(const kg_receipt *receipt) {
    char line[ENTRY_SIZE + 1] = "", *rest = line + sizeof HEADING;
    int file = receipt->is_locked ? receipt->lock : open(receipt->file, O_RDONLY | O_CLOEXEC);
    bool is_whole = pread(file, line, ENTRY_SIZE, 0) == ENTRY_SIZE;
    if (file >= 0 && !receipt->is_locked)
        close(file);
    if (!is_whole || strncmp(line, HEADING, sizeof HEADING - 1) != 0)
        return (entry){0};
    entry found = {.state = (unsigned char)rest[-1]};
    found.input = strtoull(rest, &rest, 16);
    found.recipe = strtoull(rest, &rest, 16);
    found.files = strtoull(rest, &rest, 16);
    return found;
}

static kg_status write_entry(const kg_receipt *receipt, entry made) {
    char line[ENTRY_SIZE + 1];
    snprintf(line, sizeof line, "%s%c %016" PRIx64 " %016" PRIx64 " %016" PRIx64 "\n", HEADING,
             made.state, made.input, made.recipe, made.files);
    bool is_written = pwrite(receipt->lock, line, ENTRY_SIZE, 0) == ENTRY_SIZE;
    return is_written ? KG_OK : cannot_write(receipt, receipt->file);
}

// 0 if there are none.
static uint64_t files_in_place(const kg_receipt *receipt) {
    uint64_t sum = receipt->path == receipt->pattern ? 0 : kg_file_fingerprint(receipt->path);
    return receipt->pattern ? sum + kg_pattern_fingerprint(receipt->pattern) : sum;
}

bool kg_receipt_vouches(const kg_receipt *receipt) {
    entry found = read_entry(receipt);
    return found.state == FINISHED && found.files == files_in_place(receipt);
}

typedef kg_status file_action(const kg_receipt *receipt, const char *path);

static kg_status for_each_unfinished(const kg_receipt *receipt, file_action *act) {
    struct dirent **files;
    int count = scandir(receipt->workshop, &files, NULL, NULL);
    if (count < 0)
        return errno == ENOENT ? KG_OK : cannot_write(receipt, receipt->workshop);
    kg_status status = KG_OK;
    for (int i = 0; i < count; free(files[i++])) {
        char path[2 * KG_PATH_SIZE];
        const char *name = files[i]->d_name;
        snprintf(path, sizeof path, "%s%s", receipt->workshop, name);
        if (!status && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            status = act(receipt, path);
    }
    free(files);
    return status;
}

static kg_status remove_file(const kg_receipt *receipt, const char *path) {
    return unlink(path) == 0 ? KG_OK : cannot_write(receipt, path);
}

// Or a power cut could leave a receipt for data that never reached the disk.
static kg_status flush_file(const kg_receipt *receipt, const char *path) {
    int file = open(path, O_WRONLY | O_CLOEXEC);
    kg_status status = file >= 0 && fdatasync(file) == 0 ? KG_OK : cannot_write(receipt, path);
    if (file >= 0)
        close(file);
    return status;
}

static kg_status move_file(const kg_receipt *receipt, const char *path) {
    char place[2 * KG_PATH_SIZE];
    snprintf(place, sizeof place, "%s%s", receipt->folder, basename(path));
    kg_status status = kg_path_check(place, receipt->overwrite, receipt->log);
    return status || rename(path, place) == 0 ? status : cannot_write(receipt, place);
}

static kg_status complete_move(const kg_receipt *receipt, entry *made) {
    kg_status status = for_each_unfinished(receipt, move_file);
    if (status)
        return status;
    made->state = FINISHED;
    made->files = files_in_place(receipt);
    return write_entry(receipt, *made);
}

kg_status kg_receipt_check(const kg_receipt *receipt, bool *is_finished) {
    entry found = read_entry(receipt);
    *is_finished = false;
    if (receipt->overwrite || (found.state == MOVING && !receipt->is_locked))
        return KG_OK;
    kg_status status = found.state == MOVING ? complete_move(receipt, &found) : KG_OK;
    uint64_t files = files_in_place(receipt);
    const char *obstacle = found.state != FINISHED ? "exists"
                           : files != found.files  ? "has changed since it was made"
                           : found.input != receipt->input
                               ? "was made from another input, or one that has changed since"
                           : found.recipe != receipt->recipe ? "was made with other options"
                                                             : NULL;
    *is_finished = !status && !obstacle;
    if (status || !obstacle || !files)
        return status;
    return kg_fail(receipt->log, KG_INVALID, "%s %s; use -y to overwrite it", receipt->path,
                   obstacle);
}

kg_status kg_receipt_lock(kg_receipt *receipt) {
    kg_status status = kg_path_make_folders(receipt->file, receipt->log);
    if (status)
        return status;
    if ((receipt->lock = open(receipt->file, O_RDWR | O_CREAT | O_CLOEXEC, 0666)) < 0)
        return cannot_write(receipt, receipt->file);
    // Some cluster file systems have no locks, and give another error.
    receipt->is_locked = flock(receipt->lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
    if (receipt->is_locked)
        return KG_OK;
    close(receipt->lock);
    return kg_fail(receipt->log, KG_FAILED, "another run is writing %s", receipt->path);
}

kg_status kg_receipt_begin(const kg_receipt *receipt) {
    kg_status status = KG_OK;
    if (read_entry(receipt).state == MOVING && ftruncate(receipt->lock, 0) != 0)
        status = cannot_write(receipt, receipt->file);
    if (!status)
        status = for_each_unfinished(receipt, remove_file);
    return status ? status : kg_path_make_folders(receipt->workshop, receipt->log);
}

kg_status kg_receipt_finish(const kg_receipt *receipt) {
    entry made = {MOVING, receipt->input, receipt->recipe, 0};
    // Numbered files may be a million. One that is cut short shows by its size.
    kg_status status = receipt->pattern ? KG_OK : for_each_unfinished(receipt, flush_file);
    if (!status)
        status = write_entry(receipt, made);
    return status ? status : complete_move(receipt, &made);
}

void kg_receipt_release(kg_receipt *receipt) {
    if (!receipt->is_locked)
        return;
    if (read_entry(receipt).state != MOVING && !for_each_unfinished(receipt, remove_file))
        rmdir(receipt->workshop);
    close(receipt->lock);
    receipt->is_locked = false;
}
