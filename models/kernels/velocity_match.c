// Looks over much of the second frame for what the pyramid has lost: things that move further than
// their own size. Descriptors of gradients forgive more blur and distortion than patches do.
#include "models/kernels/velocity_cells.h"

static const float IN_DOUBT = 0.25f;      // A cell is searched for if it was less likely seen,
static const float LEAST_VARIANCE = 2.6f; // and has this much to go by.
// Where nearly all of the frame moves as one, few cells are lost, so more of them can be searched
// for.
static const float CALM_DOUBT = 0.45f, CALM_POWER = 10;
static const float FAINT_GRADIENT = 3.8f;   // Grey levels across two pixels.
static const float TONE_WEIGHT = 0.0098f;   // Of a grey level, beside a descriptor's gradients.
static const float DISTANCE_COST = 0.38f;   // Of a move by the frame's longer side, squared.
static const float LEAST_DISTANCE = 0.035f; // Between descriptors. Noise alone makes this much.
static const float LEAST_MERIT = 0.015f;
static const float NOWHERE = 1e9f;

enum { PLANES = KG_DESCRIPTOR_PLANES, TONE = PLANES - 1, APART = KG_DESCRIPTOR_MARGIN };
enum { LENGTH = 9 * PLANES, AT_ONCE = 4, VECTORS = 2, SEARCHED_PART = 4 };
enum { FURTHEST = 18 }; // Places. What moves further is found at a coarser level.
_Static_assert(KG_DESCRIPTOR_RUN % (VECTORS * LANES) == 0, "rows are read in whole runs");

static void extend_plane(const kg_descriptors *map, float *plane) {
    for (int y = 0; y < map->rows; y++) {
        float *row = plane + y * map->stride;
        for (int i = 1; i <= APART; i++) {
            row[-i] = row[0];
            row[map->columns - 1 + i] = row[map->columns - 1];
        }
    }
    float *top = plane - APART, *bottom = top + (map->rows - 1) * map->stride;
    for (int i = 1; i <= APART; i++) {
        memcpy(top - i * map->stride, top, map->stride * sizeof(float));
        memcpy(bottom + i * map->stride, bottom, map->stride * sizeof(float));
    }
}

// The means over each block of 2x2 pixels.
static void describe_blocks(const kg_descriptors *map, const kg_plane *level, int y) {
    const uint8_t *row = kg_plane_row(level, 2 * y);
    for (int x = 0; x < map->columns; x += LANES) {
        ints fours[4]; // Each lane has the four pixels that are centred on its block.
        for (int i = 0; i < 4; i++)
            fours[i] = lanes_gather(row + (i - 1) * level->stride - 1,
                                    lanes_truncate(lanes_min(lanes_index() + (float)x,
                                                             lanes_all((float)map->columns))) *
                                        2);
        floats sums[PLANES] = {0};
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) {
            int line = 1 + i / 2, shift = 8 + 8 * (i % 2);
            floats across = lanes_to_floats((fours[line] >> (shift + 8) & 255) -
                                            (fours[line] >> (shift - 8) & 255));
            floats down = lanes_to_floats((fours[line + 1] >> shift & 255) -
                                          (fours[line - 1] >> shift & 255));
            sums[0] += lanes_max(across, lanes_all(0));
            sums[1] += lanes_max(-across, lanes_all(0));
            sums[2] += lanes_max(down, lanes_all(0));
            sums[3] += lanes_max(-down, lanes_all(0));
            sums[TONE] += lanes_to_floats(fours[line] >> shift & 255);
        }
        for (int plane = 0; plane < PLANES; plane++)
            lanes_store(map->scratch + plane * map->size + y * map->stride + x, sums[plane] / 4);
    }
}

KERNEL floats blurred(const float *centre, int stride) {
    floats rows[3];
    for (int i = 0; i < 3; i++) {
        const float *row = centre + (i - 1) * stride;
        rows[i] = lanes_load(row - 1) + 2 * lanes_load(row) + lanes_load(row + 1);
    }
    return (rows[0] + 2 * rows[1] + rows[2]) / 16;
}

