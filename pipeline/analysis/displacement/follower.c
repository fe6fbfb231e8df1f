#include "pipeline/analysis/displacement/follower.h"

#include "common/rank.h"
#include "pipeline/analysis/displacement/carry.h"

#include <string.h>

// Misfits: up to which a look is unchanged, and from which the point is hidden.
static const float SAME = 0.1f, HIDDEN = 0.4f;
// Of the patches. Something that has reached the point covers more than the rest.
static const float MOST = 0.75f;
static const float INTACT = 0.2f;
static const float SUDDEN = 3; // Pixels from where its speed would take it.

enum { NEAREST_SEARCH = 8, WIDEST_SEARCH = 48 }; // Pixels at half size.

static float median_of(const float *values, const kg_field *field) {
    enum { MOST_SAMPLES = 512 };
    float samples[MOST_SAMPLES];
    int cells = field->columns * field->rows, stride = kg_divide_up(cells, MOST_SAMPLES) | 1,
        count = 0;
    for (int i = 0; i < cells; i += stride)
        samples[count++] = values[i];
    return kg_select_rank(samples, count, count / 2);
}

kg_point_frame kg_point_frame_of(const kg_pyramid *pyramid, const kg_motion *motion,
                                 const kg_velocity_model *model, kg_cpu cpu) {
    kg_point_frame frame = {{&model->folded, cpu, pyramid->levels, 0}, .pyramid = pyramid};
    if (!kg_has_vectors(motion->transition))
        return frame;
    const kg_field *field = frame.field = &motion->field;
    float mismatch = median_of(field->mismatch, field);
    frame.subsets.noise = mismatch * mismatch;
    frame.drift = (kg_point){median_of(field->u, field), median_of(field->v, field)};
    return frame;
}

static bool is_in_frame(const kg_point_frame *frame, kg_point place) {
    const kg_plane *luma = frame->subsets.luma;
    return place.x >= -0.5f && place.y >= -0.5f && place.x <= (float)luma->width - 0.5f &&
           place.y <= (float)luma->height - 0.5f;
}

static const kg_plane *half_size(const kg_point_frame *frame) {
    return frame->pyramid->count > 1 ? &frame->pyramid->levels[1] : NULL;
}

static void keep_likeness(kg_follower *follower, const kg_point_frame *frame) {
    const kg_plane *half = half_size(frame);
    kg_point place = follower->warp.centre;
    int left = (int)(place.x / 2) - KG_LIKENESS / 2, top = (int)(place.y / 2) - KG_LIKENESS / 2;
    for (int y = 0; half && y < KG_LIKENESS; y++)
        memcpy(follower->likeness[y], kg_plane_row(half, top + y) + left, KG_LIKENESS);
    follower->likeness_place = (kg_point){place.x - (float)(2 * left), place.y - (float)(2 * top)};
}

kg_sighting kg_follower_start(kg_follower *follower, const kg_point_frame *frame, kg_point place) {
    *follower = (kg_follower){.warp = kg_warp_at(place),
                              .velocity = follower->velocity,
                              .constancy = follower->constancy,
                              .steady = {place, follower->velocity}};
    kg_subset_take(&follower->first, &frame->subsets, &follower->warp);
    follower->latest = follower->first;
    keep_likeness(follower, frame);
    return (kg_sighting){place, true, 1};
}

// The variance of the difference, times the pixels.
static int unlikeness(const kg_follower *follower, const kg_plane *half, int left, int top) {
    uint8_t pixels[KG_LIKENESS * KG_LIKENESS];
    for (int y = 0; y < KG_LIKENESS; y++)
        memcpy(pixels + y * KG_LIKENESS, kg_plane_row(half, top + y) + left, KG_LIKENESS);
    const uint8_t *known = (const uint8_t *)follower->likeness;
    int sum = 0, squares = 0;
    for (int i = 0; i < KG_COUNT(pixels); i++) {
        int16_t difference = (int16_t)(pixels[i] - known[i]);
        sum += difference;
        squares += difference * difference;
    }
    return squares - sum * sum / KG_COUNT(pixels);
}

