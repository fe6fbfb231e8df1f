// A site is the cameras that run at once in one process. Each has a run of its own, with its own
// stages, and they meet only here. Files take turns as one camera, so a run of any one input is a
// site of one. Everything below is safe from any thread.
#pragma once

#include "common/status.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct kg_site kg_site;

// ---- The cameras ----

typedef enum {
    KG_CAMERA_STARTING, // It has not answered yet.
    KG_CAMERA_UP,
    KG_CAMERA_DOWN,   // In an outage.
    KG_CAMERA_FAILED, // Its run has ended with an error. It may be started again.
    KG_CAMERA_ENDED,
} kg_camera_state;

enum { KG_NAME_SIZE = 256 };

typedef struct {
    char name[KG_NAME_SIZE], input[512]; // With no secrets.
    kg_camera_state state;
    bool is_live;            // Known once it has answered, or is down.
    int64_t frames, dropped; // Of its latest run.
    double last_frame;       // When that was finished, by kg_seconds(). 0 before the first.
    char error[256];         // Why it has failed.
} kg_health;

int kg_site_count(const kg_site *site);            // It is fixed before any camera starts.
bool kg_site_has_many_inputs(const kg_site *site); // At once, or in turn.
kg_health kg_site_health(kg_site *site, int camera);

// ---- What their stages have in common ----

typedef struct {
    size_t size;
    // `shared` starts zeroed. It outlives the stage that asked first, so it copies what it needs of
    // `argument`, and keeps only this `log`.
    kg_status (*open)(void *shared, const void *argument, const kg_logger *log);
    // Once every camera's stages have closed, or at once if `open` failed.
    void (*close)(void *shared);
} kg_shared_type;

// Gives the site's one object of this type and key, which the first call opens. Cameras use it at
// the same time, so it needs a lock of its own.
kg_status kg_site_share(kg_site *site, const kg_shared_type *type, const char *key,
                        const void *argument, void **shared);

// ---- For whoever runs the cameras ----

// Null if memory runs out. The logger must outlast it.
kg_site *kg_site_open(int count, bool has_many_inputs, const kg_logger *log);
void kg_site_close(kg_site **site);
void kg_site_note_start(kg_site *site, int camera, const char *name, const char *input);
void kg_site_note_signal(kg_site *site, int camera, bool is_up, bool is_live);
void kg_site_note_frames(kg_site *site, int camera, int64_t frames, int64_t dropped);
void kg_site_note_end(kg_site *site, int camera, const char *error); // Null if it did not fail.
