// A counted picture that is encoded when a browser first asks for it, on that browser's thread.
#pragma once

#include "common/plane.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    kg_picture picture; // Fill it before it is shared.

    atomic_int holds;
    pthread_mutex_t lock; // Guards the rest.
    kg_arena arena;
    const void *bytes;
    size_t size;
} kg_lazy_jpeg;

// With the colours of `like`, and one hold. Null if memory runs out.
kg_lazy_jpeg *kg_lazy_jpeg_make(int width, int height, const kg_picture *like);
// Lets go of what `*place` held, and stores `jpeg` there. Either may be null.
void kg_lazy_jpeg_hold(kg_lazy_jpeg **place, kg_lazy_jpeg *jpeg);
// Fills in `bytes` and `size`, once. Thread-safe. False if it cannot.
bool kg_lazy_jpeg_encode(kg_lazy_jpeg *jpeg);
