// Finds each patch a place to start from that is within the cfgRBM's labels. Its neighbours, its
// hint and probes around it make offers, and the chooser rates the likeliest of them.
#include "models/kernels/velocity_network.h"

static const float LEAST_RIVAL = 0.24f; // The trust that a neighbour needs to contest a cell.
static const float LEAST_SHARE = 0.03f; // Of the votes, for an offer to be rated.
static const float SAME_OFFER = 1.1f;   // Pixels. The cfgRBM finds the rest.
static const float FAR_SHARE = 0.25f;   // Distant offers are alike from further apart.
static const float FAST_SHARE = 0.12f;  // So are long ones.
static const float FAINT_OFFER = 52; // And in a patch with this variance, their square is doubled.
static const float HALF_LIKENESS = 9.7f; // Grey levels between two patches.
static const float LEAST_LIKENESS = 0.043f;
static const float RING_WEIGHT = 0.38f; // Of each ring of neighbours, beside the one inside it.
static const float LEAST_VOTE = 0.03f;
static const float LEAST_ARRIVAL = 0.56f; // A merit.
// What halving the cost adds to an offer's log odds: for any patch, and for one of high contrast.
static const float MATCH_WEIGHT = 1.7f, BOLD_WEIGHT = 9, GOOD_COST = 0.05f;
// Patches that overlap reach well beyond their cells, so there it is the mismatch of the middle
// that counts.
static const float GOOD_MISMATCH = 200;
static const float HALF_LEAP = 30; // Pixels at full size. An offer this far off gains half of that.
static const float POOR_FRAME = 0.1f;     // So does one where this is the usual cost.
static const float ADOPT_MARGIN = 0.021f; // Log odds.
static const float PROBE_ABOVE = 0.45f;   // A cost.
static const float PROBE_VARIANCE = 54;   // Fainter patches would find false matches.
static const float PROBE_SHARE = 0.6f;    // Of the cost, which a probe must beat to be rated.
static const float PROBE_NEAREST = 2.0f;  // Pixels.
static const float PROBE_SPACING = 0.5f;

enum { MOST_OFFERS = 4 * 4 };

enum {
    FEATURE_WIDE_COST = SHARED_FEATURES, // At the next coarser level.
    FEATURE_FOUND_VARIANCE,
    FEATURE_SHADE,
    FEATURE_SOURCE_TRUST, // The source is the cell that makes the offer.
    FEATURE_SOURCE_SEEN,
    FEATURE_SOURCE_SHADE,
    FEATURE_SOURCE_TEXTURE,
    FEATURE_SOURCE_DISTANCE,
    FEATURE_IS_OWN,
    FEATURE_IS_PROBE,
    FEATURE_IS_ARRIVAL,
    FEATURE_IS_OVERRULED,
    FEATURE_HINT_MERIT,
    FEATURE_SUPPORT, // The share of the neighbours' votes that agree.
    FEATURE_VOTES,
    FEATURE_LEAP,
    FEATURE_OWN_COST,
    FEATURE_OWN_TRUST,
    FEATURES
};
_Static_assert((int)FEATURES == KG_CHOOSER_INPUTS, "the chooser's inputs");

// The neighbours' vectors, as their slope would make them at the cell.
typedef struct {
    vectors flow[MOST_OFFERS];
    floats vote[MOST_OFFERS],
        waiting[MOST_OFFERS]; // An offer's vote waits until one like it is rated.
    floats votes;
    int at[MOST_OFFERS], count;
} offers;

// LANES cells of a row, and the best start that each has found.
typedef struct {
    patch first[LANES], wide[LANES], sampled[LANES];
    patch_moments moments[LANES];
    floats features[FEATURES];
    offers offered;
    vectors corners, wide_corners, own, best;
    floats same; // The squared distance within which two offers are one.
    floats tone, variance, own_cost, own_mismatch, cost, odds, promise;
    statistics wide_own;
    const kg_grid *grid;
    const kg_pass *pass;
    int column, row, at;
} contest;

