// Videos as sequences: the middle square of each frame, in grey, scaled to the recipe's size.
#include "common/numbers.h"
#include "io/read/reader.h"
#include "pipeline/training/papers/dataset.h"

#include <stdlib.h>
#include <string.h>

// What one folder's frames may take up. Longer clips are read only in part.
enum { MOST_BYTES = 1 << 30 };
// Of `--minutes`, for one folder.
static const double READING_SHARE = 0.1;

static uint8_t mean_of_box(const kg_picture *picture, int left, int top, int right, int bottom) {
    int sum = 0;
    right = kg_max(right, left + 1);
    bottom = kg_max(bottom, top + 1);
    for (int y = top; y < bottom; y++)
        for (int x = left; x < right; x++)
            sum += kg_plane_row(&picture->planes[0], y)[x];
    float mean = (float)sum / (float)((right - left) * (bottom - top));
    return (uint8_t)(kg_clampf(picture->full_range ? mean : (mean - 16) * 255 / 219, 0, 255) +
                     0.5f);
}

static void shrink(const kg_picture *picture, int size, uint8_t *pixels) {
    const kg_plane *luma = &picture->planes[0];
    int side = kg_min(luma->width, luma->height);
    int left = (luma->width - side) / 2, top = (luma->height - side) / 2;
    for (int y = 0; y < size; y++)
        for (int x = 0; x < size; x++)
            *pixels++ = mean_of_box(picture, left + x * side / size, top + y * side / size,
                                    left + (x + 1) * side / size, top + (y + 1) * side / size);
}

typedef struct {
    kg_training *training;
    int size, fewest, most; // The frames' side, and their number.
    double until;
    uint8_t *buffer;
} reading;

static kg_status read_clip(const reading *r, const char *path, kg_plane *clip) {
    kg_training *training = r->training;
    kg_reader *reader = NULL;
    kg_reader_settings settings = {.input = path, .stop = training->request->stop};
    kg_status status = kg_reader_open(&reader, &settings, training->log);
    size_t area = (size_t)r->size * r->size;
    int frames = 0;
    kg_video_frame frame;
    while (status == KG_OK && (status = kg_reader_next(reader, &frame)) == KG_OK) {
        bool enough = frames >= r->most ||
                      (frames >= 2 * r->fewest && kg_training_time_used(training) > r->until);
        if (enough)
            kg_log(training->log, KG_LOG_INFO, "%s: only its first %d frames are used", path,
                   frames);
        else if (frame.signal != KG_SIGNAL_LOST)
            shrink(&frame.picture, r->size, r->buffer + area * frames++);
        kg_video_frame_release(&frame);
        status = enough ? KG_END : kg_training_progress(training, 0, NAN);
    }
    kg_reader_close(&reader);
    if (status != KG_END && status != KG_INCOMPLETE)
        return status;
    if (frames < r->fewest)
        return kg_fail(training->log, KG_FAILED,
                       "%s has %d frames, and the recipe's horizon and roll-out need %d", path,
                       frames, r->fewest);
    *clip = (kg_plane){kg_arena_alloc(&training->arena, frames, area), r->size, r->size,
                       frames * r->size};
    if (!clip->pixels)
        return kg_out_of_memory(training->log);
    memcpy(clip->pixels, r->buffer, frames * area);
    return KG_OK;
}

kg_status kg_clips_read(kg_training *training, const kg_texts *paths, int size, int length,
                        kg_pictures *clips) {
    reading r = {training, size, length, kg_max(MOST_BYTES / (size * size) / paths->count, length),
                 0,        NULL};
    kg_plane *planes = kg_arena_alloc(&training->arena, paths->count, sizeof *planes);
    r.buffer = malloc((size_t)r.most * size * size);
    kg_status status = planes && r.buffer ? KG_OK : kg_out_of_memory(training->log);
    double began = kg_training_time_used(training);
    for (int i = 0; i < paths->count && !status; i++) {
        r.until = began + READING_SHARE * (i + 1) / paths->count;
        status = read_clip(&r, paths->values[i], &planes[i]);
    }
    free(r.buffer);
    *clips = (kg_pictures){paths->count, planes};
    return status;
}

void kg_draw_clip(const kg_dataset *dataset, kg_draw *draw, float *pixels) {
    const kg_pictures *clips = &dataset->parts[draw->part];
    const kg_plane *clip = &clips->planes[kg_random_below(&draw->random, clips->count)];
    int size = clip->width, side = draw->side;
    int first = kg_random_below(&draw->random, clip->height / size - draw->length + 1);
    // Training also sees each clip mirrored and backwards.
    bool mirrored = draw->part == KG_TRAINING && kg_random_chance(&draw->random, 0.5f);
    bool backwards = draw->part == KG_TRAINING && kg_random_chance(&draw->random, 0.5f);
    for (int t = 0; t < draw->length; t++) {
        int top = (first + (backwards ? draw->length - 1 - t : t)) * size + draw->top;
        for (int y = 0; y < side; y++, pixels += side) {
            const uint8_t *row = kg_plane_row(clip, top + y) + draw->left;
            for (int x = 0; x < side; x++)
                pixels[x] = (float)row[mirrored ? side - 1 - x : x] * (1.0f / 255);
        }
    }
}