// The likest place near `expected`, further off the longer it has been hidden. Of places that are
// about as like, as in a regular pattern, the nearest wins.
static kg_point search(const kg_follower *follower, const kg_point_frame *frame,
                       kg_point expected) {
    const kg_plane *half = half_size(frame);
    int reach = kg_min(NEAREST_SEARCH + 2 * follower->hidden, WIDEST_SEARCH),
        edge = KG_LIKENESS / 2;
    kg_point best = expected, inner = follower->likeness_place;
    if (!half)
        return best;
    int left = (int)kg_clampf((expected.x - inner.x) / 2, -1e6f, 1e6f);
    int top = (int)kg_clampf((expected.y - inner.y) / 2, -1e6f, 1e6f);
    float least = INFINITY;
    for (int y = kg_max(top - reach, -edge); y <= kg_min(top + reach, half->height - edge); y++)
        for (int x = kg_max(left - reach, -edge); x <= kg_min(left + reach, half->width - edge);
             x++) {
            float cost = (float)(unlikeness(follower, half, x, y) + KG_LIKENESS * KG_LIKENESS) *
                         (1 + kg_length((float)(x - left), (float)(y - top)) / (float)reach);
            if (cost < least) {
                least = cost;
                best = (kg_point){(float)(2 * x) + inner.x, (float)(2 * y) + inner.y};
            }
        }
    return best;
}

static float cost_of(const kg_subset_match *match) {
    return match->misfit + (1 - match->agreement) / 2;
}

// Its first look is preferred, since a later one carries the error that it was taken with.
static kg_subset_match match_at(const kg_follower *follower, const kg_point_frame *frame,
                                kg_point place) {
    kg_warp guess = {place, follower->warp.across, follower->warp.down};
    if (!is_in_frame(frame, place))
        return (kg_subset_match){guess, .misfit = 1};
    kg_subset_match first = kg_subset_align(&follower->first, &frame->subsets, guess);
    if (!follower->has_recent || cost_of(&first) < SAME)
        return first;
    kg_subset_match recent = kg_subset_align(&follower->recent, &frame->subsets, guess);
    return cost_of(&recent) + SAME / 2 < cost_of(&first) ? recent : first;
}

static float distance(kg_point from, kg_point to) {
    return kg_length(to.x - from.x, to.y - from.y);
}

// It tries where the vectors carry the point, where its speed does, and what a search finds. The
// further a place is from what was expected, the better it must fit.
static kg_subset_match find(const kg_follower *follower, const kg_point_frame *frame,
                            kg_point expected) {
    const float same_place = 1.5f;
    bool is_carried = frame->field && !follower->hidden;
    kg_point place =
        is_carried ? kg_carry(frame->field, follower->warp.centre, expected) : expected;
    kg_subset_match best = match_at(follower, frame, place);
    if (cost_of(&best) > SAME && distance(best.warp.centre, expected) > same_place && is_carried) {
        kg_subset_match other = match_at(follower, frame, expected);
        best = cost_of(&other) < cost_of(&best) ? other : best;
    }
    if (cost_of(&best) < 2 * SAME && best.misfit < HIDDEN)
        return best;
    place = search(follower, frame, expected);
    if (distance(place, best.warp.centre) < same_place)
        return best;
    kg_subset_match found = match_at(follower, frame, place);
    bool is_sure = cost_of(&found) < 2 * SAME && found.certainty > 0.8f;
    return is_sure && cost_of(&found) + SAME < cost_of(&best) ? found : best;
}

static bool is_distorted(const kg_warp *warp) {
    float area = warp->across.x * warp->down.y - warp->across.y * warp->down.x;
    float longer =
        kg_larger(kg_length(warp->across.x, warp->across.y), kg_length(warp->down.x, warp->down.y));
    return area < 0.3f || longer > 2 || longer * longer > 2.5f * area;
}

