#include "pipeline/analysis/objects/finder.h"

#include "pipeline/analysis/objects/outline.h"
#include "pipeline/analysis/objects/tracker.h"

#include <string.h>

static const float PLAINLY_SCENERY = -0.7f; // Evidence.

struct kg_finder {
    kg_raster raster;
    kg_lens lens;
    kg_cues cues;
    kg_scene_memory memory;
    float *evidence;
    kg_field flat; // Room for vectors against a scene with no depth.
    uint8_t *ignored, *mask;
    bool ignores;
    kg_outliner outliner;
    kg_blobs found;
    kg_tracker tracker;
};

kg_finder *kg_finder_alloc(kg_arena *arena, const kg_object_settings *settings, const kg_lens *lens,
                           int width, int height, kg_cpu cpu) {
    kg_finder *finder = kg_arena_alloc(arena, 1, sizeof *finder);
    if (!finder)
        return NULL;
    const kg_raster *raster = &finder->raster;
    finder->raster = kg_raster_for(width, height, cpu);
    finder->lens = *lens;
    finder->evidence = kg_raster_floats(arena, raster);
    finder->flat = kg_field_alloc(arena, width, height);
    finder->ignored = kg_raster_plane(arena, raster, 1);
    finder->mask = kg_raster_plane(arena, raster, 1);
    kg_cues_alloc(&finder->cues, arena, raster,
                  kg_divide_up(width, KG_CELL) * kg_divide_up(height, KG_CELL));
    kg_scene_memory_alloc(&finder->memory, arena, raster, finder->cues.motion);
    finder->outliner = kg_outliner_alloc(arena, raster);
    kg_blobs_alloc(&finder->found, arena, raster);
    kg_tracker *tracker = &finder->tracker;
    kg_tracker_alloc(tracker, arena, raster, settings);
    tracker->view.frame = finder->memory.pixels.frame;
    tracker->cues = &finder->cues;
    tracker->memory = &finder->memory.pixels;
    tracker->view.evidence = finder->evidence;
    tracker->found = &finder->found;
    return finder;
}

void kg_finder_ignore(kg_finder *finder, const kg_polygon *polygon) {
    const kg_raster *raster = &finder->raster;
    finder->ignores = true;
    for (int y = 0; y < raster->height; y++)
        for (int x = 0; x < raster->width; x++)
            finder->ignored[y * raster->stride + x] |= kg_polygon_contains(
                polygon, kg_raster_to_frame(raster, (kg_point){(float)x + 0.5f, (float)y + 0.5f}));
}

void kg_finder_start(kg_finder *finder, const kg_picture *picture, double interval) {
    const kg_raster *raster = &finder->raster;
    size_t pixels = (size_t)raster->stride * raster->height;
    kg_raster_reduce(raster, &finder->memory.pixels.frame, picture);
    kg_tracker_clear(&finder->tracker);
    memset(finder->mask, 0, pixels);
    kg_cues_start(&finder->cues);
    finder->memory.pixels.interval = (float)interval;
    kg_scene_memory_start(&finder->memory);
}

static kg_point drift_on_raster(const kg_finder *finder, kg_drift drift, float x, float y) {
    kg_point at = kg_raster_to_frame(&finder->raster, (kg_point){x + 0.5f, y + 0.5f});
    return kg_point_scaled(kg_drift_at(drift, &finder->lens, at), 1 / (float)finder->raster.scale);
}

static kg_displacement move_of(const kg_finder *finder, kg_drift drift) {
    float x = (float)finder->raster.width / 2, y = (float)finder->raster.height / 2;
    kg_point per_x = kg_point_minus(drift_on_raster(finder, drift, 2 * x, y),
                                    drift_on_raster(finder, drift, 0, y)),
             per_y = kg_point_minus(drift_on_raster(finder, drift, x, 2 * y),
                                    drift_on_raster(finder, drift, x, 0));
    kg_point shift = kg_point_minus(drift_on_raster(finder, drift, x, y),
                                    kg_point_scaled(kg_point_plus(per_x, per_y), 0.5f));
    return (kg_displacement){shift, kg_point_scaled(per_x, 0.5f / x),
                             kg_point_scaled(per_y, 0.5f / y)};
}

