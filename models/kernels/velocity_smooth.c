// Lets each cell follow its neighbours in the directions that the cfgRBM was unsure of.
#include "models/kernels/velocity_cells.h"

static const float SMOOTH_CORNER = 0.057f; // Pixels. Beyond this a neighbour pulls no harder,
static const float SMOOTH_BREAK = 0.23f;   // and beyond this it lets go.
// Within one surface both squares grow by these, and a change of tone counts for this much less.
static const float WHOLE_CORNER = 0.038f, WHOLE_BREAK = 0.55f, WHOLE_LIKENESS = 2.1f;
static const float HALF_LIKENESS = 17; // Grey levels between two patches.
static const float LEAST_LIKENESS = 0.085f;
static const float OUTLIER_SCALE = 2.4f;
// The weight of a cell's own answer at a smoothness of 1.
static const float SMOOTH_GAIN = 2.05f;
// The pull of a blind cell's start, which is halved at this chance of having been seen, and grows
// no further beyond so many pixels.
static const float HOLD = 0.18f, HALF_SEEN = 0.36f, HOLD_CORNER = 0.49f;
static const float INERTIA = 0.058f; // Damps the chequerboard that Jacobi steps leave.

// How readily a cell parts from its neighbours: the squares of the corner, and of the inverses of
// the others.
typedef struct {
    floats tone, corner, breaking, shading;
} brittleness;

KERNEL brittleness brittleness_of(const kg_grid *grid, int at) {
    floats whole = lanes_load(grid->whole + at);
    return (brittleness){
        lanes_load(grid->centre + at), SMOOTH_CORNER * SMOOTH_CORNER + WHOLE_CORNER * whole,
        lanes_reciprocal(SMOOTH_BREAK * SMOOTH_BREAK + WHOLE_BREAK * whole),
        lanes_reciprocal(HALF_LIKENESS * HALF_LIKENESS * (1 + WHOLE_LIKENESS * whole * whole))};
}

KERNEL floats neighbour_weight(const kg_grid *grid, int neighbour, const brittleness *own,
                               floats gap) {
    floats shade = lanes_load(grid->centre + neighbour) - own->tone;
    floats likeness = LEAST_LIKENESS + lanes_reciprocal(1 + own->shading * shade * shade);
    return likeness * lanes_load(grid->say + neighbour) *
           lanes_reciprocal_root((gap + own->corner) * (1 + gap * own->breaking));
}

// One Jacobi step, in which both the cell's own answer and each neighbour count for less the
// further they are from its vector, so that edges between motions stay sharp.
static void smooth_row(const kg_grid *grid, float smoothness, int reach, int row) {
    int start = row * grid->stride;
    int around[4];
    neighbours_of(grid, 0, row, reach, around);
    for (int column = 0; column < grid->columns; column += LANES) {
        int at = start + column;
        vectors own = vectors_load(grid->flow, at), pull = {0};
        floats total = {0};
        slopes slope = slopes_load(grid, at);
        brittleness brittle = brittleness_of(grid, at);
#pragma GCC unroll 4
        for (int i = 0; i < KG_COUNT(around); i++) {
            int step = i % 2 ? reach : -reach;
            vectors other = vectors_load(grid->flow, around[i] + column);
            vectors offset = offset_to(grid, column, row, i < 2 ? step : 0, i < 2 ? 0 : step);
            other.u -= i < 2 ? offset.u * slope.across.u : offset.v * slope.down.u;
            other.v -= i < 2 ? offset.u * slope.across.v : offset.v * slope.down.v;
            floats weight =
                neighbour_weight(grid, around[i] + column, &brittle, squared_distance(other, own));
            total += weight;
            pull.u += weight * (other.u - own.u);
            pull.v += weight * (other.v - own.v);
        }
        // A cell that could not be measured also holds on to what it inherited or borrowed.
        vectors held = vectors_load(grid->start, at);
        floats blind = falling(lanes_load(grid->seen + at) * (1 / HALF_SEEN));
        floats hold =
            HOLD * blind *
            lanes_reciprocal_root(HOLD_CORNER * HOLD_CORNER + squared_distance(held, own));
        total += hold;
        pull = (vectors){pull.u + hold * (held.u - own.u), pull.v + hold * (held.v - own.v)};
        floats uu = lanes_load(grid->precision_uu + at), uv = lanes_load(grid->precision_uv + at);
        floats vv = lanes_load(grid->precision_vv + at);
        vectors aim = vectors_load(grid->aim, at), gap = {aim.u - own.u, aim.v - own.v};
        vectors urge = {uu * gap.u + uv * gap.v, uv * gap.u + vv * gap.v};
        floats surprise = lanes_abs(gap.u * urge.u + gap.v * urge.v);
        floats trust = lanes_reciprocal_root(1 + OUTLIER_SCALE * surprise) *
                       (SMOOTH_GAIN / smoothness) * lanes_load(grid->belief + at);
        total = total * (1 + INERTIA) + 1e-4f;
        uu = uu * trust + total;
        uv = uv * trust;
        vv = vv * trust + total;
        pull.u += trust * urge.u;
        pull.v += trust * urge.v;
        floats scale = lanes_reciprocal(uu * vv - uv * uv);
        vectors_store(grid->next, at,
                      (vectors){own.u + scale * (vv * pull.u - uv * pull.v),
                                own.v + scale * (uu * pull.v - uv * pull.u)});
    }
    extend_vectors(grid, grid->next, row);
}

const kg_smooth_kernels KG_KERNEL_TABLE(kg_smooth_kernels_for) = {smooth_row};
