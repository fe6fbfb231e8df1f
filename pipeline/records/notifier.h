// What the stages that send events have in common: their options, and what a run does when the
// receiver is away. A live run never waits for it. A run on a file waits, and fails if it must give
// up.
#pragma once

#include "io/notify/endpoint.h"
#include "io/notify/outbox.h"
#include "pipeline/stage.h"

typedef struct {
    kg_endpoint endpoint;
    unsigned types;
    kg_outbox_settings settings;

    kg_outbox *outbox;
    const char *name;
} kg_notifier;

extern const kg_option kg_notifier_options[];

// For `plan`, after parsing the endpoint.
kg_status kg_notifier_plan(kg_notifier *notifier, kg_stage *stage);
// For `start`. The receiver's name is its kind, such as "webhook".
kg_status kg_notifier_start(kg_notifier *notifier, kg_stage *stage, kg_receiver receiver);
// Sends the event's record, if it is one of the `types`.
kg_status kg_notifier_send(kg_notifier *notifier, kg_stage *stage, const char *topic,
                           const kg_stage_event *event);
kg_status kg_notifier_finish(kg_notifier *notifier, kg_stage *stage);
