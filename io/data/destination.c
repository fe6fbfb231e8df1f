#include "io/data/destination.h"

#include "common/fnv.h"
#include "io/data/log_file.h"
#include "io/system/redact.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libavutil/avstring.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define HIDDEN ".kinegate/"
#define DRAFTS ".unfinished/"
enum { ID_DIGITS = 16, DRAFTS_LENGTH = sizeof HIDDEN - 1 + ID_DIGITS + sizeof DRAFTS - 1 };

// ---- Names ----

bool kg_is_file_output(const char *path) {
    struct stat file;
    return !kg_path_is_url(path) && !kg_path_is_descriptor(path) &&
           (stat(path, &file) != 0 || S_ISREG(file.st_mode) || S_ISDIR(file.st_mode));
}

bool kg_path_is_draft(const char *path) {
    const char *name = basename(path);
    return name - path >= DRAFTS_LENGTH && av_strstart(name - DRAFTS_LENGTH, HIDDEN, NULL) &&
           av_strstart(name - strlen(DRAFTS), DRAFTS, NULL);
}

void kg_output_name(char shown[KG_PATH_SIZE], const char *path) {
    const char *name = basename(path);
    if (kg_path_is_draft(path))
        snprintf(shown, KG_PATH_SIZE, "%.*s%s", (int)(name - DRAFTS_LENGTH - path), path, name);
    else
        kg_redact_name(shown, KG_PATH_SIZE, strcmp(path, "-") == 0 ? "standard output" : path);
}

