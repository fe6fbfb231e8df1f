// Draws any set of views of a frame's results onto one picture.
#pragma once

#include "models/prediction/prediction.h"
#include "pipeline/stages/analysis/points.h"
#include "pipeline/stages/analysis/zones.h"

// In the order that they are drawn.
typedef enum {
    KG_VIEW_PREDICTION,
    KG_VIEW_WHITENED,
    KG_VIEW_FLOW,
    KG_VIEW_CONFIDENCE,
    KG_VIEW_ERROR,
    KG_VIEW_CLASSES,
    KG_VIEW_MASKS,
    KG_VIEW_ARROWS,
    KG_VIEW_OBJECTS,
    KG_VIEW_POINTS,
    KG_VIEW_HUD,
    KG_VIEWS,
} kg_view;
extern const char *const kg_view_names[]; // Null-terminated.

// A set of views has a bit for each.
static inline bool kg_shows(unsigned views, kg_view view) {
    return views >> view & 1;
}

typedef struct {
    double full_speed; // In the clip's units. 0 suits the frame's size.
    int spacing;       // Of arrows, in pixels. Likewise.
    bool legend, brighten;
} kg_view_settings;

// What no view needs may be null, as may `watched`, and `prediction` and `points` for the hud.
typedef struct {
    const kg_frame *frame;
    const kg_motion *motion;
    const kg_field *field;  // The motion's, or that against the background.
    const kg_field *movers; // The same, with confidence only where pixels bear it out.
    const kg_prediction *prediction;
    const kg_plane *whitened;
    const kg_tracked *tracked;
    const kg_watched *watched;
    const kg_points *points;
} kg_view_inputs;

typedef struct kg_views kg_views;

// Null if memory runs out. It takes more from `arena` while drawing: check `arena->failed`.
kg_views *kg_views_open(const kg_view_settings *settings, const kg_source_info *source,
                        kg_arena *arena);
void kg_views_close(kg_views **views);

// Once for each frame, with every view that will be drawn of it.
void kg_views_follow(kg_views *views, unsigned shown, const kg_view_inputs *results);
// Fills the picture, which is the frame's size or that made even. `title` may be null.
void kg_views_draw(kg_views *views, unsigned shown, const kg_view_inputs *results,
                   const kg_picture *picture, const char *title);
