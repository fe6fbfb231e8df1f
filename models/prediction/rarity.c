#include "models/prediction/rarity.h"

#include "models/prediction/thumbnail.h"

#include <string.h>

enum { SAMPLES = 2500, PLACE_SIDE = 2, DIRECTIONS = 8, VIEWS = 4, FRAMES_A_SUMMARY = 4 };

// Traffic is counted in passes: a thing a tenth of the frame long going by once. That does not
// depend on its speed or on the frame rate. Past the most, the oldest traffic fades.
static const float PASS = 0.1f, UNSEEN_TRAFFIC = 0.05f, MOST_TRAFFIC = 256;
// A route with this share of the typical traffic is usual. Each halving of that scores the gain.
static const float USUAL_SHARE = 0.15f, ROUTE_GAIN = 1.8f;
// A place's usual speed leans on its row's, and that on the scene's, by these shares of traffic.
static const float PLACE_LEANING = 0.15f, ROW_LEANING = 0.5f;
// In octaves of speed. Where nothing has passed, the spread is a whole octave more, and this much
// traffic halves its square.
static const float LEAST_SPREAD = 0.25f, TELLING_TRAFFIC = 0.03f;
// A speed this far from the usual is learnt at half the rate, so that the usual is that of the
// majority, and no mean of walkers and cyclists.
static const float DOUBTED_OCTAVES = 0.6f;
// Motion of this many bits is learnt at half the rate, so that it does not make itself usual.
static const float DOUBTED_BITS = 4, LEAST_LEARNING = 0.1f;
// How much of a mover's score each frame replaces, and a cap that keeps one frame from raising an
// event alone. Where no motion is seen, a score keeps the last share of itself.
static const float FOLLOWING = 0.25f, MOST_BITS = 12, LINGERING = 0.4f;

typedef struct {
    float traffic, octaves; // The second is the sum of log2(speed), weighted by the first.
} speed_sum;

typedef struct {
    float traffic[DIRECTIONS];
    speed_sum speed;
} place_sums;

typedef struct {
    float traffic, squares; // Of how far faster things than usual were above it.
} spread_sum;

// What is known of one view. All but the thumbnail are sums over past traffic.
typedef struct {
    int64_t last_seen; // 0 if it is free.
    kg_thumbnail thumbnail;
    place_sums *places;
    spread_sum spread;
    float *mappings; // The traffic, then the sum and the sum of squares of each unit.
} view_memory;

typedef struct {
    float octaves, spread;
} usual_speed;

// What follows from the present view's sums.
typedef struct {
    float traffic;       // That which a typical mover finds in its place and direction.
    float octaves;       // The whole scene's speed.
    usual_speed *speeds; // Of each place.
    float *mapping_means, *mapping_precisions; // Of each unit.
} summary;

typedef struct {
    int cell, place, direction;
    float turn; // The share of the way to the next direction.
    float octaves, traffic;
} sample;

struct kg_rarity {
    int units, place_columns, place_rows;
    float pass_pixels;
    int64_t frames;
    view_memory views[VIEWS], *view;
    summary usual;
    sample *samples; // With no traffic where nothing moves.
    float *instant, *earlier;
    kg_rarity_map map;
};

static int place_count(const kg_rarity *self) {
    return self->place_columns * self->place_rows;
}

static int sample_count(const kg_rarity *self) {
    return self->map.columns * self->map.rows;
}

kg_rarity *kg_rarity_alloc(kg_arena *arena, int width, int height, int units) {
    int columns = kg_divide_up(width, KG_CELL), rows = kg_divide_up(height, KG_CELL);
    int spacing = kg_max((int)lrint(sqrt((double)columns * rows / SAMPLES)), 1);
    kg_rarity *self = kg_arena_alloc(arena, 1, sizeof *self);
    if (!self)
        return NULL;
    kg_rarity_map map = {kg_divide_up(columns, spacing), kg_divide_up(rows, spacing), spacing,
                         NULL};
    *self = (kg_rarity){.units = units,
                        .place_columns = kg_divide_up(map.columns, PLACE_SIDE),
                        .place_rows = kg_divide_up(map.rows, PLACE_SIDE),
                        .pass_pixels = PASS * sqrtf((float)width * (float)height),
                        .view = self->views,
                        .map = map};
    self->map.bits = kg_arena_floats(arena, sample_count(self));
    self->instant = kg_arena_floats(arena, sample_count(self));
    self->earlier = kg_arena_floats(arena, sample_count(self));
    self->samples = kg_arena_alloc(arena, sample_count(self), sizeof(sample));
    self->usual = (summary){.speeds = kg_arena_alloc(arena, place_count(self), sizeof(usual_speed)),
                            .mapping_means = kg_arena_floats(arena, units),
                            .mapping_precisions = kg_arena_floats(arena, units)};
    for (int i = 0; i < VIEWS; i++) {
        self->views[i].places = kg_arena_alloc(arena, place_count(self), sizeof(place_sums));
        self->views[i].mappings = kg_arena_floats(arena, 1 + 2 * (size_t)units);
    }
    return self;
}