KERNEL ints is_alike(const contest *cells, vectors a, vectors b) {
    floats same = cells->same + FAR_SHARE * squared_distance(a, cells->own);
    return lanes_less(squared_distance(a, b), same);
}

// Gives the cells that are offered something new.
KERNEL ints gather_offers(contest *cells) {
    const kg_grid *grid = cells->grid;
    offers *offered = &cells->offered;
    slopes slope = slopes_load(grid, cells->at);
    ints any = {0};
    offered->count = 0;
    // Rings of four, in turn along the axes and the diagonals.
    for (int ring = 0, reach = 1; reach <= cells->pass->reach; ring++, reach *= 2) {
        int dx = reach, dy = (ring + cells->pass->number) % 2 ? reach : 0;
        for (int i = 0; i < 4; i++) {
            int n = offered->count++, turned = -dy;
            offered->at[n] = kg_grid_at(grid, cells->column + dx, cells->row + dy);
            offered->flow[n] = carried(vectors_load(grid->flow, offered->at[n]), slope,
                                       offset_to(grid, cells->column, cells->row, dx, dy));
            any |= ~is_alike(cells, offered->flow[n], cells->own) &
                   lanes_less(lanes_all(LEAST_RIVAL), lanes_load(grid->trust + offered->at[n]));
            dy = dx;
            dx = turned;
        }
    }
    return any;
}

KERNEL void count_votes(contest *cells) {
    const kg_grid *grid = cells->grid;
    offers *offered = &cells->offered;
    float nearness = 1;
    offered->votes = lanes_all(1e-3f);
    for (int n = 0; n < offered->count; n++) {
        floats shade =
            (lanes_load(grid->centre + offered->at[n]) - lanes_load(grid->centre + cells->at)) *
            (1 / HALF_LIKENESS);
        offered->vote[n] = offered->waiting[n] =
            nearness * (LEAST_LIKENESS + falling(shade)) *
            (LEAST_VOTE + lanes_load(grid->trust + offered->at[n]));
        offered->votes += offered->vote[n];
        nearness *= n % 4 == 3 ? RING_WEIGHT : 1;
    }
}

// Gives the share of the votes that are for this vector, and stops them waiting.
KERNEL floats support_of(contest *cells, vectors flow, ints wanted) {
    offers *offered = &cells->offered;
    floats support = {0};
    for (int n = 0; n < offered->count; n++) {
        ints alike = is_alike(cells, flow, offered->flow[n]);
        support += lanes_select(alike, offered->vote[n], lanes_all(0));
        offered->waiting[n] = lanes_select(alike & wanted, lanes_all(0), offered->waiting[n]);
    }
    return support * lanes_reciprocal(offered->votes);
}

static statistics compare(contest *cells, const patch *first, const kg_plane *second,
                          const places *at, const floats *tone, unsigned lanes) {
    EACH_SET_LANE(lane, lanes) {
        patch_sample(&cells->sampled[lane], second, at->x[lane], at->y[lane]);
        cells->moments[lane] = patch_compare(&first[lane], &cells->sampled[lane]);
    }
    return statistics_of(cells->moments, *tone);
}

KERNEL statistics look_at(contest *cells, vectors flow, unsigned lanes) {
    places at = places_of(cells->grid->second, cells->corners, flow);
    return compare(cells, cells->first, cells->grid->second, &at, &cells->tone, lanes);
}

// The coarsest level has nothing wider to look at.
KERNEL const kg_grid *wider_grid(const kg_grid *grid) {
    return grid->coarser ? grid->coarser : grid;
}

KERNEL floats wide_cost(contest *cells, vectors flow, unsigned lanes) {
    const kg_grid *wider = wider_grid(cells->grid);
    float scale = wider == cells->grid ? 1 : 0.5f;
    places at =
        places_of(wider->second, cells->wide_corners, (vectors){scale * flow.u, scale * flow.v});
    return match_cost(
        cells->grid, cells->wide_own.tone, cells->wide_own.variance,
        compare(cells, cells->wide, wider->second, &at, &cells->wide_own.tone, lanes));
}

