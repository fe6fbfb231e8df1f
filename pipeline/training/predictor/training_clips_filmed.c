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
    bool rolling, mirrored, flipped, transposed, reversed, uneven;
    bool moving; // Through `scene`, whose only layer is the video.
    kg_wander wander;
    kg_scene scene;
    float drift_x, drift_y;
} camera;

typedef struct {
    kg_training_clips *clips;
    kg_filming filming;
    kg_training_clip *slots;
    camera *cameras;
    int64_t offered;
} crew;

static bool chance(const crew *film, float probability) {
    return film->filming.augment && kg_random_chance(&film->clips->random, probability);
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
static void choose_place(const crew *film, camera *shot, const kg_plane *now,
                         const kg_plane *before) {
    kg_training_clips *clips = film->clips;
    int width = (shot->transposed ? clips->height : clips->width) * shot->scale;
    int height = (shot->transposed ? clips->width : clips->height) * shot->scale;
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
            shot->x = x;
            shot->y = y;
        }
    }
}

static void set_moving(const crew *film, camera *shot) {
    kg_random *random = &film->clips->random;
    float speed = kg_random_scale(random, 0.3f, 16);
    shot->drift_x = speed * kg_random_between(random, -1, 1);
    shot->drift_y = speed * kg_random_between(random, -0.5f, 0.5f);
    shot->wander =
        kg_wander_start(random, kg_random_scale(random, 0.05f, 6), (float)film->clips->width);
    float texels = shot->scale > 1 ? 2 : kg_random_between(random, 0.5f, 1.3f);
    shot->scene = (kg_scene){
        .layer_count = 1,
        .layers = {{.texture_x = (float)shot->x + (float)(film->clips->width * shot->scale) / 2,
                    .texture_y = (float)shot->y + (float)(film->clips->height * shot->scale) / 2,
                    .texels = texels,
                    .contrast = 1}},
        .shutter = chance(film, 0.5f) ? kg_random_between(random, 0, 0.7f) : 0,
        .gain = 1,
        .quantiser = chance(film, 0.3f) ? kg_random_scale(random, 3, 12) : 0};
}

static camera aim(const crew *film, const kg_video_frame *frame, const kg_plane *before) {
    const kg_plane *now = &frame->picture.planes[0];
    kg_training_clips *clips = film->clips;
    camera shot = {.next = frame->number, .rolling = true, .scale = 1, .skip = 1};
    shot.moving = chance(film, 0.3f);
    shot.mirrored = chance(film, 0.5f);
    shot.flipped = chance(film, 0.5f);
    shot.transposed = !shot.moving && chance(film, 0.25f);
    shot.reversed = chance(film, 0.3f);
    shot.uneven = chance(film, 0.08f);
    while (shot.skip < 3 && chance(film, 0.35f))
        shot.skip++;
    while (clips->height * (shot.scale + 1) <= now->height &&
           clips->width * (shot.scale + 1) <= (shot.transposed ? now->height : now->width) &&
           chance(film, 0.35f))
        shot.scale++;
    choose_place(film, &shot, now, before);
    if (shot.moving)
        set_moving(film, &shot);
    return shot;
}

static void offer_clip(crew *film, const kg_video_frame *frame, const kg_plane *before) {
    int64_t slot = film->offered++;
    if (slot >= film->filming.count)
        slot = (int64_t)(kg_random_bits(&film->clips->random) % (uint64_t)film->offered);
    if (slot >= film->filming.count)
        return;
    film->cameras[slot] = aim(film, frame, before);
    film->slots[slot].length = 0;
}

static uint8_t mean_of_block(const kg_plane *luma, int left, int top, int size) {
    int sum = 0;
    for (int y = top; y < top + size; y++)
        for (int x = left; x < left + size; x++)
            sum += kg_plane_row(luma, kg_min(y, luma->height - 1))[kg_min(x, luma->width - 1)];
    return (uint8_t)(size == 1 ? sum : (sum + size * size / 2) / (size * size));
}

static void crop(const camera *shot, const kg_plane *luma, const kg_plane *picture) {
    for (int y = 0; y < picture->height; y++) {
        uint8_t *row = kg_plane_row(picture, shot->flipped ? picture->height - 1 - y : y);
        for (int x = 0; x < picture->width; x++)
            row[shot->mirrored ? picture->width - 1 - x : x] =
                mean_of_block(luma, shot->x + (shot->transposed ? y : x) * shot->scale,
                              shot->y + (shot->transposed ? x : y) * shot->scale, shot->scale);
    }
}

