// Images in the IDX format, as MNIST has them.
#pragma once

#include "common/memory.h"
#include "common/status.h"

#include <stdint.h>

typedef struct {
    int count, width, height;
    uint8_t *pixels; // [count][height][width]
} kg_idx_images;

// The file may be compressed with gzip. The pixels live in the arena.
kg_status kg_idx_read(kg_idx_images *images, const char *path, kg_arena *arena,
                      const kg_logger *log);
