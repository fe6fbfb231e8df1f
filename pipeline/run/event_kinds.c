#include "pipeline/run/event_kinds.h"

#include <string.h>

const char *const kg_event_names[] = {"motion_start", "motion_end",  "cross",
                                      "cut",          "lighting",    "surprise",
                                      "signal_lost",  "signal_back", NULL};

kg_event_kind kg_event_kind_of(const kg_record *event) {
    const kg_entry *type = kg_record_find(event, "type");
    kg_event_kind kind = 0;
    while (kind < KG_EVENT_KINDS && strcmp(type->text, kg_event_names[kind]) != 0)
        kind++;
    return kind;
}

void kg_need_events(kg_stage *stage, unsigned kinds) {
    static const unsigned made_by[KG_EVENT_SOURCES] = {
        [KG_FROM_ZONES] =
            1 << KG_EVENT_MOTION_START | 1 << KG_EVENT_MOTION_END | 1 << KG_EVENT_CROSS,
        [KG_FROM_LIGHTING] = 1 << KG_EVENT_LIGHTING,
        [KG_FROM_PREDICTION] = 1 << KG_EVENT_SURPRISE,
        [KG_FROM_MOTION] =
            1 << KG_EVENT_CUT | 1 << KG_EVENT_SIGNAL_LOST | 1 << KG_EVENT_SIGNAL_BACK};
    for (int i = 0; i < KG_EVENT_SOURCES; i++) {
        stage->inputs[i].needed = kinds & made_by[i];
        stage->inputs[i].unused = !stage->inputs[i].needed;
    }
}
