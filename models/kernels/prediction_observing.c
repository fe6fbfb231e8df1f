// Measures each cell, follows its content through time, and describes both to the mapping units.
#include "models/kernels/prediction_matching.h"

#include <math.h>

static const float PER_PIXEL = 1.0f / KG_CELL_PIXELS;
// How much of a running average each frame replaces.
static const float CELL_RATE = 0.3f, FRAME_RATE = 0.15f, SLOW_RATE = 0.3f;
// A neighbourhood rests if it changed by less than this share of the frame's mean.
static const float RESTING_SHARE = 0.01f;

// ---- Pixels ----

KERNEL void store_change(const kg_plane *plane, int x, int y, const patch *now,
                         const patch *before) {
    uint8_t change[KG_CELL_PIXELS];
    for (int i = 0; i < KG_CELL_PIXELS; i++) {
        int16_t level = (int16_t)(now->pixels[i] - before->pixels[i] + KG_UNCHANGED_LEVEL);
        level = (int16_t)(level < 0 ? 0 : level);
        change[i] = (uint8_t)(level > 255 ? 255 : level);
    }
#pragma GCC unroll 8
    for (int row = 0; row < KG_CELL; row++)
        memcpy(kg_plane_row(plane, y + row) + x, change + row * KG_CELL, KG_CELL);
}

// Tries each cell's own vector, and measures what depends on no vector.
KERNEL void measure_cell(const kg_observer *observer, const kg_field *field,
                         const kg_observation *now, matched_cell *cell, match *found) {
    const kg_plane *before = &cell->before->luma;
    ptrdiff_t stride = now->luma.stride;
    int x = cell->x, y = cell->y, at = cell->index, ahead = y + KG_CELL + at % KG_CELL;
    const uint8_t *corner = kg_plane_row(&now->luma, y) + x;
    __builtin_prefetch(kg_plane_row(&now->luma, ahead) + x);
    __builtin_prefetch(kg_plane_row(before, ahead) + x);
    __builtin_prefetch(kg_plane_row(&now->change, ahead) + x);
    patch *own = &cell->pixels, right, below, same;
    patch_copy(own, corner, stride);
    patch_copy(&right, corner + 1, stride);
    patch_copy(&below, corner + stride, stride);
    patch_copy(&same, kg_plane_row(before, y) + x, stride);
    cell->moments = patch_compare(own, own);
    find_match(cell, field->u[at], field->v[at], found);
    int squares = cell->moments.bb, sum = cell->moments.b;
    observer->variance[at] =
        (float)(KG_CELL_PIXELS * squares - sum * sum) * (PER_PIXEL * PER_PIXEL);
    observer->across[at] = (float)patch_distance(own, squares, &right) * PER_PIXEL;
    observer->down[at] = (float)patch_distance(own, squares, &below) * PER_PIXEL;
    observer->difference[at] = (float)patch_distance(own, squares, &same) * PER_PIXEL;
}

KERNEL void keep_match(const kg_observer *observer, const kg_observation *now,
                       const matched_cell *cell, const match *best) {
    int at = cell->index;
    observer->velocity[0].u[at] = best->u;
    observer->velocity[0].v[at] = best->v;
    observer->mismatch[at] =
        (float)(cell->moments.bb - 2 * best->moments.ab + best->moments.bb) * PER_PIXEL;
    observer->mean_change[at] = (float)(cell->moments.b - best->moments.b) * PER_PIXEL;
    store_change(&now->change, cell->x, cell->y, &cell->pixels, &best->moved);
}

