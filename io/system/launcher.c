#include "io/system/launcher.h"

#include "common/clock.h"
#include "io/system/process.h"
#include "io/system/wait.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum { MOST_WAITING = 1024 };
// It polls, because SIGCHLD belongs to the program that links the library.
static const double POLL_SECONDS = 0.002;

typedef struct {
    pid_t id; // 0 if the place is free.
    double deadline;
    bool killed;
} child;

struct kg_launcher {
    kg_launcher_settings settings;
    const kg_logger *log;
    pthread_t thread;
    child children[KG_MOST_LAUNCHED];
    int runs, failures;

    pthread_mutex_t lock; // Guards all below.
    pthread_cond_t changed;
    char *waiting[MOST_WAITING]; // A ring.
    int first_waiting, waiting_count, skipped;
    atomic_int unfinished; // Waiting or running.
    double latest;         // When everything must have ended. Infinite until closing.
};

// Only the first is told at once. The rest are counted.
static void note_failure(kg_launcher *self, const char *why) {
    if (!self->failures++)
        kg_log(self->log, KG_LOG_WARNING, "the command '%s' failed: %s",
               self->settings.arguments[0], why);
}

static void check_on(kg_launcher *self, child *running) {
    int status = 0;
    if (waitpid(running->id, &status, WNOHANG)) {
        if (status)
            note_failure(self,
                         running->killed ? "it ran past its timeout" : "its status was not 0");
        *running = (child){0};
        self->unfinished--;
    } else if (kg_seconds() > running->deadline) {
        kill(-running->id, SIGKILL);
        running->killed = true;
    }
}

static char *take_waiting(kg_launcher *self) {
    char *line = self->waiting[self->first_waiting];
    self->first_waiting = (self->first_waiting + 1) % MOST_WAITING;
    self->waiting_count--;
    return line;
}

static void start_next(kg_launcher *self, child *place) {
    pthread_mutex_lock(&self->lock);
    double deadline = fmin(kg_seconds() + self->settings.timeout, self->latest);
    char *line = self->waiting_count && kg_seconds() < self->latest ? take_waiting(self) : NULL;
    pthread_mutex_unlock(&self->lock);
    if (!line)
        return;
    pid_t id = 0;
    int error = kg_process_start(
        &id, NULL,
        &(kg_process_settings){self->settings.arguments, .has_own_group = true, .line = line});
    free(line);
    self->runs++;
    self->unfinished -= error != 0;
    if (error)
        note_failure(self, strerror(error));
    else
        *place = (child){id, deadline, false};
}

// Collects what has ended and starts what waits. Gives whether any still runs.
static bool tend(kg_launcher *self) {
    bool busy = false;
    for (child *place = self->children; place < self->children + self->settings.parallel; place++) {
        if (place->id)
            check_on(self, place);
        if (!place->id)
            start_next(self, place);
        busy |= place->id != 0;
    }
    return busy;
}

// False once the launcher closes and nothing more can start.
static bool await_line(kg_launcher *self) {
    pthread_mutex_lock(&self->lock);
    while (!self->waiting_count && isinf(self->latest))
        pthread_cond_wait(&self->changed, &self->lock);
    bool has_line = self->waiting_count && kg_seconds() < self->latest;
    pthread_mutex_unlock(&self->lock);
    return has_line;
}

static void *supervise(void *launcher) {
    while (await_line(launcher))
        while (tend(launcher))
            kg_wait_until(kg_seconds() + POLL_SECONDS, NULL);
    return NULL;
}

static void free_launcher(kg_launcher **launcher) {
    pthread_cond_destroy(&(*launcher)->changed);
    pthread_mutex_destroy(&(*launcher)->lock);
    free(*launcher);
    *launcher = NULL;
}

kg_status kg_launcher_open(kg_launcher **launcher, const kg_launcher_settings *settings,
                           const kg_logger *log) {
    const char *program = settings->arguments[0];
    if (!kg_process_can_start(program))
        return kg_fail(log, KG_INVALID, "cannot run '%s': there is no such executable%s", program,
                       strchr(program, ' ') ? "; give arguments as a list, [program, argument]"
                                            : "");
    kg_launcher *self = *launcher = malloc(sizeof *self);
    if (!self)
        return kg_out_of_memory(log);
    *self = (kg_launcher){.settings = *settings, .log = log, .latest = INFINITY};
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    if (!pthread_create(&self->thread, NULL, supervise, self))
        return KG_OK;
    free_launcher(launcher);
    return kg_fail(log, KG_FAILED, "cannot start a thread");
}

void kg_launcher_offer(kg_launcher *self, char *line) {
    pthread_mutex_lock(&self->lock);
    if (self->waiting_count < MOST_WAITING) {
        self->waiting[(self->first_waiting + self->waiting_count++) % MOST_WAITING] = line;
        self->unfinished++;
    } else {
        self->skipped++;
        free(line);
    }
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

static bool wait_for_fewer(const kg_launcher *self, int count, const atomic_bool *stop) {
    while (self->unfinished >= count && kg_wait_until(kg_seconds() + POLL_SECONDS, stop))
        continue;
    return self->unfinished < count;
}

bool kg_launcher_await_room(const kg_launcher *launcher, const atomic_bool *stop) {
    return wait_for_fewer(launcher, MOST_WAITING, stop);
}

bool kg_launcher_await_all(const kg_launcher *launcher, const atomic_bool *stop) {
    return wait_for_fewer(launcher, 1, stop);
}

void kg_launcher_close(kg_launcher **launcher) {
    kg_launcher *self = *launcher;
    if (!self)
        return;
    pthread_mutex_lock(&self->lock);
    self->latest = kg_seconds() + self->settings.timeout;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    for (; self->waiting_count; self->skipped++)
        free(take_waiting(self));
    if (self->failures > 1)
        kg_log(self->log, KG_LOG_WARNING, "the command '%s' failed %d times of %d",
               self->settings.arguments[0], self->failures, self->runs);
    if (self->skipped)
        kg_log(self->log, KG_LOG_WARNING, "the command '%s' was too slow to be run for %d events",
               self->settings.arguments[0], self->skipped);
    free_launcher(launcher);
}
