// Which frame each frame is compared with, if not simply the one before.
#pragma once

#include "config/option.h"
#include "io/read/reader.h"

enum { KG_NO_REFERENCE = -1 };

typedef struct {
    // Among the source's options.
    int reference;
    bool pairs;
    // The reference frame, if it was read ahead. Otherwise the pixels are null.
    kg_plane luma;
    double time;
} kg_comparison;

extern const kg_option kg_comparison_options[];

static inline bool kg_has_reference(const kg_comparison *comparison) {
    return comparison->reference != KG_NO_REFERENCE;
}

// The A of a double frame is only there to measure its B from.
static inline bool kg_begins_pair(const kg_comparison *comparison, int64_t frame) {
    return comparison->pairs && frame % 2 == 0;
}

// Reads the reference frame, unless the run begins with it or the input cannot be read twice.
kg_status kg_comparison_read_ahead(kg_comparison *comparison, const kg_reader_settings *input,
                                   kg_arena *arena, const kg_logger *log);
