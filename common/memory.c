#include "common/memory.h"

#include <stdint.h>
#include <stdlib.h>

enum { ALIGNMENT = 64 };

void *kg_arena_alloc(kg_arena *arena, size_t count, size_t size) {
    // calloc leaves large blocks untouched, so a buffer that is never used costs nothing.
    bool fits = !size || count <= PTRDIFF_MAX / 2 / size;
    void **block = fits ? calloc(1, count * size + sizeof(void *) + ALIGNMENT) : NULL;
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    *block = arena->newest;
    arena->newest = block;
    char *start = (char *)(block + 1);
    return start + (-(uintptr_t)start & (ALIGNMENT - 1));
}

void kg_arena_free(kg_arena *arena) {
    while (arena->newest) {
        void **block = arena->newest;
        arena->newest = *block;
        free(block);
    }
    arena->failed = false;
}
