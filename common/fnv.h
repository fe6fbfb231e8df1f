// The FNV-1a hash. Receipts hold its results, so it may not change.
#pragma once

#include <stdint.h>
#include <string.h>

#define KG_FNV_EMPTY UINT64_C(0xcbf29ce484222325)

static inline uint64_t kg_fnv_bytes(uint64_t hash, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): a false alarm.
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
    return hash;
}

static inline uint64_t kg_fnv_text(uint64_t hash, const char *text) {
    return kg_fnv_bytes(hash, text, strlen(text) + 1);
}
