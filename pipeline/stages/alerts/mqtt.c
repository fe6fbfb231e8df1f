// Publishes each event to an MQTT broker, and the states that Home Assistant shows as sensors.
#include "io/notify/mqtt.h"

#include "common/fnv.h"
#include "config/text.h"
#include "pipeline/records/discovery.h"
#include "pipeline/records/notifier.h"
#include "pipeline/stages/analysis/source.h"
#include "pipeline/stages/analysis/zones.h"

#include <stdio.h>

typedef struct sensor {
    kg_sense sense;
    const char *place, *topic;
    bool is_on;
    struct sensor *next;
} sensor;

typedef struct {
    kg_notifier notifier;
    bool discovery;
    const char *discovery_prefix;

    kg_mqtt *broker;
    kg_device device;
    bool has_sensors; // Not for one of many files, each of which would stay as a device.
    bool has_seen_frame;
    sensor *sensors;
    int passages; // That have started and not ended.
} publisher;

static const kg_option options[] = {
    {KG_OPTION(publisher, notifier, KG_INLINE), .table = kg_notifier_options},
    {KG_OPTION(publisher, discovery, KG_BOOL), .fallback = "true",
     .help = "Announce the camera's sensors to Home Assistant"},
    {KG_OPTION(publisher, discovery_prefix, KG_TEXT), .fallback = "homeassistant",
     .help = "Where Home Assistant looks for those"},
    {0}};

static const kg_flag flags[] = {
    {"mqtt", .value = "URL", .option = "url",
     .help = "Publish each event to this broker, with sensors for Home Assistant"},
    {0}};

static const char *prefix_of(const kg_endpoint *endpoint, kg_arena *arena) {
    const char *path = endpoint->path + strspn(endpoint->path, "/");
    size_t size = strlen(path);
    while (size && path[size - 1] == '/')
        size--;
    return size ? kg_text_copy(arena, path, size) : "kinegate";
}

static kg_status plan_mqtt(kg_stage *stage) {
    publisher *self = stage->state;
    kg_endpoint *endpoint = &self->notifier.endpoint;
    if (kg_endpoint_parse(endpoint, "mqtt", 1883, 8883, stage->log))
        return KG_INVALID;
    if (strpbrk(endpoint->path, "+?") || strpbrk(self->discovery_prefix, "+#"))
        return kg_fail(stage->log, KG_INVALID, "a prefix of topics cannot have +, # or ? in it");
    const kg_event_type *const states[] = {&kg_motion_start_event, &kg_motion_end_event,
                                           &kg_cross_event, &kg_signal_lost_event,
                                           &kg_signal_back_event};
    for (int i = 0; i < KG_COUNT(states); i++)
        stage->event_kinds |= 1u << kg_event_index(states[i]);
    return kg_notifier_plan(&self->notifier, stage);
}

// ---- Sensors ----

static const char *state_of(bool is_on) {
    return is_on ? "ON" : "OFF";
}

// It is announced when it is first asked for. Null, with the arena failed, if memory runs out.
static sensor *sensor_for(kg_stage *stage, kg_sense sense, const char *place) {
    publisher *self = stage->state;
    for (sensor *each = self->sensors; each; each = each->next)
        if (each->sense == sense && (!place || !strcmp(each->place, place)))
            return each;
    kg_sensor made =
        kg_sensor_make(&self->device, sense, place, self->discovery_prefix, stage->arena);
    sensor *added = kg_arena_alloc(stage->arena, 1, sizeof *added);
    bool is_on = sense == KG_SENSE_SIGNAL && stage->source->width;
    if (stage->arena->failed || !made.config ||
        (self->discovery && !kg_mqtt_retain(self->broker, made.config_topic, made.config)) ||
        (sense != KG_SENSE_LINE && !kg_mqtt_retain(self->broker, made.topic, state_of(is_on)))) {
        stage->arena->failed = true;
        return NULL;
    }
    *added = (sensor){sense, place, made.topic, is_on, self->sensors};
    return self->sensors = added;
}

static void post(kg_stage *stage, const char *topic, const char *body) {
    const publisher *self = stage->state;
    stage->arena->failed |=
        !kg_outbox_post(self->notifier.outbox, &(kg_message){topic, body, false});
}

static void set_state(kg_stage *stage, kg_sense sense, const char *place, bool is_on) {
    sensor *changed = sensor_for(stage, sense, place);
    if (!changed || changed->is_on == is_on)
        return;
    changed->is_on = is_on;
    kg_mqtt_retain(((publisher *)stage->state)->broker, changed->topic, state_of(is_on));
    post(stage, changed->topic, state_of(is_on));
}

static const char *text_in(const kg_stage_event *event, const char *field) {
    const kg_entry *entry = kg_record_find(&event->record, field);
    return entry ? entry->text : NULL;
}

