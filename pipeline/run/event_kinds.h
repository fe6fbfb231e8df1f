// The kinds of event, and what the stages that act on them share.
#pragma once

#include "pipeline/stages/analysis/hgae.h"
#include "pipeline/stages/analysis/lighting.h"
#include "pipeline/stages/analysis/zones.h"

typedef enum {
    KG_EVENT_MOTION_START,
    KG_EVENT_MOTION_END,
    KG_EVENT_CROSS,
    KG_EVENT_CUT,
    KG_EVENT_LIGHTING,
    KG_EVENT_SURPRISE,
    KG_EVENT_SIGNAL_LOST,
    KG_EVENT_SIGNAL_BACK,
    KG_EVENT_KINDS,
} kg_event_kind;
extern const char *const kg_event_names[]; // Null-terminated.

// KG_EVENT_KINDS if it is of no known kind.
kg_event_kind kg_event_kind_of(const kg_record *event);

// The stages that events come from. Such a stage's inputs start with these.
enum { KG_FROM_ZONES, KG_FROM_LIGHTING, KG_FROM_PREDICTION, KG_FROM_MOTION, KG_EVENT_SOURCES };
#define KG_EVENT_INPUTS                                                                            \
    {&kg_watch_product, true}, {&kg_light_product, true}, {&kg_prediction_product, true}, {        \
        &kg_motion_product, true                                                                   \
    }

// For `plan`: asks for the stages that make these kinds, a bit each, and for no others.
void kg_need_events(kg_stage *stage, unsigned kinds);