// The first loop has no branch to wait for, so the processor works on several cells at once.
static void measure(const kg_observer *observer, const kg_field *field,
                    const kg_observation *before, const kg_observation *now, int row) {
    enum { RUN = 16 };
    matched_cell cells[RUN];
    match matches[RUN];
    for (int first = 0; first < now->columns; first += RUN) {
        int count = kg_min(RUN, now->columns - first);
        for (int i = 0; i < count; i++) {
            cells[i].before = before;
            cells[i].x = (first + i) * KG_CELL;
            cells[i].y = row * KG_CELL;
            cells[i].index = row * now->columns + first + i;
            measure_cell(observer, field, now, &cells[i], &matches[i]);
        }
        for (int i = 0; i < count; i++) {
            if (matches[i].variance > GOOD_MATCH)
                borrow(observer, field, &cells[i], &matches[i]);
            keep_match(observer, now, &cells[i], &matches[i]);
        }
    }
}

// ---- Vectors ----

typedef struct {
    floats u, v;
} vectors;

KERNEL vectors field_at(const kg_weighted_field *field, int at) {
    return (vectors){lanes_load(field->u + at), lanes_load(field->v + at)};
}

KERNEL void field_store(const kg_weighted_field *field, int at, vectors value, floats weight) {
    lanes_store(field->u + at, value.u);
    lanes_store(field->v + at, value.v);
    lanes_store(field->weight + at, weight);
}

KERNEL vectors minus(vectors a, vectors b) {
    return (vectors){a.u - b.u, a.v - b.v};
}

KERNEL floats dot(vectors a, vectors b) {
    return a.u * b.u + a.v * b.v;
}

KERNEL floats size_of(vectors a) {
    return lanes_octaves(dot(a, a) + 0.002f);
}

// 1 for equal vectors, -1 for opposite ones, and near 0 if either is far the shorter.
KERNEL floats fit(vectors a, vectors b) {
    return 2 * dot(a, b) * lanes_reciprocal(dot(a, a) + dot(b, b) + 0.004f);
}

// 1 where the cell `spacing` columns along is in the same row, else 0.
KERNEL floats in_row(const kg_observer *observer, const kg_observation *now, int at, int spacing) {
    floats column = lanes_load(observer->column + at) + (float)spacing;
    return lanes_clamp(lanes_min(column + 1, (float)now->columns - column), 0, 1);
}

// Averages nine cells `spacing` apart, heeding less those whose vectors differ from the centre's.
static void smooth(const kg_observer *observer, const kg_observation *now,
                   const kg_weighted_field *in, const kg_weighted_field *out, int spacing) {
    for (int at = 0; at < now->stride; at += LANES) {
        vectors centre = field_at(in, at), sum = {{0}, {0}};
        floats tolerance = (float)spacing + 0.02f * dot(centre, centre), total = lanes_all(1e-9f);
#pragma GCC unroll 3
        for (int x = -1; x <= 1; x++) {
            floats share = in_row(observer, now, at, x * spacing) * tolerance * (x ? 0.25f : 0.5f);
#pragma GCC unroll 3
            for (int y = -1; y <= 1; y++) {
                int other = at + (y * now->columns + x) * spacing;
                vectors offset = minus(field_at(in, other), centre);
                floats weight = lanes_load(in->weight + other) * share * (y ? 0.25f : 0.5f) *
                                lanes_reciprocal(tolerance + dot(offset, offset));
                sum = (vectors){sum.u + weight * offset.u, sum.v + weight * offset.v};
                total += weight;
            }
        }
        floats inside = lanes_load(observer->inside + at), scale = inside * lanes_reciprocal(total);
        field_store(out, at, (vectors){centre.u + sum.u * scale, centre.v + sum.v * scale},
                    total * inside);
    }
}

// Fills the wider ranges from the first, and gives the whole frame's vector.
static vectors spread(const kg_observer *observer, const kg_observation *now,
                      const kg_weighted_field ranges[KG_RANGES]) {
    for (int range = 1; range < KG_RANGES; range++)
        smooth(observer, now, &ranges[range - 1], &ranges[range], 1 << (range - 1));
    const kg_weighted_field *wide = &ranges[KG_RANGES - 1];
    vectors centre = {{0}, {0}};
    // Reweighting by distance takes the mean towards the median.
    for (int round = 0; round < 3; round++) {
        vectors sum = {{0}, {0}};
        floats total = lanes_all(1e-9f);
        for (int at = 0; at < now->stride; at += LANES) {
            vectors value = field_at(wide, at), offset = minus(value, centre);
            floats weight = lanes_load(wide->weight + at);
            if (round)
                weight *= lanes_reciprocal_root(dot(offset, offset) + 0.05f);
            sum = (vectors){sum.u + weight * value.u, sum.v + weight * value.v};
            total += weight;
        }
        float scale = 1 / lanes_total(total);
        centre =
            (vectors){lanes_all(lanes_total(sum.u) * scale), lanes_all(lanes_total(sum.v) * scale)};
    }
    return centre;
}