const kg_rarity_map *kg_rarity_latest(const kg_rarity *self) {
    return &self->map;
}

// ---- What is usual ----

static void fade(const kg_rarity *self, float kept) {
    view_memory *view = self->view;
    for (place_sums *place = view->places; place < view->places + place_count(self); place++) {
        for (int i = 0; i < DIRECTIONS; i++)
            place->traffic[i] = place->traffic[i] < 1e-6f ? 0 : kept * place->traffic[i];
        float share = place->speed.traffic < 1e-6f ? 0 : kept;
        place->speed = (speed_sum){share * place->speed.traffic, share * place->speed.octaves};
    }
    view->spread = (spread_sum){kept * view->spread.traffic, kept * view->spread.squares};
    for (int i = 0; i <= 2 * self->units; i++)
        view->mappings[i] *= kept;
}

// A geometric mean, so that a tree that never stops does not make all else rare.
static float typical_traffic(const kg_rarity *self) {
    float total = 1e-9f, logs = 0;
    for (int place = 0; place < place_count(self); place++)
        for (int i = 0; i < DIRECTIONS; i++) {
            float traffic = self->view->places[place].traffic[i];
            total += traffic;
            logs += traffic > UNSEEN_TRAFFIC ? traffic * logf(traffic / UNSEEN_TRAFFIC) : 0;
        }
    return UNSEEN_TRAFFIC * expf(logs / total);
}

static speed_sum add_speeds(const place_sums *places, int count) {
    speed_sum sum = {0};
    for (int i = 0; i < count; i++)
        sum = (speed_sum){sum.traffic + places[i].speed.traffic,
                          sum.octaves + places[i].speed.octaves};
    return sum;
}

static float leaning_mean(speed_sum sum, float prior, float prior_traffic) {
    return (sum.octaves + prior * prior_traffic) / (sum.traffic + prior_traffic);
}

// Perspective mostly sets a speed by its row.
static void find_usual_speeds(kg_rarity *self, float variance) {
    int columns = self->place_columns;
    summary *usual = &self->usual;
    usual->octaves = leaning_mean(add_speeds(self->view->places, place_count(self)), 0, 1e-9f);
    for (int first = 0; first < place_count(self); first += columns) {
        const place_sums *places = self->view->places + first;
        speed_sum sum = add_speeds(places, columns);
        float row =
            leaning_mean(sum, usual->octaves, ROW_LEANING * usual->traffic * (float)columns);
        for (int x = 0; x < columns; x++) {
            float seen = places[x].speed.traffic + sum.traffic / (float)columns;
            usual->speeds[first + x] =
                (usual_speed){leaning_mean(places[x].speed, row, PLACE_LEANING * usual->traffic),
                              sqrtf(variance + TELLING_TRAFFIC / (TELLING_TRAFFIC + seen))};
        }
    }
}

static void summarise(kg_rarity *self) {
    const view_memory *view = self->view;
    summary *usual = &self->usual;
    usual->traffic = typical_traffic(self);
    if (usual->traffic > MOST_TRAFFIC)
        fade(self, MOST_TRAFFIC / usual->traffic);
    // Both spreads start wide, as if one pass over one place had been seen with any value.
    float variance = (view->spread.squares + 1) / (view->spread.traffic + 1);
    find_usual_speeds(self, kg_larger(variance, LEAST_SPREAD * LEAST_SPREAD));
    float traffic = view->mappings[0] + 1;
    for (int i = 0; i < self->units; i++) {
        float mean = usual->mapping_means[i] = view->mappings[1 + 2 * i] / traffic;
        usual->mapping_precisions[i] =
            1 / ((view->mappings[2 + 2 * i] + 1) / traffic - mean * mean + 0.01f);
    }
}

void kg_rarity_interrupt(kg_rarity *self) {
    for (int at = 0; at < sample_count(self); at++)
        self->map.bits[at] *= LINGERING;
}