KERNEL void take_patches(contest *cells, unsigned lanes) {
    const kg_grid *wider = wider_grid(cells->grid);
    ints left = lanes_truncate(cells->corners.u), wide_left = left;
    int top = (int)cells->corners.v[0], wide_top = top;
    if (wider != cells->grid) {
        wide_left = (left - KG_PATCH / 2) >> 1;
        wide_top = (top - KG_PATCH / 2) >> 1;
    }
    cells->wide_corners = (vectors){lanes_to_floats(wide_left), lanes_all((float)wide_top)};
    EACH_SET_LANE(lane, lanes) {
        patch_take(&cells->first[lane], cells->grid->first, left[lane], top);
        patch_take(&cells->wide[lane], wider->first, wide_left[lane], wide_top);
        cells->moments[lane] = patch_compare(&cells->wide[lane], &cells->wide[lane]);
    }
    cells->wide_own = statistics_of(cells->moments, lanes_all(0));
}

// For an offer that no neighbour makes. `kind` is the feature that says whose it is.
KERNEL void describe_no_source(contest *cells, int kind, floats value) {
    for (int i = FEATURE_SOURCE_TRUST; i <= FEATURE_HINT_MERIT; i++)
        cells->features[i] = lanes_all(0);
    cells->features[kind] = value;
}

// Real things change their shape more than rendered ones, and then the chooser doubts them. So a
// plainly better match counts for itself, except from afar or in a turmoil, where it is more often
// a hidden patch's false one.
KERNEL floats plain_gain(const contest *cells, vectors offer, floats cost, floats mismatch) {
    if (cells->pass->grainy)
        return lanes_all(0);
    float scale = (float)(1 << cells->grid->level) / HALF_LEAP, calm = cells->grid->dominant.share;
    float poor = cells->grid->usual.cost / POOR_FRAME;
    floats halvings = rough_log(GOOD_COST + cells->own_cost) - rough_log(GOOD_COST + cost);
    if (cells->pass->overlapping)
        halvings =
            rough_log(GOOD_MISMATCH + cells->own_mismatch) - rough_log(GOOD_MISMATCH + mismatch);
    return calm * calm / (1 + poor * poor * poor * poor) *
           (MATCH_WEIGHT + BOLD_WEIGHT * boldness(cells->variance)) * halvings *
           lanes_reciprocal(1 + scale * scale * squared_distance(offer, cells->own));
}

// Rates an offer whose source has been described, and adopts it where it is the best so far.
static void rate(contest *cells, const vectors *offer, const ints *wanted, bool is_own) {
    const kg_grid *grid = cells->grid;
    unsigned lanes = lanes_signs(*wanted);
    floats *features = cells->features, odds[KG_CHOOSER_OUTPUTS];
    statistics found = look_at(cells, *offer, lanes);
    floats cost = match_cost(grid, cells->tone, cells->variance, found);
    floats shade = cells->tone - (grid->gain * found.tone + grid->offset);
    EACH_SET_LANE(lane, lanes)
    cells->moments[lane] = compare_centres(&cells->first[lane], &cells->sampled[lane]);
    floats mismatch =
        centre_mismatch(grid, lanes_load(grid->centre + cells->at),
                        lanes_load(grid->centre_variance + cells->at), cells->moments);
    describe_match(grid, cells->pass, cells->column, cells->row, *offer, cost, mismatch, features);
    features[FEATURE_WIDE_COST] = squashed(100 * wide_cost(cells, *offer, lanes)) - 1;
    features[FEATURE_FOUND_VARIANCE] = squashed(found.variance) - 1.5f;
    features[FEATURE_SHADE] = 0.5f * squashed(shade * shade);
    features[FEATURE_SUPPORT] = support_of(cells, *offer, *wanted);
    features[FEATURE_LEAP] = 0.5f * squashed(squared_distance(*offer, cells->own));
    if (is_own) {
        features[FEATURE_OWN_COST] = features[FEATURE_LOG_COST];
        cells->own_cost = cost;
        cells->own_mismatch = mismatch;
    }
    consult(cells->pass, KG_CHOOSER, features, odds);
    show_lanes(grid, cells->pass, (kg_rating){KG_CHOOSER, .at = cells->at}, lanes, *offer,
               features);
    floats rating =
        odds[KG_ODDS_NEAR] + odds[KG_ODDS_NOT_FAR] + plain_gain(cells, *offer, cost, mismatch);
    ints won = is_own ? *wanted : *wanted & lanes_less(cells->odds + ADOPT_MARGIN, rating);
    cells->best = vectors_select(won, *offer, cells->best);
    cells->cost = lanes_select(won, cost, cells->cost);
    cells->odds = lanes_select(won, rating, cells->odds);
    cells->promise = lanes_select(won, lanes_sigmoid(odds[KG_ODDS_NEAR]), cells->promise);
}