// A look that changes slowly, or all over, is the point's own. Other changes are something in
// front.
static void remember(kg_follower *follower, const kg_point_frame *frame,
                     const kg_subset_match *match, bool is_deformed) {
    bool is_own =
        is_deformed || match->agreement >= MOST || match->misfit - follower->misfit < SAME / 4;
    follower->misfit = match->misfit;
    if (match->agreement >= MOST && !is_deformed)
        keep_likeness(follower, frame);
    bool has_changed = is_deformed || (is_own && match->misfit > SAME);
    if (has_changed || follower->constancy <= 0) // Or else has_deformed will not read it.
        kg_subset_take(&follower->latest, &frame->subsets, &follower->warp);
    if (is_own && is_distorted(&follower->warp)) {
        kg_follower_start(follower, frame, follower->warp.centre);
    } else if (has_changed) {
        follower->recent = follower->latest;
        follower->has_recent = true;
        follower->misfit = 0;
    }
}

// Living things change too fast for an older look to last. Unlike something that passes in front,
// that goes on all the time, leaves no part intact, and lets the frame before still fit.
static bool has_deformed(const kg_follower *follower, const kg_point_frame *frame,
                         kg_point expected, kg_subset_match *match) {
    if (follower->hidden || !frame->field || follower->constancy > 0 || match->intact > INTACT)
        return false;
    kg_warp guess = follower->warp;
    guess.centre = kg_carry(frame->field, guess.centre, expected);
    kg_subset_match step = kg_subset_align(&follower->latest, &frame->subsets, guess);
    float most = distance(step.warp.centre, expected) < SUDDEN ? 1.5f * HIDDEN : HIDDEN;
    *match = step;
    return is_in_frame(frame, step.warp.centre) && (step.misfit < most || step.agreement > 0.5f);
}

static kg_course continued(kg_course course, kg_point drift) {
    course.place.x += drift.x + course.velocity.x;
    course.place.y += drift.y + course.velocity.y;
    return course;
}

kg_sighting kg_follower_step(kg_follower *follower, const kg_point_frame *frame) {
    kg_course now = continued((kg_course){follower->warp.centre, follower->velocity}, frame->drift);
    follower->steady = continued(follower->steady, frame->drift);
    kg_subset_match match = find(follower, frame, now.place);
    kg_point place = match.warp.centre;
    // After a loss or a sudden jump, more than the point itself must fit.
    bool is_lost = follower->hidden || !frame->field,
         has_jumped = distance(place, now.place) > SUDDEN;
    bool fits = is_in_frame(frame, place) && match.misfit <= (is_lost ? HIDDEN / 2 : HIDDEN) &&
                (!(is_lost || has_jumped) || match.agreement >= 0.5f);
    if (!fits && !has_deformed(follower, frame, now.place, &match)) {
        follower->hidden = kg_min(follower->hidden + 1, WIDEST_SEARCH);
        follower->warp.centre = follower->steady.place;
        follower->velocity = follower->steady.velocity;
        return (kg_sighting){follower->warp.centre, false, 0};
    }
    place = match.warp.centre;
    if (!follower->hidden) {
        follower->velocity.x += (place.x - now.place.x) / 3;
        follower->velocity.y += (place.y - now.place.y) / 3;
    }
    if (!has_jumped || match.agreement >= MOST)
        follower->steady = (kg_course){place, follower->velocity};
    follower->hidden = 0;
    follower->warp = match.warp;
    follower->constancy +=
        ((fits && cost_of(&match) < SAME ? 1.0f : -1.0f) - follower->constancy) / 30;
    remember(follower, frame, &match, !fits);
    return (kg_sighting){place, true, match.certainty * kg_larger(1 - match.misfit, 0)};
}