void kg_rarity_cut(kg_rarity *self, const kg_plane *luma) {
    kg_thumbnail thumbnail = kg_thumbnail_of(luma);
    view_memory *oldest = self->views, *same = NULL;
    float best = KG_SAME_VIEW;
    for (view_memory *view = self->views; view < self->views + VIEWS; view++) {
        float likeness = view->last_seen ? kg_thumbnail_likeness(&view->thumbnail, &thumbnail) : 0;
        same = likeness > best ? view : same;
        best = kg_larger(likeness, best);
        oldest = view->last_seen < oldest->last_seen ? view : oldest;
    }
    self->view = same ? same : oldest;
    if (!same) {
        fade(self, 0);
        self->view->thumbnail = thumbnail;
    }
    self->view->last_seen = ++self->frames;
    memset(self->map.bits, 0, sample_count(self) * sizeof(float));
    summarise(self);
}

// ---- Scoring ----

static sample take_sample(const kg_rarity *self, const kg_field *movers, int x, int y,
                          double interval) {
    int spacing = self->map.spacing;
    int cell = kg_min(y * spacing + spacing / 2, movers->rows - 1) * movers->columns +
               kg_min(x * spacing + spacing / 2, movers->columns - 1);
    float u = movers->u[cell], v = movers->v[cell], distance = sqrtf(u * u + v * v);
    if (movers->confidence[cell] <= 0 || distance <= 0)
        return (sample){.cell = cell};
    float heading = (atan2f(v, u) / (2 * (float)M_PI) + 1) * DIRECTIONS;
    return (sample){cell,
                    y / PLACE_SIDE * self->place_columns + x / PLACE_SIDE,
                    (int)heading % DIRECTIONS,
                    heading - floorf(heading),
                    log2f(distance / (float)interval),
                    kg_smaller(distance / self->pass_pixels, 1) / (PLACE_SIDE * PLACE_SIDE)};
}

// Minus the logarithm of Student's density, whose tails are heavier than a Gaussian's.
static float deviation_bits(float squared_deviations) {
    enum { FREEDOM = 8 };
    return (FREEDOM + 1) / 2.0f * log2f(1 + squared_deviations / FREEDOM);
}

static float route_bits(const kg_rarity *self, const sample *mover) {
    const float *traffic = self->view->places[mover->place].traffic;
    float seen = (1 - mover->turn) * traffic[mover->direction] +
                 mover->turn * traffic[(mover->direction + 1) % DIRECTIONS];
    return ROUTE_GAIN *
           kg_larger(log2f(USUAL_SHARE * self->usual.traffic / (seen + UNSEEN_TRAFFIC)), 0);
}

// Anything may slow down, so only haste counts. It is in spreads.
static float haste(const kg_rarity *self, const sample *mover) {
    const usual_speed *usual = &self->usual.speeds[mover->place];
    return kg_larger(mover->octaves - usual->octaves, 0) / usual->spread;
}

static float mapping_bits(const kg_rarity *self, const float *mapping) {
    float squares = 0;
    for (int i = 0; i < self->units; i++) {
        float offset = mapping[i] - self->usual.mapping_means[i];
        squares += offset * offset * self->usual.mapping_precisions[i];
    }
    return deviation_bits(kg_larger(squares / (float)self->units - 1, 0));
}

static float sample_bits(const kg_rarity *self, const sample *mover, const float *mapping) {
    float deviations = haste(self, mover);
    float route = route_bits(self, mover), speed = deviation_bits(deviations * deviations);
    float kind = mapping ? mapping_bits(self, mapping) : 0;
    // Unlike a sum, this does not make something rare of three things that are each a little odd.
    return kg_smaller(sqrtf(route * route + speed * speed + kind * kind), MOST_BITS);
}

// What four reach, of a sample and the eight around it. One limb, or one wrong vector, is no thing.
static float agreed_bits(const kg_rarity *self, int x, int y) {
    enum { AROUND = 9, AGREEING = 4 };
    float sorted[AROUND];
    for (int i = 0; i < AROUND; i++) {
        float value =
            self->instant[kg_clamp(y + i / 3 - 1, 0, self->map.rows - 1) * self->map.columns +
                          kg_clamp(x + i % 3 - 1, 0, self->map.columns - 1)];
        for (int j = 0; j < i; j++) {
            float larger = kg_larger(sorted[j], value);
            sorted[j] = kg_smaller(sorted[j], value);
            value = larger;
        }
        sorted[i] = value;
    }
    return sorted[AROUND - AGREEING];
}

