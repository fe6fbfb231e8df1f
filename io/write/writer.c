#include "io/write/writer.h"

#include "common/clock.h"
#include "io/data/destination.h"
#include "io/frame_ref.h"
#include "io/system/wait.h"
#include "io/write/muxer.h"

#include <stdlib.h>
#include <unistd.h>

struct kg_writer {
    kg_writer_settings settings;
    kg_video_info info;
    const kg_logger *log;
    kg_container container;
    char path[KG_PATH_SIZE]; // A pattern, if there are segments.
    char shown[KG_PATH_SIZE];
    int64_t segment_number;
    double segment_end;

    kg_muxer muxer;
    kg_sound_link *sound; // The last link written.
    int64_t frames, last_number;
    double time, interval; // Of the latest frame.
    kg_status status;
    kg_throttle throttle;
    double pause, retry_at; // While a live stream's server is away.
};

static kg_status find_segments(char pattern[KG_PATH_SIZE], const char *path,
                               const kg_container *container, const kg_logger *log) {
    if (container->is_stream)
        return kg_fail(log, KG_INVALID, "only a video in a file can be cut into segments");
    if (kg_path_is_pattern(path))
        av_strlcpy(pattern, path, KG_PATH_SIZE);
    else if (!kg_pattern_beside(pattern, path, kg_path_ending(path)))
        return kg_fail(log, KG_INVALID, "the name of a video is too long");
    return KG_OK;
}

kg_status kg_writer_check_format(const kg_writer_settings *settings, const kg_logger *log) {
    return kg_container_choose(&(kg_container){0}, settings, log);
}

bool kg_writer_parts(const kg_writer_settings *settings, char pattern[KG_PATH_SIZE]) {
    kg_container container;
    return kg_container_choose(&container, settings, NULL) == KG_OK && !container.is_url &&
           kg_container_is(&container, "hls") && kg_pattern_beside(pattern, settings->path, ".ts");
}

