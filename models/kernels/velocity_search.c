// Finds each patch a place to start from that is within the cfgRBM's labels.
#include "models/kernels/velocity_cells.h"

static const float SAME_OFFER = 1.0f;   // Pixels. The cfgRBM finds the rest.
static const float ADOPT_SHARE = 0.95f; // Of the cost, which an offer must beat by the margin.
static const float ADOPT_MARGIN = 0.02f;
static const float GOOD_COST = 0.05f;      // A match this good is not challenged.
static const float FAR_SHARE = 0.2f;       // Distant offers are alike from further apart.
static const float OUTSIDE_DEPTH = 6.0f;   // Pixels beyond the frame.
static const float PROBE_ABOVE = 0.35f;    // A cost.
static const float PROBE_VARIANCE = 40.0f; // Fainter patches would find false matches.
static const float PROBE_SHARE = 0.6f;     // Stricter, as no neighbour vouches for a probe.
static const float PROBE_MARGIN = 0.05f;
static const float PROBE_NEAREST = 2.0f; // Pixels.
static const float PROBE_SPACING = 0.5f;

enum { MOST_OFFERS = 2 + 2 * 4 };

static void inherit_row(const kg_grid *grid, const kg_grid *coarser, const float *from,
                        float *restrict to, int row) {
    if (coarser->spacing < grid->spacing) {
        for (int x = 0; x < grid->columns; x++)
            to[x] = 2 * from[kg_grid_at(coarser, x, row)];
        return;
    }
    const float *near = from + kg_grid_at(coarser, 0, row / 2);
    const float *far = from + kg_grid_at(coarser, 0, row / 2 + (row % 2 ? 1 : -1));
    for (int x = 0; 2 * x < grid->columns; x += LANES) {
        floats three[3];
        for (int i = 0; i < 3; i++)
            three[i] = 1.5f * lanes_load(near + x + i - 1) + 0.5f * lanes_load(far + x + i - 1);
        ints zipped[2];
        lanes_zip((ints)(0.75f * three[1] + 0.25f * three[0]),
                  (ints)(0.75f * three[1] + 0.25f * three[2]), &zipped[0], &zipped[1]);
        memcpy(to + 2 * x, zipped, sizeof zipped);
    }
}

KERNEL void describe_patches(const kg_grid *grid, int column, int row) {
    int at = kg_grid_at(grid, column, row), top = kg_grid_corner(grid, row, grid->first->height);
    ints left = lanes_truncate(corners_of(grid, column, row).u);
    unsigned resting = lanes_signs(is_at_rest(vectors_load(grid->flow, at)));
    patch_moments alone[LANES], together[LANES] = {0};
    for (int lane = 0; lane < LANES; lane++) {
        patch first, second;
        patch_take(&first, grid->first, left[lane], top);
        alone[lane] = patch_compare(&first, &first);
        if (resting) {
            patch_take(&second, grid->second, left[lane], top);
            together[lane] = patch_compare(&first, &second);
        }
    }
    statistics own = statistics_of(alone, lanes_all(0)), other = statistics_of(together, own.tone);
    floats change = own.variance + other.variance - 2 * other.covariance +
                    (own.tone - other.tone) * (own.tone - other.tone);
    lanes_store(grid->change + at, resting ? change : lanes_all(NEVER_TRIED));
    lanes_store(grid->tone + at, own.tone);
    lanes_store(grid->variance + at, own.variance);
    lanes_store(grid->tried.u + at, lanes_all(NEVER_TRIED));
}

static void start_row(const kg_grid *grid, const kg_grid *coarser, int row) {
    int start = row * grid->stride;
    if (coarser) {
        inherit_row(grid, coarser, coarser->flow.u, grid->flow.u + start, row);
        inherit_row(grid, coarser, coarser->flow.v, grid->flow.v + start, row);
    } else if (grid->hinted) {
        memcpy(grid->flow.u + start, grid->hint.u + start, grid->columns * sizeof(float));
        memcpy(grid->flow.v + start, grid->hint.v + start, grid->columns * sizeof(float));
    } else {
        memset(grid->flow.u + start, 0, grid->columns * sizeof(float));
        memset(grid->flow.v + start, 0, grid->columns * sizeof(float));
    }
    extend_vectors(grid, grid->flow, row);
    for (int column = 0; column < grid->columns; column += LANES)
        describe_patches(grid, column, row);
    extend_row(grid->tone + start, grid->columns);
}

// LANES cells of a row, and the best start that each has found.
typedef struct {
    patch first[LANES];
    patch_moments moments[LANES];
    vectors corners, best;
    floats tone, variance, cost;
    const kg_grid *grid;
} contest;

static floats cost_of(contest *cells, const vectors *offer, unsigned lanes) {
    const kg_plane *second = cells->grid->second;
    places at = places_of(second, cells->corners, *offer);
    EACH_SET_LANE(lane, lanes) {
        patch sampled;
        patch_sample(&sampled, second, at.x[lane], at.y[lane]);
        cells->moments[lane] = patch_compare(&cells->first[lane], &sampled);
    }
    return match_cost(cells->grid, cells->tone, cells->variance,
                      statistics_of(cells->moments, cells->tone));
}

