// Lets a hidden or blank cell borrow a vector. It looks along six rays for the nearest trusted
// cells, and the filler weighs what they offer against the dominant motion and the cell's present
// vector.
#include "models/kernels/velocity_network.h"

static const float OPAQUE = 0.88f;       // How much of a ray the most trusted cell stops.
static const float RAY_SLOPE = 0.97f;    // The share of a cell's slope that it lends.
static const float SURE_ENOUGH = 0.642f; // A cell with this much trust does not borrow,
static const float SAME_LOAN = 3.2f;     // nor one whose offers are all within so many pixels.

static const int STEPS[KG_RAYS][2] = {{0, -1}, {-2, -1}, {2, -1}, {0, 1}, {-2, 1}, {2, 1}};

// Means over the cells that stop a ray.
enum {
    U,
    V,
    ACROSS_U,
    ACROSS_V,
    DOWN_U,
    DOWN_V, // Carried back to the cell by their slope.
    TONE,
    TEXTURE,
    DISTANCE,     // In steps.
    EDGES,        // The changes of tone on the way, summed,
    HIGHEST_EDGE, // and the greatest.
    SPREAD,       // The variance of their vectors.
    OPACITY,      // How much of the ray they stop. This one is a sum.
    PLANES,
    MOTION_PLANES = TONE
};
_Static_assert((int)PLANES == KG_RAY_PLANES, "the room for rays");

enum { OWN = KG_RAYS, DOMINANT };

enum {
    // Of the cell.
    LOAN_TRUST,
    LOAN_SEEN,
    LOAN_CERTAINTY,
    LOAN_VARIANCE,
    LOAN_COST,
    LOAN_LEVEL,
    LOAN_DOMINANT_SHARE,
    // Of an offer's source.
    LOAN_IS_OWN,
    LOAN_IS_DOMINANT,
    LOAN_OPACITY,
    LOAN_DISTANCE,
    LOAN_EDGES,
    LOAN_HIGHEST_EDGE,
    LOAN_SHADE,
    LOAN_TEXTURE,
    LOAN_SPREAD,
    // Of its vector.
    LOAN_LEAP,
    LOAN_DOMINANT_MISS,
    LOAN_SUPPORT,
    LOAN_SPEED,
    LOAN_STEEPNESS,
    LOAN_OUTSIDE,
    LOAN_FOUND_SHADE,
    LOAN_RETURN,
    LOAN_FEATURES = LOAN_RETURN + RETURN_FEATURES
};
_Static_assert((int)LOAN_FEATURES == KG_FILLER_INPUTS, "the filler's inputs");

KERNEL size_t ray_at(const kg_grid *grid, int direction, int column, int row) {
    return ((size_t)direction * grid->rows + row) * PLANES * grid->stride + KG_GRID_MARGIN + column;
}

// A ray that stops at these cells.
KERNEL void ray_of_cells(const kg_grid *grid, int at, float slope, floats ray[PLANES]) {
    const float *const motion[] = {grid->flow.u,   grid->flow.v, grid->across.u,
                                   grid->across.v, grid->down.u, grid->down.v};
#pragma GCC unroll 13
    for (int i = 0; i < PLANES; i++)
        ray[i] = i < MOTION_PLANES ? (i < ACROSS_U ? 1 : slope) * lanes_load(motion[i] + at)
                                   : lanes_all(0);
    ray[TONE] = lanes_load(grid->centre + at);
    ray[TEXTURE] = squashed(lanes_load(grid->variance + at));
}

// What lies beyond the next cell shows through it, as far as that cell is in doubt.
KERNEL void extend_ray(const kg_grid *grid, const float *beyond, int next, floats ray[PLANES]) {
    ray_of_cells(grid, next, RAY_SLOPE, ray);
    floats sure = lanes_load(grid->trust + next) * lanes_load(grid->seen + next);
    floats stopped = OPAQUE * sure * sure + 1e-6f;
    floats passed = (1 - stopped) * lanes_load(beyond + OPACITY * grid->stride);
    ray[OPACITY] = stopped + passed;
    floats share = passed * lanes_reciprocal(ray[OPACITY]);
    floats gap = squared_distance((vectors){ray[U], ray[V]},
                                  (vectors){lanes_load(beyond), lanes_load(beyond + grid->stride)});
#pragma GCC unroll 12
    for (int i = 0; i < OPACITY; i++)
        ray[i] += share * (lanes_load(beyond + i * grid->stride) - ray[i]);
    ray[SPREAD] += share * lanes_abs(1 - share) * gap;
}

