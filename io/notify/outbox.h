// Delivers messages in order, on a thread of its own, to a receiver that may be slow or away. A
// message is sent again until the receiver has taken it, so it may arrive twice.
#pragma once

#include "common/status.h"
#include "io/system/libav.h"

typedef struct {
    const char *topic, *body;
    bool is_event; // Only events are counted. Other messages follow from one.
} kg_message;

typedef enum {
    KG_DELIVERED,
    KG_UNDELIVERED, // It is tried again, after a pause.
    KG_REJECTED,    // The receiver will never take this message, though it may take the next.
} kg_delivery;

typedef struct {
    kg_watchdog watchdog; // When to give up.
    char reason[160];     // To fill, unless it was delivered.
} kg_attempt;

typedef struct {
    const char *name; // For messages, with no secret: "the webhook at host:80".
    void *state;
    kg_delivery (*send)(void *state, const kg_message *message, kg_attempt *attempt);
    // Keeps a connection up. It is called each second while nothing waits. Optional.
    kg_delivery (*tend)(void *state, kg_attempt *attempt);
} kg_receiver;

typedef struct {
    int backlog;    // How many events may wait. Beyond that the oldest are lost.
    double timeout; // Seconds for one attempt.
} kg_outbox_settings;

typedef struct kg_outbox kg_outbox;

// The receiver's parts and the logger must outlast it.
kg_status kg_outbox_open(kg_outbox **outbox, const kg_receiver *receiver,
                         const kg_outbox_settings *settings, const kg_logger *log);
// Copies the message, and never waits. False if memory runs out.
bool kg_outbox_post(kg_outbox *outbox, const kg_message *message);
// These wait for as long as messages get through. They give false after `patience` seconds in which
// none has, or a few seconds after `stop`.
bool kg_outbox_await_room(kg_outbox *outbox, double patience, const atomic_bool *stop);
bool kg_outbox_await_all(kg_outbox *outbox, double patience, const atomic_bool *stop);
// Breaks off at once. Gives how many events were never delivered.
int kg_outbox_close(kg_outbox **outbox);
