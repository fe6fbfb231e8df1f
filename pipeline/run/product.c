#include "pipeline/run/product.h"

// It comes just before its product, and keeps the arena's alignment.
typedef struct kg_product_header {
    _Alignas(64) atomic_int holds;
    kg_product_pool *pool;
    struct kg_product_header *next, *next_idle;
} header;

const kg_product_type kg_picture_product = {.name = "picture", .size = sizeof(kg_picture)};
const kg_product_type kg_frame_product = {
    .name = "frame", .size = sizeof(kg_frame), .extends = &kg_picture_product};

void kg_product_pool_open(kg_product_pool *pool, const kg_stage_type *type, kg_stage *stage) {
    *pool = (kg_product_pool){.type = type, .stage = stage};
    pthread_mutex_init(&pool->lock, NULL);
}

static header *grow(kg_product_pool *pool) {
    kg_arena *arena = pool->stage->arena;
    header *made = kg_arena_alloc(arena, 1, sizeof(header) + pool->type->product->size);
    if (!made)
        return NULL;
    made->pool = pool;
    made->next = pool->all;
    pool->all = made;
    if (pool->type->make_product)
        pool->type->make_product(pool->stage, made + 1);
    return arena->failed ? NULL : made;
}

static void set_aside(header *unheld) {
    kg_product_pool *pool = unheld->pool;
    pthread_mutex_lock(&pool->lock);
    unheld->next_idle = pool->idle;
    pool->idle = unheld;
    pthread_mutex_unlock(&pool->lock);
}

bool kg_product_pool_reserve(kg_product_pool *pool, int count) {
    for (; pool->type->product && count; count--) {
        header *made = grow(pool);
        if (!made)
            return false;
        set_aside(made);
    }
    return true;
}

void *kg_product_take(kg_product_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    header *taken = pool->idle;
    if (taken)
        pool->idle = taken->next_idle;
    pthread_mutex_unlock(&pool->lock);
    if (!taken)
        taken = grow(pool);
    if (!taken)
        return NULL;
    taken->holds = 1;
    return taken + 1;
}

static void recycle(header *unheld) {
    if (unheld->pool->type->clear_product)
        unheld->pool->type->clear_product(unheld + 1);
    set_aside(unheld);
}

void kg_hold(const void **place, const void *product) {
    header *old = *place ? (header *)*place - 1 : NULL;
    if (product)
        ((header *)product - 1)->holds++;
    *place = product;
    if (old && --old->holds == 0)
        recycle(old);
}

void kg_product_pool_clear(kg_product_pool *pool) {
    for (header *each = pool->all; each; each = each->next)
        if (atomic_exchange(&each->holds, 0) > 0)
            recycle(each);
}

void kg_product_pool_close(kg_product_pool *pool) {
    for (header *each = pool->all; each && pool->type->free_product; each = each->next)
        pool->type->free_product(each + 1);
    pthread_mutex_destroy(&pool->lock);
}
