#include "io/system/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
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

int kg_descriptor_create(kg_descriptor *file, const char *path, bool overwrite) {
    // Linux would open such a path anew, which waits for ever if the pipe's reader has gone.
    const char *number = "1";
    if (strcmp(path, "-") == 0 || av_strstart(path, "/dev/fd/", &number)) {
        int error = adopt(file, fcntl((int)strtol(number, NULL, 10), F_DUPFD_CLOEXEC, 0));
        file->is_regular = false; // It may be appending to a file that is not ours to cut.
        return error;
    }
    struct stat status;
    bool is_special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    int existing = overwrite || is_special ? O_TRUNC : O_EXCL;
    return adopt(file, open(path, O_WRONLY | O_CREAT | O_CLOEXEC | existing, 0666));
}

static bool is_ready(const kg_descriptor *file, short event) {
    return poll(&(struct pollfd){.fd = file->number, .events = event}, 1, POLL_MILLISECONDS) > 0;
}

int kg_descriptor_write(kg_descriptor *file, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t written = write(file->number, (const char *)bytes + done, size - done);
        if (written >= 0)
            done += written;
        else if (errno == EAGAIN)
            is_ready(file, POLLOUT);
        else if (errno != EINTR)
            return AVERROR(errno);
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

#if LIBAVFORMAT_VERSION_MAJOR >= 61
typedef const uint8_t written_byte;
#else
typedef uint8_t written_byte;
#endif

static int write_bytes(void *context, written_byte *bytes, int size) {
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
    if (file->is_regular && ftruncate(file->number, file->whole) == 0)
        lseek(file->number, file->whole, SEEK_SET);
}

int kg_descriptor_close(kg_descriptor *file) {
    if (file->io)
        av_freep(&file->io->buffer);
    avio_context_free(&file->io);
    int error = file->is_open && close(file->number) != 0 && errno != EINTR ? AVERROR(errno) : 0;
    *file = (kg_descriptor){0};
    return error;
}
