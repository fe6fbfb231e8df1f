#include "io/read/frame_clock.h"

// So that no sum overflows, whatever a file claims.
static const int64_t largest_ticks = INT64_C(1) << 60, longest_step = INT64_C(1) << 40;

static int64_t interval_to(const kg_frame_clock *frame_clock, int64_t stamp) {
    if (frame_clock->gap > 0)
        return frame_clock->gap;
    if (stamp == AV_NOPTS_VALUE || !frame_clock->anchored)
        return frame_clock->step;
    if (stamp + frame_clock->offset > frame_clock->time)
        return stamp + frame_clock->offset - frame_clock->time;
    // The timestamps are behind. If they are advancing again, they jumped back.
    bool advances = frame_clock->stamp != AV_NOPTS_VALUE && stamp > frame_clock->stamp;
    return advances ? stamp - frame_clock->stamp : frame_clock->step;
}

int64_t kg_frame_clock_add(kg_frame_clock *frame_clock, int64_t stamp) {
    if (stamp < -largest_ticks || stamp > largest_ticks)
        stamp = AV_NOPTS_VALUE;
    int64_t interval =
        frame_clock->count++ ? FFMIN(interval_to(frame_clock, stamp), longest_step) : 0;
    frame_clock->time = FFMIN(frame_clock->time + interval, largest_ticks);
    bool is_stamped = stamp != AV_NOPTS_VALUE;
    bool advances = is_stamped && frame_clock->anchored && frame_clock->stamp != AV_NOPTS_VALUE &&
                    stamp > frame_clock->stamp;
    if (advances)
        frame_clock->step = interval;
    if (advances || (is_stamped && !frame_clock->anchored)) {
        frame_clock->offset = frame_clock->time - stamp;
        frame_clock->anchored = true;
    }
    frame_clock->stamp = stamp;
    frame_clock->gap = 0;
    return frame_clock->time;
}

void kg_frame_clock_break(kg_frame_clock *frame_clock, int64_t gap) {
    frame_clock->gap = FFMAX(gap, frame_clock->step);
    frame_clock->anchored = false;
}
