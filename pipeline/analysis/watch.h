// The state of the zones and lines that are watched.
#pragma once

#include "pipeline/analysis/ground/surface.h"
#include "pipeline/analysis/regions.h"
#include "pipeline/analysis/tripwire.h"

enum { KG_MOST_ZONES = 64, KG_MOST_LINES = 64 };

typedef struct {
    const char *name;
    const kg_polygon *polygon;
    kg_region_motion all, movers; // Of all its cells, and of those that move in the picture.
    kg_surface_motion lengths;    // The mean of `all` and the speed of `movers`, in real lengths.
    double objects_speed;         // The mean of its objects' speeds. NaN if none is known.
    float moving;                 // The share of its cells that move against the background.
    int objects;                  // Those in it that pass the filters.
    double dwell;                 // Seconds for which the earliest of those has been in it.
    bool active;                  // Between a motion_start and its motion_end.
} kg_zone_state;

typedef struct {
    const char *name;
    kg_point from, to;
    kg_heading forwards;
    int counts[2];     // Forwards and backwards, so far.
    double since_last; // Seconds since it was last crossed.
} kg_line_state;

typedef struct {
    int zone_count, line_count;
    kg_zone_state zones[KG_MOST_ZONES];
    kg_line_state lines[KG_MOST_LINES];
} kg_watch;