// A weighted mean over each cell and the eight around it.
KERNEL floats nearby(const kg_observer *observer, const kg_observation *now, const float *plane,
                     int at) {
    floats sum = {0};
#pragma GCC unroll 3
    for (int x = -1; x <= 1; x++) {
        const float *middle = plane + at + x;
        sum += (lanes_load(middle - now->columns) + 2 * lanes_load(middle) +
                lanes_load(middle + now->columns)) *
               in_row(observer, now, at, x) * (x ? 0.0625f : 0.125f);
    }
    return sum;
}

// ---- Through time ----

KERNEL float *carried_at(const kg_observer *observer, int value, int at) {
    size_t group = (size_t)at / KG_CELL_GROUP, lane = (size_t)at % KG_CELL_GROUP;
    return observer->carried + (group * KG_KEPT + value) * KG_CELL_GROUP + lane;
}

// Reads what was kept where each cell's content came from, between the four nearest cells.
static void carry(const kg_observer *observer, const kg_observation *now, float time_scale) {
    int right = now->columns > 1 ? KG_KEPT : 0, down = now->rows > 1 ? now->columns * KG_KEPT : 0;
    float last_x = (float)now->columns - 1, last_y = (float)now->rows - 1;
    for (int at = 0; at < now->stride; at += LANES) {
        vectors moved = field_at(&observer->velocity[0], at);
        floats x = lanes_clamp(lanes_load(observer->column + at) - moved.u / KG_CELL, 0, last_x);
        floats y = lanes_clamp(lanes_load(observer->row + at) - moved.v / KG_CELL, 0, last_y);
        ints origins = lanes_truncate(y + 0.5f) * now->columns + lanes_truncate(x + 0.5f);
        memcpy(now->origins + at, &origins, sizeof origins);
        ints left = lanes_truncate(lanes_min(x, lanes_all(last_x - 0.5f)));
        ints top = lanes_truncate(lanes_min(y, lanes_all(last_y - 0.5f)));
        ints corners = (top * now->columns + left) * KG_KEPT;
        x -= lanes_to_floats(left);
        y -= lanes_to_floats(top);
        int ahead = kg_min(at + 2 * now->columns, now->stride - LANES);
        fetch_ahead(observer->kept + (size_t)ahead * KG_KEPT, sizeof(floats[KG_KEPT]));
        for (int first = 0; first < KG_KEPT; first += LANES) {
            ints square[LANES];
            for (int lane = 0; lane < LANES; lane++) {
                const float *kept = observer->kept + corners[lane] + first;
                floats upper = lanes_load(kept), lower = lanes_load(kept + down);
                upper += (lanes_load(kept + right) - upper) * x[lane];
                lower += (lanes_load(kept + down + right) - lower) * x[lane];
                square[lane] = (ints)(upper + (lower - upper) * y[lane]);
            }
            lanes_transpose(square);
            for (int i = 0; i < LANES; i++)
                lanes_store(carried_at(observer, first + i, at),
                            (floats)square[i] *
                                (first + i < KG_KEPT_VECTOR_VALUES ? time_scale : 1));
        }
    }
}

