// Deletes the oldest clips, snapshots and segments.
#include "common/clock.h"
#include "config/text.h"
#include "io/data/retention.h"
#include "pipeline/stage.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

// What one limit covers: the recordings of every camera that has it.
typedef struct {
    pthread_mutex_t lock;
    kg_arena arena;
    kg_node patterns, inputs; // Maps with only keys.
    double due;
    kg_recordings found;
} store;

typedef struct {
    kg_texts limit;

    kg_retention_limits limits;
    store own, *store;
    bool has_begun, has_warned;
} keep;

static const kg_option options[] = {
    {KG_OPTION(keep, limit, KG_TEXTS), .required = true,
     .help = "Delete the oldest clips, snapshots and segments beyond an age such as 7d, or a size "
             "such as 20GB"},
    {0}};

static const kg_flag flags[] = {{.name = "keep", .value = "LIMIT", .option = "limit"}, {0}};

static kg_status plan_keep(kg_stage *stage) {
    keep *self = stage->state;
    self->limits = (kg_retention_limits){INFINITY, INFINITY};
    for (int i = 0; i < self->limit.count; i++) {
        double count;
        const char *unit = kg_text_number(self->limit.values[i], &count);
        if (!unit || !kg_retention_unit(&self->limits, count, unit + (*unit == ' ')))
            return kg_fail(
                stage->log, KG_INVALID,
                "cannot keep '%s': give an age such as 30m, 12h or 7d, or a size such as "
                "500MB or 20GB",
                self->limit.values[i]);
    }
    return KG_OK;
}

static kg_status open_store(void *shared, const void *unused, const kg_logger *log) {
    (void)unused, (void)log;
    *(store *)shared = (store){PTHREAD_MUTEX_INITIALIZER, .patterns.kind = KG_NODE_MAP,
                               .inputs.kind = KG_NODE_MAP};
    return KG_OK;
}

static void close_store(void *shared) {
    kg_arena_free(&((store *)shared)->arena);
}

static void add_key(store *all, kg_node *keys, const char *key) {
    if (!kg_node_find(keys, key))
        kg_node_add(&all->arena, keys, key, KG_NODE_NULL, NULL);
}

static void add_pattern(void *all, const char *pattern) {
    add_key(all, &((store *)all)->patterns, pattern);
}

static kg_status open_keep(kg_stage *stage) {
    static const kg_shared_type SHARED = {sizeof(store), open_store, close_store};
    keep *self = stage->state;
    const char *key =
        kg_text_format(stage->arena, "%a %a", self->limits.seconds, self->limits.bytes);
    kg_status status = kg_is_live(stage)
                           ? kg_site_share(stage->site, &SHARED, key, NULL, (void **)&self->store)
                           : open_store(self->store = &self->own, NULL, NULL);
    if (status)
        return status;
    store *all = self->store;
    pthread_mutex_lock(&all->lock);
    add_key(all, &all->inputs, kg_input_path(stage));
    bool has_any = kg_list_recordings(stage, add_pattern, all), has_failed = all->arena.failed;
    pthread_mutex_unlock(&all->lock);
    if (has_failed)
        return kg_out_of_memory(stage->log);
    return has_any || kg_site_count(stage->site) > 1
               ? KG_OK
               : kg_fail(stage->log, KG_INVALID, "--keep needs --clips, --snapshots or --segment");
}

static void add_unless_input(void *user, const char *path) {
    store *all = user;
    for (const kg_node *input = all->inputs.first; input; input = input->next)
        if (kg_path_same(input->key, path))
            return;
    kg_recordings_add(&all->found, path);
}

// With the store locked.
static void prune(kg_stage *stage) {
    const double shortest_pause = 1, share_of_time = 0.005;
    keep *self = stage->state;
    store *all = self->store;
    double began = kg_clock_seconds(CLOCK_THREAD_CPUTIME_ID);
    for (const kg_node *pattern = all->patterns.first; pattern; pattern = pattern->next)
        kg_pattern_find(pattern->key, add_unless_input, all);
    int error = kg_recordings_prune(&all->found, self->limits);
    if (error && !self->has_warned)
        kg_log(stage->log, KG_LOG_WARNING, "cannot delete an old recording: %s", strerror(error));
    self->has_warned |= error != 0;
    double spent = kg_clock_seconds(CLOCK_THREAD_CPUTIME_ID) - began;
    all->due = kg_seconds() + fmax(shortest_pause, spent / share_of_time);
}

static kg_status process_keep(kg_stage *stage) {
    keep *self = stage->state;
    self->has_begun = true;
    if (pthread_mutex_trylock(&self->store->lock)) // Another camera is at it.
        return KG_OK;
    if (kg_seconds() >= self->store->due)
        prune(stage);
    pthread_mutex_unlock(&self->store->lock);
    return KG_OK;
}

// By now the last recordings are complete. A run that was refused deletes nothing.
static void close_keep(kg_stage *stage) {
    keep *self = stage->state;
    if (self->has_begun) {
        pthread_mutex_lock(&self->store->lock);
        prune(stage);
        pthread_mutex_unlock(&self->store->lock);
    }
    close_store(&self->own);
}

const kg_stage_type kg_keep_stage = {
    .name = "keep",
    .help = "Deletes the oldest clips, snapshots and segments",
    .state_size = sizeof(keep),
    .options = options,
    .flags = flags,
    .inputs = {{&kg_frame_product}},
    .frameless = true, // So that a camera's files count while it is down.
    .plan = plan_keep,
    .open = open_keep,
    .process = process_keep,
    .close = close_keep,
};
