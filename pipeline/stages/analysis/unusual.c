// Motion that is rare for its place in the scene.
#include "pipeline/stages/analysis/unusual.h"

#include "pipeline/stages/analysis/camera.h"
#include "pipeline/stages/analysis/hgae.h"

enum { PREDICTION, BACKGROUND };

// A region reaches as far as this share of the threshold, and its box as far as that of its peak.
static const float EDGE_SHARE = 0.5f;
// A region that touches a place where one was this lately is the same thing.
static const double REMEMBERED_SECONDS = 1;
// One that begins this near to it is a part of that thing, and raises no event of its own.
enum { LIMB_SAMPLES = 3 };

typedef struct {
    float threshold;

    kg_rarity *rarity;
    int *queue;
    bool *taken;
    double *reported_until; // For each sample.
} unusual;

static const kg_option options[] = {
    {KG_OPTION(unusual, threshold, KG_FLOAT), .fallback = "4", .min = 0.1, .max = 100,
     .help = "The score that raises an event; ordinary motion stays below about 3"},
    {0}};

static void record(const void *product, kg_record *fields) {
    kg_record_precise(fields, "unusual", ((const kg_unusual *)product)->bits, 3);
}

const kg_product_type kg_unusual_product = {
    .name = "unusual", .size = sizeof(kg_unusual), .record_last = record};

const kg_event_type kg_unusual_event = {"unusual", {KG_EVENT_MEMBER(unusual), {.name = "box"}}};

static kg_status plan(kg_stage *stage) {
    stage->inputs[PREDICTION].wants = KG_WANT_MAPPINGS;
    return KG_OK;
}

static size_t sample_count(const kg_rarity_map *map) {
    return (size_t)map->columns * map->rows;
}

static kg_status open_unusual(kg_stage *stage) {
    unusual *self = stage->state;
    const int *units = stage->inputs[PREDICTION].info;
    self->rarity = kg_rarity_alloc(stage->arena, stage->width, stage->height, *units);
    if (!self->rarity)
        return kg_out_of_memory(stage->log);
    size_t samples = sample_count(kg_rarity_latest(self->rarity));
    self->queue = kg_arena_alloc(stage->arena, samples, sizeof *self->queue);
    self->taken = kg_arena_alloc(stage->arena, samples, sizeof *self->taken);
    self->reported_until = kg_arena_alloc(stage->arena, samples, sizeof *self->reported_until);
    return KG_OK;
}

static void make_product(kg_stage *stage, void *product) {
    const unusual *self = stage->state;
    kg_unusual *found = product;
    *found = (kg_unusual){.threshold = self->threshold, .map = *kg_rarity_latest(self->rarity)};
    found->map.bits = kg_arena_floats(stage->arena, sample_count(&found->map));
}

// The highest sample that is in no region yet, or -1.
static int find_peak(const unusual *self, const kg_rarity_map *map) {
    int peak = -1;
    for (int at = 0; at < (int)sample_count(map); at++)
        if (!self->taken[at] && (peak < 0 || map->bits[at] > map->bits[peak]))
            peak = at;
    return peak;
}

// Leaves the samples that touch the peak in the queue, and gives their number.
static int grow_region(const unusual *self, const kg_rarity_map *map, int peak) {
    int count = 0;
    self->taken[self->queue[count++] = peak] = true;
    for (int next = 0; next < count; next++)
        for (int i = 0; i < 9; i++) {
            int x = kg_clamp(self->queue[next] % map->columns + i % 3 - 1, 0, map->columns - 1);
            int y = kg_clamp(self->queue[next] / map->columns + i / 3 - 1, 0, map->rows - 1);
            int at = y * map->columns + x;
            if (!self->taken[at] && map->bits[at] >= EDGE_SHARE * self->threshold)
                self->taken[self->queue[count++] = at] = true;
        }
    return count;
}

