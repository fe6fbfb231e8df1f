#include "io/system/descriptor.h"

#include "io/system/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUFFER_SIZE = 1 << 16, POLL_MILLISECONDS = 100 };

static int adopt(kg_descriptor *file, int number) {
    struct stat status;
    if (number < 0)
        return AVERROR(errno);
    file->is_open = true;
    file->number = number;
    file->is_regular = fstat(number, &status) == 0 && S_ISREG(status.st_mode);
    return 0;
}

int kg_descriptor_open(kg_descriptor *file, const char *path, const atomic_bool *stop) {
    file->stop = stop;
    if (strcmp(path, "-") == 0)
        return adopt(file, fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
    return adopt(file, open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

// Call after each poll that finds a pipe stalled.
static bool gives_up(int *polls_since_stop) {
    return kg_is_stopped(kg_write_policy_get()->stop) &&
           ++*polls_since_stop >= 1000 / POLL_MILLISECONDS;
}

// The flags of an inherited pipe are shared with other programs. Linux gives us one of our own.
static int adopt_inherited(kg_descriptor *file, int number) {
    char path[32];
    struct stat status;
    if (fstat(number, &status) != 0)
        return AVERROR(errno);
    snprintf(path, sizeof path, "/proc/self/fd/%d", number);
    bool is_pipe = S_ISFIFO(status.st_mode) && (fcntl(number, F_GETFL) & O_ACCMODE) != O_RDONLY;
    int own = is_pipe ? open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    int error = adopt(file, own >= 0 ? own : fcntl(number, F_DUPFD_CLOEXEC, 0));
    file->may_block = own < 0 && !file->is_regular;
    file->is_regular = false; // It may be appending to a file that is not ours to cut.
    return error;
}

static int open_special(kg_descriptor *file, const char *path, bool is_pipe) {
    int number, polls = 0;
    while ((number = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC)) < 0 && is_pipe &&
           errno == ENXIO) {
        poll(NULL, 0, POLL_MILLISECONDS);
        if (gives_up(&polls))
            return KG_ERROR_STALLED;
    }
    return adopt(file, number);
}

int kg_descriptor_create(kg_descriptor *file, const char *path) {
    if (kg_path_is_descriptor(path)) {
        const char *name = av_basename(path);
        return adopt_inherited(file, av_isdigit(*name)             ? (int)strtol(name, NULL, 10)
                                     : strcmp(name, "stderr") == 0 ? STDERR_FILENO
                                                                   : STDOUT_FILENO);
    }
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return open_special(file, path, S_ISFIFO(status.st_mode));
    char place[KG_PATH_SIZE];
    kg_path_follow(place, path);
    int error = adopt(file, open(place, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (error >= 0)
        flock(file->number, LOCK_SH | LOCK_NB);
    return error;
}

int kg_descriptor_append(kg_descriptor *file, const char *path) {
    int error = adopt(file, open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
    if (error >= 0)
        file->whole = lseek(file->number, 0, SEEK_END);
    return error;
}

int kg_descriptor_create_temporary(kg_descriptor *file) {
    const char *folder = getenv("TMPDIR");
    char path[KG_PATH_SIZE];
    snprintf(path, sizeof path, "%s/kinegate-XXXXXX", folder && *folder ? folder : P_tmpdir);
    int error = adopt(file, mkostemp(path, O_CLOEXEC));
    if (error >= 0)
        unlink(path);
    return error;
}

static bool is_ready(const kg_descriptor *file, short event) {
    return poll(&(struct pollfd){.fd = file->number, .events = event}, 1, POLL_MILLISECONDS) > 0;
}

// As write, but it never waits for long.
static ssize_t write_some(const kg_descriptor *file, const char *bytes, size_t size) {
    if (file->is_regular || is_ready(file, POLLOUT))
        return write(file->number, bytes, file->may_block ? FFMIN(size, PIPE_BUF) : size);
    return 0;
}

int kg_descriptor_write(kg_descriptor *file, const void *bytes, size_t size) {
    int polls = 0;
    for (size_t done = 0; done < size;) {
        ssize_t written = write_some(file, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EAGAIN && errno != EINTR)
            return AVERROR(errno);
        if (written == 0 && gives_up(&polls))
            return KG_ERROR_STALLED;
        done += FFMAX(written, 0);
    }
    return 0;
}

static int read_bytes(void *context, uint8_t *bytes, int size) {
    kg_descriptor *file = context;
    while (!kg_is_stopped(file->stop)) {
        if (!is_ready(file, POLLIN))
            continue;
        ssize_t count = read(file->number, bytes, size);
        if (count >= 0)
            return count ? (int)count : AVERROR_EOF;
        if (errno != EAGAIN && errno != EINTR)
            return AVERROR(errno);
    }
    return AVERROR_EXIT;
}

static int write_bytes(void *context, kg_written_byte *bytes, int size) {
    int error = kg_descriptor_write(context, bytes, size);
    return error < 0 ? error : size;
}

static int64_t seek(void *context, int64_t offset, int whence) {
    const kg_descriptor *file = context;
    struct stat status;
    if (whence == AVSEEK_SIZE)
        return fstat(file->number, &status) == 0 ? status.st_size : AVERROR(errno);
    off_t position = lseek(file->number, offset, whence & ~AVSEEK_FORCE);
    return position < 0 ? AVERROR(errno) : position;
}

int kg_descriptor_wrap(kg_descriptor *file, bool writes) {
    uint8_t *buffer = av_malloc(BUFFER_SIZE);
    if (buffer)
        file->io = avio_alloc_context(buffer, BUFFER_SIZE, writes, file, writes ? NULL : read_bytes,
                                      writes ? write_bytes : NULL, file->is_regular ? seek : NULL);
    if (file->io)
        return 0;
    av_free(buffer);
    return AVERROR(ENOMEM);
}

void kg_descriptor_mark_whole(kg_descriptor *file) {
    if (file->is_regular)
        file->whole = lseek(file->number, 0, SEEK_CUR);
}

void kg_descriptor_cut_back(kg_descriptor *file) {
    file->was_cut_back = true;
    if (file->is_regular && ftruncate(file->number, file->whole) == 0)
        lseek(file->number, file->whole, SEEK_SET);
}

int kg_descriptor_close(kg_descriptor *file) {
    if (file->io)
        av_freep(&file->io->buffer);
    avio_context_free(&file->io);
    int error = file->is_open && close(file->number) != 0 && errno != EINTR ? AVERROR(errno) : 0;
    if (!error && file->whole > 0 && !file->was_cut_back)
        kg_write_success();
    *file = (kg_descriptor){0};
    return error;
}