static void fill_box(const kg_raster *raster, uint8_t *plane, kg_box box, int value) {
    box = kg_box_common(box, kg_raster_box(raster));
    for (int y = (int)box.top; box.right > box.left && y < (int)box.bottom; y++)
        memset(plane + y * raster->stride + (int)box.left, value, (int)box.right - (int)box.left);
}

// Its pixels, and those that they enclose both ways unless they are plainly scenery: the windows of
// a car are often the colour of the road.
static void judge_pixels(kg_finder *finder, const kg_tracklet *track) {
    kg_box box = track->sighting.box;
    int stride = finder->raster.stride, label = kg_track_label(&finder->tracker, track);
    int left = (int)box.left, right = (int)box.right;
    int16_t tops[KG_SCENE_MOST_SIDE], bottoms[KG_SCENE_MOST_SIDE];
    for (int x = left; x < right; x++) {
        tops[x] = INT16_MAX;
        bottoms[x] = 0;
    }
    for (int16_t y = (int16_t)box.top; y < (int16_t)box.bottom; y++) {
        const uint16_t *labels = finder->tracker.view.labels + y * stride;
        for (int x = left; x < right; x++) {
            tops[x] = labels[x] == label && y < tops[x] ? y : tops[x];
            bottoms[x] = labels[x] == label ? y : bottoms[x];
        }
    }
    uint8_t shade = track->id && track->verdict == KG_COVERED ? 255 : 0;
    for (int y = (int)box.top; y < (int)box.bottom; y++) {
        const uint16_t *labels = finder->tracker.view.labels + y * stride;
        int first = left, end = right;
        while (first < end && labels[first] != label)
            first++;
        while (first < end && labels[end - 1] != label)
            end--;
        for (int x = first, from = first; x <= end && first < end; x++) {
            int i = y * stride + x;
            if (x < end && (labels[x] == label || (!labels[x] && y > tops[x] && y < bottoms[x] &&
                                                   finder->evidence[i] > PLAINLY_SCENERY)))
                continue;
            // A verdict reaches a pixel further, since outlines are blurred.
            for (int row = y - 1; x > from && row <= y + 1; row++)
                memset(finder->memory.pixels.verdicts + row * stride + from - 1, track->verdict,
                       x - from + 2);
            memset(finder->mask + y * stride + from, shade, x - from);
            from = x + 1;
        }
    }
}

// Only the ends of a thing that sets off differ from the memory of it. The vectors show the rest.
static void forget_under(kg_finder *finder, const kg_tracklet *track) {
    kg_box box = kg_box_around(track->proof.start, track->shown);
    if (track->is_setting_off)
        box = kg_cues_moving_around(&finder->cues, track->shown);
    // One who has walked in and stands there would be lost with the memory of what is behind.
    KG_EACH_TRACK(other, &finder->tracker) {
        if (other != track && other->id && other->age < finder->cues.age - KG_YOUNG_MEMORY &&
            !other->proof.was_remembered && kg_box_gap(box, other->box) < 0)
            return;
    }
    if (track->is_setting_off)
        fill_box(&finder->raster, finder->memory.pixels.verdicts, box, KG_WITHIN);
    kg_scene_memory_forget(&finder->memory, box, track->false_memory);
}

static void pass_verdicts(kg_finder *finder) {
    const kg_raster *raster = &finder->raster;
    uint8_t *verdicts = finder->memory.pixels.verdicts;
    memset(verdicts, KG_LEARN, (size_t)raster->stride * raster->height);
    memset(finder->mask, 0, (size_t)raster->stride * raster->height);
    KG_EACH_TRACK(track, &finder->tracker) {
        float spill = 2.0f * KG_CELL / (float)raster->scale + kg_point_length(track->step);
        if (track->verdict == KG_COVERED && track->unseen == 0)
            fill_box(raster, verdicts, kg_box_grown(track->shown, spill), KG_BESIDE);
    }
    KG_EACH_TRACK(track, &finder->tracker) {
        if (track->is_promising && track->unseen == 0)
            fill_box(raster, verdicts, kg_box_around(track->box, track->shown), KG_WITHIN);
        if (track->false_memory > 0)
            forget_under(finder, track);
    }
    // Those that have just ended have a verdict too.
    for (int slot = 0; slot < finder->tracker.slots; slot++) {
        kg_tracklet *track = &finder->tracker.tracks[slot];
        if (track->sighting.area && track->verdict == KG_SHADED)
            fill_box(raster, verdicts, track->shown, KG_SHADED);
        else if (track->sighting.area && track->verdict != KG_LEARN)
            judge_pixels(finder, track);
        if (!track->in_use)
            track->sighting.area = 0;
    }
}

