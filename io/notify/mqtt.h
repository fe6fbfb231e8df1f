// A connection to an MQTT broker, by libmosquitto. It is made on demand, and again after a loss.
#pragma once

#include "io/notify/endpoint.h"
#include "io/notify/outbox.h"

typedef struct kg_mqtt kg_mqtt;

// These must outlast the connection.
typedef struct {
    const kg_endpoint *endpoint;
    const char *client; // Its id. A new connection takes the place of a dead one that has it.
    const char
        *availability; // A topic that is "online" or, by a last will too, "offline". Optional.
} kg_mqtt_settings;

kg_status kg_mqtt_open(kg_mqtt **mqtt, const kg_mqtt_settings *settings, const kg_logger *log);
// Says "offline" first. No outbox may be using it.
void kg_mqtt_close(kg_mqtt **mqtt);

// Makes the topic a retained one, and gives it this value, which the broker gets on each new
// connection, since it may have forgotten. To have a change delivered in its turn, post it next.
// Both strings must outlast the connection. One thread may call it beside the outbox's. False if
// memory runs out.
bool kg_mqtt_retain(kg_mqtt *mqtt, const char *topic, const char *value);

// For a kg_receiver.
kg_delivery kg_mqtt_send(void *mqtt, const kg_message *message, kg_attempt *attempt);
kg_delivery kg_mqtt_tend(void *mqtt, kg_attempt *attempt);
