#include "pipeline/records/notifier.h"

#include "config/text.h"

#include <stdlib.h>

// How long a run waits for a receiver that takes nothing, in timeouts.
static const double FILE_PATIENCE = 2, LIVE_PATIENCE = 0.5;

const kg_option kg_notifier_options[] = {
    {"url", KG_TEXT, offsetof(kg_notifier, endpoint.url), .required = true,
     .help = "Where to send them, with any user and password"},
    {KG_OPTION(kg_notifier, types, KG_CHOICES), .choices = kg_event_names,
     .fallback = kg_usual_events, .help = "The events to send"},
    {"backlog", KG_INT, offsetof(kg_notifier, settings.backlog), .fallback = "10000", .min = 1,
     .max = 1e7, .help = "How many may wait for a receiver that is away; then the oldest are lost"},
    {"timeout", KG_TIME, offsetof(kg_notifier, settings.timeout), .fallback = "10", .min = 0.1,
     .max = 3600, .help = "Seconds that the receiver has to answer"},
    {"ca_file", KG_TEXT, offsetof(kg_notifier, endpoint.ca_file),
     .help = "Certificates to trust for TLS, in place of the system's"},
    {"insecure", KG_BOOL, offsetof(kg_notifier, endpoint.insecure), .fallback = "false",
     .help = "Do not verify TLS"},
    {0}};

kg_status kg_notifier_plan(kg_notifier *self, kg_stage *stage) {
    stage->event_kinds |= self->types;
    if (kg_is_set(self->endpoint.ca_file) && !self->endpoint.has_tls)
        return kg_fail(stage->log, KG_INVALID, "there is a ca_file, but the URL asks for no TLS");
    return KG_OK;
}

kg_status kg_notifier_start(kg_notifier *self, kg_stage *stage, kg_receiver receiver) {
    // A webhook's path is often its password, so only the address is ever shown.
    receiver.name = self->name =
        kg_text_format(stage->arena, "the %s at %s", receiver.name, self->endpoint.address);
    return kg_outbox_open(&self->outbox, &receiver, &self->settings, stage->log);
}

static double patience_of(const kg_notifier *self, const kg_stage *stage) {
    return self->settings.timeout * (kg_is_live(stage) ? LIVE_PATIENCE : FILE_PATIENCE);
}

// A file's log needs no `source`, but a receiver cannot otherwise tell many files apart.
static char *json_of(const kg_stage *stage, const kg_record *record) {
    if (!kg_site_has_many_inputs(stage->site) || kg_record_find(record, "source"))
        return kg_record_json(record);
    kg_record named = {0};
    kg_record_append(&named, record);
    kg_record_text(&named, "source", stage->camera_name);
    char *json = kg_record_json(&named);
    kg_record_free(&named);
    return json;
}

static kg_status give_up(kg_notifier *self, const kg_stage *stage) {
    int missed = kg_outbox_close(&self->outbox);
    if (!missed)
        return KG_OK;
    kg_status status = kg_is_live(stage) ? KG_OK : *stage->stop ? KG_INTERRUPTED : KG_FAILED;
    kg_log(stage->log, status == KG_FAILED ? KG_LOG_ERROR : KG_LOG_WARNING,
           "%s did not get %d event%s", self->name, missed, missed == 1 ? "" : "s");
    return status;
}

kg_status kg_notifier_send(kg_notifier *self, kg_stage *stage, const char *topic,
                           const kg_stage_event *event) {
    if (!(self->types >> kg_event_index(event->type) & 1))
        return KG_OK;
    if (!kg_is_live(stage) &&
        !kg_outbox_await_room(self->outbox, patience_of(self, stage), stage->stop))
        return give_up(self, stage);
    char *json = json_of(stage, &event->record);
    bool is_posted = json && kg_outbox_post(self->outbox, &(kg_message){topic, json, true});
    free(json);
    return is_posted ? KG_OK : kg_out_of_memory(stage->log);
}

kg_status kg_notifier_finish(kg_notifier *self, kg_stage *stage) {
    if (self->outbox)
        kg_outbox_await_all(self->outbox, patience_of(self, stage), stage->stop);
    return give_up(self, stage);
}