static void hide_overlays(kg_finder *finder, const kg_finder_input *input) {
    const kg_raster *raster = &finder->raster;
    int columns = input->field->columns, cells = columns * input->field->rows;
    const bool *first = input->fixed_to_frame;
    for (const bool *at = first; (at = memchr(at, true, first + cells - at)); at++) {
        int left = (int)(at - first) % columns * KG_CELL,
            top = (int)(at - first) / columns * KG_CELL;
        kg_point centre =
            kg_point_scaled((kg_point){(float)left + 4, (float)top + 4}, 1 / (float)raster->scale);
        bool is_followed = false;
        KG_EACH_TRACK(track, &finder->tracker) {
            is_followed |= track->verdict == KG_COVERED &&
                           kg_box_gap(track->shown, kg_box_about(centre, (kg_point){0, 0})) < 0;
        }
        for (int y = top / raster->scale; !is_followed && y * raster->scale < top + KG_CELL; y++)
            for (int x = left / raster->scale; x * raster->scale < left + KG_CELL; x++)
                finder->evidence[y * raster->stride + x] = -1;
    }
}

// Traffic that goes to one point passes for parallax, which the camera stage takes out.
static void undo_depth(const kg_finder *finder, const kg_finder_input *input, kg_field *against) {
    const kg_field *field = input->field;
    against->u = finder->flat.u;
    against->v = finder->flat.v;
    for (int row = 0, i = 0; row < field->rows; row++)
        for (int column = 0; column < field->columns; column++, i++) {
            kg_point by = kg_drift_at(input->drift, &finder->lens, kg_cell_centre(column, row));
            against->u[i] = field->u[i] - by.x;
            against->v[i] = field->v[i] - by.y;
        }
}

void kg_finder_update(kg_finder *finder, const kg_finder_input *input) {
    const kg_raster *raster = &finder->raster;
    kg_scene_memory *memory = &finder->memory;
    finder->tracker.interval = memory->pixels.interval = (float)input->interval;
    finder->tracker.is_mixed = input->is_mixed;
    kg_raster_reduce(raster, &memory->pixels.frame, input->picture);
    kg_displacement move = move_of(finder, input->drift);
    kg_field against = *input->against;
    if (!kg_scene_memory_follow(memory, move)) {
        move = (kg_displacement){0};
        against.u = input->field->u;
        against.v = input->field->v;
    } else if (input->parallax > 0 && memory->stays_put) {
        undo_depth(finder, input, &against);
    }
    kg_evidence used = finder->tracker.settings.evidence;
    kg_cues_read(&finder->cues, input->field, &against, &memory->pixels, used != KG_BY_MEMORY);
    if (used == KG_BY_VECTORS)
        memory->pixels.reliability = 0;
    kg_scene_memory_compare(memory);
    if (used != KG_BY_MEMORY)
        kg_outline_tracks(&finder->outliner, &finder->tracker, &move);
    kg_raster_blur(raster, finder->evidence, memory->pixels.evidence);
    hide_overlays(finder, input);
    for (int i = 0; finder->ignores && i < raster->stride * raster->height; i++)
        finder->evidence[i] = finder->ignored[i] ? -1 : finder->evidence[i];
    kg_blobs_find(&finder->found, finder->evidence, &finder->cues);
    kg_tracker_update(&finder->tracker, &move);
    pass_verdicts(finder);
    kg_scene_memory_learn(memory, input->parallax);
}

void kg_finder_report(const kg_finder *finder, kg_objects *objects) {
    kg_tracker_report(&finder->tracker, objects);
}

void kg_finder_draw_mask(const kg_finder *finder, const kg_plane *mask) {
    const kg_raster *raster = &finder->raster;
    int shift = __builtin_ctz(raster->scale);
    for (int y = 0; y < mask->height; y++) {
        const uint8_t *row = finder->mask + kg_min(y >> shift, raster->height - 1) * raster->stride;
        uint8_t *out = kg_plane_row(mask, y);
        for (int x = 0; x < mask->width; x++)
            out[x] = row[kg_min(x >> shift, raster->width - 1)];
    }
}
