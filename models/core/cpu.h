// Which kernels run, and on which threads.
#pragma once

#include "common/pool.h"
#include "models/instruction_sets.h" // Written by models/kernels/sets.cmake.

// KG_CPU_C, then KG_CPU_AVX2 and the other instruction sets by rank, and last KG_CPU_BEST.
typedef enum { KG_CPU_CONSTANTS } kg_cpu;

// In the enum's order, null-terminated: "c", "avx2" and so on, then "auto".
extern const char *const kg_cpu_names[];

// The best level that this machine has, up to `cap`. A cap of another architecture gives KG_CPU_C.
kg_cpu kg_cpu_choose(kg_cpu cap);

typedef struct {
    kg_cpu cpu;    // From kg_cpu_choose.
    kg_pool *pool; // Null for the calling thread alone.
} kg_compute;

// A file in kernels/ is compiled once for each instruction set, and defines the table
// KG_KERNEL_TABLE(name). This defines `const type *name(kg_cpu)`, which picks one.
#define KG_KERNEL_CHOOSER(type, name)                                                              \
    KG_NATIVE_SETS(KG_DECLARE_TABLE, type, name)                                                   \
    const type *name(kg_cpu cpu) {                                                                 \
        static const type *const tables[KG_CPU_BEST] = {KG_NATIVE_SETS(KG_LIST_TABLE, name)};      \
        return tables[cpu];                                                                        \
    }
#define KG_DECLARE_TABLE(set, constant, usable, type, name) extern const type name##_##set;
#define KG_LIST_TABLE(set, constant, usable, name) [constant] = &name##_##set,
