// Draws any set of views of a frame's results. A stage that draws has KG_VIEW_INPUTS as its first
// inputs, and calls these from its hooks of the same names.
#pragma once

#include "pipeline/draw/pen.h"
#include "pipeline/stages/analysis/hgae.h"
#include "pipeline/stages/analysis/patches.h"
#include "pipeline/stages/analysis/points.h"
#include "pipeline/stages/analysis/unusual.h"
#include "pipeline/stages/analysis/zones.h"

// In the order that they are drawn.
typedef enum {
    KG_VIEW_PREDICTION,
    KG_VIEW_WHITENED,
    KG_VIEW_FLOW,
    KG_VIEW_CONFIDENCE,
    KG_VIEW_ERROR,
    KG_VIEW_CLASSES,
    KG_VIEW_UNUSUAL,
    KG_VIEW_MASKS,
    KG_VIEW_TRAILS,
    KG_VIEW_ARROWS,
    KG_VIEW_OBJECTS,
    KG_VIEW_POINTS,
    KG_VIEW_CHART,
    KG_VIEW_HUD,
    KG_VIEWS,
} kg_view;
extern const char *const kg_view_names[]; // Null-terminated.

// A set of views has a bit for each.
static inline bool kg_shows(unsigned views, kg_view view) {
    return views >> view & 1;
}

// The views that tell what moves, against the background or in the picture.
enum { KG_MOVEMENT_VIEWS = 1 << KG_VIEW_FLOW | 1 << KG_VIEW_TRAILS | 1 << KG_VIEW_ARROWS };

typedef enum { KG_RELATIVE_AUTO, KG_RELATIVE_ALWAYS, KG_RELATIVE_NEVER } kg_relative;

typedef struct {
    kg_relative relative;
    double full_speed; // In the clip's units. 0 fits it to the footage.
    int spacing;       // Of arrows, in pixels. 0 suits the frame's size.
    kg_pen_settings pen;
    bool verify, legend, brighten;
    bool hides_zones; // And lines and ignored areas, for a caller that draws those. No option.
} kg_view_settings;
extern const kg_option kg_view_options[];

enum {
    KG_DRAWN_FRAME,
    KG_DRAWN_MOTION,
    KG_DRAWN_PREDICTION,
    KG_DRAWN_PATCHES,
    KG_DRAWN_BACKGROUND,
    KG_DRAWN_OBJECTS,
    KG_DRAWN_ZONES,
    KG_DRAWN_POINTS,
    KG_DRAWN_UNUSUAL,
    KG_DRAWN_INPUTS,
};
#define KG_VIEW_INPUTS                                                                             \
    {&kg_frame_product}, {&kg_motion_product, true}, {&kg_prediction_product, true},               \
        {&kg_patches_product, true}, {&kg_background_product, true}, {&kg_objects_product, true},  \
        {&kg_watch_product, true}, {&kg_points_product, true}, {                                   \
        &kg_unusual_product, true                                                                  \
    }

typedef struct kg_views kg_views;

// Checks the settings, and marks the inputs that the views in `shown` need. Of what it wants,
// the dense flow may be taken back: `flow` is then drawn from the cells.
kg_status kg_views_plan(kg_stage *stage, unsigned shown, const kg_view_settings *settings);
// Null if memory runs out. It takes more from `arena` later: check `arena->failed`.
kg_views *kg_views_open(const kg_view_settings *settings, const kg_source_info *source,
                        kg_arena *arena);
void kg_views_close(kg_views **views);

// From `process`, with every view that may be drawn of this frame. Frames may be skipped.
kg_status kg_views_follow(kg_views *views, unsigned shown, const kg_stage *stage);
// Draws the frame that was followed last, any number of times. It fills the picture, which is the
// frame's size or that made even.
void kg_views_draw(const kg_views *views, unsigned shown, const kg_picture *picture);
// The same over what the picture holds, in place of the frame. Views that change the frame's own
// pixels cover that.
void kg_views_draw_over(const kg_views *views, unsigned shown, const kg_picture *picture);
// At the top right.
void kg_views_draw_title(const kg_views *views, const kg_picture *picture, const char *title);