KERNEL ints is_unsure(const contest *cells) {
    return lanes_less(cells->promise, lanes_all(cells->pass->sure)) |
           lanes_less(lanes_all(PROBE_ABOVE), cells->cost);
}

KERNEL void rate_own(contest *cells, ints wanted) {
    floats trust = lanes_load(cells->grid->trust + cells->at);
    describe_no_source(cells, FEATURE_IS_OWN, lanes_all(1));
    cells->features[FEATURE_SOURCE_TRUST] = cells->features[FEATURE_OWN_TRUST] = trust;
    cells->features[FEATURE_SOURCE_SEEN] = lanes_load(cells->grid->seen + cells->at);
    cells->features[FEATURE_VOTES] =
        cells->offered.votes * (2.0f / kg_max(cells->offered.count, 1));
    rate(cells, &cells->own, &wanted, true);
}

// Takes the waiting offer with the greatest vote. Gives false if there is none.
KERNEL bool rate_next_offer(contest *cells, ints contested) {
    const kg_grid *grid = cells->grid;
    const offers *offered = &cells->offered;
    vectors flow = cells->own;
    floats most = {0}, distance = {0};
    ints source = (ints){0} + cells->at;
    for (int n = 0; n < offered->count; n++) {
        ints more = lanes_less(most, offered->waiting[n]);
        most = lanes_max(most, offered->waiting[n]);
        flow = vectors_select(more, offered->flow[n], flow);
        distance = lanes_select(more, lanes_all(0.5f * (float)(1 + (n >> 2))), distance);
        source = (more & offered->at[n]) | (~more & source);
    }
    ints wanted = contested & is_unsure(cells) & lanes_less(LEAST_SHARE * offered->votes, most);
    if (!lanes_signs(wanted))
        return false;
    source += lanes_truncate(lanes_index());
    floats *features = cells->features,
           shade = gather_floats(grid->centre, source) - lanes_load(grid->centre + cells->at);
    describe_no_source(cells, FEATURE_SOURCE_DISTANCE, distance);
    features[FEATURE_SOURCE_TRUST] = gather_floats(grid->trust, source);
    features[FEATURE_SOURCE_SEEN] = gather_floats(grid->seen, source);
    features[FEATURE_SOURCE_SHADE] = 0.5f * squashed(shade * shade);
    features[FEATURE_SOURCE_TEXTURE] =
        lanes_abs(squashed(gather_floats(grid->variance, source)) - squashed(cells->variance));
    rate(cells, &flow, &wanted, false);
    return true;
}

KERNEL ints has_hint(const contest *cells) {
    const kg_grid *grid = cells->grid;
    if (!grid->hinted)
        return (ints){0};
    return lanes_less(lanes_all(0), lanes_load(grid->merit + cells->at)) &
           ~is_alike(cells, vectors_load(grid->hint, cells->at), cells->own);
}