__attribute__((format(printf, 2, 3))) static const char *print(kg_destination *self,
                                                               const char *format, ...) {
    char text[2 * KG_PATH_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    char *copy = kg_arena_alloc(&self->arena, strlen(text) + 1, 1);
    return copy ? memcpy(copy, text, strlen(text) + 1) : "";
}

static int folder_length(const char *path) {
    return (int)(basename(path) - path);
}

// A run that has written here since the folder was listed has left a newer receipt.
static void note_last_run(kg_destination *self) {
    struct stat lock;
    if (self->listings && stat(self->lock_path, &lock) == 0 && lock.st_size > 0)
        self->last_run = lock.st_mtim;
}

kg_status kg_destination_locate(kg_destination *self) {
    bool is_numbered = self->path == self->pattern;
    char linked[KG_PATH_SIZE], first[KG_PATH_SIZE];
    kg_path_follow(linked, self->path); // An output that is a link stays one.
    const char *path = self->pattern ? self->path : print(self, "%s", linked);
    const char *file = is_numbered && kg_path_numbered(first, path, 0) ? first : path;
    uint64_t id = kg_fnv_text(KG_FNV_EMPTY, basename(path));
    if (is_numbered && self->piece > 0)
        id = kg_fnv_bytes(id, &self->piece, sizeof self->piece);
    self->place = is_numbered ? NULL : path;
    self->folder = print(self, "%.*s", folder_length(file), file);
    self->lock_path = print(self, "%s" HIDDEN "%016" PRIx64, self->folder, id);
    self->drafts = print(self, "%s" DRAFTS, self->lock_path);
    self->draft = print(self, "%.*s" HIDDEN "%016" PRIx64 DRAFTS "%s", folder_length(path), path,
                        id, basename(self->path));
    self->old_folders = strlen(self->folder);
    note_last_run(self);
    return self->arena.failed ? kg_out_of_memory(self->log) : KG_OK;
}

int64_t kg_destination_find(const kg_destination *self, kg_path_found *found, void *user) {
    return self->pattern
               ? kg_listings_find(self->listings, self->pattern, self->last_run, found, user)
               : -1;
}

static kg_status cannot_write(const kg_destination *self, const char *path) {
    return kg_fail(self->log, KG_FAILED, "cannot write %s: %s", path, strerror(errno));
}

// ---- The lock ----

static size_t existing_length(const char *folder) {
    char part[KG_PATH_SIZE];
    size_t length = av_strlcpy(part, folder, sizeof part) % sizeof part;
    while (length && (part[length - 1] != '/' || access(part, F_OK) != 0))
        part[--length] = '\0';
    return length;
}

// An errno value. ENOENT if the last holder removed the lock, or its folder, meanwhile.
static int try_lock(kg_destination *self) {
    int error = kg_path_try_folders(self->lock_path);
    if (error)
        return error;
    if ((self->lock = open(self->lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)) < 0)
        return errno;
    struct stat held, named;
    // Some cluster file systems have no locks, and give another error.
    if (flock(self->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        error = EWOULDBLOCK;
    else if (fstat(self->lock, &held) || stat(self->lock_path, &named) ||
             held.st_ino != named.st_ino)
        error = ENOENT;
    if (error)
        close(self->lock);
    return error;
}

kg_status kg_destination_lock(kg_destination *self) {
    enum { MOST_TRIES = 100 };
    self->old_folders = existing_length(self->folder);
    int error = ENOENT;
    for (int i = 0; i < MOST_TRIES && error == ENOENT; i++)
        error = try_lock(self);
    self->is_locked = !error;
    note_last_run(self);
    if (error == EWOULDBLOCK)
        return kg_fail(self->log, KG_INVALID, "another run is writing %s", self->path);
    // A camera is still watched when the disk has no room even for the lock.
    if (self->appearance == KG_APPEARS_AT_ONCE && kg_is_full_disk(AVERROR(error)))
        return KG_OK;
    errno = error;
    return error ? cannot_write(self, self->path) : KG_OK;
}

// ---- Drafts ----

kg_status kg_destination_for_each_draft(const kg_destination *self, kg_draft_action *act,
                                        void *user) {
    struct dirent **files;
    int count = scandir(self->drafts, &files, NULL, NULL);
    if (count < 0)
        return errno == ENOENT ? KG_OK : cannot_write(self, self->drafts);
    kg_status status = KG_OK;
    for (int i = 0; i < count; free(files[i++])) {
        char path[2 * KG_PATH_SIZE];
        const char *name = files[i]->d_name;
        snprintf(path, sizeof path, "%s%s", self->drafts, name);
        if (!status && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            status = act(self, path, user);
    }
    free(files);
    return status;
}

static kg_status remove_draft(const kg_destination *self, const char *path, void *count) {
    ++*(int *)count;
    return unlink(path) == 0 ? KG_OK : cannot_write(self, path);
}

static bool is_main_draft(const kg_destination *self, const char *path) {
    return self->place && strcmp(path, self->draft) == 0;
}

static const char *place_of(const kg_destination *self, const char *draft,
                            char place[2 * KG_PATH_SIZE]) {
    snprintf(place, 2 * KG_PATH_SIZE, "%s%s", self->folder, basename(draft));
    return is_main_draft(self, draft) ? self->place : place;
}

static int move_new(const char *from, const char *to) {
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return 0;
    if (errno != EINVAL && errno != ENOSYS) // NFS lacks the flag.
        return -1;
    bool is_taken = access(to, F_OK) == 0;
    errno = EEXIST;
    return is_taken ? -1 : rename(from, to);
}

// A private file stays private when it is replaced.
static void copy_permissions(const char *from, const char *to) {
    struct stat old;
    if (stat(from, &old) == 0)
        chmod(to, old.st_mode & 0777);
}

static kg_status check_place(const kg_destination *self, const char *draft, void *user) {
    (void)user;
    char place[2 * KG_PATH_SIZE];
    return kg_path_check(place_of(self, draft, place), self->overwrite, self->log);
}

static kg_status move_draft(const kg_destination *self, const char *draft, void *moves_main) {
    char buffer[2 * KG_PATH_SIZE];
    const char *place = place_of(self, draft, buffer);
    if (is_main_draft(self, draft) != *(bool *)moves_main)
        return KG_OK;
    copy_permissions(place, draft);
    return (self->overwrite ? rename : move_new)(draft, place) ? cannot_write(self, place) : KG_OK;
}

typedef struct {
    const kg_destination *destination;
    kg_path_found *stayed;
    void *user;
    int64_t count, lowest, highest;
} older_files;

static void note_if_staying(void *user, const char *path) {
    older_files *older = user;
    char draft[2 * KG_PATH_SIZE];
    snprintf(draft, sizeof draft, "%s%s", older->destination->drafts, basename(path));
    if (access(draft, F_OK) == 0)
        return;
    int64_t number = kg_pattern_number(older->destination->pattern, path);
    older->lowest = older->count++ && older->lowest < number ? older->lowest : number;
    older->highest = older->highest > number ? older->highest : number;
    if (older->stayed)
        older->stayed(older->user, path);
}

kg_status kg_destination_publish(const kg_destination *self, kg_path_found *stayed, void *user) {
    older_files older = {self, .stayed = stayed, .user = user};
    kg_destination_find(self, note_if_staying, &older);
    kg_status status = kg_destination_for_each_draft(self, check_place, NULL);
    for (int pass = 0; pass < 2 && !status; pass++) // A playlist follows what it lists.
        status = kg_destination_for_each_draft(self, move_draft, &(bool){pass});
    if (!status && older.count && self->overwrite)
        kg_log(self->log, KG_LOG_WARNING,
               "kept %" PRId64 " older file%s of %s that this run did not write, numbered %" PRId64
               " to %" PRId64 ": they may be another piece's",
               older.count, older.count == 1 ? "" : "s", self->pattern, older.lowest,
               older.highest);
    return status;
}

// ---- From opening to closing ----

static bool find_free_name(char name[KG_PATH_SIZE], const char *path) {
    char pattern[KG_PATH_SIZE];
    return kg_pattern_beside(pattern, path, kg_path_ending(path)) &&
           kg_path_numbered(name, pattern, kg_pattern_find(pattern, NULL, NULL) + 1);
}

// For a live run, whose file cannot go on in the earlier one. A playlist of its own kind can.
static kg_status make_way(kg_destination *self) {
    char name[KG_PATH_SIZE];
    if (self->pattern)
        return kg_path_check(self->path, self->overwrite || kg_is_live_playlist(self->path),
                             self->log);
    self->is_taken = false;
    if (self->overwrite) {
        self->is_set_aside =
            !kg_path_try_folders(self->drafts) && rename(self->place, self->draft) == 0;
        return self->is_set_aside ? KG_OK : cannot_write(self, self->path);
    }
    if (!find_free_name(name, self->path))
        return kg_fail(self->log, KG_INVALID, "%s: the name is too long", self->path);
    kg_log(self->log, KG_LOG_INFO, "%s exists, so this run writes %s", self->path, name);
    self->place = self->write_to = print(self, "%s", name);
    return self->arena.failed ? kg_out_of_memory(self->log) : KG_OK;
}

kg_status kg_destination_begin(kg_destination *self) {
    int cleared = 0;
    kg_status status = kg_destination_for_each_draft(self, remove_draft, &cleared);
    if (!status && cleared && self->is_locked &&
        ftruncate(self->lock, 0) != 0) // A receipt may have spoken of them.
        status = cannot_write(self, self->lock_path);
    if (status)
        return status;
    bool has_file = self->place && access(self->place, F_OK) == 0;
    int64_t highest = kg_destination_find(self, NULL, NULL);
    self->write_to = self->path;
    self->is_taken = has_file;
    if (self->appearance == KG_APPEARS_AT_ONCE) {
        self->first_number = highest + 1;
        return has_file && !kg_is_log(self->path) ? make_way(self) : KG_OK;
    }
    self->is_drafted = self->appearance == KG_APPEARS_WHOLE || has_file || highest >= 0;
    self->write_to = self->is_drafted ? self->draft : self->path;
    return self->is_drafted ? kg_path_make_folders(self->drafts, self->log) : KG_OK;
}

static kg_status check_names(const kg_destination *self) {
    bool may_exist = self->overwrite || self->appearance == KG_APPEARS_AT_ONCE;
    kg_status status =
        self->path == self->pattern ? KG_OK : kg_path_check(self->path, may_exist, self->log);
    return status || !self->pattern ? status
                                    : kg_pattern_check(self->pattern, may_exist, self->log);
}

kg_status kg_destination_open(kg_destination *self) {
    self->write_to = self->path;
    if (!kg_is_file_output(self->path) || kg_path_is_draft(self->path))
        return KG_OK;
    kg_status status = check_names(self);
    if (!status)
        status = kg_destination_locate(self);
    if (!status)
        status = kg_destination_lock(self);
    if (!status)
        status = check_names(self); // Another run may have finished meanwhile.
    return status ? status : kg_destination_begin(self);
}

void kg_destination_note_created(kg_destination *self) {
    struct stat file;
    if (self->is_locked && !self->is_drafted && !self->is_taken && self->place &&
        stat(self->place, &file) == 0)
        self->created = file.st_ino;
}

static void remove_created(const kg_destination *self) {
    struct stat file;
    if (self->created && stat(self->place, &file) == 0 && file.st_ino == self->created)
        unlink(self->place);
}

static void keep_beside(const kg_destination *self, const char *file) {
    char name[KG_PATH_SIZE];
    if (find_free_name(name, self->path) && move_new(file, name) == 0)
        kg_log(self->log, KG_LOG_WARNING, "%s is as it was; what this run wrote is in %s",
               self->path, name);
}

// False if the earlier file could not be put back, and so is still among the drafts.
static bool settle_in_place(const kg_destination *self, kg_extent written) {
    if (written == KG_WROTE_NOTHING)
        remove_created(self);
    if (!self->is_set_aside)
        return true;
    bool has_new = access(self->place, F_OK) == 0;
    copy_permissions(self->draft, self->place);
    if (has_new && written == KG_WROTE_ALL)
        return true;
    if (has_new)
        keep_beside(self, self->place);
    if (move_new(self->draft, self->place) == 0)
        return true;
    kg_log(self->log, KG_LOG_WARNING, "the earlier %s is in %s", self->path, self->drafts);
    return false;
}

static kg_status settle_drafts(const kg_destination *self, kg_extent written) {
    kg_status status = written == KG_WROTE_ALL ? kg_destination_publish(self, NULL, NULL) : KG_OK;
    bool is_kept = status || (written == KG_WROTE_PART && self->keeps_part);
    if (is_kept && !self->pattern && move_new(self->draft, self->place) != 0)
        keep_beside(self, self->draft);
    return status;
}

static void remove_new_folders(const kg_destination *self) {
    char folder[KG_PATH_SIZE];
    size_t length = av_strlcpy(folder, self->folder, sizeof folder) % sizeof folder;
    for (; length > self->old_folders; folder[--length] = '\0')
        if (folder[length - 1] == '/')
            rmdir(folder);
}

static void unlock(kg_destination *self, bool keeps_drafts) {
    if (!self->is_locked)
        return;
    if (!keeps_drafts && !kg_destination_for_each_draft(self, remove_draft, &(int){0}))
        rmdir(self->drafts);
    if (lseek(self->lock, 0, SEEK_END) == 0)
        unlink(self->lock_path);
    close(self->lock);
    rmdir(print(self, "%s" HIDDEN, self->folder));
    self->is_locked = false;
}

kg_status kg_destination_close(kg_destination *self, kg_extent written) {
    kg_status status = KG_OK;
    if (self->is_locked || self->is_set_aside) {
        status = self->is_drafted ? settle_drafts(self, written) : KG_OK;
        unlock(self, !self->is_drafted && !settle_in_place(self, written));
        if (written == KG_WROTE_NOTHING)
            remove_new_folders(self);
    }
    kg_arena_free(&self->arena);
    return status;
}

kg_status kg_destination_close_after(kg_destination *self, kg_status status) {
    kg_status closed = kg_destination_close(self, status ? KG_WROTE_NOTHING : KG_WROTE_ALL);
    return status ? status : closed;
}

void kg_destination_release(kg_destination *self, bool keeps_drafts) {
    unlock(self, keeps_drafts);
    kg_arena_free(&self->arena);
}
