// Judges the cfgRBM's answers. Among the evidence are claims: two patches cannot both have gone to
// one place, so the one that matches worse is hidden there, or has found a false match.
#include "models/kernels/velocity_network.h"

static const float RIVAL_GAP = 1;        // Pixels. Claims nearer than this are one motion.
static const float HALF_BELIEF = 0.014f; // An answer that was this likely seen has half its weight.
static const float BELIEF_SLOPE = 0.22f, LEAST_BELIEF = 0.0025f;
static const float MOST_ODDS = 5, MOST_ROUGHNESS = 4; // Logs.
static const float DRIFT_ODDS = -0.7f; // The log odds of an exact answer, where motion is slow.
// A cell lends by powers of its trust and of having been seen.
static const float LOAN_OF_TRUST = 1.4f, LOAN_OF_SEEN = 0.72f, LEAST_LOAN = 0.021f;
static const float LEAST_BLEND = 0.17f;
static const float LEAST_SAY = 0.018f, SAY_OF_TRUST = 1.1f; // Beside that of a certain answer.

enum {
    FEATURE_CERTAINTY = SHARED_FEATURES,
    FEATURE_PRECISION,
    FEATURE_STEP, // From the start to the answer.
    FEATURE_PROMISE,
    FEATURE_EARLIER_TRUST,
    FEATURE_BEATEN_BY,
    FEATURE_OVERLAPS,
    FEATURE_NEIGHBOURS_COST,
    FEATURE_WORST_COST,
    FEATURE_NEIGHBOURS_CERTAINTY,
    FEATURE_NEIGHBOURS_PROMISE,
    FEATURE_MISS, // From the neighbours' mean.
    FEATURE_FURTHEST,
    FEATURE_NEAR_AGREEMENT,
    FEATURE_FAR_AGREEMENT,
    FEATURE_STEEPNESS,
    FEATURE_EARLIER_JOINED,
    FEATURE_EARLIER_ROUGHNESS,
    FEATURE_USUAL_JOINED,
    FEATURE_USUAL_ROUGHNESS,
    FEATURE_USUAL_GRAIN,
    FEATURE_CURVATURE,       // Of the neighbours' starts.
    FEATURE_SHARED_STEP,     // The neighbours' mean step,
    FEATURE_NEIGHBOURS_STEP, // and the mean of its square.
    FEATURE_HIGHEST_EDGE,
    FEATURES
};
_Static_assert((int)FEATURES == KG_JUDGE_INPUTS, "the judge's inputs");

// How much a cell counts in each step that follows, as in the grid's arrays of these names. STRIDE
// moves its `aim`. Each one's log is a weighted sum of cues. Like the other constants of these
// kernels, the weights come from a random search for the least error on rendered scenes.
enum { BELIEF, SAY, BLEND, LOAN, KEEP, WHOLE, STRIDE, CURVE, SHARES };
enum {
    CUE_ONE,
    CUE_STILL, // The only one of a cell that is not judged.
    CUE_ODDS,  // The judge's.
    CUE_VARIANCE = CUE_ODDS + KG_JUDGE_OUTPUTS,
    CUE_CENTRED, // The patch's detail is in its middle.
    CUE_MISMATCH,
    CUE_COST,
    CUE_CERTAINTY,
    CUE_GRAIN,
    CUE_LEVEL,
    CUES
};
// clang-format off
static const float CUE_WEIGHTS[CUES][SHARES] = {
    { 0.45f, -0.06f, -0.02f, -0.09f,  0.41f, -1.93f, -0.02f, -0.25f}, // one
    {-0.11f,  0.50f,  0.13f,  0.02f,  1.00f,  1.19f,  0.26f, -3.38f}, // still
    { 0.08f,  0.27f,  0.33f, -0.10f,  0.09f, -0.02f, -0.27f, -0.24f}, // right
    { 0.28f,  0.01f, -0.08f, -0.40f, -0.01f, -0.16f,  0.09f,  0.22f}, // seen
    { 0.11f, -0.03f,  0.25f, -0.30f, -0.01f,  0.01f, -0.03f,  0.02f}, // exact
    { 0.49f,  0.17f,  0.50f,  0.63f,  0.01f,  2.49f, -0.05f,  0.33f}, // joined
    {-0.47f,  0.43f, -0.14f,  0.01f, -0.18f,  0.11f, -0.11f, -1.72f}, // even
    { 0.43f, -0.08f, -0.49f, -0.67f,  0.19f,  0.07f, -0.20f, -0.04f}, // variance
    { 0.64f,  0.04f,  0.12f,  0.55f, -0.01f,  0.03f,  0.05f, -0.24f}, // centred
    {-0.19f,  0.19f, -0.21f, -0.36f,  0.02f,  0.21f,  0.07f,  0.10f}, // mismatch
    {-0.05f, -0.05f,  0.15f,  0.31f,  0.08f,  0.17f, -0.42f,  0.00f}, // cost
    { 0.59f,  0.20f, -0.28f, -0.06f,  0.35f, -0.15f, -0.05f, -0.18f}, // certainty
    { 0.15f, -0.32f, -0.23f, -0.19f, -0.21f,  0.17f,  0.20f, -0.32f}, // grain
    { 0.16f, -0.16f,  0.35f,  0.12f,  0.10f, -0.21f,  0.06f,  0.35f}, // level
};
// clang-format on

