// The fused cfgRBM kernel's time a pair, beside the time that its multiplications alone would take
// at the rate measured for this core.
#include "common/clock.h"
#include "common/random.h"
#include "models/velocity/kernels.h"
#include "tests/bench/log.h"

#include <cblas.h>

enum { PAIRS = 256, CALLS = 200, TRIES = 20, CHAINS = 12, LOOPS = 100000, VNNI_LANES = 16 };

static double seconds_a_pair(const kg_folded_cfgrbm *model, kg_cpu cpu) {
    static uint8_t pixels[2 * PAIRS * KG_PATCH_AREA];
    kg_shift_moments moments[PAIRS];
    kg_random random = {1};
    for (int i = 0; i < KG_COUNT(pixels); i++)
        pixels[i] = (uint8_t)kg_random_bits(&random);
    double best = INFINITY;
    for (int try = 0; try < TRIES; try++) {
        double began = kg_seconds();
        for (int call = 0; call < CALLS; call++)
            kg_classify_kernels_for(cpu)->classify_pairs(model, pixels, pixels + sizeof pixels / 2,
                                                         PAIRS, moments);
        best = fmin(best, (kg_seconds() - began) / (CALLS * PAIRS));
    }
    return best;
}

#ifdef __x86_64__
#define CHAINED(instruction)                                                                       \
    __asm__ volatile("vzeroall\n1:\n.irp r,0,1,2,3,4,5,6,7,8,9,10,11\n" instruction                \
                     " %%zmm15, %%zmm15, %%zmm\\r\n.endr\ndec %0\njnz 1b\nvzeroall"                \
                     : "+r"(loops)::"cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6",  \
                       "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14",        \
                       "xmm15")

static double seconds_an_instruction(bool bytes) {
    double best = INFINITY;
    for (int try = 0; try < TRIES; try++) {
        double began = kg_seconds();
        long loops = LOOPS;
        bytes ? ({ CHAINED("vpdpbusd"); }) : ({ CHAINED("vfmadd231ps"); });
        best = fmin(best, (kg_seconds() - began) / (CHAINS * LOOPS));
    }
    return best;
}

static double seconds_at_peak(const kg_folded_cfgrbm *model) {
    int dots = 2 * model->filters.count * KG_PATCH_AREA / 4;
    int factors = 8 * model->filter_pairs, pooling = 2 * model->unit_pairs * model->filter_pairs;
    int posterior = 4 * model->unit_pairs * KG_LABELS;
    return (dots * seconds_an_instruction(true) +
            (factors + pooling + posterior) * seconds_an_instruction(false)) /
           VNNI_LANES;
}
#endif

int main(void) {
    kg_velocity_model model = {0};
    if (kg_velocity_model_load(&model, "builtin", &BENCH_LOG))
        return 1;
    openblas_set_num_threads(1);
    puts("| Kernel | ns a pair | Share of peak |\n|---|---|---|");
    for (kg_cpu cpu = 0; cpu < KG_CPU_BEST; cpu++) {
        if (kg_cpu_choose(cpu) != cpu)
            continue;
        double seconds = seconds_a_pair(&model.folded, cpu);
        printf("| %s | %.0f | ", kg_cpu_names[cpu], 1e9 * seconds);
#ifdef __x86_64__
        if (cpu == KG_CPU_AVX512)
            printf("%.0f%%", 100 * seconds_at_peak(&model.folded) / seconds);
#endif
        puts(" |");
    }
    kg_velocity_model_free(&model);
    return 0;
}
