#include "io/hold.h"

#include <stdlib.h>

int kg_video_frame_adopt(kg_video_frame *frame, AVFrame *pixels, kg_sound_link *sound) {
    frame->hold = calloc(1, sizeof *frame->hold);
    if (!frame->hold) {
        av_frame_free(&pixels);
        return AVERROR(ENOMEM);
    }
    frame->hold->pixels = pixels;
    kg_sound_hold(&frame->hold->sound, sound);
    frame->picture = kg_av_picture(pixels);
    return 0;
}

void kg_video_frame_release(kg_video_frame *frame) {
    struct kg_frame_hold *hold = frame->hold;
    if (hold) {
        av_frame_free(&hold->pixels);
        kg_sound_hold(&hold->sound, NULL);
        free(hold);
    }
    *frame = (kg_video_frame){0};
}
