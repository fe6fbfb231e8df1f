// A track is split where its vectors part, or at a gap or a waist.
#include "pipeline/analysis/objects/shapes.h"
#include "pipeline/analysis/objects/track.h"

enum { MOST_SLICES = 48, LEAST_SIDE = 12 };

// The smaller side of a cut must have this share of the pixels.
static const float LEAST_APART = 0.15f;
static const float LEAST_TOUCHING = 0.26f;
// A waist, as a share of the girth on both sides of it: between columns, and between rows.
static const float UPRIGHT_WAIST = 0.6f;
static const float LEVEL_WAIST = 0.55f;
static const float LEAST_PEAK = 0.45f; // Of the greatest girth.
static const float WAIST_SECONDS = 0.22f;
static const float SLIP_EXPLAINS = 0.5f; // Of the vectors' variance.
static const float SLIP = 0.6f;          // In the smaller side's sizes.
static const float ASKEW = 0.12f;        // How far out of line two things are, in the size of both.
static const float LONG = 1.35f;         // The ratio of the sides of two things in line.
static const float ALONE_AFTER_CUT = 0.5f; // Seconds, so that they are not joined again at once.

// Sums over a band of a sighting's pixels, across one axis.
typedef struct {
    float area;
    kg_box box;
    float weight; // Of the vectors.
    kg_point step;
    float step_squared;
} slice;

typedef struct {
    int axis, count, thickness;
    slice slices[MOST_SLICES];
} profile;

// A way to cut a profile in two.
typedef struct {
    bool is_found;
    int at; // The first slice of the second side.
    slice sides[2];
} cut;

static const slice NO_PIXELS = {.box = {INFINITY, INFINITY, -INFINITY, -INFINITY}};

static float squared(kg_point a) {
    return a.x * a.x + a.y * a.y;
}

static void add_slice(slice *sum, const slice *more) {
    *sum = (slice){sum->area + more->area, kg_box_around(sum->box, more->box),
                   sum->weight + more->weight, kg_point_plus(sum->step, more->step),
                   sum->step_squared + more->step_squared};
}

static void measure_profiles(const kg_tracker *tracker, const kg_tracklet *track,
                             profile profiles[2]) {
    kg_box box = track->sighting.box;
    int label = kg_track_label(tracker, track), left = (int)box.left, top = (int)box.top;
    int sizes[] = {(int)box.right - left, (int)box.bottom - top};
    for (int axis = 0; axis < 2; axis++) {
        profile *bands = &profiles[axis];
        bands->axis = axis;
        bands->thickness = kg_divide_up(sizes[axis], MOST_SLICES);
        bands->count = kg_divide_up(sizes[axis], bands->thickness);
        for (int i = 0; i < bands->count; i++)
            bands->slices[i] = NO_PIXELS;
    }
    int wide = profiles[0].thickness, tall = profiles[1].thickness;
    for (int row = 0, y = top; row < profiles[1].count; row++, y += tall)
        for (int column = 0, x = left; column < profiles[0].count; column++, x += wide) {
            if (tracker->view.labels[y * tracker->view.raster.stride + x] != label)
                continue;
            int cell = kg_cue_cell(tracker->cues, x, y);
            float weight = tracker->cues->field.confidence[cell];
            kg_point step = kg_cue_step(tracker->cues, cell);
            slice pixel = {(float)(wide * tall),
                           {(float)x, (float)y, (float)(x + wide), (float)(y + tall)},
                           weight,
                           kg_point_scaled(step, weight),
                           weight * squared(step)};
            add_slice(&profiles[0].slices[column], &pixel);
            add_slice(&profiles[1].slices[row], &pixel);
        }
}

static cut cut_at(const profile *bands, int at, float least_share) {
    cut made = {.at = at, .sides = {NO_PIXELS, NO_PIXELS}};
    for (int i = 0; i < bands->count; i++)
        add_slice(&made.sides[i >= at], &bands->slices[i]);
    made.is_found = kg_smaller(made.sides[0].area, made.sides[1].area) >
                    least_share * (made.sides[0].area + made.sides[1].area);
    return made;
}

static kg_point mean_step(const slice *part) {
    return kg_point_scaled(part->step, 1 / (part->weight + 1e-6f));
}