// Where a descriptor's value lies, from its place.
KERNEL int offset_of(const kg_descriptors *map, int value) {
    return value / 9 * map->size + APART * ((value / 3 % 3 - 1) * map->stride + value % 3 - 1);
}

static void describe(const kg_descriptors *map, const kg_plane *level, float gain, float offset) {
    for (int y = 0; y < map->rows; y++)
        describe_blocks(map, level, y);
    for (int plane = 0; plane < PLANES; plane++)
        extend_plane(map, map->scratch + plane * map->size);
    for (int y = 0; y < map->rows; y++)
        for (int at = y * map->stride; at < y * map->stride + map->columns; at += LANES) {
            floats values[PLANES];
            for (int plane = 0; plane < PLANES; plane++)
                values[plane] = gain * blurred(map->scratch + plane * map->size + at, map->stride);
            floats scale =
                lanes_reciprocal(FAINT_GRADIENT + values[0] + values[1] + values[2] + values[3]);
            for (int plane = 0; plane < TONE; plane++)
                lanes_store(map->planes + plane * map->size + at,
                            lanes_root(values[plane] * scale));
            lanes_store(map->planes + TONE * map->size + at,
                        TONE_WEIGHT * (values[TONE] + offset - 128));
        }
    for (int plane = 0; plane < PLANES; plane++)
        extend_plane(map, map->planes + plane * map->size);
    for (int y = 0; y < map->rows; y++)
        for (int x = 0; x < map->stride - 2 * APART; x += LANES) {
            floats sum = {0};
#pragma GCC unroll 45
            for (int i = 0; i < LENGTH; i++) {
                floats value = lanes_load(map->planes + y * map->stride + x + offset_of(map, i));
                sum += value * value;
            }
            ints inside = lanes_less(lanes_index(), lanes_all((float)(map->columns - x)));
            lanes_store(map->lengths + y * map->stride + x,
                        lanes_select(inside, sum / 2, lanes_all(NOWHERE)));
        }
}

// Cells of one row that are searched for together.
typedef struct {
    const kg_descriptors *second;
    float values[LENGTH][AT_ONCE];
    int offsets[LENGTH];
    int at[AT_ONCE], x[AT_ONCE], y, count;
} queries;

// Gives the place in the second frame's map that is likest each query.
static void scan(const queries *cells, int likest[AT_ONCE]) {
    const kg_descriptors *map = cells->second;
    int side = kg_max(map->columns, map->rows), reach = kg_min(side / SEARCHED_PART + 1, FURTHEST);
    int left = kg_max(cells->x[0] - FURTHEST, 0) / KG_DESCRIPTOR_RUN * KG_DESCRIPTOR_RUN;
    int right =
        kg_min(kg_round_up(cells->x[cells->count - 1] + FURTHEST, KG_DESCRIPTOR_RUN), map->columns);
    float toll = DISTANCE_COST / (float)(side * side);
    floats best[AT_ONCE], place[AT_ONCE] = {0};
    for (int n = 0; n < AT_ONCE; n++)
        best[n] = lanes_all(-NOWHERE);
    for (int y = kg_max(cells->y - reach, 0); y < kg_min(cells->y + reach + 1, map->rows); y++)
        for (int x = left; x < right; x += VECTORS * LANES) {
            int at = y * map->stride + x;
            floats sums[VECTORS][AT_ONCE] = {0};
            for (int i = 0; i < LENGTH; i++)
                for (int k = 0; k < VECTORS; k++) {
                    floats value = lanes_load(map->planes + at + cells->offsets[i] + k * LANES);
                    for (int n = 0; n < AT_ONCE; n++)
                        sums[k][n] += value * cells->values[i][n];
                }
            for (int k = 0; k < VECTORS; k++) {
                floats index = lanes_index() + (float)(k * LANES);
                floats cost = lanes_load(map->lengths + at + k * LANES) +
                              toll * (float)((y - cells->y) * (y - cells->y));
                for (int n = 0; n < AT_ONCE; n++) {
                    floats across = index + (float)(x - cells->x[n]);
                    floats score = sums[k][n] - cost - toll * across * across;
                    place[n] =
                        lanes_select(lanes_less(best[n], score), index + (float)at, place[n]);
                    best[n] = lanes_max(best[n], score);
                }
            }
        }
    for (int n = 0; n < AT_ONCE; n++) {
        int winner = 0;
        for (int lane = 1; lane < LANES; lane++)
            winner = best[n][lane] > best[n][winner] ? lane : winner;
        likest[n] = (int)place[n][winner];
    }
}

