// Results that are counted, and the store that uses each again once the program has let go of it.
#pragma once

#include "pipeline/stage.h"

typedef struct kg_counted {
    kg_result result; // First, so that a result's address is this one's.
    atomic_int count;
    const void *products[KG_MOST_INPUTS]; // Borrowed.
    int product_count, event_room;
    char *block; // What the result points to, where that is in no product.
    size_t size, used;
    kg_arena overflow;
    struct kg_counted *next; // In the store's ring.
} kg_counted;

// Zero-initialise. It is for the thread that fills results; they can be released on any.
typedef struct {
    kg_counted *cursor;
    size_t block_size; // The most that a result has needed. Set it to avoid growing.
} kg_result_store;

// An empty result, for the caller to release. Null if memory runs out.
kg_counted *kg_result_store_take(kg_result_store *store);
// When the run closes. Results that are still kept live on.
void kg_result_store_close(kg_result_store *store);

// These last as long as the result. On failure they give null, and set `overflow.failed`.
void *kg_counted_alloc(kg_counted *counted, size_t size); // Not zeroed.
void *kg_counted_copy(kg_counted *counted, const void *value, size_t size);
void kg_counted_borrow(kg_counted *counted, const void *product);
// Copies an event, with its strings, to a place in the result's list.
void kg_counted_insert_event(kg_counted *counted, int place, const kg_event *event);

static inline void kg_counted_release(kg_counted **counted) {
    const kg_result *result = *counted ? &(*counted)->result : NULL;
    kg_result_release(&result);
    *counted = NULL;
}