KERNEL ints claim_of(const kg_grid *grid, int at, vectors flow) {
    floats merit = 2 - lanes_min(lanes_load(grid->cost + at), lanes_all(2));
    return lanes_truncate(merit * STEPS_A_COST) << 2 * PART_BITS |
           (lanes_truncate(flow.u * STEPS_A_PIXEL) & PART_MASK) << PART_BITS |
           (lanes_truncate(flow.v * STEPS_A_PIXEL) & PART_MASK);
}

// The cell that each one moves into, or -1 if it leaves the grid or is too flat to have a say.
KERNEL ints destinations(const kg_grid *grid, int column, int row, vectors flow) {
    floats own = lanes_index() + (float)column, columns = lanes_all((float)grid->columns);
    floats x = own + 0.5f + flow.u * (1.0f / grid->spacing);
    floats y = (float)row + 0.5f + flow.v * (1.0f / grid->spacing);
    ints inside = lanes_less(own, columns) & lanes_less(lanes_all(0), lanes_min(x, y)) &
                  lanes_less(x, columns) & lanes_less(y, lanes_all((float)grid->rows)) &
                  ~is_flat(grid, kg_grid_at(grid, column, row));
    return ((lanes_truncate(y) & inside) * grid->stride + (lanes_truncate(x) & inside)) | ~inside;
}

static void claim_row(const kg_grid *grid, int row) {
    for (int column = 0; column < grid->columns; column += LANES) {
        int at = kg_grid_at(grid, column, row);
        vectors flow = vectors_load(grid->next, at);
        ints claims = claim_of(grid, at, flow), to = destinations(grid, column, row, flow);
        EACH_SET_LANE(lane, lanes_signs(~to))
        kg_raise(grid->claims + to[lane], claims[lane]);
    }
    extend_vectors(grid, grid->next, row);
    extend_row(grid->cost + row * grid->stride, grid->columns);
    extend_row(grid->certainty + row * grid->stride, grid->columns);
}

// How much better another motion matches at each cell's destination, as a cost.
KERNEL floats beaten_by(const kg_grid *grid, int column, int row, vectors flow) {
    ints own = claim_of(grid, kg_grid_at(grid, column, row), flow);
    ints to = destinations(grid, column, row, flow);
    ints best = lanes_gather((const void *)grid->claims, (to & ~(to >> 31)) * (int)sizeof(int));
    vectors gap = {pixels_apart(best >> PART_BITS, own >> PART_BITS), pixels_apart(best, own)};
    floats lead = lanes_to_floats((best >> 2 * PART_BITS) - (own >> 2 * PART_BITS));
    ints beaten = ~(to >> 31) &
                  lanes_less(lanes_all(RIVAL_GAP * RIVAL_GAP), squared_distance(gap, (vectors){0}));
    return lanes_select(beaten, lead * (1.0f / STEPS_A_COST), lanes_all(0));
}

