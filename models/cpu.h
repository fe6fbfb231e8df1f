// Which kernels run, and on which threads.
#pragma once

#include "common/pool.h"

typedef enum { KG_CPU_C, KG_CPU_AVX2, KG_CPU_AVX512, KG_CPU_NEON, KG_CPU_BEST } kg_cpu;

// In the enum's order, null-terminated: "c", "avx2", "avx512", "neon", "auto".
extern const char *const kg_cpu_names[];

// The best level that this machine has, up to `cap`. A cap of another architecture gives KG_CPU_C.
kg_cpu kg_cpu_choose(kg_cpu cap);

typedef struct {
    kg_cpu cpu;    // From kg_cpu_choose.
    kg_pool *pool; // Null for the calling thread alone.
} kg_compute;

// A file in kernels/ is compiled once for each instruction set, and defines the table
// KG_KERNEL_TABLE(name). This defines `const type *name(kg_cpu)`, which picks one.
#if defined(__x86_64__)
#define KG_KERNEL_CHOOSER(type, name)                                                              \
    extern const type name##_c, name##_avx2, name##_avx512;                                        \
    const type *name(kg_cpu cpu) {                                                                 \
        return cpu == KG_CPU_AVX512 ? &name##_avx512                                               \
               : cpu == KG_CPU_AVX2 ? &name##_avx2                                                 \
                                    : &name##_c;                                                   \
    }
#elif defined(__aarch64__)
#define KG_KERNEL_CHOOSER(type, name)                                                              \
    extern const type name##_c, name##_neon;                                                       \
    const type *name(kg_cpu cpu) {                                                                 \
        return cpu == KG_CPU_NEON ? &name##_neon : &name##_c;                                      \
    }
#else
#error "kinegate runs on x86-64 and AArch64"
#endif
