#include "io/data/retention.h"

#include "common/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

typedef struct kg_recording {
    const char *path;
    double changed, bytes;
} recording;

bool kg_retention_unit(kg_retention_limits *limits, double count, const char *unit) {
    static const struct {
        const char *name;
        double seconds, bytes;
    } units[] = {{"s", 1, 0},        {"m", 60, 0},       {"min", 60, 0},    {"h", 3600, 0},
                 {"d", 86400, 0},    {"w", 604800, 0},   {"B", 0, 1},       {"kB", 0, 1e3},
                 {"MB", 0, 1e6},     {"GB", 0, 1e9},     {"TB", 0, 1e12},   {"KiB", 0, 0x1p10},
                 {"MiB", 0, 0x1p20}, {"GiB", 0, 0x1p30}, {"TiB", 0, 0x1p40}};
    for (int i = 0; i < KG_COUNT(units) && count > 0; i++) {
        // 500M would be a slip for megabytes, so an age's case counts.
        if (units[i].seconds > 0 && strcmp(unit, units[i].name) == 0)
            limits->seconds = fmin(limits->seconds, count * units[i].seconds);
        else if (units[i].bytes > 0 && strcasecmp(unit, units[i].name) == 0)
            limits->bytes = fmin(limits->bytes, count * units[i].bytes);
        else
            continue;
        return true;
    }
    return false;
}

static double seconds_of(struct timespec time) {
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void kg_recordings_add(void *recordings, const char *path) {
    kg_recordings *self = recordings;
    struct stat file;
    if (lstat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return;
    if (self->count == self->room) {
        recording *files = reallocarray(self->files, 2 * self->room + 64, sizeof *files);
        if (!files)
            return;
        self->files = files;
        self->room = 2 * self->room + 64;
    }
    char *copy = kg_arena_alloc(&self->arena, strlen(path) + 1, 1);
    if (copy)
        self->files[self->count++] = (recording){memcpy(copy, path, strlen(path) + 1),
                                                 seconds_of(file.st_mtim), (double)file.st_size};
}

static int newest_first(const void *first, const void *second) {
    const recording *one = first, *other = second;
    return one->changed != other->changed ? (one->changed < other->changed ? 1 : -1)
                                          : strverscmp(other->path, one->path);
}

// kg_descriptor_create holds a lock on a file for as long as it is open.
static bool is_being_written(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_locked = file >= 0 && flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (file >= 0)
        close(file);
    return is_locked;
}

int kg_recordings_prune(kg_recordings *self, kg_retention_limits limits) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (self->count)
        qsort(self->files, self->count, sizeof(recording), newest_first);
    int error = 0;
    double bytes = 0;
    for (size_t i = 0; i < self->count; i++) {
        const recording *each = &self->files[i];
        bytes += each->bytes;
        bool is_beyond =
            (i > 0 && bytes > limits.bytes) || seconds_of(now) - each->changed > limits.seconds;
        if (is_beyond && !is_being_written(each->path) && unlink(each->path) != 0 &&
            errno != ENOENT)
            error = errno;
    }
    kg_arena_free(&self->arena);
    free(self->files);
    *self = (kg_recordings){0};
    return error;
}
