// Runs a program for each event, with the record on its standard input. No shell is involved, and
// frames never wait for it.
#include "common/clock.h"
#include "config/text.h"
#include "pipeline/event_kinds.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_RUNNING = 64, MOST_WAITING = 1024 };

typedef struct {
    pid_t id; // 0 if the place is free.
    double deadline;
    bool killed;
} child;

typedef struct {
    kg_texts run;
    unsigned types;
    int parallel;
    double timeout;

    char **arguments;
    child children[MOST_RUNNING];
    char *waiting[MOST_WAITING]; // Records as JSON, in a ring.
    int first_waiting, waiting_count;
    int runs, failures, skipped;
} command;

static const kg_option options[] = {
    {KG_OPTION(command, run, KG_TEXTS), .required = true,
     .help = "The program, or a list of it and its arguments"},
    {KG_OPTION(command, types, KG_CHOICES), .choices = kg_event_names,
     .fallback = "motion_start,cross", .help = "The events that run it"},
    {KG_OPTION(command, parallel, KG_INT), .fallback = "4", .min = 1, .max = MOST_RUNNING,
     .help = "How many may run at once; 1 keeps them in order"},
    {KG_OPTION(command, timeout, KG_TIME), .fallback = "10", .min = 0.01, .max = 86400,
     .help = "Seconds after which one is killed"},
    {0}};

static const kg_flag flags[] = {
    {.name = "command",
     .value = "PROGRAM",
     .option = "run",
     .help = "Run this for each motion_start and cross, with the record on standard input"},
    {0}};

static kg_status plan_command(kg_stage *stage) {
    const command *self = stage->state;
    kg_need_events(stage, self->types);
    if (!self->run.count || !*self->run.values[0])
        return kg_fail(stage->log, KG_INVALID, "stage '%s' names no program to run", stage->name);
    return KG_OK;
}

static bool is_program(const char *path) {
    struct stat file;
    return !stat(path, &file) && S_ISREG(file.st_mode) && !access(path, X_OK);
}

static bool can_run(const char *program, kg_arena *arena) {
    const char *folders = getenv("PATH");
    if (strchr(program, '/'))
        return is_program(program);
    for (folders = folders ? folders : "/bin:/usr/bin"; *folders; folders += *folders == ':') {
        int length = (int)strcspn(folders, ":");
        if (is_program(kg_text_format(arena, "%.*s/%s", length, folders, program)))
            return true;
        folders += length;
    }
    return false;
}

static kg_status open_command(kg_stage *stage) {
    command *self = stage->state;
    const char *program = self->run.values[0];
    if (!can_run(program, stage->arena))
        return kg_fail(
            stage->log, KG_INVALID, "cannot run '%s': there is no such executable%s", program,
            strchr(program, ' ') ? "; give arguments as a list, [program, argument]" : "");
    self->arguments = kg_arena_alloc(stage->arena, self->run.count + 1, sizeof *self->arguments);
    if (self->arguments)
        memcpy(self->arguments, self->run.values, self->run.count * sizeof *self->arguments);
    return KG_OK;
}

// Its output goes to standard error, clear of our data. In a process group of its own it is spared
// a Ctrl-C, and can be killed with all that it started. Gives an errno value.
static int spawn_reading(pid_t *id, char **arguments, int input) {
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
    int error = posix_spawnp(id, arguments[0], &files, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

// The record is in the pipe before the program starts, so one that never reads blocks nothing.
static int spawn_with(pid_t *id, char **arguments, char *record) {
    int ends[2];
    char newline = '\n';
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK))
        return errno;
    struct iovec line[] = {{record, strlen(record)}, {&newline, 1}};
    bool whole = writev(ends[1], line, 2) == (ssize_t)line[0].iov_len + 1;
    close(ends[1]);
    int error = whole ? spawn_reading(id, arguments, ends[0]) : EMSGSIZE;
    close(ends[0]);
    return error;
}

// Only the first is told at once. The rest are counted.
static void note_failure(kg_stage *stage, const char *why) {
    command *self = stage->state;
    if (!self->failures++)
        kg_log(stage->log, KG_LOG_WARNING, "the command '%s' failed: %s", self->arguments[0], why);
}

static void check_on(kg_stage *stage, child *running) {
    int status = 0;
    if (waitpid(running->id, &status, WNOHANG)) {
        if (status)
            note_failure(stage,
                         running->killed ? "it ran past its timeout" : "its status was not 0");
        *running = (child){0};
    } else if (kg_seconds() > running->deadline) {
        kill(-running->id, SIGKILL);
        running->killed = true;
    }
}

static char *take_waiting(command *self) {
    char *record = self->waiting[self->first_waiting];
    self->first_waiting = (self->first_waiting + 1) % MOST_WAITING;
    self->waiting_count--;
    return record;
}

// Collects what has ended and starts what waits, to end by `latest`. Gives whether any still runs.
static bool tend(kg_stage *stage, double latest) {
    command *self = stage->state;
    bool busy = false;
    for (child *place = self->children; place < self->children + self->parallel; place++) {
        if (place->id)
            check_on(stage, place);
        while (!place->id && self->waiting_count && kg_seconds() < latest) {
            char *record = take_waiting(self);
            pid_t id = 0;
            int error = spawn_with(&id, self->arguments, record);
            free(record);
            self->runs++;
            if (error)
                note_failure(stage, strerror(error));
            else
                *place = (child){id, fmin(kg_seconds() + self->timeout, latest), false};
        }
        busy |= place->id != 0;
    }
    return busy;
}

static kg_status process_command(kg_stage *stage) {
    tend(stage, INFINITY);
    return KG_OK;
}

static kg_status queue_event(kg_stage *stage, const kg_record *event) {
    command *self = stage->state;
    if (!(self->types >> kg_event_kind_of(event) & 1))
        return KG_OK;
    if (self->waiting_count == MOST_WAITING) {
        self->skipped++;
        return KG_OK;
    }
    char *record = kg_record_json(event);
    if (!record)
        return kg_out_of_memory(stage->log);
    self->waiting[(self->first_waiting + self->waiting_count++) % MOST_WAITING] = record;
    return process_command(stage);
}

static kg_status finish_command(kg_stage *stage) {
    command *self = stage->state;
    double latest = kg_seconds() + self->timeout;
    while (tend(stage, latest))
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    for (; self->waiting_count; self->skipped++)
        free(take_waiting(self));
    if (self->failures > 1)
        kg_log(stage->log, KG_LOG_WARNING, "the command '%s' failed %d times of %d",
               self->arguments[0], self->failures, self->runs);
    if (self->skipped)
        kg_log(stage->log, KG_LOG_WARNING, "the command '%s' was too slow to be run for %d events",
               self->arguments[0], self->skipped);
    return KG_OK;
}

const kg_stage_type kg_command_stage = {
    .name = "command",
    .help = "Runs a program for each event, with the record on its standard input",
    .state_size = sizeof(command),
    .options = options,
    .flags = flags,
    .inputs = {KG_EVENT_INPUTS},
    .frameless = true,
    .plan = plan_command,
    .open = open_command,
    .event = queue_event,
    .process = process_command,
    .finish = finish_command,
};
