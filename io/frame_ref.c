#include "io/frame_ref.h"

#include <stdlib.h>

int kg_video_frame_adopt(kg_video_frame *frame, AVFrame *pixels, kg_sound_link *sound) {
    frame->ref = calloc(1, sizeof *frame->ref);
    if (!frame->ref) {
        av_frame_free(&pixels);
        return AVERROR(ENOMEM);
    }
    frame->ref->pixels = pixels;
    kg_sound_ref(&frame->ref->sound, sound);
    frame->picture = kg_av_picture(pixels);
    return 0;
}

void kg_video_frame_release(kg_video_frame *frame) {
    struct kg_frame_ref *ref = frame->ref;
    if (ref) {
        av_frame_free(&ref->pixels);
        av_frame_free(&ref->original);
        kg_sound_ref(&ref->sound, NULL);
        free(ref);
    }
    *frame = (kg_video_frame){0};
}
