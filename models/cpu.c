#include "models/cpu.h"

#include <stdbool.h>
#include <stddef.h>

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

const char *const kg_cpu_names[] = {"c", "avx2", "avx512", "neon", "auto", NULL};

kg_cpu kg_cpu_choose(kg_cpu cap) {
#if defined(__x86_64__)
    // These built-ins also check that the system saves the wide registers.
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    bool avx512 = avx2 && __builtin_cpu_supports("avx512vnni") &&
                  __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512vl");
    if (cap == KG_CPU_C || cap == KG_CPU_NEON || !avx2)
        return KG_CPU_C;
    return avx512 && cap != KG_CPU_AVX2 ? KG_CPU_AVX512 : KG_CPU_AVX2;
#else
#ifdef __linux__
    bool dot_product = getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#else
    bool dot_product = true; // Every Apple silicon Mac has it.
#endif
    return dot_product && (cap == KG_CPU_NEON || cap == KG_CPU_BEST) ? KG_CPU_NEON : KG_CPU_C;
#endif
}
