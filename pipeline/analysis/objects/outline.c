// The vectors carry the object's last mask forwards. That and the evidence so far say which colours
// are the object's and which its surroundings', and the sum is smoothed within the picture's edges.
#include "pipeline/analysis/objects/outline.h"

enum { LUMA_BINS = 16, CHROMA_BINS = 12, BINS = LUMA_BINS * CHROMA_BINS * CHROMA_BINS };

static const float CHROMA_STEP = 3.5f;
// What each adds to the evidence, at most.
static const float VECTOR_WEIGHT = 0.9f, COLOUR_WEIGHT = 0.85f, CARRIED_IN = 0.5f,
                   CARRIED_OUT = 0.15f;
static const float SPREAD = 0.9f;      // To a neighbour of the same colour.
static const float EDGE = 13;          // The grey levels that halve it.
static const float WELL_KNOWN = 0.97f; // The mean trust under a track that needs none of this.

typedef struct {
    int left, top, right, bottom, stride;
} window;

#define EACH_PIXEL(i, area)                                                                        \
    for (int row = (area).top * (area).stride; row < (area).bottom * (area).stride;                \
         row += (area).stride)                                                                     \
        for (int(i) = row + (area).left; (i) < row + (area).right; (i)++)

kg_outliner kg_outliner_alloc(kg_arena *arena, const kg_raster *raster) {
    return (kg_outliner){kg_raster_floats(arena, raster), kg_raster_floats(arena, raster),
                         kg_raster_floats(arena, raster), kg_raster_floats(arena, raster),
                         kg_raster_plane(arena, raster, sizeof(uint16_t))};
}

// Of any object, or the pieces of one thing would each take the others for its surroundings.
static bool was_inside(const kg_tracker *tracker, int pixel) {
    int was = tracker->view.labels[pixel];
    return was && tracker->tracks[was - 1].is_promising;
}

// A pixel is sure only if its own vector and the object's step agree about it.
static void carry_mask(const kg_outliner *outliner, const kg_tracker *tracker, window area,
                       kg_point step) {
    const kg_raster *raster = &tracker->view.raster;
    const kg_field *field = &tracker->cues->field, *against = &tracker->cues->against;
    float shrink = 1 / (float)raster->scale;
    for (int y = area.top; y < area.bottom; y++)
        for (int x = area.left; x < area.right; x++) {
            int cell = kg_cue_cell(tracker->cues, x, y);
            kg_point at = {(float)x + 0.5f, (float)y + 0.5f};
            int own = kg_raster_index(raster, at.x - field->u[cell] * shrink,
                                      at.y - field->v[cell] * shrink),
                whole = kg_raster_index(raster, at.x - step.x, at.y - step.y);
            kg_point vector = {field->u[cell] * shrink, field->v[cell] * shrink};
            float from_object = kg_point_length(kg_point_minus(vector, step)),
                  from_scene = shrink * kg_length(against->u[cell], against->v[cell]);
            outliner->smoothed[y * area.stride + x] = VECTOR_WEIGHT * field->confidence[cell] *
                                                      kg_larger(from_scene - from_object, 0) /
                                                      (from_scene + from_object + 0.5f);
            float carried = outliner->carried[y * area.stride + x] =
                (float)(was_inside(tracker, own) + was_inside(tracker, whole) - 1);
            // While the object is at rest, that a pixel goes with the scene says nothing.
            if (carried > 0 && tracker->memory->shake < KG_LEAST_SHAKE)
                outliner->smoothed[y * area.stride + x] -=
                    kg_smaller(tracker->cues->motion[y * area.stride + x], 0) *
                    kg_larger(1 - 2 * from_object / shrink, 0);
        }
}

static inline int chroma_bin(float chroma) {
    return (int)kg_clampf(chroma / CHROMA_STEP + CHROMA_BINS / 2.0f, 0, CHROMA_BINS - 1);
}

