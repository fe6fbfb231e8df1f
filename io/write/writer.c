#include "io/write/writer.h"

#include "common/clock.h"
#include "io/data/destination.h"
#include "io/frame_ref.h"
#include "io/packets.h"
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
    bool has_file;

    kg_muxer muxer;
    kg_sound_link *sound;         // The last link written.
    kg_packet_cursor next_packet; // Open if it may copy.
    AVPacket *packet;
    bool is_rewound;
    double shown_from; // Earlier frames are written only for later ones to be decoded.
    int64_t frames, last_number;
    double time, interval; // Of the latest frame.
    double usual_interval;
    kg_status status;
    kg_throttle throttle;
    double pause, retry_at; // While a live stream's server is away, or the disk is full.
};

static kg_status find_segments(char pattern[KG_PATH_SIZE], const char *path,
                               const kg_container *container, const kg_logger *log) {
    if (container->is_stream)
        return kg_fail(log, KG_INVALID, "only a video in a file can be cut into segments");
    if (kg_path_is_series(path))
        av_strlcpy(pattern, path, KG_PATH_SIZE);
    else if (!kg_pattern_beside(pattern, path, kg_path_ending(path)))
        return kg_fail(log, KG_INVALID, "the name of a video is too long");
    return KG_OK;
}

kg_status kg_writer_check_format(const kg_writer_settings *settings, const kg_logger *log) {
    return kg_container_choose(&(kg_container){0}, settings, log);
}

kg_status kg_writer_segments(const kg_writer_settings *settings, char pattern[KG_PATH_SIZE],
                             const kg_logger *log) {
    kg_container container;
    kg_status status = kg_container_choose(&container, settings, log);
    return status ? status : find_segments(pattern, settings->path, &container, log);
}

bool kg_writer_parts(const kg_writer_settings *settings, char pattern[KG_PATH_SIZE]) {
    kg_container container;
    return kg_container_choose(&container, settings, NULL) == KG_OK && !container.is_url &&
           kg_container_is(&container, "hls") && kg_pattern_beside(pattern, settings->path, ".ts");
}

// A run that outlives a full disk keeps what the file holds. Its segments start again in a while.
static kg_status check(kg_writer *writer, int error) {
    const double pause = 5;
    if (error >= 0 || writer->status)
        return writer->status;
    writer->status = kg_write_failure(writer->shown, error, writer->log);
    if (!writer->status) {
        kg_muxer_close(&writer->muxer, -INFINITY);
        writer->retry_at = writer->settings.segment > 0 ? kg_seconds() + pause : INFINITY;
    }
    return writer->status;
}

static bool name_next_file(kg_writer *writer, char name[KG_PATH_SIZE]) {
    char pattern[KG_PATH_SIZE];
    av_strlcpy(name, writer->path, KG_PATH_SIZE);
    if (writer->settings.segment > 0)
        return kg_path_numbered(name, writer->path, writer->segment_number++) &&
               kg_path_fill_clock(name);
    if (!writer->has_file || writer->container.is_url)
        return true;
    if (!kg_pattern_beside(pattern, writer->path, kg_path_ending(writer->path)) ||
        !kg_path_numbered(name, pattern, kg_pattern_find(pattern, NULL, NULL) + 1))
        return false;
    kg_log(writer->log, KG_LOG_WARNING, "the input is coded in a new way, so %s goes on in %s",
           writer->shown, name);
    return true;
}

static int open_muxer(kg_writer *writer, const AVPacket *first) {
    char name[KG_PATH_SIZE];
    if (!name_next_file(writer, name))
        return AVERROR(ENAMETOOLONG);
    kg_output_name(writer->shown, name);
    writer->has_file = true;
    int error = kg_muxer_open(&writer->muxer, name, first, &writer->container, &writer->settings,
                              &writer->info);
    return error >= 0 && writer->container.is_url ? kg_muxer_start(&writer->muxer) : error;
}

static void warn_of_lost_tracks(const kg_writer *writer) {
    int tracks = writer->info.extras ? writer->info.extras->track_count : 0;
    if (writer->muxer.track_count && writer->muxer.track_count < tracks)
        kg_log(writer->log, KG_LOG_WARNING, "%s can hold only the first of the %d sound tracks",
               writer->shown, tracks);
}

