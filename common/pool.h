// Worker threads that share out the items of a loop.
#pragma once

typedef struct kg_pool kg_pool;

// `worker` is below kg_pool_size, and no two running items of one loop share it.
typedef void kg_task(void *context, int item, int worker);

// The cores that this process may run on.
int kg_core_count(void);

// `size` counts the calling thread. Gives null if memory or threads run out.
kg_pool *kg_pool_open(int size);
void kg_pool_close(kg_pool **pool);
int kg_pool_size(const kg_pool *pool);

// Runs items 0 to count - 1 and returns when all are done. Several threads may call it at once:
// one gets the workers, and the others run their own items. A null pool has size 1.
void kg_pool_run(kg_pool *pool, int count, kg_task *task, void *context);
