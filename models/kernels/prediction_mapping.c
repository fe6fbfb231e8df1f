// The whole HGAE for LANES cells at a time, from pixels to controls, without leaving the cache.
#include "models/kernels/prediction_vector_factors.h"
#include "models/prediction/fused.h"

enum {
    WIDEST = KG_WIDEST_LAYER,
    MOST_POOLED =
        WIDEST + KG_VECTOR_PRODUCTS * KG_MOST_VECTOR_FACTORS + KG_LAG_PRODUCTS + KG_FEATURES + 1
};

typedef struct {
    floats patch_factors[WIDEST]; // U x, contrast-normalised.
    floats drives[WIDEST], mapping[WIDEST + 1];
    floats second_factors[WIDEST], second_gates[WIDEST];
    floats outputs[KG_CONTROLS + WIDEST + KG_LAYER_BLOCK];
    cell_vectors vectors;
    floats x, y;
} group;

KERNEL floats observed(const kg_mapping_job *job, int feature, int at) {
    return lanes_load(kg_observed(job->seen, feature, at));
}

KERNEL void squash(const floats *drives, int count, floats *mapping) {
    for (int i = 0; i < count; i++)
        mapping[i] = drives[i] * lanes_reciprocal(1 + lanes_abs(drives[i]));
}

KERNEL void load_lag_products(const kg_observation *seen, int at, floats *products) {
    for (int first = 0; first < KG_LAG_PRODUCTS; first += LANES) {
        ints square[LANES];
        for (int lane = 0; lane < LANES; lane++)
            square[lane] = (ints)lanes_load(seen->lag_products +
                                            (size_t)(at + lane) * KG_LAG_PRODUCTS + first);
        lanes_transpose(square);
        memcpy(products + first, square, sizeof square);
    }
}

// Adds a layer's side inputs and a constant after the `count` products of its gate. Gives the new
// count.
static int add_side_inputs(const kg_mapping_job *job, int at, const group *cells, int layer,
                           floats *inputs, int count) {
    const kg_side_inputs *side = &job->fused->sides[layer];
    multiply_vectors(&job->fused->vector_factors[layer], &cells->vectors, inputs + count);
    count += side->vector_products;
    if (side->lag_products)
        load_lag_products(job->seen, at, inputs + count);
    count += side->lag_products;
    for (int i = 0; i < side->feature_count; i++)
        inputs[count++] = observed(job, side->features[i], at);
    inputs[count++] = lanes_all(1);
    return count;
}

static void encode_first(const kg_mapping_job *job, int at, group *cells) {
    const kg_observation *seen = job->seen;
    const kg_fused *fused = job->fused;
    patch patches[LANES], changes[LANES];
    int x = at % seen->columns, y = at / seen->columns;
    for (int lane = 0; lane < LANES; lane++) {
        // Padding lanes read the margin under the last row.
        int top = kg_min(y, seen->rows) * KG_CELL, ahead = top + KG_CELL + x % KG_CELL;
        __builtin_prefetch(kg_plane_row(&seen->luma, ahead) + x * KG_CELL);
        __builtin_prefetch(kg_plane_row(&seen->change, ahead) + x * KG_CELL);
        patch_copy(&patches[lane], kg_plane_row(&seen->luma, top) + x * KG_CELL, seen->luma.stride);
        patch_copy(&changes[lane], kg_plane_row(&seen->change, top) + x * KG_CELL,
                   seen->change.stride);
        if (++x == seen->columns) {
            x = 0;
            y++;
        }
    }
    floats inputs[MOST_POOLED];
    layer_filter(&fused->patch_filters, patches, cells->patch_factors);
    layer_filter(&fused->change_filters, changes, inputs);
    floats patch_scale = observed(job, KG_FEATURE_PATCH_SCALE, at);
    floats change_scale = observed(job, KG_FEATURE_CHANGE_SCALE, at);
    for (int f = 0; f < fused->sizes.factors; f++) {
        cells->patch_factors[f] *= patch_scale;
        inputs[f] *= change_scale * cells->patch_factors[f];
    }
    int count = add_side_inputs(job, at, cells, 0, inputs, fused->sizes.factors);
    layer_dense(fused->first, fused->sizes.units, count, inputs, cells->drives);
    squash(cells->drives, fused->sizes.units, cells->mapping);
}