static kg_box region_box(const kg_stage *stage, const kg_rarity_map *map, int count) {
    const unusual *self = stage->state;
    int left = map->columns, top = map->rows, right = 0, bottom = 0, pitch = KG_CELL * map->spacing;
    for (int i = 0; i < count; i++) {
        int at = self->queue[i], x = at % map->columns, y = at / map->columns;
        if (map->bits[at] < EDGE_SHARE * map->bits[self->queue[0]])
            continue;
        left = kg_min(left, x);
        top = kg_min(top, y);
        right = kg_max(right, x + 1);
        bottom = kg_max(bottom, y + 1);
    }
    return (kg_box){(float)(left * pitch) - 0.5f, (float)(top * pitch) - 0.5f,
                    (float)kg_min(right * pitch, stage->width) - 0.5f,
                    (float)kg_min(bottom * pitch, stage->height) - 0.5f};
}

// Of the region in the queue, or of anything within `reach` samples of it.
static bool is_reported(const unusual *self, const kg_rarity_map *map, int count, int reach,
                        double time) {
    for (int i = 0; i < count; i++) {
        int column = self->queue[i] % map->columns, row = self->queue[i] / map->columns;
        for (int y = kg_max(row - reach, 0); y <= kg_min(row + reach, map->rows - 1); y++)
            for (int x = kg_max(column - reach, 0); x <= kg_min(column + reach, map->columns - 1);
                 x++)
                if (self->reported_until[y * map->columns + x] > time)
                    return true;
    }
    return false;
}

static void emit(kg_stage *stage, const kg_unusual_region *region) {
    kg_record *event = kg_emit(stage, &kg_unusual_event);
    kg_record_precise(event, "unusual", region->bits, 3);
    kg_record_box(event, region->box);
}

// A thing raises one event, when it reaches the threshold, and is followed until it falls to half.
static void find_regions(kg_stage *stage, kg_unusual *found) {
    unusual *self = stage->state;
    const kg_rarity_map *map = &found->map;
    double time = stage->frame->time;
    memset(self->taken, 0, sample_count(map) * sizeof *self->taken);
    int peak = find_peak(self, map);
    found->bits = map->bits[peak];
    for (int i = 0; i < KG_MOST_UNUSUAL_REGIONS && peak >= 0 &&
                    map->bits[peak] >= EDGE_SHARE * self->threshold;
         i++) {
        int count = grow_region(self, map, peak);
        bool known = is_reported(self, map, count, 0, time);
        if (known || map->bits[peak] >= self->threshold) {
            kg_unusual_region region = {region_box(stage, map, count), map->bits[peak]};
            found->regions[found->region_count++] = region;
            if (!is_reported(self, map, count, LIMB_SAMPLES, time))
                emit(stage, &region);
            for (int j = 0; j < count; j++)
                self->reported_until[self->queue[j]] = time + REMEMBERED_SECONDS;
        }
        peak = find_peak(self, map);
    }
}

static kg_status process(kg_stage *stage) {
    unusual *self = stage->state;
    kg_unusual *found = stage->product;
    const kg_prediction *prediction = stage->inputs[PREDICTION].product;
    const kg_background *background = stage->inputs[BACKGROUND].product;
    const kg_plane *luma = &stage->frame->picture.planes[0];
    size_t samples = sample_count(&found->map);
    // Across a dropped or damaged frame, or a jump in time, everything seems to leap.
    if (prediction->surprise >= KG_SURPRISING) {
        kg_rarity_interrupt(self->rarity);
    } else if (background->transition == KG_TRANSITION_MEASURED) {
        kg_rarity_add(self->rarity, luma, &background->against, &prediction->mappings,
                      background->interval);
    } else if (!kg_has_vectors(background->transition)) {
        kg_rarity_cut(self->rarity, luma);
        memset(self->reported_until, 0, samples * sizeof *self->reported_until);
    }
    memcpy(found->map.bits, kg_rarity_latest(self->rarity)->bits, samples * sizeof(float));
    found->bits = NAN;
    found->region_count = 0;
    if (kg_has_vectors(background->transition))
        find_regions(stage, found);
    return KG_OK;
}

const kg_stage_type kg_unusual_stage = {
    .name = "unusual",
    .help = "Learns what motion is usual at each place, and scores how rare the present motion is",
    .state_size = sizeof(unusual),
    .options = options,
    .inputs = {[PREDICTION] = {&kg_prediction_product}, [BACKGROUND] = {&kg_background_product}},
    .product = &kg_unusual_product,
    .events = {&kg_unusual_event},
    .events_on_request = true,
    .plan = plan,
    .open = open_unusual,
    .make_product = make_product,
    .process = process,
};
