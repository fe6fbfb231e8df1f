// Plans a steady view of a shaky shot, a bounded number of frames behind the newest.
//
// The view takes the path that accelerates least while it stays near the camera's own, so a pan is
// kept. It is zoomed, gently, by just enough to stay inside the picture.
#pragma once

#include "pipeline/analysis/camera.h"

enum { KG_LONGEST_LOOK_AHEAD = 90, KG_STEADYING_RING = 128 };

// Set the first group, and zero the rest.
typedef struct {
    kg_lens lens;
    int look_ahead; // Frames. Motion that repeats within about as many is shake.
    double most_zoom;
    kg_point half; // From the centre to the picture's last pixels. It may change between frames.

    int64_t added, taken; // Frames of this shot.
    kg_pixel_map
        shown[2]; // The latest views before their zoom, as places in the latest frame taken.
    struct kg_steadied_frame {
        kg_pixel_map
            back;    // From its pixels to the previous frame's. All maps here are about the centre.
        double pull; // How strongly the view is held to this frame.
        double peak; // Once taken: the most that any frame then in sight needed cropping.
    } frames[KG_STEADYING_RING];
} kg_steadying;

// A view may overshoot the picture by this many pixels, in which the edge is repeated.
static inline float kg_steadying_reach(const kg_lens *lens) {
    return 0.5f + 0.015f * fminf(lens->centre.x, lens->centre.y);
}

// Adds a frame. The field is null at the start of a shot. Take every view that is ready first.
void kg_steadying_add(kg_steadying *steadying, const kg_field *field, kg_camera_fit fit);
// Gives the next frame's view, from the pixels shown to the frame's own, or false if that has to
// wait for later frames. Once the shot `is_over`, it gives the rest, and then starts afresh.
bool kg_steadying_take(kg_steadying *steadying, bool is_over, kg_pixel_map *view);