// Keeps this mapping for the next frame, and finds how it differs from its content's last one.
static void exchange_mappings(const kg_mapping_job *job, int at, const floats *mapping,
                              floats *change) {
    ptrdiff_t pitch = job->latest.pitch;
    for (int first = 0; first < job->fused->sizes.units; first += LANES) {
        ints square[LANES];
        for (int i = 0; i < LANES; i++)
            square[i] = (ints)mapping[first + i];
        lanes_transpose(square);
        for (int lane = 0; lane < LANES; lane++) {
            lanes_store(job->latest.values + (at + lane) * pitch + first, (floats)square[lane]);
            square[lane] = (ints)lanes_load(job->earlier.values +
                                            job->seen->origins[at + lane] * pitch + first);
        }
        lanes_transpose(square);
        for (int i = 0; i < LANES; i++)
            change[first + i] = mapping[first + i] - (floats)square[i];
    }
}

static void encode_second(const kg_mapping_job *job, int at, group *cells) {
    const kg_fused *fused = job->fused;
    int inputs = fused->sizes.units, factors = fused->sizes.second_factors;
    int units = fused->sizes.second_units;
    floats change[WIDEST], products[MOST_POOLED], mapping[WIDEST];
    exchange_mappings(job, at, cells->mapping, change);
    layer_dense(fused->second_u, factors, inputs, cells->mapping, cells->second_factors);
    layer_dense(fused->second_v, factors, inputs, change, products);
    for (int f = 0; f < factors; f++)
        products[f] *= cells->second_factors[f];
    layer_dense(fused->second, units, add_side_inputs(job, at, cells, 1, products, factors),
                products, mapping);
    squash(mapping, units, mapping);
    layer_dense(fused->second_gating, factors, units, mapping, cells->second_gates);
}

static void advance_mapping(const kg_fused *fused, int step, group *cells) {
    int units = fused->sizes.units, factors = fused->sizes.second_factors;
    if (step)
        layer_dense(fused->second_u, factors, units, cells->mapping, cells->second_factors);
    for (int f = 0; f < factors; f++)
        cells->second_factors[f] *= cells->second_gates[f];
    floats change[WIDEST];
    layer_dense(fused->second_decoding, units, factors, cells->second_factors, change);
    for (int i = 0; i < units; i++)
        cells->drives[i] += change[i];
    squash(cells->drives, units, cells->mapping);
}

static void roll(const kg_mapping_job *job, group *cells) {
    const kg_fused *fused = job->fused;
    cells->x = cells->y = (floats){0};
    cells->mapping[fused->sizes.units] = lanes_all(1);
    for (int step = 0; step < job->steps; step++) {
        if (fused->sizes.second_units)
            advance_mapping(fused, step, cells);
        layer_dense(fused->readout,
                    kg_round_up(fused->controls + fused->sizes.factors, KG_LAYER_BLOCK),
                    fused->sizes.units + 1, cells->mapping, cells->outputs);
        cells->x += cells->outputs[KG_CONTROL_NUDGE_X];
        cells->y += cells->outputs[KG_CONTROL_NUDGE_Y];
        for (int i = 0; i < fused->vectors; i++) {
            floats share = cells->outputs[KG_CONTROL_VECTORS + i] * job->time_scale;
            cells->x += share * cells->vectors.u[i];
            cells->y += share * cells->vectors.v[i];
        }
    }
}

KERNEL floats importances_of(floats controls) {
    floats importances;
    for (int lane = 0; lane < LANES; lane++)
        importances[lane] = kg_importance_of(controls[lane]);
    return importances;
}

// Only the windows of active cells read what is retouched, and they reach into their neighbours.
KERNEL bool borders_on_active(const kg_observation *seen, int cell) {
    uint8_t any = 0;
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++)
            any |= seen->active[kg_clamp(cell + y * seen->columns + x, 0, seen->cells - 1)];
    return any;
}

KERNEL void rest(const kg_mapping_job *job, int cell) {
    job->canvas->splats[cell] = KG_RESTING;
    if (borders_on_active(job->seen, cell))
        job->painting->copy_cell(job->canvas, cell);
}

