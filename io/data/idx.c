#include "io/data/idx.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <zlib.h>

enum { BYTES_IN_ONE_AXIS = 0x801, BYTES_IN_THREE_AXES = 0x803, MOST_PIXELS = 1 << 30 };

static kg_status check_stream(gzFile file, const char *path, const kg_logger *log) {
    int error = Z_OK;
    gzerror(file, &error);
    if (error == Z_OK)
        return KG_OK;
    return kg_fail(log, KG_FAILED, "%s: %s", path,
                   error == Z_ERRNO       ? strerror(errno)
                   : error == Z_BUF_ERROR ? "the file is truncated"
                                          : "the compressed data is damaged");
}

static kg_status read_header(kg_idx_images *images, gzFile file, const char *path,
                             const kg_logger *log) {
    uint32_t header[4] = {0};
    int size = gzread(file, header, sizeof header);
    if (check_stream(file, path, log))
        return KG_FAILED;
    if (ntohl(header[0]) == BYTES_IN_ONE_AXIS)
        return kg_fail(log, KG_FAILED, "%s: holds labels, where images are needed", path);
    if (size != sizeof header || ntohl(header[0]) != BYTES_IN_THREE_AXES)
        return kg_fail(log, KG_FAILED, "%s: not an IDX file of 8-bit images", path);
    uint32_t count = ntohl(header[1]), height = ntohl(header[2]), width = ntohl(header[3]);
    double pixels = (double)count * height * width;
    if (pixels < 1 || pixels > MOST_PIXELS)
        return kg_fail(log, KG_FAILED, "%s: %u images of %ux%u are %s", path, count, width, height,
                       pixels < 1 ? "nothing to read" : "over the limit of 1 GiB");
    *images = (kg_idx_images){(int)count, (int)width, (int)height, NULL};
    return KG_OK;
}

static kg_status read_pixels(kg_idx_images *images, gzFile file, const char *path, kg_arena *arena,
                             const kg_logger *log) {
    int area = images->width * images->height, size = images->count * area;
    images->pixels = kg_arena_alloc(arena, size + 1, 1);
    if (!images->pixels)
        return kg_out_of_memory(log);
    // Asking for a byte too many reaches gzip's checksum.
    int found = gzread(file, images->pixels, size + 1);
    if (check_stream(file, path, log))
        return KG_FAILED;
    if (found < size)
        return kg_fail(log, KG_FAILED, "%s: the file is truncated after %d of its %d images", path,
                       found / area, images->count);
    if (found > size)
        return kg_fail(log, KG_FAILED, "%s: the file goes on after its %d images", path,
                       images->count);
    return KG_OK;
}

kg_status kg_idx_read(kg_idx_images *images, const char *path, kg_arena *arena,
                      const kg_logger *log) {
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return kg_fail(log, KG_FAILED, "%s: %s", path, strerror(errno));
    kg_status status = read_header(images, file, path, log);
    if (!status)
        status = read_pixels(images, file, path, arena, log);
    gzclose(file);
    return status;
}
