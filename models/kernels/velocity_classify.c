// The cfgRBM, fused: from pixels to the moments of the exact posterior, a pair in each lane.
#include "models/kernels/velocity_cells.h"

static const float RETRY_BEYOND = 0.039f;   // Pixels. Nearer than this, the last answer holds.
static const float LEAST_VARIANCE = 0.048f; // No answer is surer than this.
static const float PRIOR_PRECISION = 0.6f;  // What the model says with no evidence.
static const float HALF_TRUST_COST = 0.25f;
static const float HALF_TRUST_DEPTH = 4.3f; // Pixels beyond the frame.
static const float HALF_CERTAINTY = 0.49f;  // A precision.
static const float STILL_PRECISION = 5.0f;  // Of an unchanged patch, halved at the variance below.
static const float STILL_VARIANCE = 30.0f;
static const float DITHER = 0.1f, FAINT_DITHER = 0.22f; // Pixels. A faint patch adds the second.

static const float FAR_ANSWER = 1.3f;  // Pixels.
static const float RETRY_COARSE = 6;   // Times its square, above the two finest levels.
static const float RETRY_DOUBT = 3.2f; // The log of a further factor, for an uncertain answer.
static const float LEAST_BEND = 0.2f;  // Pixels, between a patch's centre and the middle of a side.
static const float BEND_LIMIT = 0.29f,
                   WHOLE_BEND = 1.5f;  // Further from the slope, a neighbour lies beyond an edge.
static const float CURVATURE = 0.79f;  // The share that is followed, on one surface.
static const float BEND_VARIANCE = 14; // A patch with this much must bend twice as far, squared.

// Each side's weight at each pixel.
#define EIGHT(...)                                                                                 \
    __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__,     \
        __VA_ARGS__
static const float RAMPS[4][KG_PATCH_AREA] = {
    {EIGHT(0.875f, 0.625f, 0.375f, 0.125f, 0, 0, 0, 0)},
    {EIGHT(0, 0, 0, 0, 0.125f, 0.375f, 0.625f, 0.875f)},
    {EIGHT(0.875f), EIGHT(0.625f), EIGHT(0.375f), EIGHT(0.125f)},
    {[KG_PATCH_AREA / 2] = EIGHT(0.125f), EIGHT(0.375f), EIGHT(0.625f), EIGHT(0.875f)}};

// The posterior's mean stops short of the truth, the more so the less certain it is. A slow drift
// may be measured only once, from rest, so it is given just enough to be right on average.
static const float GAIN = 1.25f, SLOW_GAIN = 1.03f, DOUBT_GAIN = 0.445f;
enum { CENTRE = KG_LABELS / 2, PAIRS_BETWEEN_RESCALES = 4 };

typedef struct {
    floats u, v, uu, uv, vv;
} posterior;

// Each pair of units' input from the factors aa + bb, and from ab - ba.
KERNEL void drive_units(const kg_folded_cfgrbm *model, const patch *first, const patch *second,
                        floats *even, floats *odd) {
    floats x[2 * KG_MOST_PAIRS], y[2 * KG_MOST_PAIRS], sums[KG_MOST_PAIRS], turns[KG_MOST_PAIRS];
    floats x_energy = {0}, y_energy = {0};
    int pairs = model->filter_pairs;
    layer_filter(&model->filters, first, x);
    layer_filter(&model->filters, second, y);
    for (int p = 0; p < pairs; p++) {
        floats xa = x[2 * p], xb = x[2 * p + 1], ya = y[2 * p], yb = y[2 * p + 1];
        x_energy += xa * xa + xb * xb;
        y_energy += ya * ya + yb * yb;
        sums[p] = xa * ya + xb * yb;
        // Through the differences, so that equal patches give zero however the products round.
        turns[p] = xa * (yb - xb) - xb * (ya - xa);
    }
    floats scale = lanes_reciprocal_root(x_energy * (0.5f / pairs) + model->contrast_floor) *
                   lanes_reciprocal_root(y_energy * (0.5f / pairs) + model->contrast_floor);
    layer_dense(model->even, model->unit_pairs, pairs, sums, even);
    layer_dense(model->odd, model->unit_pairs, pairs, turns, odd);
    for (int k = 0; k < model->unit_pairs; k++) {
        even[k] = even[k] * scale + model->bias[k];
        odd[k] *= scale;
    }
}

