// What views.c follows from frame to frame, and views_draw.c draws.
#pragma once

#include "pipeline/draw/contrast.h"
#include "pipeline/draw/flow.h"
#include "pipeline/draw/hud.h"
#include "pipeline/draw/points.h"
#include "pipeline/draw/trails.h"
#include "pipeline/draw/views.h"

// Those of the frame that was followed last. What no view needs may be null.
typedef struct {
    const kg_frame *frame;
    const kg_motion *motion; // The latest that was no duplicate, so that colours do not blink.
    const kg_prediction *prediction;
    const kg_tracked *tracked;
    const kg_watched *watched;
    const kg_points *points;
    const kg_unusual *unusual;
} kg_held_results;

struct kg_views {
    kg_view_settings settings;
    const kg_source_info *source;
    const kg_units *units;
    kg_arena *arena;
    kg_picture like; // The frames' size, range and matrix.
    kg_style style;
    kg_pen pen;
    kg_sprite wheel;
    kg_tint tint;

    kg_held_results held;
    bool may_be_relative, is_relative; // By the settings, and by the inputs too.
    bool lacks_background;             // For now, so the plain field is shown.
    double doubt;                      // The recent share of frames that seemed to lack one.
    kg_field verified;
    kg_movement movement;
    kg_speed_scale scale; // In the clip's units.
    float full_speed;     // The same in pixels a frame, for this frame's interval.

    kg_arrows *arrows;
    kg_flow_view *flow; // This and the next two are made when they are first followed.
    kg_trails *trails;
    kg_plane whitened;
    kg_point_paths paths;
    kg_hud hud;
    kg_shown_levels contrast;
};
