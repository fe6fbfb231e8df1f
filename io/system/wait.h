// Waiting that a stop cuts short.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

// `moment` is by kg_seconds(). False if stopped.
bool kg_wait_until(double moment, const atomic_bool *stop);

// Holds frames back to their own speed. Zero-initialise.
typedef struct {
    double origin;
} kg_throttle;

// Waits until the frame at `time` is due. After a hold-up it goes on from there, with no rush.
bool kg_throttle_wait(kg_throttle *throttle, double time, const atomic_bool *stop);

// The pause after a failed attempt to connect, given the last one, or 0 for the first.
double kg_back_off(double pause);
// Waits for a signal, with the lock held. False if `moment`, by kg_seconds(), comes first.
bool kg_wait_for_signal(pthread_cond_t *condition, pthread_mutex_t *lock, double moment);