static void weigh_colours(const kg_outliner *outliner, const kg_scene_pixels *scene, window area) {
    float inside[BINS] = {0}, outside[BINS] = {0}, totals[2] = {1, 1};
    const kg_colours frame = scene->frame;
    EACH_PIXEL(i, area) {
        int bin = ((int)frame.y[i] * LUMA_BINS / 256 * CHROMA_BINS + chroma_bin(frame.u[i])) *
                      CHROMA_BINS +
                  chroma_bin(frame.v[i]);
        outliner->colour_bins[i] = (uint16_t)bin;
        float carried = outliner->carried[i], doubt = 1 - scene->trust[i];
        float belief = outliner->smoothed[i] =
            scene->evidence[i] +
            doubt * (outliner->smoothed[i] + carried * (carried > 0 ? CARRIED_IN : CARRIED_OUT));
        float is_in = belief > 0 && carried >= 0 ? belief : 0, is_out = belief <= 0 ? 1 : 0;
        inside[bin] += is_in;
        outside[bin] += is_out;
        totals[0] += is_in;
        totals[1] += is_out;
    }
    float balance = sqrtf(totals[0] / totals[1]);
    for (int bin = 0; bin < BINS; bin++)
        inside[bin] =
            (inside[bin] - balance * outside[bin]) / (inside[bin] + balance * outside[bin] + 2);
    EACH_PIXEL(i, area) {
        outliner->smoothed[i] +=
            (1 - scene->trust[i]) * COLOUR_WEIGHT * inside[outliner->colour_bins[i]];
    }
}

static inline float passage(const kg_colours *frame, int a, int b) {
    float step = (fabsf(frame->y[a] - frame->y[b]) +
                  2 * (fabsf(frame->u[a] - frame->u[b]) + fabsf(frame->v[a] - frame->v[b]))) *
                 (1 / EDGE);
    return SPREAD / (1 + step * step);
}

static void smooth(const kg_outliner *outliner, const kg_colours *frame, window area) {
    float *values = outliner->smoothed, *across = outliner->across, *down = outliner->down;
    int stride = area.stride;
    EACH_PIXEL(i, area) {
        across[i] = passage(frame, i, i - 1);
        down[i] = passage(frame, i, i - stride);
    }
    for (int row = area.top * stride; row < area.bottom * stride; row += stride) {
        for (int i = row + area.left + 1; i < row + area.right; i++)
            values[i] += across[i] * (values[i - 1] - values[i]);
        for (int i = row + area.right - 2; i >= row + area.left; i--)
            values[i] += across[i + 1] * (values[i + 1] - values[i]);
    }
    for (int row = (area.top + 1) * stride; row < area.bottom * stride; row += stride)
        for (int i = row + area.left; i < row + area.right; i++)
            values[i] += down[i] * (values[i - stride] - values[i]);
    for (int row = (area.bottom - 2) * stride; row >= area.top * stride; row -= stride)
        for (int i = row + area.left; i < row + area.right; i++)
            values[i] += down[i + stride] * (values[i + stride] - values[i]);
}

void kg_outline_tracks(const kg_outliner *outliner, kg_tracker *tracker,
                       const kg_displacement *move) {
    const kg_scene_pixels *scene = tracker->memory;
    KG_EACH_TRACK(track, tracker) {
        if (!track->is_promising || track->unseen > 0 ||
            track->sighting.trust > WELL_KNOWN * (float)track->sighting.area)
            continue;
        kg_point centre = kg_box_centre(track->shown);
        kg_point step = kg_point_plus(
            kg_point_plus(kg_displacement_at(move, centre.x, centre.y), track->parallax),
            kg_point_scaled(track->velocity, tracker->interval));
        kg_box box = kg_box_grown(kg_box_moved(track->shown, step),
                                  6 + 0.2f * sqrtf(kg_box_area(track->shown)));
        box = kg_box_common(box, kg_raster_box(&tracker->view.raster));
        window area = {(int)box.left, (int)box.top, (int)box.right, (int)box.bottom, scene->stride};
        if (area.left >= area.right || area.top >= area.bottom)
            continue;
        carry_mask(outliner, tracker, area, step);
        weigh_colours(outliner, scene, area);
        smooth(outliner, &scene->frame, area);
        EACH_PIXEL(i, area) {
            scene->evidence[i] +=
                (1 - scene->trust[i]) * (outliner->smoothed[i] - scene->evidence[i]);
        }
    }
}
