#include "io/read/frame_clock.h"

// So that no sum overflows, whatever a file claims.
static const int64_t largest_ticks = INT64_C(1) << 60, longest_interval = INT64_C(1) << 40;

static bool is_usable(int64_t stamp) {
    return stamp >= -largest_ticks && stamp <= largest_ticks;
}

static int64_t interval_to(const kg_frame_clock *frame_clock, int64_t stamp) {
    if (frame_clock->gap > 0)
        return frame_clock->gap;
    if (stamp == AV_NOPTS_VALUE || !frame_clock->anchored)
        return frame_clock->interval;
    if (stamp + frame_clock->offset > frame_clock->time)
        return stamp + frame_clock->offset - frame_clock->time;
    // The timestamps are behind. If they are advancing again, they jumped back.
    bool advances = frame_clock->stamp != AV_NOPTS_VALUE && stamp > frame_clock->stamp;
    return advances ? stamp - frame_clock->stamp : frame_clock->interval;
}

// One gap is no guide to the frames after it.
static void learn_interval(kg_frame_clock *frame_clock, int64_t interval) {
    frame_clock->follows_gap = interval > 8 * frame_clock->interval && !frame_clock->follows_gap;
    if (!frame_clock->follows_gap)
        frame_clock->interval = interval;
}

int64_t kg_frame_clock_add(kg_frame_clock *frame_clock, int64_t stamp) {
    if (!is_usable(stamp))
        stamp = AV_NOPTS_VALUE;
    int64_t interval =
        frame_clock->count++ ? FFMIN(interval_to(frame_clock, stamp), longest_interval) : 0;
    frame_clock->time = FFMIN(frame_clock->time + interval, largest_ticks);
    bool is_stamped = stamp != AV_NOPTS_VALUE;
    bool advances = is_stamped && frame_clock->anchored && frame_clock->stamp != AV_NOPTS_VALUE &&
                    stamp > frame_clock->stamp;
    if (advances)
        learn_interval(frame_clock, interval);
    if (advances || (is_stamped && !frame_clock->anchored)) {
        frame_clock->offset = frame_clock->time - stamp;
        frame_clock->anchored = true;
    }
    frame_clock->stamp = stamp;
    frame_clock->gap = 0;
    return frame_clock->time;
}

void kg_frame_clock_break(kg_frame_clock *frame_clock, int64_t gap) {
    frame_clock->gap = FFMAX(gap, frame_clock->interval);
    frame_clock->anchored = false;
}

int64_t kg_frame_clock_distance(const kg_frame_clock *frame_clock, int64_t stamp) {
    return frame_clock->anchored && is_usable(stamp)
               ? stamp + frame_clock->offset - frame_clock->time
               : frame_clock->interval;
}

bool kg_frame_clock_doubts(const kg_frame_clock *frame_clock, int64_t stamp) {
    int64_t distance = kg_frame_clock_distance(frame_clock, stamp);
    return distance < 0 || distance > 2 * frame_clock->interval;
}

int64_t kg_frame_clock_check(kg_frame_clock *frame_clock, const int64_t *stamps, int count,
                             int64_t longest_gap) {
    int64_t distance = kg_frame_clock_distance(frame_clock, stamps[0]);
    int64_t usual = frame_clock->interval, nearest = INT64_MAX, share = 0;
    for (int i = 1; i < count && is_usable(stamps[i]); i++) {
        int64_t later = kg_frame_clock_distance(frame_clock, stamps[i]);
        bool comes_back = distance > 0 ? later < distance : later <= 2 * usual * (i + 1);
        if (later <= i || later >= nearest || !comes_back)
            continue;
        nearest = later;
        share = later / (i + 1);
    }
    if (share)
        return stamps[0] - distance + share;
    int64_t next = count > 1 ? kg_frame_clock_distance(frame_clock, stamps[1]) - distance : 0;
    if (distance > longest_gap && distance / 4 > FFMAX(usual, next))
        kg_frame_clock_break(frame_clock, 0);
    return stamps[0];
}