// Nothing can be seen of a patch that has left the frame, so it keeps its neighbours' motion.
KERNEL ints is_visible(const contest *cells, vectors flow) {
    floats depth =
        overhang(cells->grid->second, cells->corners.u + flow.u, cells->corners.v + flow.v);
    return lanes_less(depth, lanes_all(OUTSIDE_DEPTH));
}

KERNEL void challenge(contest *cells, vectors offer, ints wanted, float share, float margin) {
    wanted &= is_visible(cells, offer) & lanes_less(lanes_all(GOOD_COST), cells->cost);
    unsigned lanes = lanes_signs(wanted);
    if (!lanes)
        return;
    floats cost = cost_of(cells, &offer, lanes);
    ints won = wanted & lanes_less(cost + margin, share * cells->cost);
    cells->best = vectors_select(won, offer, cells->best);
    cells->cost = lanes_select(won, cost, cells->cost);
}

// Points of a spiral that turns by the golden angle, so that no two lie the same way.
KERNEL void probe(contest *cells, const kg_search *search, ints active) {
    const float golden_cos = -0.7373689f, golden_sin = 0.6754903f;
    vectors centre = cells->best;
    float x = search->turn % 2 ? 0.0f : 1.0f, y = 1 - x;
    for (int i = 0; i < search->probes; i++) {
        float radius = PROBE_NEAREST + PROBE_SPACING * (float)i;
        ints wanted = active & lanes_less(lanes_all(PROBE_ABOVE), cells->cost);
        if (!lanes_signs(wanted))
            return;
        challenge(cells, (vectors){centre.u + radius * x, centre.v + radius * y}, wanted,
                  PROBE_SHARE, PROBE_MARGIN);
        float turned = x * golden_cos - y * golden_sin;
        y = x * golden_sin + y * golden_cos;
        x = turned;
    }
}

// The cell's own vector, its hint, and then its neighbours'. Each is wanted where no earlier one is
// like it.
KERNEL int gather_offers(const kg_grid *grid, int reach, int column, int row, ints active,
                         vectors *offers, ints *wanted) {
    int count = 1;
    if (grid->hinted) {
        offers[1] = vectors_load(grid->hint, kg_grid_at(grid, column, row));
        wanted[1] = active & lanes_less(lanes_all(SAME_OFFER * SAME_OFFER),
                                        squared_distance(offers[1], offers[0]));
        count++;
    }
    for (; reach; reach /= 3) {
        int around[4];
        neighbours_of(grid, column, row, reach, around);
        for (int i = 0; i < KG_COUNT(around); i++) {
            offers[count] = vectors_load(grid->flow, around[i]);
            floats nearest = squared_distance(offers[count], offers[0]);
            floats same = SAME_OFFER * SAME_OFFER + FAR_SHARE * nearest;
            for (int earlier = 1; earlier < count; earlier++)
                nearest = lanes_select(
                    wanted[earlier],
                    lanes_min(nearest, squared_distance(offers[count], offers[earlier])), nearest);
            wanted[count] = active & lanes_less(same, nearest);
            count += lanes_signs(wanted[count]) != 0;
        }
    }
    return count;
}

// A patch that has hardly changed where it rests is known to match well, with no sampling.
KERNEL ints may_need_probes(const contest *cells, int at) {
    ints matched = is_at_rest(cells->best) &
                   lanes_less(lanes_load(cells->grid->change + at), PROBE_ABOVE * cells->variance);
    return lanes_less(lanes_all(PROBE_VARIANCE), cells->variance) & ~matched;
}

static void search_row(const kg_grid *grid, const kg_search *search, int row) {
    contest cells = {.grid = grid};
    for (int column = 0; column < grid->columns; column += LANES) {
        int at = kg_grid_at(grid, column, row);
        vectors offers[MOST_OFFERS];
        ints wanted[MOST_OFFERS];
        cells.corners = corners_of(grid, column, row);
        cells.best = offers[0] = vectors_load(grid->flow, at);
        cells.tone = lanes_load(grid->tone + at);
        cells.variance = lanes_load(grid->variance + at);
        ints active = is_visible(&cells, cells.best) & ~is_flat(grid, at) &
                      ~is_unchanged(grid, at, cells.best) &
                      lanes_less(lanes_index(), lanes_all((float)(grid->columns - column)));
        int count = gather_offers(grid, search->reach, column, row, active, offers, wanted);
        ints contested = search->probes ? active & may_need_probes(&cells, at) : (ints){0},
             probing = contested;
        for (int i = 1; i < count; i++)
            contested |= wanted[i];
        unsigned lanes = lanes_signs(contested);
        if (lanes) {
            ints left = lanes_truncate(cells.corners.u);
            EACH_SET_LANE(lane, lanes)
            patch_take(&cells.first[lane], grid->first, left[lane], (int)cells.corners.v[0]);
            cells.cost = cost_of(&cells, &offers[0], lanes);
            for (int i = 1; i < count; i++)
                challenge(&cells, offers[i], wanted[i], ADOPT_SHARE, ADOPT_MARGIN);
            probe(&cells, search, probing);
        }
        vectors_store(grid->next, at, cells.best);
    }
}

const kg_search_kernels KG_KERNEL_TABLE(kg_search_kernels_for) = {start_row, search_row};
