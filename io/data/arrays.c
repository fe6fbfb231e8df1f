#include "io/data/arrays.h"

#include "io/data/output.h"

#include <inttypes.h>
#include <libavutil/avstring.h>
#include <libavutil/macros.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "both formats are little-endian");

kg_status kg_flo_write(const char *path, const float *flow, int width, int height,
                       const kg_logger *log) {
    enum { HEADER_WORDS = 3, PIECE = 1 << 15 }; // A piece stays in the cache until it is written.
    const float unknown = 1e10f;
    const struct {
        char magic[4];
        int32_t width, height;
    } header = {{'P', 'I', 'E', 'H'}, width, height};
    kg_output *output;
    kg_status status = kg_output_open(&output, path, log);
    if (status)
        return status;
    float piece[PIECE];
    memcpy(piece, &header, sizeof header);
    size_t left = (size_t)width * height * 2;
    for (size_t used = HEADER_WORDS; left > 0; used = 0) {
        size_t count = FFMIN(left, PIECE - used);
        for (size_t i = 0; i < count; i++)
            piece[used + i] = isnan(flow[i]) ? unknown : flow[i];
        kg_output_write(output, piece, (used + count) * sizeof *piece);
        flow += count;
        left -= count;
    }
    return kg_output_close_whole(&output);
}

enum { NPY_HEADER_SIZE = 128, NPY_PREFIX_SIZE = 10 };

struct kg_npy {
    kg_output *output;
    int64_t count;
    size_t entry_size;
    char entry_shape[40];
};

// Always the same length, so that it can be rewritten as the array grows.
static void format_header(const kg_npy *npy, char header[NPY_HEADER_SIZE]) {
    static const unsigned char prefix[NPY_PREFIX_SIZE] = {
        0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, NPY_HEADER_SIZE - NPY_PREFIX_SIZE, 0};
    memcpy(header, prefix, sizeof prefix);
    int end = NPY_PREFIX_SIZE +
              snprintf(header + NPY_PREFIX_SIZE, NPY_HEADER_SIZE - NPY_PREFIX_SIZE,
                       "{'descr': '<f4', 'fortran_order': False, 'shape': (%" PRId64 ",%s)}",
                       npy->count, npy->entry_shape);
    memset(header + end, ' ', NPY_HEADER_SIZE - end);
    header[NPY_HEADER_SIZE - 1] = '\n';
}

kg_status kg_npy_open(kg_npy **npy, const char *path, const int *shape, int axes,
                      const kg_logger *log) {
    kg_npy *self = *npy = calloc(1, sizeof *self);
    if (!self)
        return kg_out_of_memory(log);
    self->entry_size = sizeof(float);
    for (int i = 0; i < axes; i++) {
        self->entry_size *= shape[i];
        av_strlcatf(self->entry_shape, sizeof self->entry_shape, i ? ", %d" : " %d", shape[i]);
    }
    char header[NPY_HEADER_SIZE];
    format_header(self, header);
    kg_status status = kg_output_open(&self->output, path, log);
    if (status == KG_OK)
        status = kg_output_write(self->output, header, sizeof header);
    if (status != KG_OK)
        kg_npy_close(npy);
    return status;
}

kg_status kg_npy_append(kg_npy *npy, const float *entries, int count) {
    // The data goes first, so the header never promises more than the file holds.
    kg_status status = kg_output_write(npy->output, entries, count * npy->entry_size);
    if (status != KG_OK)
        return status;
    char header[NPY_HEADER_SIZE];
    npy->count += count;
    format_header(npy, header);
    return kg_output_rewrite_start(npy->output, header, sizeof header);
}

kg_status kg_npy_close(kg_npy **npy) {
    kg_status status = *npy ? kg_output_close(&(*npy)->output) : KG_OK;
    free(*npy);
    *npy = NULL;
    return status;
}
