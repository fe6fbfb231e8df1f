#include "io/pace.h"

#include "common/clock.h"
#include "io/libav.h"

#include <libavutil/time.h>

bool kg_wait_until(double moment, const atomic_bool *stop) {
    const double longest_nap = 0.05;
    for (double left; !kg_is_stopped(stop) && (left = moment - kg_seconds()) > 0;)
        av_usleep((unsigned)(fmin(left, longest_nap) * 1e6) + 1);
    return !kg_is_stopped(stop);
}

bool kg_pace_wait(kg_pace *pace, double time, const atomic_bool *stop) {
    const double most_late = 0.1;
    double now = kg_seconds();
    if (pace->origin == 0 || now > pace->origin + time + most_late)
        pace->origin = now - time;
    return kg_wait_until(pace->origin + time, stop);
}

double kg_back_off(double pause) {
    const double shortest = 0.1, longest = 5;
    return fmin(fmax(2 * pause, shortest), longest);
}
