// Clips that are painted pixel by pixel, for tests of the camera and of cuts.
#pragma once

#include "tests/support/support.h"

enum { PAINTED_WIDTH = 320, PAINTED_HEIGHT = 192 };

// The grey level at a place in one of two endless, unlike scenes, 0 and 1. They are smooth, so any
// fraction of a pixel is exact.
float scenery(int which, float x, float y);

typedef float painter(int frame, float x, float y);
// Writes a grey .y4m at 25 frames a second, with noise of this standard deviation.
void paint_clip(const char *path, int frames, float noise, painter *paint);