// A label that has fallen this far stays there, which keeps the products out of the denormals.
KERNEL void rescale(floats odds[KG_LABELS]) {
    floats total = odds[CENTRE];
#pragma GCC unroll 12
    for (int l = 0; l < CENTRE; l++)
        total += odds[l] + odds[KG_LABELS - 1 - l];
    floats scale = 1 / total;
#pragma GCC unroll 25
    for (int l = 0; l < KG_LABELS; l++)
        odds[l] = lanes_max(odds[l] * scale, lanes_all(1e-22f));
}

KERNEL posterior moments_of(const floats chances[KG_LABELS]) {
    posterior sums = {0};
#pragma GCC unroll 12
    for (int l = CENTRE + 1; l < KG_LABELS; l++) {
        int row = l / KG_SHIFTS;
        float u = (float)(l % KG_SHIFTS - KG_LARGEST_SHIFT), v = (float)(row - KG_LARGEST_SHIFT);
        floats lean = chances[l] - chances[KG_LABELS - 1 - l];
        floats both = chances[l] + chances[KG_LABELS - 1 - l];
        sums.u += u * lean;
        sums.v += v * lean;
        sums.uu += u * u * both;
        sums.uv += u * v * both;
        sums.vv += v * v * both;
    }
    return (posterior){sums.u, sums.v, sums.uu - sums.u * sums.u, sums.uv - sums.u * sums.v,
                       sums.vv - sums.v * sums.v};
}

static void infer(const kg_folded_cfgrbm *model, const patch *first, const patch *second,
                  posterior *result) {
    floats even[KG_MOST_PAIRS], odd[KG_MOST_PAIRS], on[KG_MOST_PAIRS][2], odds[KG_LABELS];
    drive_units(model, first, second, even, odd);
    for (int k = 0; k < model->unit_pairs; k++) {
        on[k][0] = lanes_sigmoid(even[k] + odd[k]);
        on[k][1] = lanes_sigmoid(even[k] - odd[k]);
    }
    for (int l = 0; l < KG_LABELS; l++)
        odds[l] = lanes_all(model->prior[l]);
    for (int start = 0; start < model->unit_pairs; start += PAIRS_BETWEEN_RESCALES) {
        for (int k = start; k < start + PAIRS_BETWEEN_RESCALES; k++) {
            const float *growth = model->growth + k * KG_LABELS;
#pragma GCC unroll 25
            for (int l = 0; l < KG_LABELS; l++)
                odds[l] *= (1 + on[k][0] * growth[l]) * (1 + on[k][1] * growth[KG_LABELS - 1 - l]);
        }
        rescale(odds);
    }
    *result = moments_of(odds);
}

// Cells that wait for the lanes to fill.
typedef struct {
    patch first[LANES], second[LANES];
    patch_moments moments[LANES], centres[LANES];
    floats tone, variance, centre, centre_variance, depth;
    vectors tried;
    ints slow;
    int at[LANES], count;
} queue;

// Labels are whole pixels, so even a sure answer between two of them has this much variance.
KERNEL floats label_variance(floats mean) {
    floats size = lanes_abs(mean), part = size - lanes_to_floats(lanes_truncate(size));
    return part * (1 - part);
}

typedef struct {
    floats uu, uv, vv, weaker;
} precision;

KERNEL precision precision_of(const posterior *answer, floats trust) {
    floats zero = {0};
    floats uu = lanes_max(answer->uu - label_variance(answer->u), zero);
    floats vv = lanes_max(answer->vv - label_variance(answer->v), zero);
    floats half_gap = (uu - vv) / 2, middle = (uu + vv) / 2;
    floats radius = lanes_root(half_gap * half_gap + answer->uv * answer->uv) + 1e-6f;
    // Along each axis of the covariance, what the model would say with no evidence is taken off.
    floats weaker = lanes_reciprocal(middle + radius + LEAST_VARIANCE);
    floats stronger = lanes_reciprocal(lanes_max(middle - radius, zero) + LEAST_VARIANCE);
    weaker = trust * lanes_max(weaker - PRIOR_PRECISION, 0.05f * weaker);
    stronger = trust * lanes_max(stronger - PRIOR_PRECISION, 0.05f * stronger);
    floats mean = (stronger + weaker) / 2, lean = 0.499f * (stronger - weaker) / radius;
    return (precision){mean - lean * half_gap, -lean * answer->uv, mean + lean * half_gap, weaker};
}

