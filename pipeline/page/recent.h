// An input's latest events, each with its picture and its clip. Not thread-safe.
//
// These are the only files that the page serves. It knows them by their events' ids, and serves
// one only while it is still the file that this run wrote.
#pragma once

#include "pipeline/page/lazy_jpeg.h"
#include "pipeline/stage.h"

#include <jansson.h>
#include <sys/stat.h>

enum { KG_RECENT_EVENTS = 50 };

typedef enum { KG_SNAPSHOT_FILE, KG_CLIP_FILE, KG_EVENT_FILES } kg_event_file;

typedef struct {
    int64_t id;
    double clock; // Seconds since 1970.
    json_t *record;
    kg_lazy_jpeg *thumbnail;
    struct stat files[KG_EVENT_FILES]; // Zero unless the file is whole.
} kg_recent_event;

// Zero-initialise, and then clear.
typedef struct {
    kg_recent_event events[KG_RECENT_EVENTS]; // A ring, by id.
    int64_t last_id;
    double began;
} kg_recent;

// Forgets the events, for a run that starts now. Their ids are not used again.
void kg_recent_clear(kg_recent *recent);
// `thumbnail` may be null. A clip can be had once its clip_saved has been added.
void kg_recent_add(kg_recent *recent, const kg_stage_event *event, kg_lazy_jpeg *thumbnail);
// Newest first.
json_t *kg_recent_json(const kg_recent *recent);

// Null if it is forgotten.
const kg_recent_event *kg_recent_find(const kg_recent *recent, int64_t id);
// A descriptor to read, with the file's media type, or -1.
int kg_recent_open(const kg_recent_event *event, kg_event_file file, const char **type);
