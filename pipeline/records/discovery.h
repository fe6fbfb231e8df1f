// A camera's MQTT topics, and how Home Assistant's discovery is told of them.
#pragma once

#include "common/memory.h"

typedef enum { KG_SENSE_SIGNAL, KG_SENSE_MOTION, KG_SENSE_ZONE, KG_SENSE_LINE } kg_sense;

typedef struct {
    const char *name;
    const char *root; // Of its topics: kinegate/door.
    const char *id;
    const char *availability, *events;
} kg_device;

typedef struct {
    const char *topic;
    const char *config_topic, *config; // The latter is null if memory ran out.
} kg_sensor;

// The texts live in the arena.
kg_device kg_device_make(const char *prefix, const char *name, kg_arena *arena);
// `place` is a zone's or a line's name, and `discovery` is Home Assistant's prefix.
kg_sensor kg_sensor_make(const kg_device *device, kg_sense sense, const char *place,
                         const char *discovery, kg_arena *arena);