static void update_sensors(kg_stage *stage, const kg_stage_event *event) {
    publisher *self = stage->state;
    const kg_event_type *type = event->type;
    if (type == &kg_signal_lost_event || type == &kg_signal_back_event) {
        set_state(stage, KG_SENSE_SIGNAL, NULL, type == &kg_signal_back_event);
        // A motion_end comes only when the signal is back, which may be days later.
        for (const sensor *each = self->sensors; each && type == &kg_signal_lost_event;
             each = each->next)
            set_state(stage, each->sense, each->place, false);
    } else if (type == &kg_motion_start_event || type == &kg_motion_end_event) {
        bool starts = type == &kg_motion_start_event;
        self->passages += starts ? 1 : -1;
        if (starts || !self->passages)
            set_state(stage, KG_SENSE_MOTION, NULL, starts);
        if (text_in(event, "zone"))
            set_state(stage, KG_SENSE_ZONE, text_in(event, "zone"), starts);
    } else if (type == &kg_cross_event) {
        const sensor *line = sensor_for(stage, KG_SENSE_LINE, text_in(event, "line"));
        char body[64];
        snprintf(body, sizeof body, "{\"event_type\": \"%s\"}", text_in(event, "direction"));
        if (line)
            post(stage, line->topic, body);
    }
}

// Zones and lines are announced before anything happens in them.
static kg_status announce_places(kg_stage *stage) {
    publisher *self = stage->state;
    const kg_watched *watched = kg_input_of(stage, &kg_watch_product)->product;
    if (self->has_seen_frame || !self->has_sensors || !watched)
        return KG_OK;
    self->has_seen_frame = true;
    for (int i = 0; i < watched->watch.zone_count; i++)
        sensor_for(stage, KG_SENSE_ZONE, watched->watch.zones[i].name);
    for (int i = 0; i < watched->watch.line_count; i++)
        sensor_for(stage, KG_SENSE_LINE, watched->watch.lines[i].name);
    return KG_OK;
}

// ---- The stage ----

static kg_status open_mqtt(kg_stage *stage) {
    publisher *self = stage->state;
    const kg_endpoint *endpoint = &self->notifier.endpoint;
    self->device =
        kg_device_make(prefix_of(endpoint, stage->arena), stage->camera_name, stage->arena);
    self->has_sensors = kg_is_live(stage) || !kg_site_has_many_inputs(stage->site);
    // The same after a restart, and different for two cameras that were left with one name.
    kg_health own = kg_site_health(stage->site, stage->camera);
    uint64_t id = kg_fnv_text(kg_fnv_text(KG_FNV_EMPTY, self->device.root), own.input);
    kg_mqtt_settings settings = {endpoint,
                                 kg_text_format(stage->arena, "kinegate%012" PRIx64, id >> 16),
                                 self->has_sensors ? self->device.availability : NULL};
    kg_status status = kg_endpoint_check(endpoint, stage->log);
    return status ? status : kg_mqtt_open(&self->broker, &settings, stage->log);
}

static kg_status start_mqtt(kg_stage *stage) {
    publisher *self = stage->state;
    if (self->has_sensors) {
        sensor_for(stage, KG_SENSE_MOTION, NULL);
        sensor_for(stage, KG_SENSE_SIGNAL, NULL);
    }
    return kg_notifier_start(&self->notifier, stage,
                             (kg_receiver){"broker", self->broker, kg_mqtt_send, kg_mqtt_tend});
}

static kg_status publish_event(kg_stage *stage, const kg_stage_event *event) {
    publisher *self = stage->state;
    kg_status status = kg_notifier_send(&self->notifier, stage, self->device.events, event);
    if (!status && self->has_sensors)
        update_sensors(stage, event);
    return !status && stage->arena->failed ? kg_out_of_memory(stage->log) : status;
}

static kg_status finish_mqtt(kg_stage *stage) {
    return kg_notifier_finish(&((publisher *)stage->state)->notifier, stage);
}

static void close_mqtt(kg_stage *stage) {
    publisher *self = stage->state;
    kg_outbox_close(&self->notifier.outbox);
    kg_mqtt_close(&self->broker);
}

const kg_stage_type kg_mqtt_stage = {
    .name = "mqtt",
    .help = "Publishes each event to an MQTT broker, with sensors for Home Assistant",
    .state_size = sizeof(publisher),
    .options = options,
    .flags = flags,
    .reads_events = true,
    .frameless = true,
    .can_idle = true,
    .plan = plan_mqtt,
    .open = open_mqtt,
    .start = start_mqtt,
    .event = publish_event,
    .process = announce_places,
    .finish = finish_mqtt,
    .close = close_mqtt,
};