// A hint's trust is the share of the four around it that agree.
KERNEL void rate_hint(contest *cells, ints wanted) {
    const kg_grid *grid = cells->grid;
    vectors hint = vectors_load(grid->hint, cells->at);
    describe_no_source(cells, FEATURE_HINT_MERIT, lanes_load(grid->merit + cells->at));
    int around[4];
    neighbours_of(grid, cells->column, cells->row, 1, around);
    for (int i = 0; i < KG_COUNT(around); i++)
        cells->features[FEATURE_SOURCE_TRUST] +=
            0.25f *
            lanes_reciprocal(1 + squared_distance(vectors_load(grid->hint, around[i]), hint) / 8);
    rate(cells, &hint, &wanted, false);
}

// Whether a patch of the second frame that matches well has come to the cell from somewhere new.
KERNEL ints has_arrival(const contest *cells, vectors known) {
    arrival come = arrival_at(cells->grid, cells->at);
    return lanes_less(lanes_all(LEAST_ARRIVAL), come.merit) & ~is_alike(cells, come.flow, known);
}

KERNEL void rate_arrival(contest *cells, ints wanted) {
    vectors flow = arrival_at(cells->grid, cells->at).flow;
    describe_no_source(cells, FEATURE_IS_ARRIVAL, lanes_all(1));
    rate(cells, &flow, &wanted, false);
}

// A thing too small for the coarser level to believe in may still have been measured there.
KERNEL ints was_overruled(const contest *cells, vectors known) {
    if (cells->pass->number || !cells->grid->coarser)
        return (ints){0};
    return ~is_alike(cells, vectors_load(cells->grid->overruled, cells->at), known);
}

KERNEL void rate_overruled(contest *cells, ints wanted) {
    vectors flow = vectors_load(cells->grid->overruled, cells->at);
    describe_no_source(cells, FEATURE_IS_OVERRULED, lanes_all(1));
    rate(cells, &flow, &wanted, false);
}

// Points of a spiral that turns by the golden angle, so that no two lie the same way.
KERNEL void probe(contest *cells, ints wanted) {
    const float golden_cos = -0.7373689f, golden_sin = 0.6754903f;
    vectors best = cells->best;
    floats least = PROBE_SHARE * cells->cost;
    ints found = {0};
    float x = cells->pass->number % 2 ? 0.0f : 1.0f, y = 1 - x;
    for (int i = 0; i < cells->pass->probes; i++) {
        float radius = PROBE_NEAREST + PROBE_SPACING * (float)i;
        vectors flow = {cells->best.u + radius * x, cells->best.v + radius * y};
        floats cost = match_cost(cells->grid, cells->tone, cells->variance,
                                 look_at(cells, flow, lanes_signs(wanted)));
        ints better = wanted & lanes_less(cost, least);
        best = vectors_select(better, flow, best);
        least = lanes_select(better, cost, least);
        found |= better;
        float turned = x * golden_cos - y * golden_sin;
        y = x * golden_sin + y * golden_cos;
        x = turned;
    }
    describe_no_source(cells, FEATURE_IS_PROBE, lanes_all(1));
    if (lanes_signs(found))
        rate(cells, &best, &found, false);
}

// Nothing can be seen of a patch that has left the frame. One that has hardly changed where it
// rests is known to match well, with no sampling.
KERNEL ints may_need_probes(const contest *cells) {
    const kg_grid *grid = cells->grid;
    if (!cells->pass->probes)
        return (ints){0};
    ints matched = is_at_rest(cells->own) &
                   lanes_less(lanes_load(grid->change + cells->at), PROBE_ABOVE * cells->variance);
    floats depth =
        overhang(grid->second, cells->corners.u + cells->own.u, cells->corners.v + cells->own.v);
    return lanes_less(lanes_all(PROBE_VARIANCE), cells->variance) & ~matched &
           lanes_less(depth, lanes_all(KG_PATCH / 2.0f));
}

