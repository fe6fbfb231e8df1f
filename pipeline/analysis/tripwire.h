// A line that notices objects crossing it.
#pragma once

#include "pipeline/analysis/objects/object.h"

// In the order of increasing angle, clockwise.
typedef enum { KG_RIGHT, KG_DOWN, KG_LEFT, KG_UP, KG_NOWHERE } kg_heading;
extern const char *const kg_heading_names[]; // Null-terminated.

// The nearest of the four to a vector.
kg_heading kg_heading_of(kg_point vector);

typedef struct {
    int serial;
    kg_point last; // Where it last was on the side that it is known to be on.
    bool clear;    // It has been well away from the line since it last crossed.
    float run_up;  // How far its vectors have lately carried it towards the other side.
    double age;    // The object's, when it was last seen.
} kg_passer;

// Zero-initialise, then set the ends.
typedef struct {
    kg_point from, to;
    kg_passer passers[KG_MOST_OBJECTS];
} kg_tripwire;

// Right for a line at least as tall as it is wide, else down. The other way is two headings on.
kg_heading kg_tripwire_forwards(const kg_tripwire *wire);
// Call it for each object in each frame. Gives the way that it has just crossed, or KG_NOWHERE.
// One that wavers on the line crosses once, and once more if it finally leaves the way it came.
kg_heading kg_tripwire_watch(kg_tripwire *wire, const kg_object *object);
