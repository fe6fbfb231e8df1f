// A very small picture of a view, by which to know it again after a cut.
#pragma once

#include "common/plane.h"

enum { KG_THUMBNAIL_SIDE = 24 };

// Two thumbnails that are more alike than this are of one view, with other things in it.
#define KG_SAME_VIEW 0.5f

typedef struct {
    float levels[KG_THUMBNAIL_SIDE][KG_THUMBNAIL_SIDE];
} kg_thumbnail;

kg_thumbnail kg_thumbnail_of(const kg_plane *luma);
// Moves it a little towards this frame, so that what passes through fades from it.
void kg_thumbnail_follow(kg_thumbnail *thumbnail, const kg_plane *luma);
// From -1 to 1: how far their edges agree. The light, and things in part of the view, matter
// little.
float kg_thumbnail_likeness(const kg_thumbnail *a, const kg_thumbnail *b);