KERNEL void correct(const kg_fused *fused, const float *gated, float *correction) {
    enum { RUN = 4 };
    for (int first = 0; first < KG_CELL_PIXELS; first += RUN * LANES) {
        floats sums[RUN] = {{0}};
        for (int f = 0; f < fused->sizes.factors; f++) {
#pragma GCC unroll 4
            for (int i = 0; i < RUN; i++)
                sums[i] += lanes_load(fused->corrections + f * KG_CELL_PIXELS + first + i * LANES) *
                           gated[f * LANES];
        }
#pragma GCC unroll 4
        for (int i = 0; i < RUN; i++)
            lanes_store(correction + first + i * LANES, sums[i]);
    }
}

// One lane's share of what the next group will read and write.
KERNEL void fetch_next_group(const kg_mapping_job *job, int at, int lane) {
    const kg_observation *seen = job->seen;
    int cell = at + lane + KG_CELL_GROUP;
    if (cell + KG_CELL_GROUP >= seen->cells)
        return;
    ptrdiff_t pitch = job->latest.pitch;
    int place = cell % KG_CELL_GROUP;
    const kg_context *context = job->fused->context;
    for (int i = place; i < context->counts[0] + context->counts[1]; i += KG_CELL_GROUP)
        __builtin_prefetch(kg_observed(seen, context->features[i], cell));
    for (int i = KG_FEATURE_VECTORS + place; i < KG_FEATURES; i += KG_CELL_GROUP)
        __builtin_prefetch(kg_observed(seen, i, cell));
    if (seen->lag_products) {
        fetch_ahead(seen->earlier_changes + (size_t)cell * KG_CELL_PIXELS, KG_CELL_PIXELS);
        fetch_ahead(seen->lag_products + (size_t)cell * KG_LAG_PRODUCTS,
                    sizeof(float[KG_LAG_PRODUCTS]));
    }
    fetch_ahead(job->earlier.values + seen->origins[cell] * pitch, pitch * sizeof(float));
    fetch_ahead(job->latest.values + cell * pitch, pitch * sizeof(float));
}

static void decode(const kg_mapping_job *job, int at, int count, group *cells) {
    int factors = job->fused->sizes.factors;
    floats *gated = cells->outputs + job->fused->controls;
    floats contrast = lanes_reciprocal(observed(job, KG_FEATURE_CHANGE_SCALE, at) + 1e-9f);
    for (int f = 0; f < factors; f++)
        gated[f] *= cells->patch_factors[f] * contrast;
    floats x = lanes_clamp(cells->x, -KG_LARGEST_SIDE, KG_LARGEST_SIDE);
    floats y = lanes_clamp(cells->y, -KG_LARGEST_SIDE, KG_LARGEST_SIDE);
    floats importance = importances_of(cells->outputs[KG_CONTROL_IMPORTANCE]);
    floats stay = KG_STAY_SCALE * importances_of(cells->outputs[KG_CONTROL_STAY]);
    for (int lane = 0; lane < count; lane++) {
        fetch_next_group(job, at, lane);
        if (!job->seen->active[at + lane]) {
            rest(job, at + lane);
            continue;
        }
        float correction[KG_CELL_PIXELS];
        correct(job->fused, (const float *)gated + lane, correction);
        job->painting->retouch(job->canvas, job->seen, at + lane,
                               (const float *)cells->outputs + lane, LANES, correction);
        job->canvas->splats[at + lane] = (kg_splat){x[lane], y[lane], importance[lane], stay[lane]};
    }
}

static void map(const kg_mapping_job *job, int first, int last) {
    group cells;
    memset(cells.mapping, 0, sizeof cells.mapping);
    for (int at = first; at < kg_min(last, job->seen->cells); at += LANES) {
        int count = kg_min(LANES, job->seen->cells - at);
        if (!lanes_signs(-lanes_load_bytes(job->seen->active + at))) {
            for (int lane = 0; lane < count; lane++)
                rest(job, at + lane);
            continue;
        }
        for (int i = 0; i < KG_VECTORS; i++) {
            cells.vectors.u[i] = observed(job, KG_FEATURE_VECTORS + 2 * i, at);
            cells.vectors.v[i] = observed(job, KG_FEATURE_VECTORS + 2 * i + 1, at);
        }
        encode_first(job, at, &cells);
        if (job->fused->sizes.second_units)
            encode_second(job, at, &cells);
        roll(job, &cells);
        decode(job, at, count, &cells);
    }
}

const kg_mapping_kernels KG_KERNEL_TABLE(kg_mapping_kernels_for) = {map};
