// Gives a feed its frame rate, and each frame its number and time.
#include "common/clock.h"
#include "io/read/feed.h"

// Fine enough for times that come from a clock, and the same for every connection.
static const AVRational live_tick = {1, 90000};
enum { WITNESSES = 4 }; // The later frames that a doubtful stamp is checked against.

// Whether its timestamps can be checked against later ones, which a camera cannot wait for.
static bool can_look_ahead(const kg_feed *feed) {
    return !feed->series.count && !feed->decoder.demuxer.is_unstamped &&
           (!feed->is_live ||
            (feed->decoder.demuxer.origin == KG_FROM_FILE && !feed->decoder.demuxer.is_playlist));
}

// Frames a second over the first few, or 0.
static double measure_rate(kg_feed *feed) {
    if (can_look_ahead(feed))
        kg_feed_look_ahead(feed, KG_MOST_LOOK_AHEAD - 1);
    int count = feed->ahead_count;
    int64_t first = feed->frame->best_effort_timestamp;
    int64_t last = count ? feed->ahead[count - 1]->best_effort_timestamp : first;
    if (first == AV_NOPTS_VALUE || last <= first)
        return 0;
    return count / kg_from_ticks(av_sat_sub64(last, first), feed->decoder.demuxer.video->time_base);
}

// A rate that is high or absent may be the clock's and not the video's, so the frames are asked.
static AVRational check_rate(kg_feed *feed, AVRational stated, AVRational coded) {
    const double tolerance = 1.25;
    double measured = measure_rate(feed);
    if (measured <= 0)
        return av_q2d(stated) < 1000 ? stated : (AVRational){0, 1};
    if (fabs(log(av_q2d(stated) / measured)) < log(tolerance))
        return stated;
    if (fabs(log(av_q2d(coded) / measured)) < log(tolerance))
        return coded;
    return kg_av_rate(av_clipd(measured, 1e-6, 1e6));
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
    if (!stated.num || av_q2d(stated) > KG_FASTEST_USUAL_RATE)
        stated = check_rate(feed, stated, coded);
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
    // Matroska's milliseconds cannot tell apart the frames of a faster camera.
    bool is_counted = feed->series.count || demuxer->is_unstamped ||
                      av_cmp_q(feed->rate, av_inv_q(demuxer->video->time_base)) > 0;
    feed->tick = !feed->is_stored && feed->is_live ? live_tick
                 : is_counted                      ? av_inv_q(feed->rate)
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

double kg_feed_own_time(const kg_feed *feed) {
    return kg_from_ticks(feed->frame->best_effort_timestamp,
                         feed->decoder.demuxer.video->time_base);
}

// The longest gap before the frame that is real time, in seconds.
static double longest_gap(const kg_feed *feed) {
    const double at_an_end = 600; // There stray stamps have neighbours on one side only.
    const kg_demuxer *demuxer = &feed->decoder.demuxer;
    bool ends_hole = feed->decoder.missing.gap_end &&
                     fabs(kg_feed_own_time(feed) - feed->decoder.missing.gap_end) < 1;
    if (demuxer->format->iformat->flags & AVFMT_TS_DISCONT && !ends_hole)
        return KG_LONGEST_JOIN_GAP;
    bool is_near_an_end =
        feed->frame_clock.count <= WITNESSES || (feed->ahead_count < WITNESSES && feed->ending < 0);
    return is_near_an_end ? at_an_end : 1e9;
}

// Frames that outrun the container's clock are counted, for as long as that agrees with it.
static int64_t without_rounding(const kg_feed *feed, int64_t stamp) {
    AVRational clock = feed->decoder.demuxer.video->time_base;
    if (av_cmp_q(feed->rate, av_inv_q(clock)) <= 0 || stamp == AV_NOPTS_VALUE)
        return stamp;
    int64_t late = kg_frame_clock_distance(&feed->frame_clock, stamp) - feed->frame_clock.interval;
    return FFABS(late) <= av_rescale_q(1, clock, feed->tick) ? stamp - late : stamp;
}

static int64_t check_stored_stamp(kg_feed *feed, int64_t stamp) {
    if (!feed->series.count)
        stamp = without_rounding(feed, stamp);
    if (feed->series.count || !kg_frame_clock_doubts(&feed->frame_clock, stamp))
        return stamp;
    if (can_look_ahead(feed))
        kg_feed_look_ahead(feed, WITNESSES);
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

void kg_feed_stamp(kg_feed *feed, kg_video_frame *stamp) {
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
        kg_missing_forget_before(&feed->decoder.missing, kg_feed_own_time(feed));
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
