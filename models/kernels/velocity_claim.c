// Two patches cannot both have gone to one place. The one that matches worse is hidden there, or
// has found a false match.
#include "models/kernels/velocity_cells.h"

static const float RIVAL_GAP = 1.5f;     // Pixels. Claims nearer than this are one motion.
static const float RIVAL_MARGIN = 0.02f; // Of cost.
static const float DOUBTED = 0.003f;     // The trust that a beaten cell keeps.

// A claim is the match's merit, then u and v in quarter pixels that wrap around.
enum { PART_BITS = 10, PART_MASK = (1 << PART_BITS) - 1, STEPS_A_PIXEL = 4, STEPS_A_COST = 1000 };

KERNEL ints claim_of(const kg_grid *grid, int at, vectors flow) {
    floats merit = 2 - lanes_min(lanes_load(grid->cost + at), lanes_all(2));
    return lanes_truncate(merit * STEPS_A_COST) << 2 * PART_BITS |
           (lanes_truncate(flow.u * STEPS_A_PIXEL) & PART_MASK) << PART_BITS |
           (lanes_truncate(flow.v * STEPS_A_PIXEL) & PART_MASK);
}

KERNEL floats pixels_apart(ints a, ints b) {
    const int half = 1 << (PART_BITS - 1);
    return lanes_to_floats(((a - b + half) & PART_MASK) - half) * (1.0f / STEPS_A_PIXEL);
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
}

static void contest_row(const kg_grid *grid, int row) {
    float *const trusted[] = {grid->precision_uu, grid->precision_uv, grid->precision_vv,
                              grid->certainty};
    for (int column = 0; column < grid->columns; column += LANES) {
        int at = kg_grid_at(grid, column, row);
        vectors flow = vectors_load(grid->flow, at);
        ints own = claim_of(grid, at, flow), to = destinations(grid, column, row, flow);
        ints best = lanes_gather((const void *)grid->claims, (to & ~(to >> 31)) * (int)sizeof(int));
        vectors gap = {pixels_apart(best >> PART_BITS, own >> PART_BITS), pixels_apart(best, own)};
        floats lead = lanes_to_floats((best >> 2 * PART_BITS) - (own >> 2 * PART_BITS));
        ints beaten =
            ~(to >> 31) & lanes_less(lanes_all(RIVAL_MARGIN * STEPS_A_COST), lead) &
            lanes_less(lanes_all(RIVAL_GAP * RIVAL_GAP), squared_distance(gap, (vectors){0}));
        vectors_store(grid->next, at, vectors_select(beaten, vectors_load(grid->next, at), flow));
        if (!lanes_signs(beaten))
            continue;
        for (int i = 0; i < KG_COUNT(trusted); i++)
            store_where(beaten, trusted[i] + at, DOUBTED * lanes_load(trusted[i] + at));
        store_where(beaten, grid->tried.u + at, lanes_all(NEVER_TRIED));
    }
    extend_vectors(grid, grid->next, row);
    extend_row(grid->cost + row * grid->stride, grid->columns);
    extend_row(grid->certainty + row * grid->stride, grid->columns);
}

const kg_claim_kernels KG_KERNEL_TABLE(kg_claim_kernels_for) = {claim_row, contest_row};
