#include "io/read/level_samples.h"

// A seek ends on a key frame, which is near enough unless it was measured already.
static int measure_at(kg_decoder *decoder, double seconds, double spacing, AVFrame *frame,
                      kg_levels *levels) {
    enum { MOST_DECODED = 16 };
    const AVStream *video = decoder->demuxer.video;
    int64_t start = video->start_time == AV_NOPTS_VALUE ? 0 : video->start_time;
    int64_t target = av_sat_add64(start, kg_to_ticks(seconds, video->time_base));
    int64_t earliest = av_sat_sub64(target, kg_to_ticks(spacing, video->time_base));
    avcodec_flush_buffers(decoder->codec);
    int error = av_seek_frame(decoder->demuxer.format, video->index, target, AVSEEK_FLAG_BACKWARD);
    for (int i = 0;
         error >= 0 && i < MOST_DECODED && (!i || frame->best_effort_timestamp < earliest); i++)
        error = kg_decoder_next(decoder, frame, NULL);
    if (error >= 0)
        kg_levels_measure(levels, frame);
    return error;
}

static int sample_video(const kg_feed *feed, kg_levels *levels) {
    kg_decoder decoder = {0};
    AVFrame *frame = av_frame_alloc();
    int error =
        frame ? kg_decoder_open(&decoder, feed->settings.input, &feed->settings) : AVERROR(ENOMEM);
    double last = feed->duration - av_q2d(av_inv_q(feed->rate));
    for (int i = 1; error >= 0 && i <= KG_LEVEL_SAMPLES && last > 0; i++)
        error = measure_at(&decoder, last * i / KG_LEVEL_SAMPLES, last / KG_LEVEL_SAMPLES, frame,
                           levels);
    kg_decoder_close(&decoder);
    av_frame_free(&frame);
    return error == AVERROR(ENOMEM) ? error : 0;
}

int kg_sample_levels(kg_feed *feed, kg_levels *levels) {
    if (feed->series.count)
        return kg_image_series_measure(&feed->series, levels);
    return feed->decoder.demuxer.origin == KG_FROM_FILE ? sample_video(feed, levels) : 0;
}