KERNEL floats certainty_of(floats weaker_precision) {
    return weaker_precision * lanes_reciprocal(weaker_precision + HALF_CERTAINTY);
}

static void flush(const kg_grid *grid, const kg_folded_cfgrbm *model, queue *cells) {
    posterior answer;
    infer(model, cells->first, cells->second, &answer);
    statistics second = statistics_of(cells->moments, cells->tone);
    floats cost = match_cost(grid, cells->tone, cells->variance, second);
    floats mismatch = centre_mismatch(grid, cells->centre, cells->centre_variance, cells->centres);
    floats seen = falling(cells->depth * (1 / HALF_TRUST_DEPTH));
    precision sure = precision_of(&answer, falling(cost * (1 / HALF_TRUST_COST)) * seen * seen);
    floats certainty = certainty_of(sure.weaker);

    floats gain =
        lanes_select(cells->slow, lanes_all(SLOW_GAIN), GAIN + DOUBT_GAIN * (1 - certainty));
    vectors measured = {cells->tried.u + gain * answer.u, cells->tried.v + gain * answer.v};
    for (int lane = 0; lane < cells->count; lane++) {
        int at = cells->at[lane];
        grid->next.u[at] = grid->measured.u[at] = measured.u[lane];
        grid->next.v[at] = grid->measured.v[at] = measured.v[lane];
        grid->precision_uu[at] = sure.uu[lane];
        grid->precision_uv[at] = sure.uv[lane];
        grid->precision_vv[at] = sure.vv[lane];
        grid->certainty[at] = certainty[lane];
        grid->cost[at] = cost[lane];
        grid->mismatch[at] = mismatch[lane];
        grid->matched_tone[at] = second.tone[lane];
    }
    cells->count = 0;
}

// The nearest vector at which a patch can be sampled.
KERNEL floats snap(floats value) {
    const float rounder = 0x1.8p23f / KG_SUBPIXELS;
    return (value + rounder) - rounder;
}

// The posterior's mean leans towards the place that was tried, and rounding to 8 bits loses a very
// small shift of the sample. Neither biases slow motion if neighbours try places all around it.
KERNEL vectors place_to_try(const kg_grid *grid, vectors start, int column, int row) {
    ints columns = lanes_truncate(lanes_index()) + column;
    floats faint = 1 - boldness(lanes_load(grid->variance + kg_grid_at(grid, column, row)));
    floats across = (lanes_to_floats((5 * columns + 3 * row + (grid->dither >> 1)) & 7) - 3.5f) *
                    (DITHER + FAINT_DITHER * faint * faint) * ((grid->dither & 1 ? 1 : -1) / 3.5f);
    across = lanes_select(is_slow(start), across, lanes_all(0));
    floats down = lanes_select(-(((columns >> 1) + row) & 1), across, -across);
    return (vectors){snap(start.u + across), snap(start.v + down)};
}

// A patch that has not changed keeps its start, and a flat one says nothing. Neither needs the
// model.
KERNEL ints settle_idle_cells(const kg_grid *grid, int at, vectors start) {
    ints flat = is_flat(grid, at), still = is_unchanged(grid, at, start) & ~flat;
    ints idle = flat | still;
    if (!lanes_signs(idle))
        return idle;
    floats zero = {0}, variance = lanes_load(grid->variance + at);
    floats sure = lanes_select(
        still, STILL_PRECISION * variance * lanes_reciprocal(variance + STILL_VARIANCE), zero);
    start = vectors_select(still & is_identical(grid, at, start), (vectors){0}, start);
    vectors_store(grid->next, at, start);
    store_where(idle, grid->measured.u + at, start.u);
    store_where(idle, grid->measured.v + at, start.v);
    store_where(idle, grid->tried.u + at, start.u);
    store_where(idle, grid->tried.v + at, start.v);
    store_where(idle, grid->precision_uu + at, sure);
    store_where(idle, grid->precision_uv + at, zero);
    store_where(idle, grid->precision_vv + at, sure);
    store_where(idle, grid->certainty + at, certainty_of(sure));
    store_where(idle, grid->cost + at, zero);
    store_where(idle, grid->mismatch + at, zero);
    store_where(idle, grid->matched_tone + at,
                (lanes_load(grid->tone + at) - grid->offset) / grid->gain);
    return idle;
}

// How much further than its centre each side of a patch moves: left, right, top and bottom.
typedef struct {
    vectors sides[4];
    unsigned lanes[4]; // Where that is worth following.
} bends;

