#include "pipeline/run/product.h"

// It comes just before its product, and keeps the arena's alignment.
typedef struct kg_product_header {
    _Alignas(64) atomic_int holds;
    atomic_int owners; // Of its memory: the pool, and each borrower.
    kg_arena arena;    // Of this header, the product and its buffers.
    void (*clear)(void *product);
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
    kg_stage *stage = pool->stage;
    kg_arena arena = {0}, *stages_own = stage->arena;
    header *made = kg_arena_alloc(&arena, 1, sizeof(header) + pool->type->product->size);
    if (!made)
        return NULL;
    *made = (header){.owners = 1,
                     .arena = arena,
                     .clear = pool->type->clear_product,
                     .pool = pool,
                     .next = pool->all};
    pool->all = made;
    stage->arena = &made->arena;
    if (pool->type->make_product)
        pool->type->make_product(stage, made + 1);
    stage->arena = stages_own;
    return made->arena.failed ? NULL : made;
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
    if (unheld->clear)
        unheld->clear(unheld + 1);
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
    // A borrowed frame keeps the decoder's pixels. Other products may refer to what is closing.
    bool is_source = pool->type->product && !pool->type->inputs[0].type;
    for (header *each = pool->all; each; each = each->next)
        if (!(is_source && each->owners > 1) && atomic_exchange(&each->holds, 0) > 0)
            recycle(each);
}

void kg_product_pool_close(kg_product_pool *pool) {
    for (header *each = pool->all; each && pool->type->free_product; each = each->next)
        pool->type->free_product(each + 1);
    pthread_mutex_destroy(&pool->lock);
}

void kg_product_borrow(const void *product) {
    header *borrowed = (header *)product - 1;
    borrowed->holds++;
    borrowed->owners++;
}

void kg_product_give_back(const void *product) {
    header *given = (header *)product - 1;
    if (--given->owners)
        return;
    if (given->holds > 0 && given->clear)
        given->clear(given + 1);
    kg_arena arena = given->arena;
    kg_arena_free(&arena);
}

void kg_product_pool_free(kg_product_pool *pool) {
    while (pool->all) {
        header *first = pool->all;
        pool->all = first->next;
        kg_product_give_back(first + 1);
    }
}
