#include "io/write/remux.h"

#include "io/write/container.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static int copy_streams(const AVFormatContext *input, const AVFormatContext *written,
                        AVFormatContext *output) {
    int error = 0;
    // A timecode's track follows those that were written, and is made again from the video's tag.
    for (unsigned i = 0; i < FFMIN(input->nb_streams, written->nb_streams) && error >= 0; i++) {
        const AVStream *from = input->streams[i];
        AVStream *to = avformat_new_stream(output, NULL);
        if (!to)
            return AVERROR(ENOMEM);
        to->time_base = from->time_base;
        to->disposition = from->disposition;
        to->avg_frame_rate = written->streams[i]->avg_frame_rate;
        av_dict_copy(&to->metadata, from->metadata, 0);
        error = avcodec_parameters_copy(to->codecpar, from->codecpar);
        // Without decoding, the demuxer knows the pixel aspect only roughly.
        to->sample_aspect_ratio = written->streams[i]->sample_aspect_ratio;
        to->codecpar->sample_aspect_ratio = to->sample_aspect_ratio;
    }
    return error;
}

static int copy_packets(AVFormatContext *input, AVFormatContext *output,
                        const int64_t *last_durations) {
    AVPacket *packet = av_packet_alloc();
    int error = packet ? 0 : AVERROR(ENOMEM);
    while (error >= 0 && (error = av_read_frame(input, packet)) >= 0) {
        const AVStream *from = input->streams[packet->stream_index];
        if (packet->stream_index >= (int)output->nb_streams) {
            av_packet_unref(packet);
            continue;
        }
        // Only the last packet's duration counts, and the demuxer does not give it back.
        packet->duration = last_durations[from->index];
        av_packet_rescale_ts(packet, from->time_base, output->streams[from->index]->time_base);
        error = av_interleaved_write_frame(output, packet);
    }
    av_packet_free(&packet);
    return error == AVERROR_EOF ? av_write_trailer(output) : error;
}

// Both paths are absolute, so that FFmpeg takes them for files.
static int rewrite(const char *from, const char *to, const AVFormatContext *written,
                   const int64_t *last_durations) {
    AVFormatContext *input = NULL, *output = NULL;
    int error = avformat_open_input(&input, from, av_find_input_format("mp4"), NULL);
    if (error >= 0)
        error = avformat_alloc_output_context2(&output, written->oformat, NULL, to);
    if (error >= 0)
        error = copy_streams(input, written, output);
    if (error >= 0)
        error = av_set_options_string(
            output->priv_data, "movflags=faststart:movie_timescale=" KG_MP4_TIMESCALE, "=", ":");
    if (error >= 0)
        error = av_opt_set_int(output->priv_data, "video_track_timescale",
                               written->streams[0]->time_base.den, 0);
    if (error >= 0)
        error = avio_open(&output->pb, to, AVIO_FLAG_WRITE);
    if (error >= 0)
        error = avformat_write_header(output, NULL);
    if (error >= 0)
        error = copy_packets(input, output, last_durations);
    int closing = output ? avio_closep(&output->pb) : 0;
    avformat_free_context(output);
    avformat_close_input(&input);
    return error < 0 ? error : closing;
}

void kg_remux(const char *path, const AVFormatContext *written, const int64_t *last_durations) {
    const off_t largest = (off_t)1 << 30; // Beyond this, the copy would hold up the end of a run.
    char real[PATH_MAX], temporary[PATH_MAX + 8];
    struct stat file;
    if (!realpath(path, real) || stat(real, &file) != 0 || file.st_size > largest)
        return;
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", real);
    int descriptor = mkstemp(temporary);
    if (descriptor < 0)
        return;
    if (rewrite(real, temporary, written, last_durations) < 0 ||
        fchmod(descriptor, file.st_mode & 0777) != 0 || rename(temporary, real) != 0)
        unlink(temporary);
    close(descriptor);
}
