// Posts JSON to a web server.
#pragma once

#include "io/notify/endpoint.h"
#include "io/notify/outbox.h"

typedef struct {
    const kg_endpoint *endpoint;
    const char *token; // For "Authorization: Bearer". Optional.
} kg_webhook;

// A kg_receiver's `send`.
kg_delivery kg_webhook_send(void *webhook, const kg_message *message, kg_attempt *attempt);