// Finds what it can of why the video cannot be written, and touches nothing.
static kg_status check_target(const kg_writer_settings *settings, const kg_logger *log) {
    const char *path = settings->path;
    char pattern[KG_PATH_SIZE];
    kg_container container;
    kg_status status = kg_container_choose(&container, settings, log);
    if (status != KG_OK)
        return status;
    if (strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
        return kg_fail(log, KG_INVALID, "standard output is a terminal; pipe the video somewhere");
    if (settings->segment > 0) { // Segments go on from the highest number, and replace nothing.
        status = find_segments(pattern, path, &container, log);
        return status == KG_OK ? kg_pattern_check(pattern, true, log) : status;
    }
    return KG_OK;
}

static kg_status check(kg_writer *writer, int error) {
    if (error < 0 && !writer->status)
        writer->status = kg_write_failure(writer->shown, error, writer->log);
    return writer->status;
}

static int open_muxer(kg_writer *writer) {
    char name[KG_PATH_SIZE];
    av_strlcpy(name, writer->path, sizeof name);
    if (writer->settings.segment > 0 &&
        !kg_path_numbered(name, writer->path, writer->segment_number++))
        return AVERROR(ENAMETOOLONG);
    kg_output_name(writer->shown, name);
    int error =
        kg_muxer_open(&writer->muxer, name, &writer->container, &writer->settings, &writer->info);
    return error >= 0 && writer->container.is_url ? kg_muxer_start(&writer->muxer) : error;
}

static kg_status set_up(kg_writer *writer, const char *path) {
    kg_writer_settings *settings = &writer->settings;
    kg_status status = check_target(settings, writer->log);
    if (status == KG_OK)
        status = kg_container_choose(&writer->container, settings, writer->log);
    av_strlcpy(writer->path, path, sizeof writer->path);
    settings->path = writer->path;
    if (status == KG_OK && settings->segment > 0) {
        status = find_segments(writer->path, path, &writer->container, writer->log);
        writer->segment_number = kg_pattern_find(writer->path, NULL, NULL) + 1;
    }
    int error = status == KG_OK ? open_muxer(writer) : 0;
    int tracks = writer->info.extras && !settings->mute ? writer->info.extras->track_count : 0;
    if (!status && error >= 0 && writer->muxer.track_count && writer->muxer.track_count < tracks)
        kg_log(writer->log, KG_LOG_WARNING, "%s can hold only the first of the %d sound tracks",
               writer->shown, tracks);
    if (error < 0 && kg_is_stopped(settings->stop))
        return KG_INTERRUPTED;
    return status == KG_OK ? check(writer, error) : status;
}

kg_status kg_writer_open(kg_writer **writer, const kg_writer_settings *settings,
                         const kg_video_info *info, const kg_logger *log) {
    kg_writer *self = *writer = calloc(1, sizeof *self);
    if (!self)
        return kg_out_of_memory(log);
    self->settings = *settings;
    self->info = *info;
    self->info.live |= info->pushed && kg_path_is_url(settings->path);
    self->log = log;
    self->interval = info->rate.numerator ? 1 / av_q2d(kg_av_ratio(info->rate)) : 1 / 25.0;
    kg_status status = set_up(self, settings->path);
    if (status != KG_OK) {
        self->status = status;
        kg_writer_close(writer);
    }
    return status;
}

// A whole file keeps the sound before its first frame. Any other video starts at that frame.
static int begin_muxer(kg_writer *writer, const kg_video_frame *frame) {
    const double priming = 0.1; // Decoders need the packet before the first that is heard.
    kg_muxer *muxer = &writer->muxer;
    int error = muxer->format ? 0 : open_muxer(writer);
    if (error < 0)
        return error;
    bool is_whole = frame->number == 0 && !writer->info.live && muxer->track_count > 0;
    AVRational tick = muxer->encoder.codec->time_base;
    double lead = is_whole ? kg_from_ticks(kg_to_ticks(writer->info.extras->lead, tick), tick) : 0;
    muxer->origin = frame->time - lead;
    muxer->earliest_sound = is_whole ? -priming : 0;
    muxer->sound = &writer->sound;
    if (!writer->sound && frame->ref)
        kg_sound_ref(&writer->sound, frame->ref->sound);
    if (writer->settings.segment > 0 && kg_path_make_folders(muxer->path, writer->log) != KG_OK)
        writer->status = KG_FAILED;
    return muxer->is_started ? 0 : kg_muxer_start(muxer);
}

static int cut_segment(kg_writer *writer, double time) {
    const double length = writer->settings.segment, rounding = 1e-6;
    if (writer->frames == 0)
        writer->segment_end = time + length;
    if (length <= 0 || time + rounding < writer->segment_end)
        return 0;
    writer->segment_end += length * (floor((time + rounding - writer->segment_end) / length) + 1);
    return kg_muxer_close(&writer->muxer, time);
}

static int encode(kg_writer *writer, const kg_picture *picture, const kg_video_frame *frame) {
    const double longest_gap = 3600; // MP4 cannot show one frame for more than a few hours.
    kg_muxer *muxer = &writer->muxer;
    int error = cut_segment(writer, frame->time);
    if (error >= 0 && !muxer->sound)
        error = begin_muxer(writer, frame);
    else if (writer->info.live && frame->time - writer->time > longest_gap)
        muxer->origin += floor(frame->time - writer->time - longest_gap);
    return error < 0 ? error : kg_muxer_write(muxer, picture, frame->time, writer->interval);
}

static bool is_refusal(int error) {
    return error == AVERROR_HTTP_BAD_REQUEST || error == AVERROR_HTTP_UNAUTHORIZED ||
           error == AVERROR_HTTP_FORBIDDEN || error == AVERROR_HTTP_NOT_FOUND ||
           error == AVERROR_HTTP_OTHER_4XX;
}

// A run on a camera outlives its stream's server. Frames are dropped until that is back.
static void publish(kg_writer *writer, const kg_picture *picture, const kg_video_frame *frame) {
    if (kg_seconds() < writer->retry_at)
        return;
    int error = encode(writer, picture, frame);
    if (is_refusal(error) && check(writer, error))
        return;
    if (error >= 0 && writer->pause > 0)
        kg_log(writer->log, KG_LOG_INFO, "sending to %s again", writer->shown);
    if (error < 0 && writer->pause == 0)
        kg_log(writer->log, KG_LOG_WARNING, "cannot send to %s (%s); trying again", writer->shown,
               kg_av_reason(error));
    writer->pause = error < 0 ? kg_back_off(writer->pause) : 0;
    writer->retry_at = kg_seconds() + writer->pause;
    if (error < 0) {
        kg_muxer_close(&writer->muxer, -INFINITY);
        kg_sound_ref(&writer->sound, NULL);
    }
}

kg_status kg_writer_write(kg_writer *writer, const kg_picture *picture,
                          const kg_video_frame *frame) {
    if (writer->status)
        return writer->status;
    if (writer->frames > 0 && frame->signal != KG_SIGNAL_BACK)
        writer->interval = frame->interval > 0 ? frame->interval : frame->time - writer->time;
    bool is_url = writer->container.is_url;
    if (is_url && !writer->info.live) // Its viewers cannot take a file faster than it plays.
        kg_throttle_wait(&writer->throttle, frame->time, writer->settings.stop);
    if (is_url && writer->info.live)
        publish(writer, picture, frame);
    else
        check(writer, encode(writer, picture, frame));
    writer->frames++;
    writer->time = frame->time;
    writer->last_number = frame->number;
    return check(writer, 0);
}

kg_status kg_writer_flush(kg_writer *writer) {
    return check(writer, writer->container.is_url ? 0 : kg_muxer_flush(&writer->muxer));
}

// After the input's last frame, the sound plays out.
static double find_end(const kg_writer *writer) {
    const kg_sound_link *link = writer->sound;
    while (link && link->next)
        link = link->next;
    bool is_last = link && link->start == INFINITY && link->last_frame == writer->last_number;
    return is_last ? INFINITY : writer->time + writer->interval;
}

kg_status kg_writer_close(kg_writer **writer) {
    kg_writer *self = *writer;
    if (!self)
        return KG_OK;
    int error = kg_muxer_close(&self->muxer, find_end(self));
    // A live stream's server may be away at the end too. But it may not refuse.
    bool is_outage = self->container.is_url && self->info.live && !is_refusal(error);
    kg_status status = check(self, is_outage ? 0 : error);
    kg_sound_ref(&self->sound, NULL);
    free(self);
    *writer = NULL;
    return status;
}