// A scene's first motion is taken to have been going on for ever.
static void invent_past(const kg_observer *observer, const kg_observation *now) {
    memset(observer->carried, 0, (size_t)KG_KEPT * now->stride * sizeof(float));
    memset(now->origins, 0, now->stride * sizeof(int32_t));
    const int velocities[] = {KG_KEPT_VELOCITY, KG_KEPT_SLOW_VELOCITY};
    for (int at = 0; at < now->stride; at += LANES) {
        for (int i = 0; i < KG_COUNT(velocities); i++) {
            vectors velocity = field_at(&observer->velocity[i], at);
            lanes_store(carried_at(observer, velocities[i], at), velocity.u);
            lanes_store(carried_at(observer, velocities[i] + 1, at), velocity.v);
        }
    }
}

KERNEL vectors carried_vectors(const kg_observer *observer, int value, int at) {
    return (vectors){lanes_load(carried_at(observer, value, at)),
                     lanes_load(carried_at(observer, value + 1, at))};
}

KERNEL void keep(const kg_observer *observer, int at, const floats values[KG_KEPT]) {
    for (int first = 0; first < KG_KEPT; first += LANES) {
        ints square[LANES];
        // Adding and taking away a little stops a fading value from becoming a slow denormal.
        for (int i = 0; i < LANES; i++)
            square[i] = (ints)(values[first + i] + 1e-6f - 1e-6f);
        lanes_transpose(square);
        for (int lane = 0; lane < LANES; lane++)
            lanes_store(observer->kept + (size_t)(at + lane) * KG_KEPT + first,
                        (floats)square[lane]);
    }
}

// ---- Descriptions ----

// Of the whole frame. Means are weighted by each cell's difference, as errors are.
typedef struct {
    vectors velocity, acceleration;
    float difference, mismatch, speed;
} overview;

static overview weigh_cells(const kg_observer *observer, const kg_observation *now) {
    floats differences = {0}, mismatches = {0}, speeds = {0};
    for (int at = 0; at < now->stride; at += LANES) {
        floats texture = lanes_load(observer->across + at) + lanes_load(observer->down + at);
        floats mismatch = lanes_load(observer->mismatch + at);
        floats difference = lanes_load(observer->difference + at);
        floats trust = texture * lanes_reciprocal(texture + 2 * mismatch + 16) + 0.01f;
        lanes_store(observer->velocity[0].weight + at, trust * lanes_load(observer->inside + at));
        lanes_store(now->texture + at, texture / 2);
        differences += difference;
        mismatches += mismatch;
        speeds += difference * size_of(field_at(&observer->velocity[0], at));
    }
    float difference = lanes_total(differences);
    return (overview){.difference = difference / (float)now->cells,
                      .mismatch = lanes_total(mismatches) / (float)now->cells,
                      .speed = lanes_total(speeds) / (difference + 1e-6f)};
}

// The compiler leaves out the arithmetic of the products too, if they are not stored.
KERNEL void store_context(const kg_observation *now, int first, int at, const floats *values,
                          int count) {
#pragma GCC unroll 32
    for (int i = 0; i < count; i++)
        if (!kg_is_vector_product(first + i))
            lanes_store(kg_observed(now, first + i, at), values[i]);
    if (now->omits_products)
        return;
#pragma GCC unroll 32
    for (int i = 0; i < count; i++)
        if (kg_is_vector_product(first + i))
            lanes_store(kg_observed(now, first + i, at), values[i]);
}

KERNEL void store_vector(const kg_observation *now, int which, int at, vectors value) {
    lanes_store(kg_observed(now, KG_FEATURE_VECTORS + 2 * which, at), value.u);
    lanes_store(kg_observed(now, KG_FEATURE_VECTORS + 2 * which + 1, at), value.v);
}

KERNEL floats level_of(floats energy) {
    return lanes_octaves(energy + 0.25f);
}

