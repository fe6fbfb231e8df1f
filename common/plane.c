#include "common/plane.h"

#include "common/numbers.h"

#include <string.h>

kg_plane kg_plane_alloc(kg_arena *arena, int width, int height, int margin) {
    // An odd count of cache lines keeps a column of pixels out of a single cache set.
    ptrdiff_t stride = kg_round_up(width + 2 * margin, 64) | 64;
    uint8_t *block = kg_arena_alloc(arena, height + 2 * margin, stride);
    return (kg_plane){block ? block + margin * stride + margin : NULL, stride, width, height};
}

kg_picture kg_picture_alloc(kg_arena *arena, int width, int height) {
    kg_picture picture = {.planes = {kg_plane_alloc(arena, width, height, 0)}};
    for (int i = 1; i < 3; i++)
        picture.planes[i] = kg_plane_alloc(arena, (width + 1) / 2, (height + 1) / 2, 0);
    return picture;
}

void kg_plane_copy(const kg_plane *target, const kg_plane *source) {
    for (int y = 0; y < target->height; y++)
        memcpy(kg_plane_row(target, y), kg_plane_row(source, y), target->width);
}

void kg_plane_extend_rows(const kg_plane *plane, int margin, int first, int end) {
    for (int y = first; y < end; y++) {
        uint8_t *row = kg_plane_row(plane, y);
        memset(row - margin, row[0], margin);
        memset(row + plane->width, row[plane->width - 1], margin);
    }
    size_t length = plane->width + 2 * margin;
    int last = plane->height - 1;
    for (int y = 1; y <= margin && first == 0; y++)
        memcpy(kg_plane_row(plane, -y) - margin, kg_plane_row(plane, 0) - margin, length);
    for (int y = 1; y <= margin && end > last; y++)
        memcpy(kg_plane_row(plane, last + y) - margin, kg_plane_row(plane, last) - margin, length);
}

void kg_plane_extend(const kg_plane *plane, int margin) {
    kg_plane_extend_rows(plane, margin, 0, plane->height);
}

float kg_plane_mean(const kg_plane *plane, int left, int top, int right, int bottom) {
    int64_t sum = 0;
    right = kg_max(right, left + 1);
    bottom = kg_max(bottom, top + 1);
    for (int y = top; y < bottom; y++)
        for (int x = left; x < right; x++)
            sum += kg_plane_row(plane, y)[x];
    return (float)sum / (float)((right - left) * (bottom - top));
}
