#include "models/core/cpu.h"

#include <stdbool.h>
#include <stddef.h>

// How each feature that an instruction set `needs` is tested.
#if defined(__x86_64__)
#define HAS(feature) __builtin_cpu_supports(#feature) // And that the system saves its registers.
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#define HAS(feature) (getauxval(AT_HWCAP) & HWCAP_##feature)
#elif defined(__aarch64__)
#define HAS(feature) true // Every Apple silicon Mac has dot products.
#else
#error "kinegate runs on x86-64 and AArch64"
#endif

const char *const kg_cpu_names[] = {KG_CPU_NAMES, NULL};

#define IS_NATIVE(set, constant, test, ...) [constant] = true,
#define IS_USABLE(set, constant, test, ...) [constant] = (test),

kg_cpu kg_cpu_choose(kg_cpu cap) {
    const bool native[] = {KG_NATIVE_SETS(IS_NATIVE, 0)[KG_CPU_BEST] = true};
    const bool usable[KG_CPU_BEST + 1] = {KG_NATIVE_SETS(IS_USABLE, 0)};
    kg_cpu cpu = native[cap] ? cap : KG_CPU_C;
    while (!usable[cpu])
        cpu--;
    return cpu;
}
