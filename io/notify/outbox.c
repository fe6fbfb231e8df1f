#include "io/notify/outbox.h"

#include "common/clock.h"
#include "io/system/ffmpeg_log.h"
#include "io/system/wait.h"

#include <pthread.h>
#include <stdlib.h>

static const double TEND_SECONDS = 1, POLL_SECONDS = 0.002, SECONDS_AFTER_STOP = 3;
// While the run waits, so that a receiver that returns is soon found.
static const double HURRIED_PAUSE = 0.5;

typedef struct entry {
    struct entry *next;
    kg_message message;
    char texts[];
} entry;

struct kg_outbox {
    kg_receiver receiver;
    kg_outbox_settings settings;
    const kg_logger *log;
    pthread_t thread;
    atomic_bool is_closing;
    bool is_away, has_rejected; // These have been told of.

    pthread_mutex_t lock; // Guards all below.
    pthread_cond_t changed;
    entry *first, *last; // The first stays while it is being sent.
    bool is_sending, is_hurried, is_overflowing;
    bool is_tended; // Since the last message, or since a wait began.
    int events, lost;
    double last_delivery;
};

// ---- The queue, with the lock held ----

// `before` is null for the first.
static void remove_after(kg_outbox *self, entry *before) {
    entry **link = before ? &before->next : &self->first, *removed = *link;
    *link = removed->next;
    if (self->last == removed)
        self->last = before;
    self->events -= removed->message.is_event;
    free(removed);
}

// What is being sent may yet arrive, so it is neither counted nor removed.
static void trim(kg_outbox *self) {
    entry *sending = self->is_sending ? self->first : NULL;
    int most = self->settings.backlog + (sending && sending->message.is_event);
    for (const entry *oldest;
         self->events > most && (oldest = sending ? sending->next : self->first);) {
        self->lost += oldest->message.is_event;
        remove_after(self, sending);
        if (!self->is_overflowing)
            kg_log(self->log, KG_LOG_WARNING, "%d events wait for %s; the oldest are being dropped",
                   self->settings.backlog, self->receiver.name);
        self->is_overflowing = true;
    }
}

// ---- The thread ----

// Only a change is news.
static void tell(kg_outbox *self, kg_delivery delivery, const char *reason) {
    const char *name = self->receiver.name;
    if (delivery == KG_UNDELIVERED && !self->is_away)
        kg_log(self->log, KG_LOG_WARNING, "cannot reach %s (%s); events wait for it", name, reason);
    if (delivery == KG_REJECTED && !self->has_rejected)
        kg_log(self->log, KG_LOG_WARNING, "%s rejected an event (%s)", name, reason);
    if (delivery == KG_DELIVERED && self->is_away)
        kg_log(self->log, KG_LOG_INFO, "%s is back", name);
    self->is_away = delivery == KG_UNDELIVERED;
    self->has_rejected = delivery == KG_REJECTED;
}

// Sends the first message, or tends the connection if there is none.
static kg_delivery try_once(kg_outbox *self) {
    const kg_receiver *to = &self->receiver;
    const entry *next = self->first;
    bool was_hurried = self->is_hurried;
    self->is_sending = next;
    pthread_mutex_unlock(&self->lock);
    kg_attempt attempt = {.watchdog = {&self->is_closing, kg_seconds() + self->settings.timeout}};
    kg_delivery delivery =
        next ? to->send(to->state, &next->message, &attempt) : to->tend(to->state, &attempt);
    if (!self->is_closing)
        tell(self, delivery, attempt.reason);
    pthread_mutex_lock(&self->lock);
    self->is_sending = false;
    self->is_tended = !next && (was_hurried || delivery != KG_DELIVERED);
    if (next && delivery != KG_UNDELIVERED) {
        self->lost += delivery == KG_REJECTED && next->message.is_event;
        self->last_delivery = kg_seconds();
        remove_after(self, NULL);
        self->is_overflowing &= self->first != NULL;
    }
    trim(self);
    return delivery;
}

static void sit_out(kg_outbox *self, double began, double pause) {
    for (double end;
         !self->is_closing &&
         kg_seconds() < (end = began + fmin(pause, self->is_hurried ? HURRIED_PAUSE : pause));)
        kg_wait_for_signal(&self->changed, &self->lock, end);
}