KERNEL vectors bend_towards(const kg_grid *grid, int at, int neighbour, vectors start,
                            vectors expected) {
    vectors other = vectors_load(grid->flow, neighbour);
    float scale = KG_PATCH / 2.0f / (float)grid->spacing;
    vectors bend = {scale * (other.u - start.u), scale * (other.v - start.v)};
    floats limit = BEND_LIMIT + WHOLE_BEND * lanes_root(lanes_load(grid->whole + at));
    return vectors_select(lanes_less(squared_distance(bend, expected), limit * limit), bend,
                          expected);
}

// Gives the lanes that bend at all.
KERNEL unsigned find_bends(const kg_grid *grid, int column, int row, vectors start, bends *found) {
    int at = kg_grid_at(grid, column, row), around[4];
    neighbours_of(grid, column, row, 1, around);
    // Patches that overlap, or are all fine grain, show smaller bends.
    float leniency = (float)grid->spacing / 2 * (1 - grid->usual.grain);
    floats least = LEAST_BEND * LEAST_BEND * leniency *
                   (1 + BEND_VARIANCE * lanes_reciprocal(lanes_load(grid->variance + at) + 1));
    floats followed = CURVATURE / 2 * lanes_load(grid->curve + at);
    unsigned any = 0;
    for (int side = 0; side < 4; side += 2) {
        vectors slope = vectors_load(side ? grid->down : grid->across, at);
        vectors half = {KG_PATCH / 2.0f * slope.u, KG_PATCH / 2.0f * slope.v};
        vectors before = bend_towards(grid, at, around[side], start, (vectors){-half.u, -half.v});
        vectors after = bend_towards(grid, at, around[side + 1], start, half);
        vectors straight = {(after.u - before.u) / 2, (after.v - before.v) / 2};
        vectors curved = {followed * (after.u + before.u), followed * (after.v + before.v)};
        found->sides[side] = (vectors){curved.u - straight.u, curved.v - straight.v};
        found->sides[side + 1] = (vectors){curved.u + straight.u, curved.v + straight.v};
        floats size =
            squared_distance(straight, (vectors){0}) + squared_distance(curved, (vectors){0});
        ints far = lanes_less(least, size);
        any |= found->lanes[side] = found->lanes[side + 1] = lanes_signs(far);
    }
    return any;
}

// Fades from the patch at the centre's place to one at each side's, which warps it to first order.
KERNEL void bend_patch(patch *bent, const kg_plane *plane, const places sides[4],
                       const bends *found, unsigned lane) {
    enum { PARTS = KG_PATCH_AREA / LANES };
    floats centre[PARTS], sum[PARTS];
#pragma GCC unroll 8
    for (int part = 0; part < PARTS; part++)
        sum[part] = centre[part] = lanes_to_floats(lanes_load_bytes(bent->pixels + part * LANES));
#pragma GCC unroll 4
    for (int side = 0; side < 4; side++) {
        if (!(found->lanes[side] >> lane & 1))
            continue;
        patch moved;
        patch_sample(&moved, plane, sides[side].x[lane], sides[side].y[lane]);
#pragma GCC unroll 8
        for (int part = 0; part < PARTS; part++)
            sum[part] +=
                lanes_load(RAMPS[side] + part * LANES) *
                (lanes_to_floats(lanes_load_bytes(moved.pixels + part * LANES)) - centre[part]);
    }
#pragma GCC unroll 8
    for (int part = 0; part < PARTS; part++)
        lanes_store_bytes(bent->pixels + part * LANES,
                          lanes_truncate(lanes_clamp(sum[part] + 0.5f, 0, 255)));
}

KERNEL ints lanes_of(unsigned bits) {
    return -(((ints){0} + (int)bits) >> lanes_truncate(lanes_index()) & 1);
}

