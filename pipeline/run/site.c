#include "pipeline/run/site.h"

#include "common/clock.h"
#include "config/text.h"
#include "io/system/redact.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct shared_object {
    const kg_shared_type *type;
    const char *key;
    void *state;
    struct shared_object *next;
} shared_object;

struct kg_site {
    const kg_logger *log;
    int count;
    bool has_many_inputs;
    pthread_mutex_t sharing; // Guards the next two. An object's `open` may ask for health.
    kg_arena arena;
    shared_object *objects; // Newest first.
    pthread_mutex_t lock;   // Guards the cameras.
    kg_health cameras[];
};

kg_site *kg_site_open(int count, bool has_many_inputs, const kg_logger *log) {
    kg_site *site = calloc(1, sizeof *site + count * sizeof(kg_health));
    if (site)
        *site = (kg_site){log, count, has_many_inputs, .sharing = PTHREAD_MUTEX_INITIALIZER,
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    return site;
}

void kg_site_close(kg_site **site) {
    if (!*site)
        return;
    for (const shared_object *each = (*site)->objects; each; each = each->next)
        each->type->close(each->state);
    kg_arena_free(&(*site)->arena);
    free(*site);
    *site = NULL;
}

int kg_site_count(const kg_site *site) {
    return site->count;
}

bool kg_site_has_many_inputs(const kg_site *site) {
    return site->has_many_inputs;
}

kg_health kg_site_health(kg_site *site, int camera) {
    pthread_mutex_lock(&site->lock);
    kg_health health = site->cameras[camera];
    pthread_mutex_unlock(&site->lock);
    return health;
}

void kg_site_note_start(kg_site *site, int camera, const char *name, const char *input) {
    kg_health health = {.state = KG_CAMERA_STARTING};
    snprintf(health.name, sizeof health.name, "%s", name);
    kg_redact_name(health.input, sizeof health.input, input);
    pthread_mutex_lock(&site->lock);
    site->cameras[camera] = health;
    pthread_mutex_unlock(&site->lock);
}

void kg_site_note_signal(kg_site *site, int camera, bool is_up, bool is_live) {
    pthread_mutex_lock(&site->lock);
    site->cameras[camera].state = is_up ? KG_CAMERA_UP : KG_CAMERA_DOWN;
    site->cameras[camera].is_live = is_live;
    pthread_mutex_unlock(&site->lock);
}

void kg_site_note_frames(kg_site *site, int camera, int64_t frames, int64_t dropped) {
    pthread_mutex_lock(&site->lock);
    site->cameras[camera].frames = frames;
    site->cameras[camera].dropped = dropped;
    site->cameras[camera].last_frame = kg_seconds();
    pthread_mutex_unlock(&site->lock);
}

void kg_site_note_end(kg_site *site, int camera, const char *error) {
    kg_health *health = &site->cameras[camera];
    pthread_mutex_lock(&site->lock);
    health->state = error ? KG_CAMERA_FAILED : KG_CAMERA_ENDED;
    snprintf(health->error, sizeof health->error, "%s", error ? error : "");
    pthread_mutex_unlock(&site->lock);
}

static kg_status add_object(kg_site *site, const kg_shared_type *type, const char *key,
                            const void *argument) {
    shared_object *object = kg_arena_alloc(&site->arena, 1, sizeof *object);
    void *state = kg_arena_alloc(&site->arena, 1, type->size);
    key = kg_text_copy(&site->arena, key, strlen(key));
    if (site->arena.failed)
        return kg_out_of_memory(site->log);
    kg_status status = type->open(state, argument, site->log);
    if (status) {
        type->close(state);
        return status;
    }
    *object = (shared_object){type, key, state, site->objects};
    site->objects = object;
    return KG_OK;
}

kg_status kg_site_share(kg_site *site, const kg_shared_type *type, const char *key,
                        const void *argument, void **shared) {
    pthread_mutex_lock(&site->sharing);
    const shared_object *found = site->objects;
    while (found && (found->type != type || strcmp(found->key, key) != 0))
        found = found->next;
    kg_status status = found ? KG_OK : add_object(site, type, key, argument);
    *shared = status ? NULL : found ? found->state : site->objects->state;
    pthread_mutex_unlock(&site->sharing);
    return status;
}