// Where the vectors jump. Perspective and turning change them evenly, which a line fits better.
static cut find_slip(const profile *bands) {
    slice all = NO_PIXELS, before = NO_PIXELS;
    float middle = 0, spread = 1e-6f, most = 0;
    for (int i = 0; i < bands->count; i++) {
        add_slice(&all, &bands->slices[i]);
        middle += (float)i * bands->slices[i].weight;
    }
    middle /= all.weight + 1e-6f;
    kg_point slope = {0, 0};
    int at = 0;
    for (int i = 0; i < bands->count; i++) {
        const slice *band = &bands->slices[i];
        slice after = {.weight = all.weight - before.weight,
                       .step = kg_point_minus(all.step, before.step)};
        float explained = squared(kg_point_minus(mean_step(&before), mean_step(&after))) *
                          before.weight * after.weight / (all.weight + 1e-6f);
        at = explained > most ? i : at;
        most = kg_larger(most, explained);
        slope = kg_point_plus(slope, kg_point_scaled(band->step, (float)i - middle));
        spread += band->weight * ((float)i - middle) * ((float)i - middle);
        add_slice(&before, band);
    }
    float variance = all.step_squared - squared(all.step) / (all.weight + 1e-6f);
    return most > SLIP_EXPLAINS * variance && most > 1.05f * squared(slope) / spread
               ? cut_at(bands, at, LEAST_TOUCHING)
               : (cut){0};
}

static float girth(const profile *bands, int i) {
    const slice *band = &bands->slices[i];
    return bands->axis == 0 ? band->area : kg_larger(band->box.right - band->box.left, 0);
}

// The deepest place that is well below the lower of the peaks on its two sides.
static cut find_waist(const profile *bands) {
    float peaks_after[MOST_SLICES], peak = 0, depth = bands->axis ? LEVEL_WAIST : UPRIGHT_WAIST;
    for (int i = bands->count - 1; i >= 0; i--)
        peaks_after[i] = peak = kg_larger(peak, girth(bands, i));
    float least_peak = peak * LEAST_PEAK;
    int at = 0;
    peak = 0;
    for (int i = 0; i < bands->count; i++) {
        peak = kg_larger(peak, girth(bands, i));
        float lower = kg_smaller(peak, peaks_after[i]);
        if ((lower > least_peak || girth(bands, i) == 0) && girth(bands, i) < depth * lower) {
            depth = girth(bands, i) / lower;
            at = i;
        }
    }
    return at ? cut_at(bands, at, depth == 0 ? LEAST_APART : LEAST_TOUCHING) : (cut){0};
}

// A cell that lies across an outline has a blend of two vectors, so those of a sliver mean little.
static bool is_sliver(const kg_tracker *tracker, kg_box box) {
    kg_point size = kg_box_size(box);
    return kg_smaller(size.x, size.y) * (float)tracker->view.raster.scale < 1.5f * KG_CELL;
}

static bool has_slipped(const kg_tracker *tracker, kg_rift *rift, const cut *slip) {
    rift->slippage = kg_point_scaled(rift->slippage, 1 - kg_rate_for(tracker, 1));
    const slice *a = &slip->sides[0], *b = &slip->sides[1];
    if (!slip->is_found || is_sliver(tracker, a->box) || is_sliver(tracker, b->box))
        return false;
    rift->slippage = kg_point_plus(rift->slippage, kg_point_minus(mean_step(b), mean_step(a)));
    return kg_point_length(rift->slippage) > 2 + SLIP * sqrtf(kg_smaller(a->area, b->area));
}

// A gap that something in front makes stays where it is. One between two things goes with them, or
// widens.
static bool has_parted(const kg_tracker *tracker, kg_rift *rift, const cut *waist, int axis) {
    if (!waist->is_found) {
        rift->seconds = kg_larger(rift->seconds - tracker->interval, 0);
        return false;
    }
    const slice *a = &waist->sides[0], *b = &waist->sides[1];
    float from = axis ? a->box.bottom : a->box.right, to = axis ? b->box.top : b->box.left;
    float place = (from + to) / 2, gap = to - from;
    float size = sqrtf(kg_smaller(kg_box_area(a->box), kg_box_area(b->box)));
    if (rift->seconds == 0) {
        rift->place = place;
        rift->gap = gap;
    }
    rift->seconds += tracker->interval;
    bool goes_along = fabsf(place - rift->place) > 2 + 0.2f * size;
    // A car's roof and body have a waist too, at its window, but they are in line and squat.
    kg_point all = kg_box_size(kg_box_around(a->box, b->box));
    kg_point offset = kg_point_minus(kg_box_centre(a->box), kg_box_centre(b->box));
    bool is_askew = axis ? fabsf(offset.x) > ASKEW * all.x : fabsf(offset.y) > ASKEW * all.y;
    bool is_long = axis ? all.y > LONG * all.x : all.x > LONG * all.y;
    bool looks_two =
        kg_stand_abreast(a->box, b->box) ||
        (goes_along && kg_is_compact(a->box, a->area) && kg_is_compact(b->box, b->area) &&
         (is_askew || (is_long && (axis || gap > 0))));
    bool is_wide = gap > 2 + (is_long || is_askew ? 0.1f : 0.3f) * size;
    return rift->seconds > WAIST_SECONDS && !(axis && kg_are_one_figure(a->box, b->box)) &&
           (looks_two || (goes_along && is_wide) || gap > rift->gap + 2 + 0.3f * size);
}

