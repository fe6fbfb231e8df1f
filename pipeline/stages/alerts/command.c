// Runs a program for each event, with the record on its standard input.
#include "io/system/launcher.h"
#include "pipeline/stage.h"

typedef struct {
    kg_texts run;
    unsigned types;
    int parallel;
    double timeout;

    kg_launcher *launcher;
} command;

static const kg_option options[] = {
    {KG_OPTION(command, run, KG_TEXTS), .required = true,
     .help = "The program, or a list of it and its arguments"},
    {KG_OPTION(command, types, KG_CHOICES), .choices = kg_event_names,
     .fallback = "motion_start,cross", .help = "The events that run it"},
    {KG_OPTION(command, parallel, KG_INT), .fallback = "4", .min = 1, .max = KG_MOST_LAUNCHED,
     .help = "How many may run at once; 1 keeps them in order"},
    {KG_OPTION(command, timeout, KG_TIME), .fallback = "10", .min = 0.01, .max = 86400,
     .help = "Seconds after which one is killed"},
    {0}};

static const kg_flag flags[] = {
    {.name = "command",
     .value = "PROGRAM",
     .option = "run",
     .help = "Run this for each motion_start and cross, with the record on standard input"},
    {0}};

static kg_status plan_command(kg_stage *stage) {
    const command *self = stage->state;
    stage->event_kinds = self->types;
    if (!self->run.count || !*self->run.values[0])
        return kg_fail(stage->log, KG_INVALID, "stage '%s' names no program to run", stage->name);
    return KG_OK;
}

static kg_status open_command(kg_stage *stage) {
    command *self = stage->state;
    kg_launcher_settings settings = {self->run.values, self->parallel, self->timeout};
    return kg_launcher_open(&self->launcher, &settings, stage->log);
}

static kg_status offer_event(kg_stage *stage, const kg_stage_event *event) {
    const command *self = stage->state;
    char *record = kg_record_json(&event->record);
    if (!record)
        return kg_out_of_memory(stage->log);
    if (!stage->source->live)
        kg_launcher_await_room(self->launcher, stage->stop);
    kg_launcher_offer(self->launcher, record);
    return KG_OK;
}

// A file can wait for its commands, so none is skipped.
static kg_status finish_command(kg_stage *stage) {
    const command *self = stage->state;
    bool is_done = stage->source->live || kg_launcher_await_all(self->launcher, stage->stop);
    return is_done ? KG_OK : KG_INTERRUPTED;
}

static void close_command(kg_stage *stage) {
    kg_launcher_close(&((command *)stage->state)->launcher);
}

const kg_stage_type kg_command_stage = {
    .name = "command",
    .help = "Runs a program for each event, with the record on its standard input",
    .state_size = sizeof(command),
    .options = options,
    .flags = flags,
    .reads_events = true,
    .frameless = true,
    .can_idle = true,
    .plan = plan_command,
    .open = open_command,
    .event = offer_event,
    .finish = finish_command,
    .close = close_command,
};
