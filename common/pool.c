#include "common/pool.h"

#include "common/clock.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A frame's loops follow each other within microseconds, and waking a thread takes far longer.
static const double SPIN_SECONDS = 100e-6;

// Each thread starts on its own run of items, so that successive loops over the same rows find
// them in the same core's cache, and then takes what the others have left.
typedef struct {
    _Alignas(64) atomic_int next;
    int end;
    pthread_t thread;
    kg_pool *pool;
} share;

struct kg_pool {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    atomic_flag taken;
    atomic_uint loop; // Odd while a loop is open to workers.
    atomic_int helping, sleeping;
    atomic_bool closing;
    kg_task *task;
    void *context;
    int size;
    share shares[];
};

int kg_core_count(void) {
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
#endif
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

static void announce(kg_pool *pool) {
    if (!pool->sleeping)
        return;
    pthread_mutex_lock(&pool->lock);
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

static void await(kg_pool *pool, bool (*ready)(kg_pool *, unsigned), unsigned loop) {
    for (double end = kg_seconds() + SPIN_SECONDS; kg_seconds() < end; sched_yield())
        if (ready(pool, loop))
            return;
    pthread_mutex_lock(&pool->lock);
    pool->sleeping++;
    while (!ready(pool, loop))
        pthread_cond_wait(&pool->changed, &pool->lock);
    pool->sleeping--;
    pthread_mutex_unlock(&pool->lock);
}

static bool has_news(kg_pool *pool, unsigned last_loop) {
    unsigned loop = pool->loop;
    return pool->closing || (loop % 2 && loop != last_loop);
}

static bool helpers_left(kg_pool *pool, unsigned loop) {
    (void)loop;
    return !pool->helping;
}

static void run_items(kg_pool *pool, int worker) {
    for (int i = 0; i < pool->size; i++) {
        share *from = &pool->shares[(worker + i) % pool->size];
        for (int item = from->next++; item < from->end; item = from->next++)
            pool->task(pool->context, item, worker);
    }
}

static void *work(void *argument) {
    share *own = argument;
    kg_pool *pool = own->pool;
    for (unsigned loop = 0; !pool->closing;) {
        await(pool, has_news, loop);
        pool->helping++;
        loop = pool->loop;
        if (loop % 2)
            run_items(pool, (int)(own - pool->shares));
        pool->helping--;
        announce(pool);
    }
    return NULL;
}

kg_pool *kg_pool_open(int size) {
    size_t bytes = sizeof(kg_pool) + size * sizeof(share);
    kg_pool *pool = aligned_alloc(_Alignof(kg_pool), bytes);
    if (!pool)
        return NULL;
    memset(pool, 0, bytes);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->changed, NULL);
    atomic_flag_clear(&pool->taken);
    for (pool->size = 1; pool->size < size; pool->size++) {
        share *own = &pool->shares[pool->size];
        own->pool = pool;
        if (pthread_create(&own->thread, NULL, work, own))
            break;
    }
    if (pool->size < size)
        kg_pool_close(&pool);
    return pool;
}

void kg_pool_close(kg_pool **handle) {
    kg_pool *pool = *handle;
    if (!pool)
        return;
    pool->closing = true;
    announce(pool);
    for (int i = 1; i < pool->size; i++)
        pthread_join(pool->shares[i].thread, NULL);
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
    *handle = NULL;
}

int kg_pool_size(const kg_pool *pool) {
    return pool ? pool->size : 1;
}

void kg_pool_run(kg_pool *pool, int count, kg_task *task, void *context) {
    if (!pool || pool->size == 1 || count < 2 || atomic_flag_test_and_set(&pool->taken)) {
        for (int item = 0; item < count; item++)
            task(context, item, 0);
        return;
    }
    pool->task = task;
    pool->context = context;
    for (int i = 0; i < pool->size; i++) {
        pool->shares[i].next = (int)((long long)count * i / pool->size);
        pool->shares[i].end = (int)((long long)count * (i + 1) / pool->size);
    }
    pool->loop++;
    announce(pool);
    run_items(pool, 0);
    pool->loop++;
    await(pool, helpers_left, 0);
    atomic_flag_clear(&pool->taken);
}
