#include "pipeline/records/discovery.h"

#include "common/fnv.h"
#include "config/text.h"
#include "pipeline/kinegate.h"

#include <jansson.h>
#include <libavutil/avstring.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *level, *component, *device_class, *name;
} SENSES[] = {[KG_SENSE_SIGNAL] = {"signal", "binary_sensor", "connectivity", "Signal"},
              [KG_SENSE_MOTION] = {"motion", "binary_sensor", "motion", "Motion"},
              [KG_SENSE_ZONE] = {"zone", "binary_sensor", "motion", NULL},
              [KG_SENSE_LINE] = {"line", "event", "motion", NULL}};

static bool fits_topic(char letter) {
    return !strchr("/+#", letter) && (unsigned char)letter >= ' ' && letter != 0x7f;
}

static bool fits_id(char letter) {
    return av_isdigit(letter) || (av_tolower(letter) >= 'a' && av_tolower(letter) <= 'z') ||
           letter == '_' || letter == '-';
}

// What does not fit becomes _, and then a hash keeps different names apart.
static const char *made_to_fit(const char *text, bool (*fits)(char), kg_arena *arena) {
    char *copy = (char *)kg_text_copy(arena, text, strlen(text));
    for (char *letter = copy; *letter; letter++)
        if (!fits(*letter))
            *letter = '_';
    return strcmp(copy, text) != 0
               ? kg_text_format(arena, "%s_%06x", copy,
                                (unsigned)(kg_fnv_text(KG_FNV_EMPTY, text) & 0xffffff))
               : copy;
}

kg_device kg_device_make(const char *prefix, const char *name, kg_arena *arena) {
    const char *root = kg_text_format(arena, "%s/%s", prefix, made_to_fit(name, fits_topic, arena));
    return (kg_device){name, root,
                       kg_text_format(arena, "%s_%s", made_to_fit(prefix, fits_id, arena),
                                      made_to_fit(name, fits_id, arena)),
                       kg_text_format(arena, "%s/availability", root),
                       kg_text_format(arena, "%s/event", root)};
}

static const char *config_of(const kg_device *device, kg_sense sense, const char *place,
                             const char *id, const char *topic, kg_arena *arena) {
    json_t *config =
        json_pack("{ss ss ss ss ss s{s[s] ss ss ss}}", "name", place ? place : SENSES[sense].name,
                  "unique_id", id, "state_topic", topic, "availability_topic", device->availability,
                  "device_class", SENSES[sense].device_class, "device", "identifiers", device->id,
                  "name", device->name, "model", "kinegate", "sw_version", KG_VERSION_STRING);
    bool is_whole = sense != KG_SENSE_LINE ||
                    !json_object_set_new(config, "event_types",
                                         json_pack("[ssss]", "right", "down", "left", "up"));
    char *text = is_whole ? json_dumps(config, 0) : NULL;
    const char *copy = text ? kg_text_copy(arena, text, strlen(text)) : NULL;
    free(text);
    json_decref(config);
    return copy;
}

kg_sensor kg_sensor_make(const kg_device *device, kg_sense sense, const char *place,
                         const char *discovery, kg_arena *arena) {
    const char *object = SENSES[sense].level;
    const char *topic = kg_text_format(arena, "%s/%s", device->root, object);
    if (place) {
        topic = kg_text_format(arena, "%s/%s", topic, made_to_fit(place, fits_topic, arena));
        object = kg_text_format(arena, "%s_%s", object, made_to_fit(place, fits_id, arena));
    }
    return (kg_sensor){topic,
                       kg_text_format(arena, "%s/%s/%s/%s/config", discovery,
                                      SENSES[sense].component, device->id, object),
                       config_of(device, sense, place,
                                 kg_text_format(arena, "%s_%s", device->id, object), topic, arena)};
}
