// Clips cut from a video in one pass. A reservoir keeps them spread evenly over any length.
#include "io/read/reader.h"
#include "pipeline/training/predictor/training_clips.h"
#include "pipeline/training/scenes/wander.h"

#include <stdlib.h>

enum { PLACES_TRIED = 12, FRAMES_A_ROUND = 64 };

// How one clip is being filmed.
typedef struct {
    int64_t numbers[KG_TRAINING_CLIP_FRAMES],
        next; // Of frames: those taken, and the next one wanted.
    int x, y, scale, skip;
    bool growing, mirrored, flipped, transposed, reversed, uneven;
    bool unsteady; // Frames are taken at uneven times, and stamped evenly.
    float noise;
    bool moving; // Through `scene`, whose only layer is the video.
    kg_wander wander;
    kg_scene scene;
    float drift_x, drift_y;
} crop_path;

typedef struct {
    kg_training_clips *clips;
    kg_filming filming;
    kg_training_clip *slots;
    crop_path *crops;
    int64_t offered;
} sampler;

static bool chance(const sampler *self, float probability) {
    return self->filming.augment && kg_random_chance(&self->clips->random, probability);
}

static float activity(const kg_plane *now, const kg_plane *before, int left, int top, int width,
                      int height) {
    float sum = 1;
    for (int y = top; y < kg_min(top + height, now->height); y += 5)
        for (int x = left; x < kg_min(left + width, now->width); x += 5) {
            int change = kg_plane_row(now, y)[x] - kg_plane_row(before, y)[x];
            sum += (float)(change * change);
        }
    return sum;
}

// A frame's error comes from where it changes, so places are drawn in proportion to that.
static void choose_place(const sampler *self, crop_path *crop, const kg_plane *now,
                         const kg_plane *before) {
    kg_training_clips *clips = self->clips;
    int width = (crop->transposed ? clips->height : clips->width) * crop->scale;
    int height = (crop->transposed ? clips->width : clips->height) * crop->scale;
    float total = 0;
    for (int i = 0; i < PLACES_TRIED; i++) {
        // Whole cells keep the grid on the codec's blocks, as it is in use.
        int x =
            KG_CELL * kg_random_below(&clips->random, kg_max(now->width - width, 0) / KG_CELL + 1);
        int y = KG_CELL *
                kg_random_below(&clips->random, kg_max(now->height - height, 0) / KG_CELL + 1);
        float weight = activity(now, before, x, y, width, height);
        total += weight;
        if (kg_random_chance(&clips->random, weight / total) || !i) {
            crop->x = x;
            crop->y = y;
        }
    }
}

static void set_moving(const sampler *self, crop_path *crop) {
    kg_random *random = &self->clips->random;
    float speed = kg_random_scale(random, 0.3f, 16);
    crop->drift_x = speed * kg_random_between(random, -1, 1);
    crop->drift_y = speed * kg_random_between(random, -0.5f, 0.5f);
    crop->wander =
        kg_wander_start(random, kg_random_scale(random, 0.05f, 6), (float)self->clips->width);
    float texels = crop->scale > 1 ? 2 : kg_random_between(random, 0.5f, 1.3f);
    crop->scene = (kg_scene){
        .layer_count = 1,
        .layers = {{.texture_x = (float)crop->x + (float)(self->clips->width * crop->scale) / 2,
                    .texture_y = (float)crop->y + (float)(self->clips->height * crop->scale) / 2,
                    .texels = texels,
                    .contrast = 1}},
        .shutter = chance(self, 0.5f) ? kg_random_between(random, 0, 0.7f) : 0,
        .gain = 1,
        .quantiser = chance(self, 0.3f) ? kg_random_scale(random, 3, 12) : 0};
}

// As cheap cameras do, and the well-made videos that there are to learn from do not.
static void roughen(const sampler *self, crop_path *crop) {
    kg_random *random = &self->clips->random;
    if (!crop->moving && chance(self, self->filming.rough)) {
        crop->skip = 2 + kg_random_below(random, 3);
        crop->unsteady = true;
        crop->uneven = false;
    }
    if (chance(self, self->filming.rough))
        crop->noise = kg_random_scale(random, 0.5f, 2.5f);
}

