// Flat ground seen in perspective: the homography between the picture and the ground.
#pragma once

#include "config/option.h"

enum { KG_MOST_MARKS = 16 };

// A place or a velocity. Surveyors' coordinates need doubles.
typedef struct {
    double x, y;
} kg_xy;

// A point of the picture, from its top left corner, and where that is on the ground.
typedef struct {
    kg_xy pixel, place;
} kg_mark;

typedef struct {
    int count; // 0 if there is no ground.
    kg_mark marks[KG_MOST_MARKS];
    char length[16]; // The places' unit, as it was typed.
    kg_xy origin;    // Of the places that the matrices give and take.
    double to_ground[3][3], to_picture[3][3];
} kg_ground;

// From "120,60=0,30 200,60=7,30 ...", in any number of pieces. KG_INVALID if no camera could see
// flat ground like that.
kg_status kg_ground_read(kg_ground *ground, kg_texts pieces, const kg_logger *log);
kg_status kg_ground_check_in_frame(const kg_ground *ground, int width, int height,
                                   const kg_logger *log);

// NaN beyond the horizon, and so near it that a pixel is a good part of the distance.
kg_xy kg_ground_place(const kg_ground *ground, kg_xy pixel);
// The pixels that a point moves, right and down, for a unit that it travels along the ground's x
// and y. The point is seen at `pixel`, and is as deep in the scene as the ground at `place`.
void kg_ground_jacobian(const kg_ground *ground, kg_xy place, kg_xy pixel, double rows[2][2]);
// The length of a pixel's width at `place`, across the line of sight.
double kg_ground_pixel_width(const kg_ground *ground, kg_xy place, kg_xy pixel);