static float distance_at(const queries *cells, int n, int x, int y) {
    const kg_descriptors *map = cells->second;
    const float *centre = map->planes + kg_clamp(y, 0, map->rows - 1) * map->stride +
                          kg_clamp(x, 0, map->columns - 1);
    float sum = LEAST_DISTANCE;
    for (int i = 0; i < LENGTH; i++) {
        float gap = centre[cells->offsets[i]] - cells->values[i][n];
        sum += gap * gap;
    }
    return sum;
}

// Where a parabola through three distances is lowest.
static float between_places(float before, float least, float after) {
    return kg_clampf((before - after) / (2 * kg_larger(before + after - 2 * least, 1e-6f)), -0.5f,
                     0.5f);
}

// A hint's merit is how much nearer its descriptor is than that at the cell's present vector.
static void answer(const kg_grid *grid, queries *cells) {
    int likest[AT_ONCE];
    scan(cells, likest);
    for (int n = 0; n < cells->count; n++) {
        int at = cells->at[n], x = likest[n] % cells->second->stride,
            y = likest[n] / cells->second->stride;
        float least = distance_at(cells, n, x, y);
        float present =
            distance_at(cells, n, cells->x[n] + (int)__builtin_lrintf(grid->flow.u[at] / 2),
                        cells->y + (int)__builtin_lrintf(grid->flow.v[at] / 2));
        float merit = 1 - least / present;
        if (merit < LEAST_MERIT)
            continue;
        grid->merit[at] = merit;
        grid->hint.u[at] =
            2 * ((float)(x - cells->x[n]) + between_places(distance_at(cells, n, x - 1, y), least,
                                                           distance_at(cells, n, x + 1, y)));
        grid->hint.v[at] =
            2 * ((float)(y - cells->y) + between_places(distance_at(cells, n, x, y - 1), least,
                                                        distance_at(cells, n, x, y + 1)));
    }
    cells->count = 0;
}

static void match_row(const kg_grid *grid, const kg_descriptors *first,
                      const kg_descriptors *second, int row) {
    int half = grid->spacing / 2;
    float doubt = IN_DOUBT + CALM_DOUBT * __builtin_powf(grid->dominant.share, CALM_POWER);
    queries cells = {second, .y = kg_min(row * half + half / 2, first->rows - 1)};
    for (int i = 0; i < LENGTH; i++)
        cells.offsets[i] = offset_of(first, i);
    for (int column = 0, at = row * grid->stride; column < grid->columns; column++, at++) {
        grid->hint.u[at] = grid->flow.u[at];
        grid->hint.v[at] = grid->flow.v[at];
        grid->merit[at] = 0;
        if (grid->seen[at] > doubt || grid->variance[at] < LEAST_VARIANCE)
            continue;
        int x = kg_min(column * half + half / 2, first->columns - 1), n = cells.count++;
        cells.at[n] = at;
        cells.x[n] = x;
        for (int i = 0; i < LENGTH; i++)
            cells.values[i][n] = first->planes[cells.y * first->stride + x + cells.offsets[i]];
        if (cells.count == AT_ONCE)
            answer(grid, &cells);
    }
    if (cells.count)
        answer(grid, &cells);
}

const kg_match_kernels KG_KERNEL_TABLE(kg_match_kernels_for) = {describe, match_row};
