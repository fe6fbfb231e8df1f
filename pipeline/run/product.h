// A stage's products, recycled as their holds end.
#pragma once

#include "pipeline/stage.h"

#include <pthread.h>

typedef struct {
    const kg_stage_type *type;
    kg_stage *stage;
    pthread_mutex_t lock;
    struct kg_product_header *all, *idle;
} kg_product_pool;

void kg_product_pool_open(kg_product_pool *pool, const kg_stage_type *type, kg_stage *stage);
// Makes `count` more products ready, if the stage has any. False if memory runs out.
bool kg_product_pool_reserve(kg_product_pool *pool, int count);
// A product with one hold. Null if memory runs out. Only the stage's own turn may call it.
void *kg_product_take(kg_product_pool *pool);
// Ends every hold. Products hold each other, so clear all pools before closing any.
void kg_product_pool_clear(kg_product_pool *pool);
void kg_product_pool_close(kg_product_pool *pool);
// Once every stage has closed. It accepts a zeroed pool.
void kg_product_pool_free(kg_product_pool *pool);

// The memory of a borrowed product outlasts the run, so that a program can keep a result with no
// copy. Borrowing holds it too: while the run lasts, end that hold before giving it back.
void kg_product_borrow(const void *product);
// From any thread, at any time.
void kg_product_give_back(const void *product);