static void enqueue_cells(const kg_grid *grid, const kg_folded_cfgrbm *model, queue *cells,
                          int column, int row, unsigned wanted) {
    int at = kg_grid_at(grid, column, row);
    vectors start = vectors_load(grid->next, at);
    ints idle = settle_idle_cells(grid, at, start);
    if (!(lanes_signs(~idle) & wanted))
        return;
    bends found;
    unsigned bent = find_bends(grid, column, row, start, &found);
    vectors tried = vectors_load(grid->tried, at);
    floats retry = RETRY_BEYOND * RETRY_BEYOND * (grid->level > 1 ? RETRY_COARSE : 1) *
                   lanes_exp(RETRY_DOUBT * (1 - lanes_load(grid->certainty + at)));
    ints moved = ~idle & (lanes_less(retry, squared_distance(start, tried)) | lanes_of(bent));
    moved &= lanes_of(wanted);
    unsigned lanes = lanes_signs(moved);
    if (!lanes)
        return;
    tried = vectors_select(moved, place_to_try(grid, start, column, row), tried);
    vectors_store(grid->tried, at, tried);
    // A patch that was moved into the frame is tried where the slope takes its own centre.
    vectors corners = corners_of(grid, column, row),
            centred = centred_corners_of(grid, column, row), told = tried;
    tried = carried(tried, slopes_load(grid, at),
                    (vectors){centred.u - corners.u, centred.v - corners.v});
    tried = (vectors){snap(tried.u), snap(tried.v)};
    places where = places_of(grid->second, corners, tried);
    places sides[4];
    for (int i = 0; i < 4 && bent & lanes; i++)
        sides[i] = places_of(grid->second, corners,
                             (vectors){tried.u + found.sides[i].u, tried.v + found.sides[i].v});
    floats depth = overhang(grid->second, corners.u + tried.u, corners.v + tried.v);
    ints left = lanes_truncate(corners.u), slow = is_slow(start);
    EACH_SET_LANE(lane, lanes) {
        int slot = cells->count++;
        patch_take(&cells->first[slot], grid->first, left[lane], (int)corners.v[0]);
        patch_sample(&cells->second[slot], grid->second, where.x[lane], where.y[lane]);
        if (bent >> lane & 1)
            bend_patch(&cells->second[slot], grid->second, sides, &found, lane);
        cells->moments[slot] = patch_compare(&cells->first[slot], &cells->second[slot]);
        cells->centres[slot] = compare_centres(&cells->first[slot], &cells->second[slot]);
        cells->centre[slot] = grid->centre[at + lane];
        cells->centre_variance[slot] = grid->centre_variance[at + lane];
        cells->at[slot] = at + (int)lane;
        cells->tone[slot] = grid->tone[at + lane];
        cells->variance[slot] = grid->variance[at + lane];
        cells->tried.u[slot] = told.u[lane];
        cells->tried.v[slot] = told.v[lane];
        cells->slow[slot] = slow[lane];
        cells->depth[slot] = depth[lane];
        if (cells->count == LANES)
            flush(grid, model, cells);
    }
}

KERNEL unsigned far_answers(const kg_grid *grid, int at) {
    floats step = squared_distance(vectors_load(grid->next, at), vectors_load(grid->tried, at));
    return lanes_signs(lanes_less(lanes_all(FAR_ANSWER * FAR_ANSWER), step));
}

// An answer far from the place that was tried is rough, and its patches seem not to match. So it is
// tried in its turn.
static void classify_rows(const kg_grid *grid, const kg_folded_cfgrbm *model, int row, int end) {
    queue cells = {0};
    for (int again = 0; again < 2; again++) {
        for (int y = row; y < end; y++)
            for (int column = 0; column < grid->columns; column += LANES) {
                unsigned wanted = lanes_in_row(grid->columns - column);
                if (!again || (wanted &= far_answers(grid, kg_grid_at(grid, column, y))))
                    enqueue_cells(grid, model, &cells, column, y, wanted);
            }
        if (cells.count)
            flush(grid, model, &cells);
    }
}

static void classify_pairs(const kg_folded_cfgrbm *model, const uint8_t *first,
                           const uint8_t *second, int count, kg_shift_moments *moments) {
    patch x[LANES] = {0}, y[LANES] = {0};
    for (int start = 0; start < count; start += LANES) {
        int filled = kg_min(LANES, count - start);
        memcpy(x, first + start * sizeof(patch), filled * sizeof(patch));
        memcpy(y, second + start * sizeof(patch), filled * sizeof(patch));
        posterior answer;
        infer(model, x, y, &answer);
        for (int lane = 0; lane < filled; lane++)
            moments[start + lane] = (kg_shift_moments){
                answer.u[lane], answer.v[lane], answer.uu[lane], answer.uv[lane], answer.vv[lane]};
    }
}

const kg_classify_kernels KG_KERNEL_TABLE(kg_classify_kernels_for) = {classify_rows,
                                                                      classify_pairs};