static kg_status set_up(kg_writer *writer, const char *path) {
    kg_writer_settings *settings = &writer->settings;
    kg_status status = kg_container_choose(&writer->container, settings, writer->log);
    if (status)
        return status;
    if (strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
        return kg_fail(writer->log, KG_INVALID,
                       "standard output is a terminal; pipe the video somewhere");
    av_strlcpy(writer->path, path, sizeof writer->path);
    settings->path = writer->path;
    if (settings->segment > 0) { // Segments go on from the highest number, and replace nothing.
        if ((status = find_segments(writer->path, path, &writer->container, writer->log)))
            return status;
        writer->segment_number = kg_pattern_find(writer->path, NULL, NULL) + 1;
    }
    if (settings->copies && writer->info.packets && kg_container_takes_copy(&writer->container)) {
        kg_packet_cursor_open(&writer->next_packet, writer->info.packets);
        return (writer->packet = av_packet_alloc()) ? KG_OK : kg_out_of_memory(writer->log);
    }
    int error = open_muxer(writer, NULL);
    if (error >= 0)
        warn_of_lost_tracks(writer);
    return error < 0 && kg_is_stopped(settings->stop) ? KG_INTERRUPTED : check(writer, error);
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
    self->shown_from = -INFINITY;
    self->interval = self->usual_interval =
        info->rate.numerator ? 1 / av_q2d(kg_av_ratio(info->rate)) : 1 / 25.0;
    kg_status status = set_up(self, settings->path);
    if (status != KG_OK) {
        self->status = status;
        kg_writer_close(writer);
    }
    return status;
}

double kg_writer_rewind(kg_writer *writer, int64_t packet, kg_sound_link *sound, double start,
                        double wanted) {
    kg_packet_cursor_move(&writer->next_packet, packet);
    kg_sound_ref(&writer->sound, sound);
    writer->is_rewound = true;
    // An ordinary MP4 can say where to begin showing. Players differ on one in fragments.
    if (!writer->info.live && kg_container_is_mp4(&writer->container))
        writer->shown_from = fmax(wanted, 0);
    return fmax(start, writer->shown_from);
}

// A whole file keeps the sound before its first frame. Any other video starts at that frame.
static int begin_muxer(kg_writer *writer, const kg_video_frame *frame, const AVPacket *first) {
    const double priming = 0.1; // Decoders need the packet before the first that is heard.
    kg_muxer *muxer = &writer->muxer;
    int error = muxer->format ? 0 : open_muxer(writer, first);
    if (error < 0)
        return error;
    bool is_whole = frame->number == 0 && !writer->info.live && muxer->track_count > 0;
    AVRational tick = first ? KG_PACKET_TICK : muxer->encoder.codec->time_base;
    double lead = is_whole ? kg_from_ticks(kg_to_ticks(writer->info.extras->lead, tick), tick) : 0;
    muxer->origin =
        (first ? fmax(kg_from_ticks(first->pts, tick), writer->shown_from) : frame->time) - lead;
    muxer->earliest_sound = is_whole ? -priming : 0;
    muxer->sound = &writer->sound;
    if (!writer->sound && frame->ref)
        kg_sound_ref(&writer->sound, frame->ref->sound);
    if (writer->settings.segment > 0 && (error = kg_path_try_folders(muxer->path)))
        return AVERROR(error);
    return muxer->is_started ? 0 : kg_muxer_start(muxer);
}

static int cut_segment(kg_writer *writer, double time) {
    const double length = writer->settings.segment, rounding = 1e-5;
    if (length <= 0 || time + rounding < writer->segment_end)
        return 0;
    writer->segment_end += length * (floor((time + rounding - writer->segment_end) / length) + 1);
    return kg_muxer_close(&writer->muxer, time);
}

// A copy can start only at a key frame, so a live one is cut there.
static int copy_packet(kg_writer *writer, const kg_video_frame *frame, AVPacket *packet) {
    kg_muxer *muxer = &writer->muxer;
    bool is_key = packet->flags & AV_PKT_FLAG_KEY;
    if (packet->pts == AV_NOPTS_VALUE)
        return 0;
    double time = kg_from_ticks(packet->pts, KG_PACKET_TICK);
    int error = is_key && writer->info.live ? cut_segment(writer, time) : 0;
    if (error >= 0 && muxer->first && kg_packet_codec(packet) != kg_packet_codec(muxer->first))
        error = kg_muxer_close(muxer, writer->time + writer->interval);
    if (error >= 0 && !muxer->first && is_key)
        error = begin_muxer(writer, frame, packet);
    // A frame that is shown before the first key frame depends on what is not in the file.
    if (error < 0 || !muxer->first || packet->pts < muxer->first->pts)
        return error;
    return kg_muxer_copy(muxer, packet, fmin(writer->interval, writer->usual_interval));
}

static int copy(kg_writer *writer, const kg_video_frame *frame) {
    int error = 0;
    for (int64_t i = writer->next_packet.number; i <= frame->packet && error >= 0; i++) {
        error = kg_packet_cursor_get(&writer->next_packet, i, writer->packet);
        if (error >= 0)
            error = copy_packet(writer, frame, writer->packet);
        av_packet_unref(writer->packet);
    }
    return error;
}

// A file's segments and pieces hold exactly their frames. So they are copied only from a key frame,
// and not if frames are reordered, since then a packet may need one beyond the end.
static bool starts_as_copy(kg_writer *writer, const kg_video_frame *frame) {
    if (!writer->packet || !frame->packet)
        return false;
    if (writer->info.live || writer->is_rewound)
        return true;
    AVPacket *own = writer->packet;
    if (frame->packet < writer->next_packet.number ||
        kg_packet_cursor_get(&writer->next_packet, frame->packet, own) < 0)
        return false;
    bool is_cut = writer->settings.segment > 0 || writer->settings.is_piece;
    bool can_start =
        own->flags & AV_PKT_FLAG_KEY && !(is_cut && kg_packet_codec(own)->video_delay > 0);
    av_packet_unref(own);
    kg_packet_cursor_move(&writer->next_packet, frame->packet);
    return can_start;
}

static int record(kg_writer *writer, const kg_picture *picture, const kg_video_frame *frame) {
    const double longest_gap = 3600; // MP4 cannot show one frame for more than a few hours.
    kg_muxer *muxer = &writer->muxer;
    int error = muxer->first && !frame->packet
                    ? kg_muxer_close(muxer, writer->time + writer->interval)
                : muxer->first && writer->info.live ? 0
                                                    : cut_segment(writer, frame->time);
    if (error < 0)
        return error;
    if (muxer->sound && writer->info.live && frame->time - writer->time > longest_gap)
        muxer->origin += floor(frame->time - writer->time - longest_gap);
    if (muxer->first || (!muxer->sound && starts_as_copy(writer, frame)))
        return copy(writer, frame);
    error = muxer->sound ? 0 : begin_muxer(writer, frame, NULL);
    return error < 0 ? error : kg_muxer_write(muxer, picture, frame->time, writer->interval);
}

static bool is_refusal(int error) {
    return error == AVERROR_HTTP_BAD_REQUEST || error == AVERROR_HTTP_UNAUTHORIZED ||
           error == AVERROR_HTTP_FORBIDDEN || error == AVERROR_HTTP_NOT_FOUND ||
           error == AVERROR_HTTP_OTHER_4XX;
}

// A run on a camera outlives its stream's server. Frames are dropped until that is back.
static void publish(kg_writer *writer, const kg_picture *picture, const kg_video_frame *frame) {
    int error = record(writer, picture, frame);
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
    if (writer->frames == 0)
        writer->segment_end = frame->time + writer->settings.segment;
    if (kg_seconds() < writer->retry_at)
        kg_sound_ref(&writer->sound, NULL);
    else if (is_url && writer->info.live)
        publish(writer, picture, frame);
    else
        check(writer, record(writer, picture, frame));
    if (writer->packet)
        kg_packet_cursor_move(&writer->next_packet, frame->packet + 1);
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
    kg_packet_cursor_close(&self->next_packet);
    av_packet_free(&self->packet);
    free(self);
    *writer = NULL;
    return status;
}
