#include "pipeline/page/lazy_jpeg.h"

#include "io/data/image.h"

#include <stdlib.h>

enum { LONGEST_SIDE = 1920 }; // No window shows more, and 4K takes four times as long.

kg_lazy_jpeg *kg_lazy_jpeg_make(int width, int height, const kg_picture *like) {
    kg_lazy_jpeg *jpeg = malloc(sizeof *jpeg);
    if (!jpeg)
        return NULL;
    *jpeg = (kg_lazy_jpeg){.holds = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    jpeg->picture = kg_picture_alloc(&jpeg->arena, width, height);
    jpeg->picture.full_range = like->full_range;
    jpeg->picture.bt709 = like->bt709;
    if (jpeg->arena.failed)
        kg_lazy_jpeg_hold(&jpeg, NULL);
    return jpeg;
}

void kg_lazy_jpeg_hold(kg_lazy_jpeg **place, kg_lazy_jpeg *jpeg) {
    kg_lazy_jpeg *old = *place;
    if (jpeg)
        jpeg->holds++;
    *place = jpeg;
    if (!old || --old->holds)
        return;
    kg_arena_free(&old->arena);
    free(old);
}

bool kg_lazy_jpeg_encode(kg_lazy_jpeg *jpeg) {
    pthread_mutex_lock(&jpeg->lock);
    if (!jpeg->bytes)
        jpeg->bytes = kg_jpeg_encode(&jpeg->picture, LONGEST_SIDE, &jpeg->arena, &jpeg->size);
    bool is_encoded = jpeg->bytes;
    pthread_mutex_unlock(&jpeg->lock);
    return is_encoded;
}
