// Posts each event to a web server.
#include "io/notify/webhook.h"

#include "pipeline/records/notifier.h"

typedef struct {
    kg_notifier notifier;
    kg_webhook server;
} webhook;

static const kg_option options[] = {
    {KG_OPTION(webhook, notifier, KG_INLINE), .table = kg_notifier_options},
    {"token", KG_TEXT, offsetof(webhook, server.token),
     .help = "A secret to send as Authorization: Bearer"},
    {0}};

static const kg_flag flags[] = {
    {"webhook", .value = "URL", .option = "url", .help = "Post each event there, as JSON"}, {0}};

static kg_status plan_webhook(kg_stage *stage) {
    webhook *self = stage->state;
    self->server.endpoint = &self->notifier.endpoint;
    if (self->server.token && strpbrk(self->server.token, "\r\n"))
        return kg_fail(stage->log, KG_INVALID, "the token must be one line");
    kg_status status = kg_endpoint_parse(&self->notifier.endpoint, "http", 80, 443, stage->log);
    return status ? status : kg_notifier_plan(&self->notifier, stage);
}

static kg_status open_webhook(kg_stage *stage) {
    return kg_endpoint_check(&((const webhook *)stage->state)->notifier.endpoint, stage->log);
}

static kg_status start_webhook(kg_stage *stage) {
    webhook *self = stage->state;
    return kg_notifier_start(&self->notifier, stage,
                             (kg_receiver){"webhook", &self->server, .send = kg_webhook_send});
}

static kg_status post_event(kg_stage *stage, const kg_stage_event *event) {
    return kg_notifier_send(&((webhook *)stage->state)->notifier, stage, "", event);
}

static kg_status finish_webhook(kg_stage *stage) {
    return kg_notifier_finish(&((webhook *)stage->state)->notifier, stage);
}

static void close_webhook(kg_stage *stage) {
    kg_outbox_close(&((webhook *)stage->state)->notifier.outbox);
}

const kg_stage_type kg_webhook_stage = {
    .name = "webhook",
    .help = "Posts each event to a web server, as JSON",
    .state_size = sizeof(webhook),
    .options = options,
    .flags = flags,
    .reads_events = true,
    .frameless = true,
    .can_idle = true,
    .plan = plan_webhook,
    .open = open_webhook,
    .start = start_webhook,
    .event = post_event,
    .finish = finish_webhook,
    .close = close_webhook,
};
