#include "pipeline/page/recent.h"

#include "common/clock.h"
#include "common/numbers.h"
#include "io/system/path.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const FIELDS[KG_EVENT_FILES] = {"snapshot", "clip"};

static void forget(kg_recent_event *event) {
    json_decref(event->record);
    kg_lazy_jpeg_hold(&event->thumbnail, NULL);
    *event = (kg_recent_event){0};
}

void kg_recent_clear(kg_recent *recent) {
    for (int i = 0; i < KG_RECENT_EVENTS; i++)
        forget(&recent->events[i]);
    recent->began = kg_clock_seconds(CLOCK_REALTIME_COARSE); // The clock that stamps files.
}

static const char *path_of(const json_t *record, kg_event_file file) {
    return json_string_value(json_object_get(record, FIELDS[file]));
}

static double changed_at(const struct stat *file) {
    return (double)file->st_mtim.tv_sec + 1e-9 * (double)file->st_mtim.tv_nsec;
}

// While this run's file is a draft, its name is free, or is still that of an earlier run's.
static struct stat own_file(const kg_recent *recent, const char *path) {
    struct stat file;
    bool is_own =
        path && !lstat(path, &file) && S_ISREG(file.st_mode) && changed_at(&file) >= recent->began;
    return is_own ? file : (struct stat){0};
}

static void complete_clip(kg_recent *recent, const char *clip) {
    struct stat file = own_file(recent, clip);
    for (int i = 0; clip && i < KG_RECENT_EVENTS; i++) {
        const char *named = path_of(recent->events[i].record, KG_CLIP_FILE);
        if (named && !strcmp(named, clip))
            recent->events[i].files[KG_CLIP_FILE] = file;
    }
}

void kg_recent_add(kg_recent *recent, const kg_stage_event *event, kg_lazy_jpeg *thumbnail) {
    char *text = kg_record_json(&event->record);
    json_t *record = text ? json_loads(text, 0, NULL) : NULL;
    free(text);
    if (!record)
        return;
    int64_t id = ++recent->last_id;
    kg_recent_event *added = &recent->events[id % KG_RECENT_EVENTS];
    forget(added);
    *added = (kg_recent_event){id, kg_clock_seconds(CLOCK_REALTIME), .record = record};
    kg_lazy_jpeg_hold(&added->thumbnail, thumbnail);
    added->files[KG_SNAPSHOT_FILE] = own_file(recent, path_of(record, KG_SNAPSHOT_FILE));
    if (!strcmp(event->type->name, "clip_saved"))
        complete_clip(recent, path_of(record, KG_CLIP_FILE));
}

const kg_recent_event *kg_recent_find(const kg_recent *recent, int64_t id) {
    const kg_recent_event *event = id > 0 ? &recent->events[id % KG_RECENT_EVENTS] : NULL;
    return event && event->id == id ? event : NULL;
}

json_t *kg_recent_json(const kg_recent *recent) {
    json_t *list = json_array();
    const kg_recent_event *event;
    for (int64_t id = recent->last_id; (event = kg_recent_find(recent, id)); id--) {
        bool has_snapshot = event->thumbnail || event->files[KG_SNAPSHOT_FILE].st_mode;
        json_array_append_new(list, json_pack("{sI sf sb sb so}", "id", (json_int_t)id, "clock",
                                              event->clock, "has_snapshot", has_snapshot,
                                              "has_clip", event->files[KG_CLIP_FILE].st_mode != 0,
                                              "record", json_deep_copy(event->record)));
    }
    return list;
}

static const char *media_type(const char *path) {
    static const char *const TYPES[][2] = {{".jpg", "image/jpeg"}, {".jpeg", "image/jpeg"},
                                           {".png", "image/png"},  {".mp4", "video/mp4"},
                                           {".mov", "video/mp4"},  {".webm", "video/webm"},
                                           {".ts", "video/mp2t"},  {".mkv", "video/x-matroska"}};
    for (int i = 0; i < KG_COUNT(TYPES); i++)
        if (kg_path_ends_with(path, TYPES[i][0]))
            return TYPES[i][1];
    return "application/octet-stream";
}

int kg_recent_open(const kg_recent_event *event, kg_event_file file, const char **type) {
    const struct stat *written = &event->files[file];
    const char *path = path_of(event->record, file);
    // A named pipe that has taken the file's place must not block.
    int opened = written->st_mode ? open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
    if (opened < 0)
        return -1;
    struct stat now;
    if (fstat(opened, &now) || now.st_dev != written->st_dev || now.st_ino != written->st_ino ||
        now.st_size != written->st_size || changed_at(&now) != changed_at(written)) {
        close(opened);
        return -1;
    }
    *type = media_type(path);
    return opened;
}