static bool film_moving(const crew *film, camera *shot, int index, const kg_plane *luma,
                        const kg_plane *picture) {
    kg_layer *layer = &shot->scene.layers[0];
    float x = (float)picture->width / 2, y = (float)picture->height / 2;
    float ticks = (float)index - KG_TRAINING_CLIP_FRAMES / 2.0f;
    kg_pose steady = {.x = x + ticks * shot->drift_x,
                      .y = y + ticks * shot->drift_y,
                      .angle = shot->flipped ? (float)M_PI : 0,
                      .zoom = 1};
    kg_wander_step(&shot->wander, &film->clips->random);
    kg_pose pose = kg_wander_apply(&shot->wander, steady, x, y);
    layer->texture = *luma;
    layer->previous = index ? layer->pose : pose;
    layer->pose = pose;
    return kg_scene_render(&shot->scene, &film->clips->random, picture);
}

static bool shoot(const crew *film, int slot, const kg_video_frame *frame) {
    camera *shot = &film->cameras[slot];
    kg_training_clip *clip = &film->slots[slot];
    if (!shot->rolling || frame->number < shot->next)
        return true;
    int index = clip->length++;
    kg_plane picture = kg_observed_picture(&clip->frames[index]);
    clip->times[index] = frame->time;
    shot->numbers[index] = frame->number;
    shot->next = frame->number + shot->skip + (shot->uneven && !shot->moving && chance(film, 0.3f));
    shot->rolling = clip->length < KG_TRAINING_CLIP_FRAMES;
    if (shot->moving)
        return film_moving(film, shot, index, &frame->picture.planes[0], &picture);
    crop(shot, &frame->picture.planes[0], &picture);
    return true;
}

static kg_status film_frame(crew *film, const kg_video_frame *frame, const kg_plane *before) {
    kg_training_clips *clips = film->clips;
    clips->footage += (double)before->width * before->height / (clips->width * clips->height);
    // Even a short video is offered enough clips to fill the reservoir.
    for (int i = 0; i < kg_divide_up(film->filming.count, FRAMES_A_ROUND); i++)
        offer_clip(film, frame, before);
    for (int slot = 0; slot < film->filming.count; slot++)
        if (!shoot(film, slot, frame))
            return kg_out_of_memory(film->clips->training->log);
    return kg_training_clips_progress(film->clips);
}

static kg_status read_video(crew *film, const char *path) {
    kg_reader *reader = NULL;
    kg_reader_settings settings = {.input = path, .stop = film->clips->training->request->stop};
    kg_status status = kg_reader_open(&reader, &settings, film->clips->training->log);
    kg_video_frame frame = {0}, before = {0};
    while (status == KG_OK && (status = kg_reader_next(reader, &frame)) == KG_OK) {
        if (frame.signal != KG_SIGNAL_LOST && before.picture.planes[0].pixels)
            status = film_frame(film, &frame, &before.picture.planes[0]);
        kg_video_frame_release(&before);
        before = frame;
        if (kg_training_time_used(film->clips->training) > film->filming.until) {
            kg_log(film->clips->training->log, KG_LOG_INFO,
                   "%s: there was time to read only its first %.0f s", path, before.time);
            break;
        }
    }
    kg_video_frame_release(&before);
    kg_reader_close(&reader);
    return status == KG_END ? KG_OK : status;
}

// The first frame that is held back: about one clip in KG_HELD_BACK_EVERY starts there or later.
static int64_t find_boundary(const crew *film) {
    int usable = 0;
    for (int slot = 0; slot < film->filming.count; slot++)
        usable += film->slots[slot].length > KG_TRAINING_CLIP_FRAMES / 2;
    int64_t boundary = 0;
    for (int slot = 0; slot < film->filming.count; slot++) {
        int64_t start = film->cameras[slot].numbers[0];
        int later = 0;
        for (int other = 0; other < film->filming.count; other++)
            later += film->slots[other].length > KG_TRAINING_CLIP_FRAMES / 2 &&
                     film->cameras[other].numbers[0] >= start;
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

static void wrap_up(const crew *film, const char *path) {
    int64_t boundary = find_boundary(film);
    for (int slot = 0; slot < film->filming.count; slot++) {
        const camera *shot = &film->cameras[slot];
        kg_training_clip *clip = &film->slots[slot];
        clip->source = path;
        clip->held_back = shot->numbers[0] >= boundary;
        while (!clip->held_back && clip->length && shot->numbers[clip->length - 1] >= boundary)
            clip->length--;
        if (shot->reversed)
            reverse(clip);
    }
    film->clips->count += film->filming.count;
}

kg_status kg_training_clips_film(kg_training_clips *clips, const char *path, kg_filming filming) {
    filming.count = kg_min(filming.count, clips->capacity - clips->count);
    if (filming.count <= 0)
        return KG_OK;
    crew film = {clips, filming, clips->clips + clips->count, calloc(filming.count, sizeof(camera)),
                 0};
    if (!film.cameras)
        return kg_out_of_memory(clips->training->log);
    kg_status status = read_video(&film, path);
    if (status == KG_OK)
        wrap_up(&film, path);
    free(film.cameras);
    return status;
}
