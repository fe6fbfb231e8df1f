#include "io/timecode.h"

#include <libavutil/timecode.h>

// Containers put it on the video, on the whole file, or on a track of its own.
void kg_timecode_read(char timecode[KG_TIMECODE_SIZE], const AVFormatContext *input,
                      const AVStream *video) {
    const AVDictionaryEntry *tag = av_dict_get(video->metadata, "timecode", NULL, 0);
    tag = tag ? tag : av_dict_get(input->metadata, "timecode", NULL, 0);
    for (unsigned i = 0; !tag && i < input->nb_streams; i++)
        tag = av_dict_get(input->streams[i]->metadata, "timecode", NULL, 0);
    av_strlcpy(timecode, tag ? tag->value : "", KG_TIMECODE_SIZE);
}

int kg_timecode_write(AVFormatContext *output, const char *timecode, double start) {
    AVStream *video = output->streams[0];
    double frames = fmax(start, 0) * av_q2d(video->avg_frame_rate);
    AVTimecode counter;
    if (!timecode || !*timecode || !(frames < INT_MAX / 2) ||
        av_timecode_init_from_string(&counter, video->avg_frame_rate, timecode, NULL) < 0)
        return 0;
    char shifted[AV_TIMECODE_STR_SIZE];
    counter.flags |= AV_TIMECODE_FLAG_24HOURSMAX;
    av_timecode_make_string(&counter, shifted, (int)lrint(frames));
    int error = av_dict_set(&video->metadata, "timecode", shifted, 0);
    return error < 0 ? error : av_dict_set(&output->metadata, "timecode", shifted, 0);
}
