#include "io/read/feed.h"

#include "common/clock.h"
#include "io/read/device_name.h"
#include "io/system/redact.h"
#include "io/system/wait.h"

#include <unistd.h>

kg_status kg_feed_fail(const kg_feed *feed, int error) {
    if (kg_is_stopped(feed->settings.stop))
        return KG_INTERRUPTED;
    return kg_fail(feed->log, KG_FAILED, "cannot read %s: %s", feed->name, kg_av_reason(error));
}

kg_status kg_feed_open(kg_feed *feed) {
    const char *input = feed->settings.input;
    bool is_standard = strcmp(input, "-") == 0;
    kg_redact_name(feed->name, sizeof feed->name, is_standard ? "standard input" : input);
    if (is_standard && isatty(STDIN_FILENO))
        return kg_fail(feed->log, KG_INVALID, "standard input is a terminal; pipe a video into it");
    if (!(feed->frame = av_frame_alloc()) ||
        (feed->settings.copies && !(feed->copies = kg_packets_open())))
        return kg_out_of_memory(feed->log);
    bool is_image_series = !kg_is_set(feed->settings.format) && kg_is_image_series(input);
    return is_image_series ? kg_image_series_open(&feed->series, &feed->settings, feed->log)
                           : KG_OK;
}

void kg_feed_close(kg_feed *feed) {
    kg_seeker_close(&feed->seeker);
    kg_decoder_close(&feed->decoder);
    kg_image_series_close(&feed->series);
    kg_sound_close(&feed->sound);
    kg_packets_close(&feed->copies);
    av_frame_free(&feed->frame);
    while (feed->ahead_count)
        av_frame_free(&feed->ahead[--feed->ahead_count]);
}

// Then its frames may share timestamps, and be counted in other ticks.
static bool may_outrun_clock(const kg_demuxer *demuxer) {
    double rate = av_q2d(kg_demuxer_rate(demuxer));
    return rate > KG_FASTEST_USUAL_RATE && rate * av_q2d(demuxer->video->time_base) > 0.99;
}

// A seek may have to be undone, so the input must be one that can be read twice.
static bool can_seek(const kg_feed *feed) {
    const kg_demuxer *demuxer = &feed->decoder.demuxer;
    return feed->seeks && feed->settings.start > 0 && !demuxer->is_live &&
           (demuxer->origin == KG_FROM_FILE || demuxer->is_finite) && !may_outrun_clock(demuxer) &&
           kg_scan_applies(demuxer->video->codecpar->codec_id);
}

static int connect_decoder(kg_feed *feed) {
    if (feed->is_lost) {
        feed->pause = kg_back_off(feed->pause);
        if (!kg_wait_until(feed->last_attempt + feed->pause, feed->settings.stop))
            return AVERROR_EXIT;
    }
    feed->last_attempt = kg_seconds();
    int error = kg_decoder_open(&feed->decoder, feed->settings.input, &feed->settings);
    if (error >= 0 && feed->frame_clock.count > 0 && feed->duration == 0 &&
        feed->decoder.demuxer.is_finite)
        return AVERROR_EOF; // The broadcast is over, and this is its recording.
    const AVStream *video = feed->decoder.demuxer.video;
    if (error >= 0 && (feed->decoder.copies = feed->copies))
        error = kg_packets_connect(feed->copies, video->codecpar, video->time_base);
    if (error >= 0 && can_seek(feed))
        error = kg_seeker_open(&feed->seeker, &feed->decoder, feed->settings.warm_up);
    if (error >= 0 && !feed->is_live)
        kg_timecode_read(feed->extras.timecode, feed->decoder.demuxer.format, video);
    if (error < 0 || !feed->settings.sound)
        return error;
    AVFormatContext *format = feed->decoder.demuxer.format;
    if (feed->frame_clock.count == 0) {
        kg_sound_close(&feed->sound);
        if (!(feed->sound = kg_sound_open(format, &feed->extras)))
            return AVERROR(ENOMEM);
    }
    kg_sound_connect(feed->sound, format);
    return 0;
}

// From the frame that was decoded last.
static int64_t ticks_to_start(const kg_feed *feed, bool looks_ahead) {
    const kg_frame_clock *frame_clock = &feed->frame_clock;
    if (frame_clock->count == 0)
        return 0;
    double seconds = feed->settings.start - KG_TIME_ROUNDING - feed->time;
    int64_t ticks = llrint(fmin(ceil(seconds / av_q2d(feed->tick)), 0x1p61));
    if (!looks_ahead)
        return ticks;
    const AVFrame *last = feed->ahead_count ? feed->ahead[feed->ahead_count - 1] : feed->frame;
    return ticks - FFMAX(kg_frame_clock_distance(frame_clock, last->best_effort_timestamp),
                         (feed->ahead_count + 1) * frame_clock->interval);
}

