// What a reader's frame keeps alive.
#pragma once

#include "io/sound.h"

struct kg_frame_ref {
    AVFrame *pixels;
    AVFrame *original;    // As it was decoded. Null unless the reader keeps those.
    kg_sound_link *sound; // The link before the frame's own sound, or null.
};

// Makes `frame` show and own `pixels`, which are freed on failure too.
int kg_video_frame_adopt(kg_video_frame *frame, AVFrame *pixels, kg_sound_link *sound);
