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

// Matroska's milliseconds cannot tell apart the frames of a faster camera.
static bool has_coarse_clock(const kg_demuxer *demuxer) {
    return av_cmp_q(kg_demuxer_rate(demuxer), av_inv_q(demuxer->video->time_base)) > 0;
}

// A seek may have to be undone, so the input must be one that can be read twice.
static bool can_seek(const kg_feed *feed) {
    const kg_demuxer *demuxer = &feed->decoder.demuxer;
    return feed->seeks && feed->settings.start > 0 && !demuxer->is_live &&
           (demuxer->origin == KG_FROM_FILE || demuxer->is_finite) && !has_coarse_clock(demuxer) &&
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

static void look_ahead(kg_feed *feed, int count) {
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

// Whether its timestamps can be checked against later ones, which a live input cannot wait for.
static bool can_look_ahead(const kg_feed *feed) {
    return !feed->series.count && !feed->decoder.demuxer.is_unstamped && !feed->is_live;
}

// Frames a second over the first few, or 0.
static double measure_rate(kg_feed *feed) {
    if (can_look_ahead(feed))
        look_ahead(feed, KG_MOST_LOOK_AHEAD - 1);
    int count = feed->ahead_count;
    int64_t first = feed->frame->best_effort_timestamp;
    int64_t last = count ? feed->ahead[count - 1]->best_effort_timestamp : first;
    if (first == AV_NOPTS_VALUE || last <= first)
        return 0;
    return count / kg_from_ticks(av_sat_sub64(last, first), feed->decoder.demuxer.video->time_base);
}

static AVRational choose_rate(kg_feed *feed) {
    const kg_demuxer *demuxer = &feed->decoder.demuxer;
    const AVRational usual = {25, 1};
    if (feed->settings.rate > 0 && (feed->series.count || demuxer->is_unstamped))
        return kg_av_rate(feed->settings.rate);
    if (feed->series.count)
        return feed->series.interval > 0 ? kg_av_rate(1 / feed->series.interval) : usual;
    AVRational stated = kg_demuxer_rate(demuxer), coded = feed->decoder.codec->framerate;
    bool has_coded = coded.num > 0 && coded.den > 0;
    if (has_coded && av_q2d(coded) < 1000 && (demuxer->is_unstamped || stated.num == 0))
        stated = coded;
    if (stated.num && av_q2d(stated) <= KG_FASTEST_USUAL_RATE)
        return stated;
    double measured = measure_rate(feed);
    if (measured <= 0)
        return stated.num && (av_q2d(stated) < 1000 || has_coarse_clock(demuxer)) ? stated : usual;
    return stated.num && measured > av_q2d(stated) / 1.25
               ? stated
               : kg_av_rate(av_clipd(measured, 1e-6, 1e6));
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
    feed->tick = !feed->is_stored && feed->is_live ? live_tick
                 : feed->series.count || demuxer->is_unstamped || has_coarse_clock(demuxer)
                     ? av_inv_q(feed->rate)
                     : demuxer->video->time_base;
    bool is_first_reading = feed->seeks;
    if (is_first_reading && feed->settings.rate > 0 && !feed->series.count &&
        !demuxer->is_unstamped && demuxer->origin != KG_FROM_DEVICE)
        kg_log(feed->log, KG_LOG_WARNING,
               "%s has its own times, so the rate is ignored; for slow motion or time lapse, give "
               "--capture-rate",
               feed->name);
    feed->duration = find_duration(feed);
    feed->frame_clock.interval = FFMAX(av_rescale_q(1, av_inv_q(feed->rate), feed->tick), 1);
    if (feed->extras.track_count && !feed->is_live)
        feed->extras.lead = find_lead(feed);
}

static int64_t find_timestamp(const kg_feed *feed, const AVFrame *frame, double arrival) {
    const kg_demuxer *demuxer = &feed->decoder.demuxer;
    int64_t stamp = frame->best_effort_timestamp;
    if (feed->series.count)
        return stamp;
    if (demuxer->is_unstamped) {
        bool by_clock = feed->is_live && !feed->is_stored && feed->settings.rate <= 0;
        return by_clock ? kg_to_ticks(arrival, feed->tick) : AV_NOPTS_VALUE;
    }
    return stamp == AV_NOPTS_VALUE ? stamp
                                   : av_rescale_q(stamp, demuxer->video->time_base, feed->tick);
}

// Of the latest frame, by its own timestamp.
static double own_time_of(const kg_feed *feed) {
    return kg_from_ticks(feed->frame->best_effort_timestamp,
                         feed->decoder.demuxer.video->time_base);
}

// The longest gap before the frame that is real time, in seconds.
static double longest_gap(const kg_feed *feed) {
    const double at_an_end = 600; // There a stray stamp has only one neighbour to give it away.
    const kg_demuxer *demuxer = &feed->decoder.demuxer;
    bool ends_hole = feed->decoder.missing.gap_end &&
                     fabs(own_time_of(feed) - feed->decoder.missing.gap_end) < 1;
    if (demuxer->format->iformat->flags & AVFMT_TS_DISCONT && !ends_hole)
        return KG_LONGEST_JOIN_GAP;
    return feed->frame_clock.count == 1 || (!feed->ahead_count && feed->ending < 0) ? at_an_end
                                                                                    : 1e9;
}

static int64_t check_stored_stamp(kg_feed *feed, int64_t stamp) {
    enum { WITNESSES = 4 };
    if (feed->series.count || !kg_frame_clock_doubts(&feed->frame_clock, stamp))
        return stamp;
    if (can_look_ahead(feed))
        look_ahead(feed, WITNESSES);
    int64_t stamps[1 + WITNESSES] = {stamp};
    int count = 1 + FFMIN(feed->ahead_count, WITNESSES);
    for (int i = 1; i < count; i++)
        stamps[i] = find_timestamp(feed, feed->ahead[i - 1], 0);
    return kg_frame_clock_check(&feed->frame_clock, stamps, count,
                                kg_to_ticks(longest_gap(feed), feed->tick));
}

// A camera's clock can be reset or set while it runs, and says nothing of how long an outage was.
// Then this computer's is the one to go by.
static void check_live_stamp(kg_feed *feed, int64_t stamp, double arrival) {
    // A demuxer may give a frame or two from before a silence only after it.
    bool is_just_back = feed->return_count && feed->frame_clock.count < feed->return_count + 8;
    const double most_back = 1, most_ahead = is_just_back ? 1 : KG_LONGEST_JOIN_GAP;
    double stated = kg_from_ticks(kg_frame_clock_distance(&feed->frame_clock, stamp), feed->tick);
    // The frames of a new connection wait while it is probed.
    bool is_new = feed->is_lost && feed->decoder.frames == 1;
    double passed =
        (is_new ? feed->decoder.demuxer.first_data : arrival) - feed->epoch - feed->time;
    if (feed->is_lost || stated < -most_back || stated > fmax(passed, 0) + most_ahead)
        kg_frame_clock_break(&feed->frame_clock, kg_to_ticks(passed, feed->tick));
    if (feed->is_lost)
        feed->return_count = feed->frame_clock.count;
}

// The frames that came soonest show when time began. It creeps, since no two clocks agree.
static void follow_epoch(kg_feed *feed, double time, double arrival) {
    const double most_drift = 1e-3;
    double crept =
        feed->frame_clock.count > 1 ? feed->epoch + most_drift * (time - feed->time) : INFINITY;
    feed->epoch = fmin(crept, arrival - time);
}

static void stamp_frame(kg_feed *feed, kg_video_frame *stamp) {
    kg_frame_clock *frame_clock = &feed->frame_clock;
    double arrival = feed->series.count ? kg_seconds() : feed->decoder.arrival;
    if (frame_clock->count == 0)
        describe(feed);
    int64_t timestamp = find_timestamp(feed, feed->frame, arrival);
    if (frame_clock->count == 0 && feed->series.count) // The first images may be unreadable.
        frame_clock->time = timestamp;
    if (frame_clock->count > 0 && (feed->is_lost || (feed->is_live && feed->duration == 0)))
        check_live_stamp(feed, timestamp, arrival);
    else
        timestamp = check_stored_stamp(feed, timestamp);
    double time = kg_from_ticks(kg_frame_clock_add(frame_clock, timestamp), feed->tick);
    follow_epoch(feed, time, arrival);
    if (time + KG_TIME_ROUNDING < feed->settings.start && !feed->series.count)
        kg_missing_forget_before(&feed->decoder.missing, own_time_of(feed));
    // An image's number is its place, so that no earlier one has to be read to know it.
    *stamp = (kg_video_frame){
        .number = feed->series.count ? frame_clock->time : frame_clock->count - 1,
        .time = time,
        .interval = frame_clock->count > 1 ? time - feed->time : 1 / av_q2d(feed->rate),
        .arrival = arrival,
        .signal = feed->is_lost ? KG_SIGNAL_BACK : KG_SIGNAL_STEADY};
    feed->time = time;
    if (feed->sound && frame_clock->anchored)
        kg_sound_link_up(feed->sound, kg_from_ticks(frame_clock->offset, feed->tick), time);
}

static void report_loss(kg_feed *feed, kg_video_frame *stamp, const char *reason) {
    kg_log(feed->log, KG_LOG_WARNING, "no signal from %s (%s); waiting for it", feed->name, reason);
    feed->is_lost = true;
    *stamp =
        (kg_video_frame){.number = feed->frame_clock.count,
                         .time = kg_from_ticks(feed->frame_clock.time + feed->frame_clock.interval,
                                               feed->frame_clock.count ? feed->tick : live_tick),
                         .signal = KG_SIGNAL_LOST};
}

static void give_frame(kg_feed *feed, kg_video_frame *stamp) {
    stamp_frame(feed, stamp);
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
    double frames =
        feed->series.missing + (double)missing->failures + ceil(missing->seconds * rate - 0.5);
    // Reading has run a little past the end that was asked for, unless the input ended first.
    bool lies_beyond = !feed->series.count &&
                       feed->frame->best_effort_timestamp != AV_NOPTS_VALUE &&
                       missing->from >= own_time_of(feed) && !feed->has_ended;
    if ((!feed->series.missing && !kg_is_any_missing(missing)) || lies_beyond ||
        (feed->is_live && !feed->is_stored))
        return KG_END;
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