KERNEL void describe_neighbours(const kg_grid *grid, int column, int row, vectors flow,
                                floats *features) {
    static const int steps[8][2] = {{-1, 0},  {1, 0},  {0, -1}, {0, 1},
                                    {-2, -2}, {2, -2}, {-2, 2}, {2, 2}};
    slopes slope = slopes_load(grid, kg_grid_at(grid, column, row));
    floats cost = {0}, worst = {0}, certainty = {0}, promise = {0}, furthest = {0},
           agreement[2] = {0};
    vectors mean = {0};
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++) {
        int at = kg_grid_at(grid, column + steps[i][0], row + steps[i][1]);
        vectors other = carried(vectors_load(grid->flow, at), slope,
                                offset_to(grid, column, row, steps[i][0], steps[i][1]));
        floats gap = squared_distance(other, flow), sure = lanes_load(grid->certainty + at);
        agreement[i / 4] += (i < 4 ? lanes_all(1) : sure) * lanes_reciprocal(1 + 4 * gap);
        certainty += sure;
        promise += lanes_load(grid->promise + at);
        if (i >= 4)
            continue;
        mean = (vectors){mean.u + 0.25f * other.u, mean.v + 0.25f * other.v};
        furthest = lanes_max(furthest, gap);
        cost += lanes_load(grid->cost + at);
        worst = lanes_max(worst, lanes_load(grid->cost + at));
    }
    features[FEATURE_NEIGHBOURS_COST] = squashed(25 * cost) - 1;
    features[FEATURE_WORST_COST] = squashed(100 * worst) - 1;
    features[FEATURE_NEIGHBOURS_CERTAINTY] = certainty / 8;
    features[FEATURE_NEIGHBOURS_PROMISE] = promise / 8;
    features[FEATURE_MISS] = 0.5f * squashed(100 * squared_distance(mean, flow));
    features[FEATURE_FURTHEST] = 0.5f * squashed(10 * furthest);
    features[FEATURE_NEAR_AGREEMENT] = agreement[0] / 4;
    features[FEATURE_FAR_AGREEMENT] = agreement[1] / 4;
    features[FEATURE_STEEPNESS] = steepness(slope);
}

// Steps that neighbours share are detail that the coarser level missed. Those that they do not are
// noise.
KERNEL void describe_steps(const kg_grid *grid, int column, int row, floats *features) {
    int at = kg_grid_at(grid, column, row), near[4], far[4];
    neighbours_of(grid, column, row, 1, near);
    neighbours_of(grid, column, row, 2, far);
    vectors own = vectors_load(grid->start, at), shared = {0};
    floats squares = {0}, edge = {0}, curvature = {0};
    for (int i = 0; i < 4; i++) {
        vectors start = vectors_load(grid->start, near[i]),
                found = vectors_load(grid->flow, near[i]);
        shared = (vectors){shared.u + found.u - start.u, shared.v + found.v - start.v};
        squares += squared_distance(found, start);
        edge = lanes_max(
            edge, lanes_abs(lanes_load(grid->centre + near[i]) - lanes_load(grid->centre + at)));
    }
    for (int i = 0; i < 4; i += 2) {
        vectors before = vectors_load(grid->start, far[i]),
                after = vectors_load(grid->start, far[i + 1]);
        curvature += squared_distance((vectors){before.u + after.u, before.v + after.v},
                                      (vectors){2 * own.u, 2 * own.v});
    }
    features[FEATURE_CURVATURE] = 0.5f * squashed(300 * curvature);
    features[FEATURE_SHARED_STEP] = 0.5f * squashed(50 * squared_distance(shared, (vectors){0}));
    features[FEATURE_NEIGHBOURS_STEP] = 0.5f * squashed(100 * squares);
    features[FEATURE_HIGHEST_EDGE] = squashed(edge) - 1;
}

