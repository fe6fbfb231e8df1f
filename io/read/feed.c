#include "io/read/feed.h"

#include "common/clock.h"
#include "io/read/device_name.h"
#include "io/system/redact.h"
#include "io/system/wait.h"

#include <unistd.h>

// Fine enough for times that come from a clock, and the same for every connection.
static const AVRational live_tick = {1, 90000};

kg_status kg_feed_fail(const kg_feed *feed, int error) {
    if (kg_is_stopped(feed->settings.stop))
        return KG_INTERRUPTED;
    return kg_fail(feed->log, KG_FAILED, "cannot read %s: %s", feed->name, kg_av_reason(error));
}

kg_status kg_feed_open(kg_feed *feed) {
    const char *input = feed->settings.input;
    bool is_standard = strcmp(input, "-") == 0;
    kg_redact(feed->name, sizeof feed->name, is_standard ? "standard input" : input);
    if (is_standard && isatty(STDIN_FILENO))
        return kg_fail(feed->log, KG_INVALID, "standard input is a terminal; pipe a video into it");
    if (!(feed->frame = av_frame_alloc()))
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
    av_frame_free(&feed->frame);
}

// A seek may have to be undone, so the input must be one that can be read twice.
static bool can_seek(const kg_feed *feed) {
    const kg_demuxer *demuxer = &feed->decoder.demuxer;
    return feed->seeks && feed->settings.start > 0 && !demuxer->is_live &&
           (demuxer->origin == KG_FROM_FILE || demuxer->is_finite) &&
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
    if (error >= 0 && can_seek(feed))
        error = kg_seeker_open(&feed->seeker, &feed->decoder, feed->settings.warm_up);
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

static int64_t ticks_to_start(const kg_feed *feed) {
    if (feed->frame_clock.count == 0)
        return 0;
    double seconds = feed->settings.start - KG_TIME_ROUNDING - feed->time;
    return llrint(fmin(ceil(seconds / av_q2d(feed->tick)), 0x1p62));
}

static int decode(kg_feed *feed) {
    av_frame_unref(feed->frame);
    if (feed->series.count) {
        kg_image_series_approach(&feed->series, ticks_to_start(feed), feed->settings.warm_up);
        return kg_image_series_next(&feed->series, feed->frame, feed->log);
    }
    int error = feed->decoder.codec ? 0 : connect_decoder(feed);
    if (error >= 0 && feed->seeker.decoder)
        return kg_seeker_next(&feed->seeker, ticks_to_start(feed), FFMAX(feed->frame_clock.step, 1),
                              feed->frame, feed->sound);
    return error < 0 ? error : kg_decoder_next(&feed->decoder, feed->frame, feed->sound);
}

// Waiting cannot cure these, so at the start they are reported at once.
static bool is_mistake(int error) {
    static const int mistakes[] = {
        AVERROR_HTTP_UNAUTHORIZED, AVERROR_HTTP_FORBIDDEN,    AVERROR_PROTOCOL_NOT_FOUND,
        AVERROR_DEMUXER_NOT_FOUND, AVERROR_DECODER_NOT_FOUND, AVERROR(EINVAL),
        AVERROR(EACCES),           KG_ERROR_CERTIFICATE,      KG_ERROR_UNVERIFIABLE,
        KG_ERROR_PASSWORD,         KG_ERROR_TOO_LARGE,        KG_ERROR_FORBIDDEN_LINK,
        KG_ERROR_NO_VIDEO,         KG_ERROR_UNSEEKABLE,       KG_ERROR_CAMERA_MODE};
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
    if (feed->frame_clock.count > 0) // A download that reaches its end is over.
        return feed->is_live && !(demuxer->is_finite && error == AVERROR_EOF);
    if (is_mistake(error))
        return false;
    if (feed->settings.live || demuxer->video)
        return feed->settings.live || demuxer->is_live;
    // A relay answers "not found" until its camera connects. A web server means it.
    bool is_wrong_page = kg_url_has_scheme(feed->settings.input, "http,https") &&
                         (error == AVERROR_HTTP_NOT_FOUND || error == AVERROR_INVALIDDATA);
    return demuxer->origin == KG_FROM_NETWORK && !is_wrong_page &&
           kg_reader_seems_live(&feed->settings);
}

static AVRational choose_rate(const kg_feed *feed) {
    const kg_demuxer *demuxer = &feed->decoder.demuxer;
    const AVRational usual = {25, 1};
    if (feed->settings.rate > 0 && (feed->series.count || demuxer->is_unstamped))
        return av_d2q(feed->settings.rate, 100000);
    if (feed->series.count)
        return feed->series.interval > 0 ? av_d2q(1 / feed->series.interval, INT_MAX) : usual;
    AVRational stated = kg_demuxer_rate(demuxer), coded = feed->decoder.codec->framerate;
    bool has_coded = coded.num > 0 && coded.den > 0 && av_q2d(coded) <= 240;
    if (has_coded && (demuxer->is_unstamped || stated.num == 0))
        return coded;
    return stated.num ? stated : usual;
}

static double find_duration(const kg_feed *feed) {
    const kg_demuxer *demuxer = &feed->decoder.demuxer;
    if (feed->series.count)
        return feed->series.count / av_q2d(feed->rate);
    if (demuxer->video->duration > 0)
        return kg_from_ticks(demuxer->video->duration, demuxer->video->time_base);
    return demuxer->format->duration > 0 ? (double)demuxer->format->duration / AV_TIME_BASE : 0;
}

static double find_lead(const kg_feed *feed) {
    const kg_demuxer *demuxer = &feed->decoder.demuxer;
    const double longest = 600; // Beyond this the two clocks have nothing to do with each other.
    int64_t start = demuxer->format->start_time, first = feed->frame->best_effort_timestamp;
    if (start == AV_NOPTS_VALUE || first == AV_NOPTS_VALUE)
        return 0;
    double lead = kg_from_ticks(first, demuxer->video->time_base) - (double)start / AV_TIME_BASE;
    return lead > 0 && lead < longest ? lead : 0;
}

static void describe(kg_feed *feed) {
    const kg_demuxer *demuxer = &feed->decoder.demuxer;
    feed->is_live = feed->settings.live || demuxer->is_live;
    feed->is_stored = feed->series.count || demuxer->is_stored;
    feed->rate = choose_rate(feed);
    feed->tick = !feed->is_stored && feed->is_live             ? live_tick
                 : feed->series.count || demuxer->is_unstamped ? av_inv_q(feed->rate)
                                                               : demuxer->video->time_base;
    bool is_first_reading = feed->seeks;
    if (is_first_reading && feed->settings.rate > 0 && !feed->series.count &&
        !demuxer->is_unstamped && demuxer->origin != KG_FROM_DEVICE)
        kg_log(feed->log, KG_LOG_WARNING,
               "%s has its own times, so the rate is ignored; for slow motion or time lapse, give "
               "--capture-rate",
               feed->name);
    feed->duration = find_duration(feed);
    feed->frame_clock.step = FFMAX(av_rescale_q(1, av_inv_q(feed->rate), feed->tick), 1);
    if (feed->extras.track_count && !feed->is_live)
        feed->extras.lead = find_lead(feed);
}

static int64_t find_timestamp(const kg_feed *feed, double arrival) {
    const kg_demuxer *demuxer = &feed->decoder.demuxer;
    int64_t stamp = feed->frame->best_effort_timestamp;
    if (feed->series.count)
        return stamp;
    if (demuxer->is_unstamped) {
        bool by_clock = feed->is_live && !feed->is_stored && feed->settings.rate <= 0;
        return by_clock ? kg_to_ticks(arrival, feed->tick) : AV_NOPTS_VALUE;
    }
    return stamp == AV_NOPTS_VALUE ? stamp
                                   : av_rescale_q(stamp, demuxer->video->time_base, feed->tick);
}

// A camera's clock can be reset or stepped while it runs.
static bool has_jumped(const kg_feed *feed, int64_t stamp, double waited) {
    const double most_back = 1, most_ahead = 10;
    if (!feed->is_live || feed->duration > 0 || !feed->frame_clock.anchored ||
        stamp == AV_NOPTS_VALUE)
        return false;
    double step = kg_from_ticks(stamp, feed->tick) +
                  kg_from_ticks(feed->frame_clock.offset, feed->tick) - feed->time;
    return step < -most_back || step > waited + most_ahead;
}

static void stamp_frame(kg_feed *feed, kg_video_frame *stamp) {
    kg_frame_clock *frame_clock = &feed->frame_clock;
    if (frame_clock->count == 0)
        describe(feed);
    double arrival = feed->series.count ? kg_seconds() : feed->decoder.arrival;
    double waited = arrival - feed->arrival;
    int64_t timestamp = find_timestamp(feed, arrival);
    if (frame_clock->count > 0 && (feed->is_lost || has_jumped(feed, timestamp, waited)))
        kg_frame_clock_break(frame_clock, kg_to_ticks(waited, feed->tick));
    double time = kg_from_ticks(kg_frame_clock_add(frame_clock, timestamp), feed->tick);
    // An image's number is its place, so that no earlier one has to be read to know it.
    *stamp = (kg_video_frame){
        .number = feed->series.count ? frame_clock->time : frame_clock->count - 1,
        .time = time,
        .interval = frame_clock->count > 1 ? time - feed->time : 1 / av_q2d(feed->rate),
        .arrival = arrival,
        .signal = feed->is_lost ? KG_SIGNAL_BACK : KG_SIGNAL_STEADY};
    feed->time = time;
    feed->arrival = arrival;
    if (feed->sound && frame_clock->anchored)
        kg_sound_link_up(feed->sound, kg_from_ticks(frame_clock->offset, feed->tick), time);
}

static void report_loss(kg_feed *feed, kg_video_frame *stamp, const char *reason) {
    kg_log(feed->log, KG_LOG_WARNING, "no signal from %s (%s); waiting for it", feed->name, reason);
    feed->is_lost = true;
    *stamp =
        (kg_video_frame){.number = feed->frame_clock.count,
                         .time = kg_from_ticks(feed->frame_clock.time + feed->frame_clock.step,
                                               feed->frame_clock.count ? feed->tick : live_tick),
                         .signal = KG_SIGNAL_LOST};
}

static void give_frame(kg_feed *feed, kg_video_frame *stamp) {
    stamp_frame(feed, stamp);
    if (feed->is_lost)
        kg_log(feed->log, KG_LOG_INFO, "the signal from %s is back", feed->name);
    if (feed->decoder.frames > 1)
        feed->pause = 0;
    feed->is_lost = feed->holds_frame = false;
}

static void warn_of_damage(kg_feed *feed) {
    if (!feed->decoder.damaged || feed->has_warned || kg_is_stopped(feed->settings.stop))
        return;
    feed->has_warned = true;
    kg_log(feed->log, KG_LOG_WARNING, "%s has damaged frames, the first near frame %" PRId64,
           feed->name, feed->frame_clock.count);
}

// A pipe cannot be reopened, so its silence is known only when it ends.
static bool follows_silence(const kg_feed *feed, double asked) {
    return feed->is_live && !feed->is_stored && feed->decoder.demuxer.origin == KG_FROM_PIPE &&
           feed->decoder.arrival - asked > kg_timeout_of(&feed->settings);
}

kg_status kg_feed_next(kg_feed *feed, kg_video_frame *stamp) {
    while (!feed->holds_frame) {
        double asked = kg_seconds();
        int error = decode(feed);
        if (error == KG_ERROR_BAD_SEEK) {
            feed->seeks = false;
            return KG_FAILED;
        }
        if (error >= 0 || !feed->is_live)
            warn_of_damage(feed);
        if (error >= 0 && follows_silence(feed, asked)) {
            feed->holds_frame = true;
            report_loss(feed, stamp, kg_av_reason(AVERROR_EXIT));
            return KG_OK;
        }
        if (error >= 0)
            break;
        if (!is_outage(feed, error))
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