static void *deliver(void *outbox) {
    kg_outbox *self = outbox;
    kg_ffmpeg_log_own_thread();
    pthread_mutex_lock(&self->lock);
    for (double pause = 0; !self->is_closing;) {
        double began = kg_seconds();
        bool is_idle = !self->first;
        kg_delivery delivery = !is_idle || self->receiver.tend ? try_once(self) : KG_DELIVERED;
        pause = delivery == KG_UNDELIVERED ? kg_back_off(pause) : 0;
        bool is_awaited = self->is_hurried && self->receiver.tend && !self->is_tended;
        if (pause > 0)
            sit_out(self, began, pause);
        else if (is_idle && !self->first && !is_awaited && !self->is_closing)
            kg_wait_for_signal(&self->changed, &self->lock, kg_seconds() + TEND_SECONDS);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

// ---- The caller ----

static void free_outbox(kg_outbox **outbox) {
    while ((*outbox)->first)
        remove_after(*outbox, NULL);
    pthread_cond_destroy(&(*outbox)->changed);
    free(*outbox);
    *outbox = NULL;
}

kg_status kg_outbox_open(kg_outbox **outbox, const kg_receiver *receiver,
                         const kg_outbox_settings *settings, const kg_logger *log) {
    kg_outbox *self = *outbox = malloc(sizeof *self);
    if (!self)
        return kg_out_of_memory(log);
    *self = (kg_outbox){*receiver, *settings, log, .lock = PTHREAD_MUTEX_INITIALIZER,
                        .changed = PTHREAD_COND_INITIALIZER};
    if (!pthread_create(&self->thread, NULL, deliver, self))
        return KG_OK;
    free_outbox(outbox);
    return kg_fail(log, KG_FAILED, "cannot start a thread");
}

bool kg_outbox_post(kg_outbox *self, const kg_message *message) {
    size_t topic_size = strlen(message->topic) + 1, body_size = strlen(message->body) + 1;
    entry *added = malloc(sizeof *added + topic_size + body_size);
    if (!added)
        return false;
    *added = (entry){.message.is_event = message->is_event};
    added->message.topic = memcpy(added->texts, message->topic, topic_size);
    added->message.body = memcpy(added->texts + topic_size, message->body, body_size);
    pthread_mutex_lock(&self->lock);
    *(self->last ? &self->last->next : &self->first) = added;
    self->last = added;
    self->events += message->is_event;
    trim(self);
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return true;
}

static bool has_room(const kg_outbox *self) {
    return self->events < self->settings.backlog;
}

static bool is_done(const kg_outbox *self) {
    return !self->first && (self->is_tended || !self->receiver.tend);
}

static bool await(kg_outbox *self, bool (*is_met)(const kg_outbox *), double patience,
                  const atomic_bool *stop) {
    double began = kg_seconds(), latest = INFINITY;
    pthread_mutex_lock(&self->lock);
    self->is_hurried = true;
    pthread_cond_signal(&self->changed);
    while (!is_met(self) &&
           kg_seconds() < fmin(fmax(began, self->last_delivery) + patience, latest)) {
        pthread_mutex_unlock(&self->lock);
        kg_wait_until(kg_seconds() + POLL_SECONDS, NULL);
        if (kg_is_stopped(stop))
            latest = fmin(latest, kg_seconds() + SECONDS_AFTER_STOP);
        pthread_mutex_lock(&self->lock);
    }
    bool result = is_met(self);
    self->is_hurried = self->is_tended = false;
    pthread_mutex_unlock(&self->lock);
    return result;
}

bool kg_outbox_await_room(kg_outbox *outbox, double patience, const atomic_bool *stop) {
    return await(outbox, has_room, patience, stop);
}

bool kg_outbox_await_all(kg_outbox *outbox, double patience, const atomic_bool *stop) {
    return await(outbox, is_done, patience, stop);
}

int kg_outbox_close(kg_outbox **outbox) {
    kg_outbox *self = *outbox;
    if (!self)
        return 0;
    pthread_mutex_lock(&self->lock);
    self->is_closing = true;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    int missed = self->lost + self->events;
    free_outbox(outbox);
    return missed;
}