KERNEL void judge(const kg_grid *grid, const kg_pass *pass, int column, int row, unsigned lanes,
                  floats *odds, floats *cues) {
    int at = kg_grid_at(grid, column, row);
    vectors flow = vectors_load(grid->flow, at);
    floats features[FEATURES];
    describe_match(grid, pass, column, row, flow, lanes_load(grid->cost + at),
                   lanes_load(grid->mismatch + at), features);
    describe_neighbours(grid, column, row, flow, features);
    describe_steps(grid, column, row, features);
    features[FEATURE_EARLIER_JOINED] = lanes_load(grid->joined + at);
    features[FEATURE_CERTAINTY] = lanes_load(grid->certainty + at);
    features[FEATURE_PRECISION] =
        squashed(lanes_load(grid->precision_uu + at) + lanes_load(grid->precision_vv + at));
    features[FEATURE_STEP] =
        0.5f * squashed(100 * squared_distance(vectors_load(grid->measured, at),
                                               vectors_load(grid->start, at)));
    features[FEATURE_PROMISE] = lanes_load(grid->promise + at);
    features[FEATURE_EARLIER_TRUST] = lanes_load(grid->trust + at);
    features[FEATURE_BEATEN_BY] = squashed(100 * beaten_by(grid, column, row, flow));
    features[FEATURE_OVERLAPS] = lanes_all(grid->spacing < KG_PATCH);
    features[FEATURE_EARLIER_ROUGHNESS] = 0.25f * rough_log(lanes_load(grid->roughness + at));
    features[FEATURE_USUAL_JOINED] = lanes_all(4 * grid->usual.joined - 3);
    features[FEATURE_USUAL_ROUGHNESS] = lanes_all(2 * grid->usual.roughness - 1);
    features[FEATURE_USUAL_GRAIN] = lanes_all(4 * grid->usual.grain - 2);
    consult(pass, KG_JUDGE, features, odds);
    cues[CUE_VARIANCE] = 2 * features[FEATURE_VARIANCE];
    cues[CUE_CENTRED] = 2 * (features[FEATURE_CENTRE_VARIANCE] - features[FEATURE_VARIANCE]) + 0.5f;
    cues[CUE_MISMATCH] = 2 * features[FEATURE_CENTRE_MISMATCH];
    cues[CUE_COST] = 2 * features[FEATURE_LOG_COST];
    cues[CUE_CERTAINTY] = 3 * features[FEATURE_CERTAINTY] - 1.5f;
    cues[CUE_GRAIN] = lanes_all(kg_clampf(10 * grid->usual.grain - 6, 0, 2));
    cues[CUE_LEVEL] = lanes_all((float)kg_min(grid->level, 3) - 1);
    show_lanes(grid, pass, (kg_rating){KG_JUDGE, .at = at}, lanes, vectors_load(grid->measured, at),
               features);
}

KERNEL void store_shares(const kg_grid *grid, int at, floats logs[SHARES]) {
    floats trust = lanes_load(grid->trust + at), seen = lanes_load(grid->seen + at);
    floats certainty = lanes_load(grid->certainty + at), shares[SHARES];
#pragma GCC unroll 8
    for (int i = 0; i < SHARES; i++)
        logs[i] = lanes_clamp(logs[i], -MOST_ODDS, MOST_ODDS);
    logs[LOAN] += 0.693f * (LOAN_OF_TRUST * rough_log(trust + 1e-3f) +
                            LOAN_OF_SEEN * rough_log(seen + 1e-3f));
#pragma GCC unroll 8
    for (int i = 0; i < SHARES; i++)
        shares[i] = lanes_exp(logs[i]);
    floats taken = 1 - falling(seen * (1 / HALF_BELIEF));
    floats belief = LEAST_BELIEF + taken * (1 + BELIEF_SLOPE * (seen - 1));
    floats say = (LEAST_SAY + SAY_OF_TRUST * trust + belief * certainty) * shares[SAY];
    floats loan = (LEAST_LOAN + certainty) * shares[LOAN] + 1e-12f;
    lanes_store(grid->belief + at, belief * shares[BELIEF]);
    lanes_store(grid->say + at, say);
    lanes_store(grid->blend + at, (LEAST_BLEND + say) * shares[BLEND]);
    lanes_store(grid->loan + at, loan);
    lanes_store(grid->keep + at, loan * shares[KEEP]);
    lanes_store(grid->whole + at, shares[WHOLE] * lanes_reciprocal(1 + shares[WHOLE]));
    lanes_store(grid->curve + at, shares[CURVE] * lanes_reciprocal(1 + shares[CURVE]));
    vectors start = vectors_load(grid->start, at), measured = vectors_load(grid->measured, at);
    floats beyond =
        lanes_select(is_slow(start), lanes_all(0), 1 - 2 * lanes_reciprocal(1 + shares[STRIDE]));
    vectors_store(grid->aim, at,
                  (vectors){measured.u + beyond * (measured.u - start.u),
                            measured.v + beyond * (measured.v - start.v)});
}

