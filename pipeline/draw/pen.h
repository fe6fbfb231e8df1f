// How the lines of arrows and trails look.
#pragma once

#include "common/status.h"
#include "config/option.h"
#include "pipeline/draw/palette.h"

// As the user gives them.
typedef struct {
    float width, opacity;
    const char *colour;
} kg_pen_settings;
extern const kg_option kg_pen_options[];

typedef struct {
    float width;   // In pixels. 0 suits the frame's size.
    float opacity; // From 0 to 1.
    bool is_plain; // It has this one colour, in place of each direction's.
    kg_colour colour;
} kg_pen;

// KG_INVALID if the colour is unknown.
kg_status kg_pen_resolve(kg_pen *pen, const kg_pen_settings *settings, const kg_logger *log);

static inline kg_colour kg_pen_colour(const kg_pen *pen, float u, float v) {
    return pen->is_plain ? pen->colour : kg_direction_colour(u, v);
}