static void add_noise(const kg_plane *picture, float deviation, kg_random *random) {
    for (int y = 0; y < picture->height; y++)
        for (uint8_t *pixel = kg_plane_row(picture, y), *end = pixel + picture->width; pixel < end;
             pixel++)
            *pixel = (uint8_t)kg_clampf((float)*pixel + 0.5f + deviation * kg_random_normal(random),
                                        0, 255);
}

static crop_path choose_crop(const sampler *self, const kg_video_frame *frame,
                             const kg_plane *before) {
    const kg_plane *now = &frame->picture.planes[0];
    kg_training_clips *clips = self->clips;
    crop_path crop = {.next = frame->number, .growing = true, .scale = 1, .skip = 1};
    crop.moving = chance(self, 0.3f);
    crop.mirrored = chance(self, 0.5f);
    crop.flipped = chance(self, 0.5f);
    crop.transposed = !crop.moving && chance(self, 0.25f);
    crop.reversed = chance(self, 0.3f);
    crop.uneven = chance(self, 0.08f);
    while (crop.skip < 3 && chance(self, 0.35f))
        crop.skip++;
    while (clips->height * (crop.scale + 1) <= now->height &&
           clips->width * (crop.scale + 1) <= (crop.transposed ? now->height : now->width) &&
           chance(self, 0.35f))
        crop.scale++;
    if (self->filming.rough > 0)
        roughen(self, &crop);
    choose_place(self, &crop, now, before);
    if (crop.moving)
        set_moving(self, &crop);
    return crop;
}

static void offer_clip(sampler *self, const kg_video_frame *frame, const kg_plane *before) {
    int64_t slot = self->offered++;
    if (slot >= self->filming.count)
        slot = (int64_t)(kg_random_bits(&self->clips->random) % (uint64_t)self->offered);
    if (slot >= self->filming.count)
        return;
    self->crops[slot] = choose_crop(self, frame, before);
    self->slots[slot].length = 0;
}

static uint8_t mean_of_block(const kg_plane *luma, int left, int top, int size) {
    int sum = 0;
    for (int y = top; y < top + size; y++)
        for (int x = left; x < left + size; x++)
            sum += kg_plane_row(luma, kg_min(y, luma->height - 1))[kg_min(x, luma->width - 1)];
    return (uint8_t)(size == 1 ? sum : (sum + size * size / 2) / (size * size));
}

static void cut_crop(const crop_path *crop, const kg_plane *luma, const kg_plane *picture) {
    for (int y = 0; y < picture->height; y++) {
        uint8_t *row = kg_plane_row(picture, crop->flipped ? picture->height - 1 - y : y);
        for (int x = 0; x < picture->width; x++)
            row[crop->mirrored ? picture->width - 1 - x : x] =
                mean_of_block(luma, crop->x + (crop->transposed ? y : x) * crop->scale,
                              crop->y + (crop->transposed ? x : y) * crop->scale, crop->scale);
    }
}

static bool film_moving(const sampler *self, crop_path *crop, int index, const kg_plane *luma,
                        const kg_plane *picture) {
    kg_layer *layer = &crop->scene.layers[0];
    float x = (float)picture->width / 2, y = (float)picture->height / 2;
    float ticks = (float)index - KG_TRAINING_CLIP_FRAMES / 2.0f;
    kg_pose steady = {.x = x + ticks * crop->drift_x,
                      .y = y + ticks * crop->drift_y,
                      .angle = crop->flipped ? (float)M_PI : 0,
                      .zoom = 1};
    kg_wander_step(&crop->wander, &self->clips->random);
    kg_pose pose = kg_wander_apply(&crop->wander, steady, x, y);
    layer->texture = *luma;
    layer->previous = index ? layer->pose : pose;
    layer->pose = pose;
    return kg_scene_render(&crop->scene, &self->clips->random, picture);
}

static bool add_frame(const sampler *self, int slot, const kg_video_frame *frame) {
    crop_path *crop = &self->crops[slot];
    kg_training_clip *clip = &self->slots[slot];
    if (!crop->growing || frame->number < crop->next)
        return true;
    int index = clip->length++;
    kg_plane picture = kg_observed_picture(&clip->frames[index]);
    clip->times[index] = crop->unsteady ? index / 10.0 : frame->time;
    crop->numbers[index] = frame->number;
    crop->next = frame->number + crop->skip +
                 ((crop->unsteady || (crop->uneven && !crop->moving)) && chance(self, 0.3f));
    crop->growing = clip->length < KG_TRAINING_CLIP_FRAMES;
    if (!crop->moving)
        cut_crop(crop, &frame->picture.planes[0], &picture);
    else if (!film_moving(self, crop, index, &frame->picture.planes[0], &picture))
        return false;
    if (crop->noise > 0)
        add_noise(&picture, crop->noise, &self->clips->random);
    return true;
}