// Shares out the pixels of two tracks, which are all in a sighting, by their side of a cut.
static void deal_sides(kg_tracker *tracker, kg_tracklet *first, kg_tracklet *second,
                       const kg_detection *whole, int axis, int border) {
    int labels[] = {kg_track_label(tracker, first), kg_track_label(tracker, second)};
    first->sighting = second->sighting = (kg_detection){
        .surroundings = whole->surroundings, .largest = whole->largest, .is_crowded = true};
    for (int y = (int)whole->box.top; y < (int)whole->box.bottom; y++) {
        const uint16_t *row = tracker->view.labels + y * tracker->view.raster.stride;
        for (int x = (int)whole->box.left; x < (int)whole->box.right; x++) {
            int from = x;
            if (row[x] != labels[0] && row[x] != labels[1])
                continue;
            while (row[x + 1] == row[from] && (axis || x + 1 != border))
                x++;
            kg_track_take(tracker, (axis ? y : from) < border ? first : second, y, from, x + 1);
        }
    }
}

void kg_track_refit(kg_tracker *tracker, kg_tracklet *track, kg_box whole) {
    track->expected = track->sighting.box;
    track->box = kg_box_moved(track->expected, kg_point_scaled(track->step, -1));
    kg_point shift = kg_point_minus(kg_box_centre(track->expected), kg_box_centre(whole));
    track->anchor = kg_point_plus(track->anchor, shift);
    track->proof.start = kg_box_about(kg_point_plus(kg_box_centre(track->proof.start), shift),
                                      kg_box_size(track->box));
    track->area = (float)track->sighting.area;
    track->rifts[0] = track->rifts[1] = (kg_rift){0};
    track->identity = (kg_identity){0};
    track->appearance = (kg_template){0};
    kg_template_learn(&track->appearance, &tracker->view, kg_track_label(tracker, track),
                      track->expected, 1);
}

// The track keeps the larger side, unless that is more like a ghost.
static void cut_in_two(kg_tracker *tracker, kg_tracklet *track, const profile *bands,
                       const cut *made) {
    kg_tracklet *child = kg_track_start(tracker);
    if (!child)
        return;
    kg_detection whole = track->sighting;
    int border = (int)(bands->axis ? whole.box.top : whole.box.left) + made->at * bands->thickness;
    deal_sides(tracker, track, child, &whole, bands->axis, border);
    if ((float)child->sighting.area / (0.3f + kg_remembered_outline(&child->sighting)) >
        (float)track->sighting.area / (0.3f + kg_remembered_outline(&track->sighting)))
        deal_sides(tracker, child, track, &whole, bands->axis, border);
    child->proof = track->proof;
    child->alone = track->alone = kg_larger(track->alone, ALONE_AFTER_CUT);
    child->cruise = child->velocity = track->cruise;
    child->is_promising = true;
    kg_track_refit(tracker, track, whole.box);
}

// What is half hidden has gaps that mean nothing.
void kg_track_split(kg_tracker *tracker, kg_tracklet *track) {
    if (kg_box_longer_side(track->sighting.box) < LEAST_SIDE ||
        (float)track->sighting.area < 0.5f * track->area)
        return;
    profile profiles[2] = {0};
    measure_profiles(tracker, track, profiles);
    for (int axis = 0; axis < 2; axis++) {
        cut waist = find_waist(&profiles[axis]), slip = find_slip(&profiles[axis]);
        bool by_shape = has_parted(tracker, &track->rifts[axis], &waist, axis);
        // From a travelling camera the depths of one thing slip past each other too. What has
        // just come into the frame has no true vectors.
        bool by_vectors = tracker->memory->reliability > 0.5f && !kg_is_upright(track->box) &&
                          !kg_is_at_edge(tracker, track->sighting.box) &&
                          has_slipped(tracker, &track->rifts[axis], &slip);
        if (by_shape || by_vectors) {
            cut_in_two(tracker, track, &profiles[axis], by_shape ? &waist : &slip);
            return;
        }
    }
}
