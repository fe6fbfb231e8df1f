#include "pipeline/training/papers/shift_pairs.h"

#include "common/numbers.h"
#include "common/random.h"
#include "io/data/image.h"
#include "models/core/logistic.h"

#include <string.h>
#include <sys/stat.h>

enum { LARGEST_SIDE = 128, LARGEST_SHIFT = (KG_MOST_CLASSES - 1) / 2 };

const kg_option kg_shift_data_options[] = {
    {KG_OPTION(kg_shift_data, train, KG_TEXT), .fallback = "mnist/train-images-idx3-ubyte.gz",
     .help = "An IDX file of images, or a folder of images of one size"},
    {KG_OPTION(kg_shift_data, test, KG_TEXT), .fallback = "mnist/t10k-images-idx3-ubyte.gz",
     .help = "The same, for the figures"},
    {KG_OPTION(kg_shift_data, validation, KG_INT), .fallback = "0", .max = 1e9,
     .help = "Score this many of the last training images instead, to choose settings by"},
    {KG_OPTION(kg_shift_data, largest_shift, KG_INT), .fallback = "3", .min = 1,
     .max = LARGEST_SHIFT, .help = "In pixels, to either side"},
    {KG_OPTION(kg_shift_data, wander, KG_INT), .fallback = "0", .max = 16,
     .help = "Move both images of a pair by up to this, so that neither tells the shift alone"},
    {0}};

static kg_status check_size(const char *path, int width, int height, const kg_idx_images *like,
                            const kg_logger *log) {
    if (width > LARGEST_SIDE || height > LARGEST_SIDE)
        return kg_fail(log, KG_FAILED, "%s: %dx%d pixels is over the limit of %d a side", path,
                       width, height, LARGEST_SIDE);
    if (like->count && (width != like->width || height != like->height))
        return kg_fail(log, KG_FAILED, "%s: %dx%d pixels, where the images before have %dx%d", path,
                       width, height, like->width, like->height);
    return KG_OK;
}

static kg_status add_image(kg_training *training, const char *path, int capacity,
                           kg_idx_images *images) {
    kg_arena arena = {0};
    kg_picture picture;
    const kg_plane *luma = &picture.planes[0];
    kg_status status = kg_image_read(path, &arena, &picture, training->log);
    if (!status)
        status = check_size(path, luma->width, luma->height, images, training->log);
    if (!status && !images->count) {
        *images = (kg_idx_images){
            0, luma->width, luma->height,
            kg_arena_alloc(&training->arena, capacity, (size_t)luma->width * luma->height)};
        status = images->pixels ? KG_OK : kg_out_of_memory(training->log);
    }
    if (!status) {
        uint8_t *place = images->pixels + (size_t)images->count++ * luma->width * luma->height;
        kg_plane_copy(&(kg_plane){place, luma->width, luma->width, luma->height}, luma);
        status = kg_training_progress(training, 0, NAN);
    }
    kg_arena_free(&arena);
    return status;
}

static kg_status read_folder(kg_training *training, const char *name, kg_idx_images *images) {
    kg_texts paths = {0};
    kg_status status = kg_training_files(training, name, &paths);
    for (int i = 0; !status && i < paths.count; i++)
        status = add_image(training, paths.values[i], paths.count, images);
    return status;
}

static kg_status read_images(kg_training *training, const char *name, const kg_idx_images *like,
                             kg_idx_images *images) {
    const char *path = NULL;
    kg_status status = kg_training_path(training, name, &path);
    if (status)
        return status;
    struct stat about;
    status = !stat(path, &about) && S_ISDIR(about.st_mode)
                 ? read_folder(training, name, images)
                 : kg_idx_read(images, path, &training->arena, training->log);
    return status ? status : check_size(path, images->width, images->height, like, training->log);
}

static kg_status hold_back(const kg_training *training, int count, kg_shift_pairs *taught,
                           kg_shift_pairs *scored) {
    if (count >= taught->images.count)
        return kg_fail(training->log, KG_INVALID,
                       "a validation of %d leaves none of the %d images to train on", count,
                       taught->images.count);
    taught->images.count -= count;
    scored->images = taught->images;
    scored->images.count = count;
    scored->images.pixels += (size_t)taught->images.count * kg_shift_pixels(taught);
    return KG_OK;
}

static void draw_shifts(kg_shift_pairs *pairs, int wander, kg_random *random, kg_arena *arena) {
    pairs->classes = kg_arena_alloc(arena, pairs->images.count, 1);
    pairs->starts = kg_arena_alloc(arena, pairs->images.count, sizeof(int));
    for (int n = 0; n < pairs->images.count && !arena->failed; n++) {
        pairs->classes[n] = kg_random_below(random, kg_shift_classes(pairs));
        pairs->starts[n] = kg_random_below(random, 2 * wander + 1) - wander;
    }
}

kg_status kg_shift_pairs_read(kg_training *training, const kg_shift_data *data, int seed,
                              kg_shift_pairs *taught, kg_shift_pairs *scored) {
    *taught = *scored = (kg_shift_pairs){.largest_shift = data->largest_shift};
    kg_status status = read_images(training, data->train, &scored->images, &taught->images);
    if (!status)
        status = data->validation
                     ? hold_back(training, data->validation, taught, scored)
                     : read_images(training, data->test, &taught->images, &scored->images);
    if (status)
        return status;
    if (data->largest_shift + data->wander >= taught->images.width)
        return kg_fail(training->log, KG_INVALID,
                       "largest_shift and wander would move images %d pixels wide out of sight",
                       taught->images.width);
    kg_random random = {(uint64_t)seed};
    draw_shifts(taught, data->wander, &random, &training->arena);
    draw_shifts(scored, data->wander, &random, &training->arena);
    return training->arena.failed ? kg_out_of_memory(training->log) : KG_OK;
}

static void place(const kg_idx_images *images, int index, int shift, float *values) {
    int width = images->width, first = kg_max(shift, 0), end = width + kg_min(shift, 0);
    const uint8_t *pixels = images->pixels + (size_t)index * width * images->height;
    memset(values, 0, sizeof(float) * width * images->height);
    for (int y = 0; y < images->height; y++, pixels += width, values += width)
        for (int x = first; x < end; x++)
            values[x] = (float)(pixels[x - shift] >> 7);
}

void kg_shift_pair(const kg_shift_pairs *pairs, int index, float *x, float *y) {
    int start = pairs->starts[index];
    place(&pairs->images, index, start, x);
    place(&pairs->images, index, start + pairs->classes[index] - pairs->largest_shift, y);
}
