#include "io/system/launcher.h"

#include "common/clock.h"
#include "io/system/path.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_WAITING = 1024 };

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
    double latest; // When everything must have ended. Infinite until closing.
};

static bool is_program(const char *path) {
    struct stat file;
    return !stat(path, &file) && S_ISREG(file.st_mode) && !access(path, X_OK);
}

static bool can_run(const char *program) {
    const char *folders = getenv("PATH");
    if (strchr(program, '/'))
        return is_program(program);
    for (folders = folders ? folders : "/bin:/usr/bin"; *folders; folders += *folders == ':') {
        int length = (int)strcspn(folders, ":");
        char path[KG_PATH_SIZE];
        snprintf(path, sizeof path, "%.*s/%s", length, folders, program);
        if (is_program(path))
            return true;
        folders += length;
    }
    return false;
}

// Its output goes to standard error, clear of our data. In a process group of its own it is spared
// a Ctrl-C, and can be killed with all that it started. Gives an errno value.
static int spawn_reading(pid_t *id, const char *const *arguments, int input) {
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
    int error =
        posix_spawnp(id, arguments[0], &files, &attributes, (char *const *)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

// The line is in the pipe before the program starts, so one that never reads blocks nothing.
static int spawn_with(pid_t *id, const char *const *arguments, char *line) {
    int ends[2];
    char newline = '\n';
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK))
        return errno;
    struct iovec parts[] = {{line, strlen(line)}, {&newline, 1}};
    bool whole = writev(ends[1], parts, 2) == (ssize_t)parts[0].iov_len + 1;
    close(ends[1]);
    int error = whole ? spawn_reading(id, arguments, ends[0]) : EMSGSIZE;
    close(ends[0]);
    return error;
}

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
    int error = spawn_with(&id, self->settings.arguments, line);
    free(line);
    self->runs++;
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

// It polls, because SIGCHLD belongs to the program that links the library.
static void *supervise(void *launcher) {
    while (await_line(launcher))
        while (tend(launcher))
            nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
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
    if (!can_run(program))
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
    } else {
        self->skipped++;
        free(line);
    }
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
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
