#include "io/timeline.h"

// So that no sum overflows, whatever a file claims.
static const int64_t largest_ticks = INT64_C(1) << 60, longest_step = INT64_C(1) << 40;

static int64_t interval_to(const kg_timeline *timeline, int64_t stamp) {
    if (timeline->gap > 0)
        return timeline->gap;
    if (stamp == AV_NOPTS_VALUE || !timeline->anchored)
        return timeline->step;
    if (stamp + timeline->offset > timeline->time)
        return stamp + timeline->offset - timeline->time;
    // The timestamps are behind. If they are advancing again, they jumped back.
    bool advances = timeline->stamp != AV_NOPTS_VALUE && stamp > timeline->stamp;
    return advances ? stamp - timeline->stamp : timeline->step;
}

int64_t kg_timeline_add(kg_timeline *timeline, int64_t stamp) {
    if (stamp < -largest_ticks || stamp > largest_ticks)
        stamp = AV_NOPTS_VALUE;
    int64_t interval = timeline->count++ ? FFMIN(interval_to(timeline, stamp), longest_step) : 0;
    timeline->time = FFMIN(timeline->time + interval, largest_ticks);
    bool is_stamped = stamp != AV_NOPTS_VALUE;
    bool advances = is_stamped && timeline->anchored && timeline->stamp != AV_NOPTS_VALUE &&
                    stamp > timeline->stamp;
    if (advances)
        timeline->step = interval;
    if (advances || (is_stamped && !timeline->anchored)) {
        timeline->offset = timeline->time - stamp;
        timeline->anchored = true;
    }
    timeline->stamp = stamp;
    timeline->gap = 0;
    return timeline->time;
}

void kg_timeline_break(kg_timeline *timeline, int64_t gap) {
    timeline->gap = FFMAX(gap, timeline->step);
    timeline->anchored = false;
}