// How the flow changes along the cell's own direction: negative where it runs into slower cells.
KERNEL floats stretching(const kg_observer *observer, const kg_observation *now, int at, int side) {
    const kg_weighted_field *near = &observer->velocity[1];
    vectors own = field_at(near, at);
    floats sum = {0}, scale = lanes_reciprocal(dot(own, own) + 0.1f);
    for (int sign = -1; sign <= 1; sign += 2) {
        int along = at + sign, beyond = at + sign * now->columns;
        floats rightwards = lanes_max(own.u * (float)(sign * side), lanes_all(0));
        floats downwards = lanes_max(own.v * (float)(sign * side), lanes_all(0));
        sum += rightwards * in_row(observer, now, at, sign) *
                   dot(minus(field_at(near, along), own), own) +
               downwards * lanes_load(observer->inside + beyond) *
                   dot(minus(field_at(near, beyond), own), own);
    }
    return lanes_clamp(sum * scale * lanes_reciprocal_root(dot(own, own) + 0.1f), -1, 1);
}

KERNEL floats off_grid(floats moved) {
    floats part = lanes_abs(moved) - lanes_to_floats(lanes_truncate(lanes_abs(moved)));
    return part * (1 - part);
}

static void describe_pair(const kg_observer *observer, kg_observation *now, const overview *frame) {
    floats any_active = {0};
    for (int at = 0; at < now->stride; at += LANES) {
        vectors own = field_at(&observer->velocity[0], at);
        vectors near = field_at(&observer->velocity[1], at);
        vectors mid = field_at(&observer->velocity[2], at);
        vectors wide = field_at(&observer->velocity[3], at);
        floats mismatch = lanes_load(observer->mismatch + at);
        floats variance = lanes_load(observer->variance + at);
        floats mean_change = lanes_load(observer->mean_change + at);
        floats around = nearby(observer, now, observer->difference, at);
        const floats context[KG_FIRST_CONTEXT] = {
            level_of(lanes_load(observer->across + at)),
            level_of(lanes_load(observer->down + at)),
            level_of(variance),
            level_of(mismatch),
            level_of(mean_change * mean_change),
            level_of(lanes_load(observer->difference + at)),
            level_of(nearby(observer, now, observer->mismatch, at)),
            level_of(around),
            lanes_load(observer->confidence + at),
            lanes_octaves(lanes_load(observer->velocity[2].weight + at) + 1e-3f),
            lanes_octaves(own.u * own.u + 0.01f),
            lanes_octaves(own.v * own.v + 0.01f),
            size_of(minus(near, own)),
            size_of(minus(mid, near)),
            size_of(minus(wide, mid)),
            size_of(minus(frame->velocity, own)),
            fit(own, wide),
            off_grid(near.u) + off_grid(near.v),
            stretching(observer, now, at, 1),
            stretching(observer, now, at, -1),
            level_of(lanes_all(frame->difference)),
            level_of(lanes_all(frame->mismatch)),
            lanes_all(frame->speed)};
        store_context(now, KG_FEATURE_FIRST_CONTEXT, at, context, KG_FIRST_CONTEXT);
        store_vector(now, KG_VELOCITY, at, own);
        store_vector(now, KG_VELOCITY_NEAR, at, minus(near, own));
        store_vector(now, KG_VELOCITY_MID, at, minus(mid, near));
        store_vector(now, KG_VELOCITY_WIDE, at, minus(wide, mid));
        floats active =
            lanes_select(lanes_less(lanes_all(RESTING_SHARE * frame->difference), around),
                         lanes_load(observer->inside + at), lanes_all(0));
        lanes_store_bytes(now->active + at, lanes_truncate(active));
        lanes_store(kg_observed(now, KG_FEATURE_MEAN_CHANGE, at), mean_change);
        lanes_store(kg_observed(now, KG_FEATURE_PATCH_SCALE, at),
                    lanes_reciprocal_root(variance + 16));
        lanes_store(kg_observed(now, KG_FEATURE_CHANGE_SCALE, at),
                    lanes_reciprocal_root(mismatch + 0.02f * variance + 1));
        any_active += active;
    }
    now->any_active = lanes_total(any_active) > 0;
}

