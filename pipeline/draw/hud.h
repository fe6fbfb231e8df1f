// The time, the speed and the camera's motion in words, and how well frames were predicted.
#pragma once

#include "pipeline/draw/legend.h"

enum { KG_HUD_HISTORY = 160 };

// Speeds are a real second, in the unit that is shown. All are 0 where nothing was measured.
typedef struct {
    double speed;         // Of what moves in the picture.
    double subject_speed; // Of what moves against the background.
    double pan_x, pan_y;  // Of the camera, which goes against the picture.
    double pan;           // Its speed in any direction.
    double zoom, roll;    // Per cent, and degrees clockwise.
    double parallax;      // As the camera stage gives it.
} kg_hud_speeds;

typedef struct {
    double time;
    int64_t frame;
    bool cut;
    bool measured; // Whether the next two are known.
    kg_hud_speeds speeds;
    double least_speed;      // Below which the camera is taken to be still.
    bool scored;             // Whether the next two are known.
    float psnr, psnr_repeat; // In dB.
} kg_hud_reading;

typedef enum { KG_CAMERA_STILL, KG_CAMERA_PANS, KG_CAMERA_ZOOMS, KG_CAMERA_ROLLS } kg_camera_move;

// Set the first two, and zero the rest.
typedef struct {
    const char *length; // The unit's name.
    double radius;      // From the frame's centre to a typical place, in that unit.
    int count;
    kg_hud_reading history[KG_HUD_HISTORY]; // Oldest first.
    kg_hud_reading shown; // Means that change a few times a second, so that they can be read.
    kg_camera_move move;  // The largest part of those.
    int fresh;            // Readings since then.
    int low, high;        // The chart's range, in dB.
} kg_hud;

void kg_hud_add(kg_hud *hud, kg_hud_reading reading);
// At the top left. With `is_relative`, a moving camera's speed is left to kg_draw_camera.
void kg_draw_status(const kg_picture *picture, const kg_style *style, const kg_hud *hud,
                    bool is_relative);
// Below that.
void kg_draw_scores(const kg_picture *picture, const kg_style *style, const kg_hud *hud);
// These go at the bottom left. A still camera gets nothing.
void kg_draw_camera(kg_legend *legend, const kg_hud *hud);
void kg_draw_chart(kg_legend *legend, const kg_hud *hud);