KERNEL void weigh_cues(floats cues[CUES], const floats *odds, vectors start, floats logs[SHARES]) {
    cues[CUE_ONE] = lanes_all(1);
    cues[CUE_STILL] = lanes_all(0);
    for (int i = 0; i < KG_JUDGE_OUTPUTS; i++)
        cues[CUE_ODDS + i] = 0.5f * lanes_clamp(odds[i], -MOST_ODDS, MOST_ODDS);
    // The judge likes answers near zero, which would shrink a slow drift, so there it is not asked.
    cues[CUE_ODDS + KG_ODDS_EXACT] =
        lanes_select(is_slow(start), lanes_all(DRIFT_ODDS / 2), cues[CUE_ODDS + KG_ODDS_EXACT]);
    for (int cue = 0; cue < CUES; cue++)
#pragma GCC unroll 8
        for (int i = 0; i < SHARES; i++)
            logs[i] += CUE_WEIGHTS[cue][i] * cues[cue];
}

static void judge_row(const kg_grid *grid, const kg_pass *pass, int row) {
    for (int column = 0; column < grid->columns; column += LANES) {
        int at = kg_grid_at(grid, column, row);
        vectors flow = vectors_load(grid->flow, at), start = vectors_load(grid->start, at);
        ints still = is_settled(grid, at, start);
        unsigned lanes = lanes_signs(~still) & lanes_in_row(grid->columns - column);
        floats odds[KG_JUDGE_OUTPUTS] = {0}, logs[SHARES] = {0}, cues[CUES];
        if (lanes) {
            judge(grid, pass, column, row, lanes, odds, cues);
            weigh_cues(cues, odds, start, logs);
        }
        for (int i = 0; i < SHARES; i++)
            logs[i] = lanes_select(still, lanes_all(CUE_WEIGHTS[CUE_STILL][i]), logs[i]);
        floats seen = lanes_select(still, lanes_all(0.95f), lanes_sigmoid(odds[KG_ODDS_SEEN]));
        floats even = lanes_clamp(odds[KG_ODDS_EVEN], -MOST_ROUGHNESS, MOST_ROUGHNESS);
        lanes_store(grid->trust + at,
                    lanes_select(still, lanes_all(0.99f), lanes_sigmoid(odds[KG_ODDS_RIGHT])));
        lanes_store(grid->seen + at, seen);
        lanes_store(grid->joined + at,
                    lanes_select(still, lanes_all(0.95f), lanes_sigmoid(odds[KG_ODDS_JOINED])));
        lanes_store(grid->roughness + at,
                    lanes_exp(-lanes_select(still, lanes_all(MOST_ROUGHNESS), even)));
        store_shares(grid, at, logs);
        vectors_store(grid->next, at,
                      vectors_select(lanes_less(seen, lanes_all(HALF_BELIEF)), start, flow));
    }
    extend_vectors(grid, grid->next, row);
    float *const extended[] = {grid->trust, grid->seen, grid->joined, grid->say, grid->blend};
    for (int i = 0; i < KG_COUNT(extended); i++)
        extend_row(extended[i] + row * grid->stride, grid->columns);
}

const kg_judge_kernels KG_KERNEL_TABLE(kg_judge_kernels_for) = {claim_row, judge_row};