// Gives those of `lanes` whose own vector matches badly.
KERNEL ints matches_badly(contest *cells, ints lanes) {
    if (!lanes_signs(lanes))
        return lanes;
    ints left = lanes_truncate(cells->corners.u);
    EACH_SET_LANE(lane, lanes_signs(lanes))
    patch_take(&cells->first[lane], cells->grid->first, left[lane], (int)cells->corners.v[0]);
    floats cost = match_cost(cells->grid, cells->tone, cells->variance,
                             look_at(cells, cells->own, lanes_signs(lanes)));
    return lanes & lanes_less(lanes_all(PROBE_ABOVE), cost);
}

// Gives the cells that were rated.
KERNEL ints hold_contest(contest *cells, ints active) {
    ints doubted =
        active & lanes_less(lanes_all(cells->pass->faintest), cells->variance) &
        lanes_less(lanes_load(cells->grid->trust + cells->at), lanes_all(cells->pass->sure));
    ints hinted = active & has_hint(cells), probing = active & may_need_probes(cells);
    ints textured = active & lanes_less(lanes_all(PROBE_VARIANCE), cells->variance);
    ints overruled = textured & was_overruled(cells, cells->own);
    if (!lanes_signs(doubted | hinted | probing | overruled))
        return doubted;
    ints contested = hinted | (doubted & (gather_offers(cells) | has_arrival(cells, cells->own)));
    contested |= matches_badly(cells, ~contested & (probing | overruled));
    if (!lanes_signs(contested))
        return contested;
    take_patches(cells, lanes_signs(contested));
    count_votes(cells);
    rate_own(cells, contested);
    for (int i = 0; i < cells->pass->choices && rate_next_offer(cells, contested); i++)
        continue;
    if (lanes_signs(hinted &= is_unsure(cells)))
        rate_hint(cells, hinted);
    overruled &= contested & lanes_less(lanes_all(PROBE_ABOVE / 2), cells->cost) &
                 was_overruled(cells, cells->best);
    if (lanes_signs(overruled))
        rate_overruled(cells, overruled);
    ints reached = contested & is_unsure(cells) & has_arrival(cells, cells->best);
    if (lanes_signs(reached))
        rate_arrival(cells, reached);
    probing &= contested & lanes_less(lanes_all(PROBE_ABOVE), cells->cost);
    if (lanes_signs(probing))
        probe(cells, probing);
    return contested;
}

static void search_row(const kg_grid *grid, const kg_pass *pass, int row) {
    contest cells = {.grid = grid, .pass = pass, .row = row};
    for (; cells.column < grid->columns; cells.column += LANES) {
        int at = cells.at = kg_grid_at(grid, cells.column, row);
        cells.corners = corners_of(grid, cells.column, row);
        cells.best = cells.own = vectors_load(grid->flow, at);
        cells.same = SAME_OFFER * SAME_OFFER *
                         (1 + FAINT_OFFER * lanes_reciprocal(1 + lanes_load(grid->variance + at))) +
                     FAST_SHARE * FAST_SHARE * squared_distance(cells.own, (vectors){0});
        cells.tone = lanes_load(grid->tone + at);
        cells.variance = lanes_load(grid->variance + at);
        ints active = ~is_settled(grid, at, cells.own) &
                      lanes_less(lanes_index(), lanes_all((float)(grid->columns - cells.column)));
        ints rated = lanes_signs(active) ? hold_contest(&cells, active) : active;
        vectors_store(grid->next, at, cells.best);
        vectors_store(grid->start, at, cells.best);
        lanes_store(grid->promise + at,
                    lanes_select(rated, cells.promise, lanes_load(grid->trust + at)));
    }
    extend_vectors(grid, grid->start, row);
    extend_row(grid->promise + row * grid->stride, grid->columns);
}

const kg_search_kernels KG_KERNEL_TABLE(kg_search_kernels_for) = {search_row};
