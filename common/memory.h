// Many buffers with one lifetime: allocate them all, check `failed` once, free them together.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Zero-initialise before use. Not thread-safe.
typedef struct {
    void *newest;
    bool failed;
} kg_arena;

// Zeroed and aligned to 64 bytes. On failure gives null and sets `failed`.
void *kg_arena_alloc(kg_arena *arena, size_t count, size_t size);
void kg_arena_free(kg_arena *arena);

static inline float *kg_arena_floats(kg_arena *arena, size_t count) {
    return kg_arena_alloc(arena, count, sizeof(float));
}
