// A whole run's motion, surprise and events against time, in a fixed amount of memory.
#pragma once

#include "pipeline/draw/style.h"

enum { KG_TIMELINE_BINS = 4096, KG_TIMELINE_KINDS = 32 };

// The highest values of a stretch of time.
typedef struct {
    float moving, surprise;
    unsigned events; // A bit for each kind.
    bool used;
} kg_timeline_bin;

// Zero-initialise, then set `start`.
typedef struct {
    double start, end, bin_seconds;
    int64_t totals[KG_TIMELINE_KINDS];
    kg_timeline_bin bins[KG_TIMELINE_BINS];
} kg_timeline;

void kg_timeline_add_frame(kg_timeline *timeline, double time, float moving, float surprise);
void kg_timeline_add_event(kg_timeline *timeline, double time, int kind);

int kg_timeline_height(const kg_timeline *timeline, const kg_style *style);
// Fills the picture. `kinds` names the kinds of event, and `surprising` is the level that is
// marked.
void kg_draw_timeline(const kg_picture *picture, const kg_style *style, const kg_timeline *timeline,
                      const char *const *kinds, float surprising);