static void trace(const kg_grid *given, float *rays, int direction) {
    const kg_grid copy = *given, *grid = &copy; // So that no store can seem to change it.
    int dx = STEPS[direction][0], dy = STEPS[direction][1];
    float x = (float)(dx * grid->spacing), y = (float)(dy * grid->spacing);
    for (int n = 0; n < grid->rows; n++)
        for (int column = 0; column < grid->columns; column += LANES) {
            int row = dy < 0 ? n : grid->rows - 1 - n;
            int at = kg_grid_at(grid, column, row), next = kg_grid_at(grid, column + dx, row + dy);
            floats ray[PLANES], empty[PLANES],
                reached = lanes_index() + ((float)(column + dx) + 0.5f);
            ints inside =
                lanes_less(lanes_all(0), lanes_min(reached, (float)grid->columns - reached)) &
                -(n > 0);
            ray_of_cells(grid, at, 1, empty);
            extend_ray(grid, rays + ray_at(grid, direction, column + dx, n ? row + dy : row), next,
                       ray);
            floats edge = lanes_abs(empty[TONE] - lanes_load(grid->centre + next));
            ray[U] -= x * ray[ACROSS_U] + y * ray[DOWN_U];
            ray[V] -= x * ray[ACROSS_V] + y * ray[DOWN_V];
            ray[DISTANCE] += dx ? 2.0f : 1.0f;
            ray[EDGES] += edge;
            ray[HIGHEST_EDGE] = lanes_max(ray[HIGHEST_EDGE], edge);
            float *stored = rays + ray_at(grid, direction, column, row);
#pragma GCC unroll 13
            for (int i = 0; i < PLANES; i++)
                lanes_store(stored + i * grid->stride, lanes_select(inside, ray[i], empty[i]));
        }
}

// The offers to LANES cells, each in the form of a ray.
typedef struct {
    floats offers[KG_FILL_OFFERS][PLANES], features[KG_FILL_OFFERS][LOAN_FEATURES];
    int column, row, at;
} loans;

KERNEL vectors offered(const loans *cells, int offer) {
    return (vectors){cells->offers[offer][U], cells->offers[offer][V]};
}

// Gives the cells that are offered something new.
KERNEL ints gather_loans(const kg_grid *grid, const float *rays, loans *cells) {
    for (int offer = 0; offer < KG_RAYS; offer++)
        for (int i = 0; i < PLANES; i++)
            cells->offers[offer][i] = lanes_load(
                rays + ray_at(grid, offer, cells->column, cells->row) + i * grid->stride);
    ray_of_cells(grid, cells->at, 1, cells->offers[OWN]);
    floats *most = cells->offers[DOMINANT];
    memcpy(most, cells->offers[OWN], sizeof cells->offers[OWN]);
    vectors flow = dominant_at(grid, cells->column, cells->row);
    most[U] = flow.u;
    most[V] = flow.v;
    most[ACROSS_U] = lanes_all(grid->dominant.across_u);
    most[ACROSS_V] = lanes_all(grid->dominant.across_v);
    most[DOWN_U] = lanes_all(grid->dominant.down_u);
    most[DOWN_V] = lanes_all(grid->dominant.down_v);
    floats furthest = {0};
    for (int offer = 0; offer < KG_FILL_OFFERS; offer++)
        furthest =
            lanes_max(furthest, squared_distance(offered(cells, offer), offered(cells, OWN)));
    return lanes_less(lanes_all(SAME_LOAN * SAME_LOAN), furthest);
}

KERNEL void describe_source(const kg_grid *grid, const loans *cells, int offer, floats *features) {
    const floats *ray = cells->offers[offer], *own = cells->offers[OWN];
    features[LOAN_TRUST] = lanes_load(grid->trust + cells->at);
    features[LOAN_SEEN] = lanes_load(grid->seen + cells->at);
    features[LOAN_CERTAINTY] = lanes_load(grid->certainty + cells->at);
    features[LOAN_VARIANCE] = own[TEXTURE] - 1.5f;
    features[LOAN_COST] = squashed(100 * lanes_load(grid->cost + cells->at)) - 1;
    features[LOAN_LEVEL] = level_feature(grid);
    features[LOAN_DOMINANT_SHARE] = lanes_all(grid->dominant.share);
    features[LOAN_IS_OWN] = lanes_all(offer == OWN);
    features[LOAN_IS_DOMINANT] = lanes_all(offer == DOMINANT);
    features[LOAN_OPACITY] = 0.5f * squashed(200 * ray[OPACITY]);
    features[LOAN_DISTANCE] = squashed(ray[DISTANCE]);
    features[LOAN_EDGES] = squashed(ray[EDGES]);
    features[LOAN_HIGHEST_EDGE] = squashed(ray[HIGHEST_EDGE]);
    features[LOAN_SHADE] = squashed(lanes_abs(ray[TONE] - own[TONE]));
    features[LOAN_TEXTURE] = ray[TEXTURE] - own[TEXTURE];
    features[LOAN_SPREAD] = 0.5f * squashed(10 * ray[SPREAD]);
}