static void accelerate(const kg_observer *observer, const kg_observation *now) {
    const kg_weighted_field *velocity = &observer->velocity[0];
    for (int at = 0; at < now->stride; at += LANES) {
        vectors before = carried_vectors(observer, KG_KEPT_VELOCITY, at);
        floats inside = lanes_load(observer->inside + at);
        vectors change = minus(field_at(velocity, at), before);
        field_store(&observer->acceleration[0], at, (vectors){change.u * inside, change.v * inside},
                    lanes_load(velocity->weight + at));
    }
}

// How well each way of guessing this frame's acceleration would have done.
KERNEL void find_fits(const kg_observer *observer, int at, floats fits[KG_FITS]) {
    vectors change = field_at(&observer->acceleration[2], at);
    vectors was = carried_vectors(observer, KG_KEPT_VELOCITY, at);
    fits[0] = fit(change, carried_vectors(observer, KG_KEPT_ACCELERATION, at));
    fits[1] = fit(change, carried_vectors(observer, KG_KEPT_OLDER_ACCELERATION, at));
    fits[2] = fit(field_at(&observer->acceleration[1], at),
                  minus(carried_vectors(observer, KG_KEPT_SLOW_VELOCITY, at), was));
    fits[3] = fit(field_at(&observer->velocity[0], at), was);
}

KERNEL float running_rate(float rate, int age) {
    return fmaxf(rate, 1 / (float)kg_max(age, 1));
}

// Updates the frame's running averages, and gives its fits for this frame alone.
static void remember_frame(kg_observer *observer, const kg_observation *now, const overview *frame,
                           float latest[KG_FITS]) {
    floats sums[KG_FITS] = {{0}}, unrest = {0};
    for (int at = 0; at < now->stride; at += LANES) {
        floats fits[KG_FITS], weight = lanes_load(observer->difference + at);
        find_fits(observer, at, fits);
        for (int i = 0; i < KG_FITS; i++)
            sums[i] += weight * fits[i];
        unrest += weight * size_of(field_at(&observer->acceleration[1], at));
    }
    kg_frame_memory *memory = &observer->frame;
    float scale = 1 / (frame->difference * (float)now->cells + 1e-6f);
    float rate = running_rate(FRAME_RATE, memory->age);
    for (int i = 0; i < KG_FITS; i++) {
        latest[i] = lanes_total(sums[i]) * scale;
        memory->fits[i] += rate * (latest[i] - memory->fits[i]);
    }
    memory->unrest += rate * (lanes_total(unrest) * scale - memory->unrest);
    vectors before = {lanes_all(memory->acceleration_u), lanes_all(memory->acceleration_v)};
    memory->camera_fit += rate * (fit(frame->acceleration, before)[0] - memory->camera_fit);
}

