// Resampling blurs, so the memory keeps coordinates of its own while the camera shakes or creeps.
// Each frame gets a resampled copy, and what it teaches goes back to the nearest pixel.
#include "pipeline/analysis/objects/scene.h"

#include <string.h>

enum { SPAN = KG_SCENE_SPAN, MARGIN = KG_RASTER_MARGIN };

static const float AT_REST = 0.2f, MOST_WARP = 3, MOST_SHIFT = MARGIN - MOST_WARP - 3; // Pixels.
// The memory counts in full up to these, and not at all at twice as much.
static const float MUCH_PARALLAX = 0.4f, MUCH_CHANGE = 0.15f;
static const float LITTLE_CHANGE = 0.01f, PROVEN_SECONDS = 1.5f;

static kg_scene_planes planes_alloc(kg_arena *arena, const kg_raster *raster) {
    return (kg_scene_planes){kg_raster_colours(arena, raster), kg_raster_floats(arena, raster),
                             kg_raster_floats(arena, raster), kg_raster_floats(arena, raster),
                             kg_raster_floats(arena, raster)};
}

void kg_scene_memory_alloc(kg_scene_memory *memory, kg_arena *arena, const kg_raster *raster,
                           const float *motion) {
    *memory = (kg_scene_memory){*raster,
                                {raster->width, raster->stride, planes_alloc(arena, raster),
                                 .frame = kg_raster_colours(arena, raster), .motion = motion,
                                 .verdicts = kg_raster_plane(arena, raster, 1)},
                                planes_alloc(arena, raster),
                                .light = kg_light_tiles_alloc(arena, raster)};
    kg_scene_pixels *pixels = &memory->pixels;
    float **planes[] = {&pixels->candidate, &pixels->steady, &pixels->gain,
                        &pixels->distance,  &pixels->trust,  &pixels->evidence};
    for (int i = 0; i < KG_COUNT(planes); i++)
        *planes[i] = kg_raster_floats(arena, raster);
}

void kg_scene_memory_start(kg_scene_memory *memory) {
    const kg_raster *raster = &memory->raster;
    kg_scene_pixels *pixels = &memory->pixels;
    memset(pixels->stored.age - MARGIN * (raster->stride + 1), 0,
           sizeof(float) * raster->stride * (raster->height + 2 * MARGIN));
    memset(pixels->verdicts, KG_LEARN, (size_t)raster->stride * raster->height);
    memory->offset = (kg_displacement){0};
    pixels->reliability = 1;
    pixels->tint_error = 0;
    pixels->recalled = pixels->stored;
    kg_scene_memory_learn(memory, 0);
    memory->age = memory->misfit = 0;
    memory->stays_put = false;
}

// Fills `spare` with the memory as seen through an offset, to `margin` pixels around the raster.
static void resample(const kg_scene_memory *memory, const kg_displacement *offset, int margin) {
    const kg_raster *raster = &memory->raster;
    int stride = raster->stride;
    for (int y = -margin; y < raster->height + margin; y++)
        for (int x = -margin; x < raster->width + margin; x += SPAN) {
            kg_point by = kg_displacement_at(offset, (float)x + SPAN / 2.0f, (float)y);
            float left = (float)(x + MARGIN) + by.x, top = (float)(y + MARGIN) + by.y;
            if (left >= 0 && left <= (float)(stride - SPAN) && top >= 0 &&
                top <= (float)(raster->height + 2 * MARGIN - 1))
                raster->kernels->resample(&memory->spare, y * stride + x, &memory->pixels.stored,
                                          ((int)top - MARGIN) * stride + (int)left - MARGIN, stride,
                                          left - (float)(int)left, top - (float)(int)top);
            else
                memset(memory->spare.age + y * stride + x, 0, SPAN * sizeof(float));
        }
}

// Moves the memory to the frame when they are too far apart: by whole pixels, if that will do.
static void keep_within_reach(kg_scene_memory *memory) {
    const kg_raster *raster = &memory->raster;
    kg_point shift =
        kg_displacement_at(&memory->offset, (float)raster->width / 2, (float)raster->height / 2);
    kg_displacement move = {.shift = {rintf(shift.x), rintf(shift.y)}};
    if (!(kg_displacement_reach(&memory->offset, raster, shift) <= MOST_WARP))
        move = memory->offset;
    else if (kg_larger(fabsf(shift.x), fabsf(shift.y)) <= MOST_SHIFT)
        return;
    resample(memory, &move, MARGIN);
    kg_scene_planes moved = memory->spare;
    memory->spare = memory->pixels.stored;
    memory->pixels.stored = moved;
    memory->offset = (kg_displacement){kg_point_minus(memory->offset.shift, move.shift),
                                       kg_point_minus(memory->offset.per_x, move.per_x),
                                       kg_point_minus(memory->offset.per_y, move.per_y)};
}