static int decode(kg_feed *feed, AVFrame *frame) {
    int64_t distance = ticks_to_start(feed, frame != feed->frame);
    av_frame_unref(frame);
    if (feed->series.count) {
        kg_image_series_approach(&feed->series, distance, feed->settings.warm_up);
        return kg_image_series_next(&feed->series, frame, feed->log);
    }
    int error = feed->decoder.codec ? 0 : connect_decoder(feed);
    if (error >= 0 && feed->seeker.decoder)
        return kg_seeker_next(&feed->seeker, distance, FFMAX(feed->frame_clock.interval, 1), frame,
                              feed->sound);
    return error < 0 ? error : kg_decoder_next(&feed->decoder, frame, feed->sound);
}

void kg_feed_look_ahead(kg_feed *feed, int count) {
    while (feed->ahead_count < count && feed->ending >= 0) {
        AVFrame *frame = av_frame_alloc();
        feed->ending = frame ? decode(feed, frame) : AVERROR(ENOMEM);
        if (feed->ending < 0)
            av_frame_free(&frame);
        else
            feed->ahead[feed->ahead_count++] = frame;
    }
}

static int take_next(kg_feed *feed) {
    if (!feed->ahead_count)
        return feed->ending < 0 ? feed->ending : decode(feed, feed->frame);
    av_frame_free(&feed->frame);
    feed->frame = feed->ahead[0];
    memmove(feed->ahead, feed->ahead + 1, --feed->ahead_count * sizeof(AVFrame *));
    return 0;
}

// Waiting cannot cure these, so at the start they are reported at once.
static bool is_mistake(int error) {
    static const int mistakes[] = {
        AVERROR_HTTP_UNAUTHORIZED, AVERROR_HTTP_FORBIDDEN,    AVERROR_PROTOCOL_NOT_FOUND,
        AVERROR_DEMUXER_NOT_FOUND, AVERROR_DECODER_NOT_FOUND, AVERROR(EINVAL),
        AVERROR(EACCES),           KG_ERROR_CERTIFICATE,      KG_ERROR_UNVERIFIABLE,
        KG_ERROR_PASSWORD,         KG_ERROR_TOO_LARGE,        KG_ERROR_FORBIDDEN_LINK,
        KG_ERROR_NO_VIDEO,         KG_ERROR_UNSEEKABLE,       KG_ERROR_CAMERA_MODE,
        KG_ERROR_NO_SPOOL};
    for (size_t i = 0; i < FF_ARRAY_ELEMS(mistakes); i++)
        if (error == mistakes[i])
            return true;
    return false;
}

bool kg_reader_seems_live(const kg_reader_settings *settings) {
    const char *input = settings->input;
    char path[KG_PATH_SIZE];
    if (settings->live || kg_device_driver(input, path))
        return true;
    if (!kg_path_is_url(input))
        return false;
    av_url_split(NULL, 0, NULL, 0, NULL, 0, NULL, path, sizeof path, input);
    path[strcspn(path, "?#")] = '\0';
    return !kg_url_has_scheme(input, "http,https") ||
           !av_match_ext(path, "mp4,m4v,mov,mkv,webm,avi,mpg,mpeg,wmv,gif,y4m,ogv");
}

static bool is_outage(const kg_feed *feed, int error) {
    const kg_demuxer *demuxer = &feed->decoder.demuxer;
    bool can_return = demuxer->origin == KG_FROM_NETWORK || demuxer->origin == KG_FROM_DEVICE;
    if (!can_return || kg_is_stopped(feed->settings.stop))
        return false;
    bool is_over = error == AVERROR_EOF &&
                   (demuxer->is_finite || (demuxer->is_unsized_body && demuxer->video));
    if (feed->frame_clock.count > 0)
        return feed->is_live && !is_over;
    if (is_mistake(error) || (demuxer->is_finite && !feed->settings.live))
        return false;
    if (feed->settings.live || demuxer->video)
        return feed->settings.live || demuxer->is_live;
    // A relay answers "not found" until its camera connects. A web server means it.
    bool is_wrong_page = kg_url_has_scheme(feed->settings.input, "http,https") &&
                         (error == AVERROR_HTTP_NOT_FOUND || error == AVERROR_INVALIDDATA);
    return demuxer->origin == KG_FROM_NETWORK && !is_wrong_page &&
           kg_reader_seems_live(&feed->settings);
}

