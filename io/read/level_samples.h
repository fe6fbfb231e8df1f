// One scale of levels for a whole input, since its first frame may be a dark one.
#pragma once

#include "io/read/feed.h"

// Measures frames from all through a series of images or a video file. Other inputs cannot be read
// ahead, and add nothing.
int kg_sample_levels(kg_feed *feed, kg_levels *levels);
