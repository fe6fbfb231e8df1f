// Judges the cfgRBM's answers. Among the evidence are claims: two patches cannot both have gone to
// one place, so the one that matches worse is hidden there, or has found a false match.
#include "models/kernels/velocity_network.h"

static const float RIVAL_GAP = 1.5f;    // Pixels. Claims nearer than this are one motion.
static const float HALF_BELIEF = 0.03f; // An answer that was this likely seen has half its weight.
static const float BELIEF_POWER = 0.59f, LEAST_BELIEF = 0.0025f;
// An exact answer weighs more against the neighbours, and one where the motion is even less.
static const float EXACT_POWER = 0.4f, EVEN_POWER = 0.22f, MOST_DETAIL = 4;
static const float DRIFT = 0.25f,
                   DRIFT_ODDS = -0.7f; // Pixels, and the log odds of an exact answer there.
static const float LEAST_SAY = 0.024f, SAY_OF_TRUST = 1.0f; // Beside that of a certain answer.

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
                  floats *odds) {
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
    show_lanes(grid, pass, (kg_rating){KG_JUDGE, .at = at}, lanes, vectors_load(grid->measured, at),
               features);
}

static void judge_row(const kg_grid *grid, const kg_pass *pass, int row) {
    for (int column = 0; column < grid->columns; column += LANES) {
        int at = kg_grid_at(grid, column, row);
        vectors flow = vectors_load(grid->flow, at), start = vectors_load(grid->start, at);
        ints still = is_unchanged(grid, at, start) & ~is_flat(grid, at);
        unsigned lanes = lanes_signs(~still) & lanes_in_row(grid->columns - column);
        floats odds[KG_JUDGE_OUTPUTS] = {0};
        if (lanes)
            judge(grid, pass, column, row, lanes, odds);
        floats trust = lanes_select(still, lanes_all(0.99f), lanes_sigmoid(odds[KG_ODDS_RIGHT]));
        floats seen = lanes_select(still, lanes_all(0.95f), lanes_sigmoid(odds[KG_ODDS_SEEN]));
        floats taken = 1 - falling(seen * (1 / HALF_BELIEF));
        floats belief = LEAST_BELIEF + taken * (1 + BELIEF_POWER * (seen - 1));
        lanes_store(grid->trust + at, trust);
        lanes_store(grid->seen + at, seen);
        // The judge likes answers near zero, which would shrink a slow drift, so there it is not
        // asked.
        floats exact = lanes_select(
            lanes_less(squared_distance(start, (vectors){0}), lanes_all(DRIFT * DRIFT)),
            lanes_all(DRIFT_ODDS), odds[KG_ODDS_EXACT]);
        floats detail = EXACT_POWER * exact - EVEN_POWER * odds[KG_ODDS_EVEN];
        lanes_store(grid->joined + at,
                    lanes_select(still, lanes_all(0.95f), lanes_sigmoid(odds[KG_ODDS_JOINED])));
        lanes_store(
            grid->roughness + at,
            lanes_exp(-lanes_select(still, lanes_all(MOST_DETAIL),
                                    lanes_clamp(odds[KG_ODDS_EVEN], -MOST_DETAIL, MOST_DETAIL))));
        lanes_store(grid->belief + at,
                    belief *
                        lanes_exp(lanes_select(still, lanes_all(0),
                                               lanes_clamp(detail, -MOST_DETAIL, MOST_DETAIL))));
        lanes_store(grid->say + at,
                    LEAST_SAY + SAY_OF_TRUST * trust + belief * lanes_load(grid->certainty + at));
        vectors_store(grid->next, at,
                      vectors_select(lanes_less(seen, lanes_all(HALF_BELIEF)), start, flow));
    }
    extend_vectors(grid, grid->next, row);
    float *const extended[] = {grid->trust, grid->seen, grid->joined, grid->say};
    for (int i = 0; i < KG_COUNT(extended); i++)
        extend_row(extended[i] + row * grid->stride, grid->columns);
}

const kg_judge_kernels KG_KERNEL_TABLE(kg_judge_kernels_for) = {claim_row, judge_row};