static void report_loss(kg_feed *feed, kg_video_frame *stamp, const char *reason) {
    kg_log(feed->log, KG_LOG_WARNING, "no signal from %s (%s); waiting for it", feed->name, reason);
    feed->is_lost = true;
    const kg_frame_clock *frame_clock = &feed->frame_clock;
    *stamp = (kg_video_frame){.number = frame_clock->count, .signal = KG_SIGNAL_LOST};
    if (frame_clock->count)
        stamp->time = kg_from_ticks(frame_clock->time + frame_clock->interval, feed->tick);
}

static void give_frame(kg_feed *feed, kg_video_frame *stamp) {
    kg_feed_stamp(feed, stamp);
    if (feed->is_lost)
        kg_log(feed->log, KG_LOG_INFO, "the signal from %s is back", feed->name);
    if (feed->decoder.frames > 1)
        feed->pause = 0;
    feed->is_lost = feed->frame_waits = false;
}

static void warn_of_damage(kg_feed *feed) {
    if (!feed->decoder.damaged || feed->has_warned || kg_is_stopped(feed->settings.stop))
        return;
    feed->has_warned = true;
    kg_log(feed->log, KG_LOG_WARNING, "%s has damaged frames, the first near frame %" PRId64,
           feed->name, feed->frame_clock.count);
}

kg_status kg_feed_conclude(kg_feed *feed) {
    const kg_missing *missing = &feed->decoder.missing;
    double rate = av_q2d(feed->rate);
    // A damaged timestamp may claim any gap.
    double seconds = fmin(missing->seconds, feed->duration > 0 ? feed->duration : INFINITY);
    double frames = feed->series.missing + (double)missing->failures + ceil(seconds * rate - 0.5);
    // Reading has run a little past the end that was asked for, unless the input ended first.
    bool lies_beyond = !feed->series.count &&
                       feed->frame->best_effort_timestamp != AV_NOPTS_VALUE &&
                       missing->from >= kg_feed_own_time(feed) && !feed->has_ended;
    int absent = feed->decoder.demuxer.absent_files;
    if (absent)
        kg_log(feed->log, KG_LOG_WARNING, "%s is incomplete: %d of its files %s absent or empty",
               feed->name, absent, absent == 1 ? "is" : "are");
    if ((!feed->series.missing && !kg_is_any_missing(missing)) || lies_beyond ||
        (feed->is_live && !feed->is_stored))
        return absent ? KG_INCOMPLETE : KG_END;
    char amount[128] = "";
    frames = fmax(frames, !missing->lacks_end);
    if (frames > 0)
        snprintf(amount, sizeof amount, "%s%.0f frame%s (%.3g s)%s",
                 feed->series.count ? "" : "about ", frames, frames == 1 ? "" : "s", frames / rate,
                 missing->lacks_end ? " and " : "");
    char end[64] = "";
    if (missing->lacks_end)
        snprintf(end, sizeof end, "all that follows %.3f s", feed->time);
    kg_log(feed->log, KG_LOG_WARNING, "%s is incomplete: %s%s could not be read", feed->name,
           amount, end);
    return KG_INCOMPLETE;
}

// A pipe cannot be reopened, so its silence is known only when it ends.
static bool follows_silence(const kg_feed *feed, double asked) {
    return feed->is_live && !feed->is_stored && feed->decoder.demuxer.origin == KG_FROM_PIPE &&
           feed->decoder.arrival - asked > kg_timeout_of(&feed->settings);
}

kg_status kg_feed_next(kg_feed *feed, kg_video_frame *stamp) {
    while (!feed->frame_waits) {
        double asked = kg_seconds();
        int error = take_next(feed);
        if (error == KG_ERROR_BAD_SEEK) {
            feed->seeks = false;
            return KG_FAILED;
        }
        if (error >= 0 || !feed->is_live)
            warn_of_damage(feed);
        if (error >= 0 && follows_silence(feed, asked)) {
            feed->frame_waits = true;
            report_loss(feed, stamp, kg_av_reason(AVERROR_EXIT));
            return KG_OK;
        }
        if (error >= 0)
            break;
        feed->has_ended = !is_outage(feed, error);
        if (feed->has_ended)
            return error == AVERROR_EOF && feed->frame_clock.count &&
                           !kg_is_stopped(feed->settings.stop)
                       ? KG_END
                       : kg_feed_fail(feed, error == AVERROR_EOF ? KG_ERROR_NO_FRAMES : error);
        kg_decoder_close(&feed->decoder);
        if (!feed->is_lost) {
            report_loss(feed, stamp, kg_av_reason(error));
            return KG_OK;
        }
    }
    give_frame(feed, stamp);
    return KG_OK;
}
