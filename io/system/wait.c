#include "io/system/wait.h"

#include "common/clock.h"
#include "io/system/libav.h"

#include <libavutil/time.h>

bool kg_wait_until(double moment, const atomic_bool *stop) {
    const double longest_nap = 0.05;
    for (double left; !kg_is_stopped(stop) && (left = moment - kg_seconds()) > 0;)
        av_usleep((unsigned)(fmin(left, longest_nap) * 1e6) + 1);
    return !kg_is_stopped(stop);
}

bool kg_throttle_wait(kg_throttle *throttle, double time, const atomic_bool *stop) {
    const double most_late = 0.1;
    double now = kg_seconds();
    if (throttle->origin == 0 || now > throttle->origin + time + most_late)
        throttle->origin = now - time;
    return kg_wait_until(throttle->origin + time, stop);
}

double kg_back_off(double pause) {
    const double shortest = 0.1, longest = 5;
    return fmin(fmax(2 * pause, shortest), longest);
}

bool kg_wait_for_signal(pthread_cond_t *condition, pthread_mutex_t *lock, double moment) {
    struct timespec until = {(time_t)moment, (long)(fmod(moment, 1) * 1e9)};
    return !pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until);
}