KERNEL void describe_loan(const kg_grid *grid, const loans *cells, int offer, floats *features) {
    const floats *ray = cells->offers[offer];
    vectors flow = offered(cells, offer), corners = corners_of(grid, cells->column, cells->row);
    vectors destination = {corners.u + flow.u, corners.v + flow.v};
    floats support = -ray[OPACITY], speed = squared_distance(flow, (vectors){0});
    for (int other = 0; other < KG_RAYS; other++)
        support += cells->offers[other][OPACITY] *
                   lanes_reciprocal(1 + squared_distance(offered(cells, other), flow));
    features[LOAN_LEAP] = 0.5f * squashed(4 * squared_distance(flow, offered(cells, OWN)));
    features[LOAN_DOMINANT_MISS] =
        0.5f * squashed(4 * squared_distance(flow, offered(cells, DOMINANT)));
    features[LOAN_SUPPORT] = 0.4f * support;
    features[LOAN_SPEED] = 0.5f * squashed(speed);
    features[LOAN_STEEPNESS] =
        steepness((slopes){{ray[ACROSS_U], ray[ACROSS_V]}, {ray[DOWN_U], ray[DOWN_V]}});
    features[LOAN_OUTSIDE] = outside_feature(grid, destination);
    ints found = describe_return(grid, destination, flow, features + LOAN_RETURN);
    features[LOAN_FOUND_SHADE] = lanes_all(0);
    if (grid->opposite)
        features[LOAN_FOUND_SHADE] =
            squashed(lanes_abs(grid->gain * gather_floats(grid->opposite->centre, found) +
                               grid->offset - cells->offers[OWN][TONE]));
}

static void borrow(const kg_grid *grid, const kg_pass *pass, loans *cells, const ints *wanted) {
    floats logs[KG_FILL_OFFERS], top = lanes_all(-1e9f), total = {0}, sums[MOTION_PLANES] = {0};
    for (int offer = 0; offer < KG_FILL_OFFERS; offer++) {
        describe_source(grid, cells, offer, cells->features[offer]);
        describe_loan(grid, cells, offer, cells->features[offer]);
        consult(pass, KG_FILLER, cells->features[offer], &logs[offer]);
        top = lanes_max(top, logs[offer]);
    }
    EACH_SET_LANE(lane, pass->hooks ? lanes_signs(*wanted) : 0)
    for (int offer = 0; offer < KG_FILL_OFFERS; offer++)
        show_lanes(grid, pass, (kg_rating){KG_FILLER, cells->at, .offer = offer}, 1u << lane,
                   offered(cells, offer), cells->features[offer]);
    for (int offer = 0; offer < KG_FILL_OFFERS; offer++) {
        floats weight = lanes_exp(lanes_max(logs[offer] - top, lanes_all(-20)));
        total += weight;
        for (int i = 0; i < MOTION_PLANES; i++)
            sums[i] += weight * cells->offers[offer][i];
    }
    float *const motion[] = {grid->flow.u,   grid->flow.v, grid->across.u,
                             grid->across.v, grid->down.u, grid->down.v};
    for (int i = 0; i < MOTION_PLANES; i++)
        store_where(*wanted, motion[i] + cells->at, sums[i] / total);
    vectors_store(grid->start, cells->at, vectors_load(grid->flow, cells->at));
}

static void borrow_row(const kg_grid *grid, const kg_pass *pass, const float *rays, int row) {
    loans cells;
    cells.row = row;
    for (cells.column = 0; cells.column < grid->columns; cells.column += LANES) {
        cells.at = kg_grid_at(grid, cells.column, row);
        ints wanted = lanes_less(lanes_load(grid->trust + cells.at), lanes_all(SURE_ENOUGH)) &
                      lanes_less(lanes_index(), lanes_all((float)(grid->columns - cells.column)));
        if (lanes_signs(wanted) && lanes_signs(wanted &= gather_loans(grid, rays, &cells)))
            borrow(grid, pass, &cells, &wanted);
    }
    extend_vectors(grid, grid->flow, row);
    extend_vectors(grid, grid->across, row);
    extend_vectors(grid, grid->down, row);
}

const kg_ray_kernels KG_KERNEL_TABLE(kg_ray_kernels_for) = {trace, borrow_row};