// The score that a sample's content had a frame ago.
static float carried(const kg_rarity *self, const kg_field *movers, int x, int y) {
    const kg_rarity_map *map = &self->map;
    int cell = self->samples[y * map->columns + x].cell;
    float pitch = (float)(KG_CELL * map->spacing);
    float from_x = kg_clampf((float)x - movers->u[cell] / pitch, 0, (float)map->columns - 1);
    float from_y = kg_clampf((float)y - movers->v[cell] / pitch, 0, (float)map->rows - 1);
    int left = (int)from_x, top = (int)from_y, right = kg_min(left + 1, map->columns - 1);
    const float *upper = self->earlier + top * map->columns;
    const float *lower = self->earlier + kg_min(top + 1, map->rows - 1) * map->columns;
    float above = upper[left] + (from_x - (float)left) * (upper[right] - upper[left]);
    float below = lower[left] + (from_x - (float)left) * (lower[right] - lower[left]);
    return above + (from_y - (float)top) * (below - above);
}

static void follow(kg_rarity *self, const kg_field *movers) {
    memcpy(self->earlier, self->map.bits, sample_count(self) * sizeof(float));
    for (int y = 0, at = 0; y < self->map.rows; y++)
        for (int x = 0; x < self->map.columns; x++, at++) {
            float bits = self->samples[at].traffic > 0
                             ? (1 - FOLLOWING) * carried(self, movers, x, y) +
                                   FOLLOWING * agreed_bits(self, x, y)
                             : LINGERING * self->earlier[at];
            self->map.bits[at] = bits < 1e-3f ? 0 : bits;
        }
}

// ---- Learning ----

static float trust(float doubt) {
    return kg_larger(1 / (1 + doubt * doubt * doubt * doubt), LEAST_LEARNING);
}

static void learn_speed(const kg_rarity *self, const sample *mover) {
    view_memory *view = self->view;
    speed_sum *speed = &view->places[mover->place].speed;
    float above = mover->octaves - self->usual.speeds[mover->place].octaves;
    // Where people linger, walking off is fast for the place, but nothing to doubt in the scene.
    float doubt = kg_smaller(above, kg_larger(mover->octaves - self->usual.octaves, 0));
    // By time and not by distance, or the fast would outvote the slow.
    float weight =
        mover->traffic * exp2f(-kg_clampf(doubt, -1, 2)) * trust(doubt / DOUBTED_OCTAVES);
    *speed = (speed_sum){speed->traffic + weight, speed->octaves + weight * mover->octaves};
    above = kg_smaller(above, 1);
    if (above > 0)
        view->spread = (spread_sum){view->spread.traffic + weight,
                                    view->spread.squares + weight * above * above};
}

static void learn(const kg_rarity *self, const sample *mover, const float *mapping, float bits) {
    view_memory *view = self->view;
    float traffic = mover->traffic * trust(bits / DOUBTED_BITS);
    place_sums *place = &view->places[mover->place];
    place->traffic[mover->direction] += (1 - mover->turn) * traffic;
    place->traffic[(mover->direction + 1) % DIRECTIONS] += mover->turn * traffic;
    learn_speed(self, mover);
    view->mappings[0] += mapping ? traffic : 0;
    for (int i = 0; mapping && i < self->units; i++) {
        view->mappings[1 + 2 * i] += traffic * mapping[i];
        view->mappings[2 + 2 * i] += traffic * mapping[i] * mapping[i];
    }
}

// The first mover of a view sets its usual speed.
static void seed_speeds(kg_rarity *self) {
    for (const sample *mover = self->samples; mover < self->samples + sample_count(self); mover++)
        if (mover->traffic > 0) {
            speed_sum *speed = &self->view->places[mover->place].speed;
            *speed = (speed_sum){speed->traffic + mover->traffic,
                                 speed->octaves + mover->traffic * mover->octaves};
        }
    summarise(self);
}

void kg_rarity_add(kg_rarity *self, const kg_plane *luma, const kg_field *movers,
                   const kg_cell_mappings *mappings, double interval) {
    for (int y = 0, at = 0; y < self->map.rows; y++)
        for (int x = 0; x < self->map.columns; x++)
            self->samples[at++] = take_sample(self, movers, x, y, interval);
    if (self->view->spread.traffic == 0)
        seed_speeds(self);
    for (int at = 0; at < sample_count(self); at++) {
        const sample *mover = &self->samples[at];
        self->instant[at] =
            mover->traffic > 0 ? sample_bits(self, mover, kg_mapping_of(mappings, mover->cell)) : 0;
    }
    follow(self, movers);
    for (int at = 0; at < sample_count(self); at++) {
        const sample *mover = &self->samples[at];
        if (mover->traffic > 0)
            learn(self, mover, kg_mapping_of(mappings, mover->cell),
                  kg_larger(self->map.bits[at], self->instant[at]));
    }
    self->view->last_seen = ++self->frames;
    if (self->frames % FRAMES_A_SUMMARY == 0) {
        summarise(self);
        kg_thumbnail_follow(&self->view->thumbnail, luma);
    }
}