static void describe_history(const kg_observer *observer, const kg_observation *now,
                             const overview *frame, const float frame_fits[KG_FITS]) {
    const kg_frame_memory *memory = &observer->frame;
    float rate = running_rate(CELL_RATE, memory->age);
    for (int at = 0; at < now->stride; at += LANES) {
        vectors own = field_at(&observer->acceleration[0], at);
        vectors near = field_at(&observer->acceleration[1], at);
        vectors mid = field_at(&observer->acceleration[2], at);
        vectors wide = field_at(&observer->acceleration[3], at);
        vectors measured = field_at(&observer->velocity[0], at);
        vectors velocity = field_at(&observer->velocity[1], at);
        vectors before = carried_vectors(observer, KG_KEPT_ACCELERATION, at);
        vectors older = carried_vectors(observer, KG_KEPT_OLDER_ACCELERATION, at);
        vectors lag = minus(carried_vectors(observer, KG_KEPT_SLOW_VELOCITY, at), velocity);
        floats latest[KG_KEPT] = {
            measured.u,
            measured.v,
            mid.u,
            mid.v,
            before.u,
            before.v,
            velocity.u + (1 - SLOW_RATE) * lag.u,
            velocity.v + (1 - SLOW_RATE) * lag.v,
            [KG_KEPT_UNREST_U] = lanes_octaves(near.u * near.u + 0.002f),
            [KG_KEPT_UNREST_V] = lanes_octaves(near.v * near.v + 0.002f),
            [KG_KEPT_MISMATCH] = level_of(lanes_load(observer->mismatch + at)),
            [KG_KEPT_DIFFERENCE] = level_of(lanes_load(observer->difference + at))};
        find_fits(observer, at, latest + KG_KEPT_FIT_BEFORE);
        floats kept[KG_KEPT];
        memcpy(kept, latest, sizeof kept);
        for (int i = KG_KEPT_VECTOR_VALUES; i < KG_KEPT; i++)
            kept[i] += (1 - rate) * (lanes_load(carried_at(observer, i, at)) - latest[i]);
        keep(observer, at, kept);
        const floats context[KG_SECOND_CONTEXT - 1] = {
            size_of(own),
            size_of(minus(own, near)),
            size_of(mid),
            size_of(minus(wide, mid)),
            size_of(frame->acceleration),
            size_of(before),
            size_of(minus(mid, before)),
            size_of(lag),
            fit(near, velocity),
            fit(near, frame->acceleration),
            latest[KG_KEPT_FIT_BEFORE],
            latest[KG_KEPT_FIT_VELOCITY],
            kept[KG_KEPT_FIT_BEFORE],
            kept[KG_KEPT_FIT_OLDER],
            kept[KG_KEPT_FIT_SLOW],
            kept[KG_KEPT_FIT_VELOCITY],
            kept[KG_KEPT_UNREST_U],
            kept[KG_KEPT_UNREST_V],
            kept[KG_KEPT_MISMATCH] - latest[KG_KEPT_MISMATCH],
            kept[KG_KEPT_DIFFERENCE] - latest[KG_KEPT_DIFFERENCE],
            lanes_all(frame_fits[0]),
            lanes_all(frame_fits[3]),
            lanes_all(memory->fits[0]),
            lanes_all(memory->fits[1]),
            lanes_all(memory->fits[2]),
            lanes_all(memory->fits[3]),
            lanes_all(memory->camera_fit),
            lanes_all(memory->unrest),
            level_of(lanes_all(memory->difference)) - level_of(lanes_all(frame->difference)),
            lanes_all(fmaxf(1 / (float)(memory->age + 1), 0.125f))};
        store_context(now, KG_FEATURE_SECOND_CONTEXT, at, context, KG_SECOND_CONTEXT - 1);
        store_vector(now, KG_ACCELERATION, at, mid);
        store_vector(now, KG_ACCELERATION_OWN, at, minus(own, near));
        store_vector(now, KG_ACCELERATION_NEAR, at, minus(near, mid));
        store_vector(now, KG_ACCELERATION_WIDE, at, minus(wide, mid));
        store_vector(now, KG_ACCELERATION_FRAME, at, minus(frame->acceleration, wide));
        store_vector(now, KG_ACCELERATION_BEFORE, at, before);
        store_vector(now, KG_ACCELERATION_OLDER, at, older);
        store_vector(now, KG_VELOCITY_LATELY, at, lag);
    }
}

static void describe(kg_observer *observer, kg_observation *now, float time_scale) {
    kg_frame_memory *memory = &observer->frame;
    overview frame = weigh_cells(observer, now);
    frame.velocity = spread(observer, now, observer->velocity);
    describe_pair(observer, now, &frame);
    if (memory->age) {
        carry(observer, now, time_scale);
    } else {
        invent_past(observer, now);
        memory->difference = frame.difference;
    }
    accelerate(observer, now);
    frame.acceleration = spread(observer, now, observer->acceleration);
    float fits[KG_FITS];
    remember_frame(observer, now, &frame, fits);
    describe_history(observer, now, &frame, fits);
    memory->acceleration_u = frame.acceleration.u[0];
    memory->acceleration_v = frame.acceleration.v[0];
    memory->difference = now->difference = frame.difference;
    memory->age = kg_min(memory->age + 1, 1000);
}

const kg_observing_kernels KG_KERNEL_TABLE(kg_observing_kernels_for) = {measure, describe};
