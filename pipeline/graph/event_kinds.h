// The kinds of event that the types of stage declare, gathered into lists.
#pragma once

#include "pipeline/stage.h"

enum { KG_MOST_EVENT_KINDS = 32 }; // They are bits of an option.

// The kinds that a type of stage emits, a bit each.
unsigned kg_events_emitted_by(const kg_stage_type *type);
// Sets `inputs` to an optional input for each type of stage that `reader` may get events from, and
// `kinds` to what each emits. Gives their number.
int kg_event_inputs(const kg_stage_type *reader, kg_input_type *inputs, unsigned *kinds);

// The declared field that an entry of an event's record holds, or null.
const kg_event_field *kg_event_field_of(const kg_event_type *type, const kg_entry *entry);
// A column for every field of every kind. Null-terminated, in the arena, or null if that fails.
const char **kg_event_columns(const kg_units *units, kg_arena *arena);
