// The time and the speed, and a running chart of how well frames were predicted.
#pragma once

#include "pipeline/draw/style.h"

enum { KG_HUD_HISTORY = 160 };

typedef struct {
    double time;
    int64_t frame;
    double speed; // Of what moves, in the unit that is shown.
    bool cut;
    bool scored;             // Whether the next two are known.
    float psnr, psnr_repeat; // In dB.
} kg_hud_reading;

// Zero-initialise.
typedef struct {
    int count;
    kg_hud_reading history[KG_HUD_HISTORY]; // Oldest first.
    kg_hud_reading shown; // Means that change a few times a second, so that they can be read.
    int fresh;            // Readings since then.
    int low, high;        // The chart's range, in dB.
} kg_hud;

void kg_hud_add(kg_hud *hud, kg_hud_reading reading);
// At the top left. `length` is the unit's name.
void kg_draw_status(const kg_picture *picture, const kg_style *style, const kg_hud *hud,
                    const char *length);
// At the bottom left.
void kg_draw_chart(const kg_picture *picture, const kg_style *style, const kg_hud *hud);
