#include "pipeline/training/papers/probing.h"

#include "common/numbers.h"
#include "models/core/logistic.h"

#include <stdatomic.h>
#include <string.h>

static const char *const NAMES[] = {"first_pair", "second_pair", "both_pairs", "second_layer"};

typedef struct {
    const kg_supply *supply;
    kg_part part;
    int count;
    uint8_t *labels;
    int sizes[KG_PROBE_INPUTS]; // Zero for one that the model lacks.
    // For all training sequences, and after the fit for one block of each worker.
    float *features[KG_PROBE_INPUTS];
    kg_arena arenas[KG_PROBE_INPUTS];
    kg_logistic probes[KG_PROBE_INPUTS];
    atomic_int hits[KG_PROBE_INPUTS];
} probing;

static void copy_mappings(const kg_unrolled *batch, kg_probe_input descriptor, float *features) {
    const kg_rollout *rollout = &batch->links[0].rollout;
    kg_hgae_shape shape = batch->model->shape;
    const float *first = shape.second.units ? rollout->earlier.mapping : rollout->latest.mapping;
    const float *const sources[KG_PROBE_INPUTS][2] = {{first},
                                                      {rollout->latest.mapping},
                                                      {first, rollout->latest.mapping},
                                                      {rollout->second.mapping}};
    size_t units = descriptor == KG_SECOND_LAYER ? shape.second.units : shape.first.units;
    for (int n = 0; n < batch->count; n++)
        for (int i = 0; i < 2 && sources[descriptor][i]; i++, features += units)
            memcpy(features, sources[descriptor][i] + n * units, units * sizeof(float));
}

static void describe_block(void *context, int block, int worker) {
    probing *p = context;
    int capacity = p->supply->capacity, first = block * capacity,
        count = kg_min(capacity, p->count - first);
    const kg_desk *desk = kg_supply_in_order(p->supply, worker, p->part, first, count, 0);
    kg_unrolled_predict(&desk->batch);
    bool fitted = p->part != KG_TRAINING;
    if (!fitted)
        memcpy(p->labels + first, desk->labels, count);
    for (kg_probe_input i = 0; i < KG_PROBE_INPUTS; i++) {
        if (!p->sizes[i])
            continue;
        float *features =
            p->features[i] + (size_t)(fitted ? worker * capacity : first) * p->sizes[i];
        copy_mappings(&desk->batch, i, features);
        if (fitted)
            p->hits[i] += kg_logistic_hits(&p->probes[i], features, desk->labels, count);
    }
}

static void describe(probing *p, kg_part part, int count) {
    p->part = part;
    p->count = count;
    for (int i = 0; i < KG_PROBE_INPUTS; i++)
        p->hits[i] = 0;
    kg_pool_run(p->supply->training->request->compute.pool,
                kg_divide_up(count, p->supply->capacity), describe_block, p);
}

static void fit(void *context, int i, int worker) {
    (void)worker;
    probing *p = context;
    if (p->sizes[i])
        p->probes[i] = kg_logistic_fit(&p->arenas[i], p->features[i], p->labels, p->count,
                                       p->sizes[i], KG_SOURCE_CLASSES);
}

static bool lacks_memory(const probing *p) {
    bool failed = false;
    for (int i = 0; i < KG_PROBE_INPUTS; i++)
        failed = failed || p->arenas[i].failed;
    return failed;
}

kg_status kg_probe_mappings(const kg_supply *supply, const int counts[KG_PARTS],
                            kg_accuracies *accuracies) {
    kg_pool *pool = supply->training->request->compute.pool;
    int lower = supply->model->shape.first.units, upper = supply->model->shape.second.units;
    probing p = {.supply = supply,
                 .sizes = {lower, upper ? lower : 0, upper ? 2 * lower : 0, upper}};
    size_t rows = kg_max(counts[KG_TRAINING], kg_pool_size(pool) * supply->capacity);
    p.labels = kg_arena_alloc(&p.arenas[0], rows, 1);
    for (int i = 0; i < KG_PROBE_INPUTS; i++)
        p.features[i] = kg_arena_floats(&p.arenas[i], rows * p.sizes[i]);
    if (!lacks_memory(&p)) {
        describe(&p, KG_TRAINING, counts[KG_TRAINING]);
        kg_pool_run(pool, KG_PROBE_INPUTS, fit, &p);
    }
    bool failed = lacks_memory(&p);
    for (kg_part part = KG_VALIDATION; part < KG_PARTS && !failed; part++) {
        describe(&p, part, counts[part]);
        for (int i = 0; i < KG_PROBE_INPUTS; i++)
            accuracies->percent[part][i] =
                p.sizes[i] && p.count ? 100.0 * p.hits[i] / p.count : NAN;
    }
    for (int i = 0; i < KG_PROBE_INPUTS; i++)
        kg_arena_free(&p.arenas[i]);
    return failed ? kg_out_of_memory(supply->training->log) : KG_OK;
}

double kg_top_accuracy(const double percent[KG_PROBE_INPUTS]) {
    return percent[isnan(percent[KG_SECOND_LAYER]) ? KG_FIRST_PAIR : KG_SECOND_LAYER];
}

void kg_record_accuracies(kg_record *record, const double percent[KG_PROBE_INPUTS]) {
    kg_record_number(record, "accuracy", kg_top_accuracy(percent));
    if (isnan(percent[KG_BOTH_PAIRS]))
        return;
    kg_record_group(record, "descriptors", true);
    for (int i = 0; i < KG_PROBE_INPUTS; i++)
        kg_record_number(record, NAMES[i], percent[i]);
    kg_record_end(record);
}