static kg_status film_frame(sampler *self, const kg_video_frame *frame, const kg_plane *before) {
    kg_training_clips *clips = self->clips;
    clips->footage += (double)before->width * before->height / (clips->width * clips->height);
    // Even a short video is offered enough clips to fill the reservoir.
    for (int i = 0; i < kg_divide_up(self->filming.count, FRAMES_A_ROUND); i++)
        offer_clip(self, frame, before);
    for (int slot = 0; slot < self->filming.count; slot++)
        if (!add_frame(self, slot, frame))
            return kg_out_of_memory(self->clips->training->log);
    return kg_training_clips_progress(self->clips);
}

static kg_status read_video(sampler *self, const char *path) {
    kg_reader *reader = NULL;
    kg_reader_settings settings = {.input = path, .stop = self->clips->training->request->stop};
    kg_status status = kg_reader_open(&reader, &settings, self->clips->training->log);
    kg_video_frame frame = {0}, before = {0};
    while (status == KG_OK && (status = kg_reader_next(reader, &frame)) == KG_OK) {
        if (frame.signal != KG_SIGNAL_LOST && before.picture.planes[0].pixels)
            status = film_frame(self, &frame, &before.picture.planes[0]);
        kg_video_frame_release(&before);
        before = frame;
        if (kg_training_time_used(self->clips->training) > self->filming.until) {
            kg_log(self->clips->training->log, KG_LOG_INFO,
                   "%s: there was time to read only its first %.0f s", path, before.time);
            break;
        }
    }
    kg_video_frame_release(&before);
    kg_reader_close(&reader);
    return status == KG_END || status == KG_INCOMPLETE ? KG_OK : status;
}

// The first frame that is held back: about one clip in KG_HELD_BACK_EVERY starts there or later.
static int64_t find_boundary(const sampler *self) {
    int usable = 0;
    for (int slot = 0; slot < self->filming.count; slot++)
        usable += self->slots[slot].length > KG_TRAINING_CLIP_FRAMES / 2;
    int64_t boundary = 0;
    for (int slot = 0; slot < self->filming.count; slot++) {
        int64_t start = self->crops[slot].numbers[0];
        int later = 0;
        for (int other = 0; other < self->filming.count; other++)
            later += self->slots[other].length > KG_TRAINING_CLIP_FRAMES / 2 &&
                     self->crops[other].numbers[0] >= start;
        if (later * KG_HELD_BACK_EVERY >= usable && start > boundary)
            boundary = start;
    }
    return boundary;
}

static void reverse(kg_training_clip *clip) {
    kg_training_clip forwards = *clip;
    for (int i = 0; i < clip->length; i++) {
        clip->frames[i] = forwards.frames[clip->length - 1 - i];
        clip->times[i] = -forwards.times[clip->length - 1 - i];
    }
}

static void finish_clips(const sampler *self, const char *path) {
    int64_t boundary = find_boundary(self);
    for (int slot = 0; slot < self->filming.count; slot++) {
        const crop_path *crop = &self->crops[slot];
        kg_training_clip *clip = &self->slots[slot];
        clip->source = path;
        clip->held_back = crop->numbers[0] >= boundary;
        while (!clip->held_back && clip->length && crop->numbers[clip->length - 1] >= boundary)
            clip->length--;
        if (crop->reversed)
            reverse(clip);
    }
    self->clips->count += self->filming.count;
}

kg_status kg_training_clips_film(kg_training_clips *clips, const char *path, kg_filming filming) {
    filming.count = kg_min(filming.count, clips->capacity - clips->count);
    if (filming.count <= 0)
        return KG_OK;
    sampler self = {clips, filming, clips->clips + clips->count,
                    calloc(filming.count, sizeof(crop_path)), 0};
    if (!self.crops)
        return kg_out_of_memory(clips->training->log);
    kg_status status = read_video(&self, path);
    if (status == KG_OK)
        finish_clips(&self, path);
    free(self.crops);
    return status;
}