bool kg_scene_memory_follow(kg_scene_memory *memory, kg_displacement move) {
    const kg_raster *raster = &memory->raster;
    kg_scene_pixels *pixels = &memory->pixels;
    const float *luma = pixels->frame.y;
    kg_displacement moved = kg_offset_after(&memory->offset, &move), unmoved = memory->offset;
    pixels->shake = kg_displacement_reach(&move, raster, (kg_point){0, 0});
    bool is_wrong = false;
    if (pixels->shake > 0) {
        float misfit = kg_register(&moved, raster, &pixels->stored, luma);
        is_wrong = pixels->shake > AT_REST &&
                   kg_register(&unmoved, raster, &pixels->stored, luma) < 0.7f * misfit;
    }
    if (is_wrong)
        pixels->shake = 0;
    else if (pixels->shake > AT_REST)
        kg_register(&moved, raster, &pixels->stored, luma);
    memory->offset = is_wrong ? unmoved : moved;
    keep_within_reach(memory);
    pixels->recalled = pixels->stored;
    if (kg_displacement_reach(&memory->offset, raster, (kg_point){0, 0}) > AT_REST) {
        resample(memory, &memory->offset, 0);
        pixels->recalled = memory->spare;
    }
    return !is_wrong;
}

void kg_scene_memory_compare(kg_scene_memory *memory) {
    const kg_raster *raster = &memory->raster;
    kg_relight(&memory->light, raster, &memory->pixels);
    for (int y = 0; y < raster->height; y++)
        raster->kernels->compare(&memory->pixels, y * raster->stride);
    // Between two pixels of the memory, the frame's rim can never be known.
    float *evidence = memory->pixels.evidence,
          *last = evidence + (raster->height - 1) * raster->stride;
    for (float *row = evidence; row <= last; row += raster->stride) {
        row[0] = row[1];
        row[raster->width - 1] = row[raster->width - 2];
    }
    memcpy(evidence, evidence + raster->stride, raster->width * sizeof(float));
    memcpy(last, last - raster->stride, raster->width * sizeof(float));
}

void kg_scene_memory_forget(kg_scene_memory *memory, kg_box box, float age) {
    kg_point centre = kg_box_centre(box);
    box =
        kg_box_moved(kg_box_grown(box, 1), kg_displacement_at(&memory->offset, centre.x, centre.y));
    box = kg_box_common(box, kg_box_grown(kg_raster_box(&memory->raster), MARGIN - 1));
    for (int y = (int)box.top; y < (int)box.bottom; y++) {
        float *ages = memory->pixels.stored.age + y * memory->raster.stride;
        for (int x = (int)box.left; x < (int)box.right; x++)
            ages[x] = ages[x] < age ? 0 : ages[x];
    }
}

// Of the known scenery, the share that is not as remembered.
static float share_changed(const kg_raster *raster, const kg_scene_pixels *pixels) {
    int known = 1, changed = 0;
    for (int y = 2; y < raster->height; y += 5)
        for (int i = y * raster->stride; i < y * raster->stride + raster->width; i += 5) {
            bool counts = (pixels->verdicts[i] != KG_COVERED) & (pixels->recalled.age[i] > 0);
            known += counts;
            changed += counts & (pixels->distance[i] > KG_CHANGED);
        }
    return (float)changed / (float)known;
}

void kg_scene_memory_learn(kg_scene_memory *memory, float parallax) {
    const kg_raster *raster = &memory->raster;
    kg_scene_pixels *pixels = &memory->pixels;
    float changed = share_changed(raster, pixels), fit = kg_clampf(2 - changed / MUCH_CHANGE, 0, 1);
    memory->misfit += (changed - memory->misfit) * kg_smaller(pixels->interval / 0.5f, 1);
    memory->stays_put = memory->age > PROVEN_SECONDS && pixels->reliability > 0.8f &&
                        memory->misfit < LITTLE_CHANGE;
    parallax = memory->stays_put ? 0 : parallax;
    memory->parallax += (parallax - memory->parallax) *
                        kg_larger(kg_smaller(pixels->interval, 1),
                                  pixels->interval / (memory->age += pixels->interval));
    fit *= 1 - kg_clampf((memory->parallax - MUCH_PARALLAX) / MUCH_PARALLAX, 0, 1);
    int span = pixels->recalled.age == pixels->stored.age ? raster->width : 4 * SPAN;
    for (int y = 0; y < raster->height; y++)
        for (int x = 0; x < raster->width; x += span) {
            int count = kg_min(span, raster->width - x);
            kg_point by =
                kg_displacement_at(&memory->offset, (float)x + (float)count / 2, (float)y);
            raster->kernels->learn(pixels, y * raster->stride + x, count,
                                   (int)lrintf(by.y) * raster->stride + (int)lrintf(by.x));
        }
    pixels->reliability += (fit - pixels->reliability) * kg_smaller(pixels->interval / 0.2f, 1);
}
