#include "pipeline/api/compute.h"

#include "common/numbers.h"
#include "config/option.h"
#include "pipeline/kinegate.h"

kg_status kg_compute_open(kg_compute *compute, int threads, const char *cpu, const kg_logger *log) {
    const kg_option row = {.name = "cpu", .type = KG_CHOICE, .choices = kg_cpu_names};
    int cap = KG_CPU_BEST;
    kg_arena arena = {0};
    kg_status status = cpu ? kg_option_parse(&row, &cap, cpu, &arena, log) : KG_OK;
    kg_arena_free(&arena);
    if (status)
        return status;
    int size = kg_min(threads > 0 ? threads : kg_core_count(), KG_MOST_THREADS);
    *compute = (kg_compute){kg_cpu_choose((kg_cpu)cap), kg_pool_open(size)};
    return compute->pool ? KG_OK : kg_fail(log, KG_FAILED, "cannot start %d threads", size);
}

void kg_compute_close(kg_compute *compute) {
    kg_pool_close(&compute->pool);
}
