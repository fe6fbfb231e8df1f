#include "io/system/process.h"

#include "io/system/path.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static bool is_program(const char *path) {
    struct stat file;
    return !stat(path, &file) && S_ISREG(file.st_mode) && !access(path, X_OK);
}

bool kg_process_can_start(const char *program) {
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

static int spawn(pid_t *id, int input, const kg_process_settings *settings) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    if (settings->is_silent)
        posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                 (settings->has_own_group ? POSIX_SPAWN_SETPGROUP : 0));
    int error = posix_spawnp(id, settings->arguments[0], &files, &attributes,
                             (char *const *)settings->arguments,
                             settings->environment ? settings->environment : environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

// The line is in the pipe before the program starts, so one that never reads blocks nothing.
static int write_line(int pipe, const char *line) {
    struct iovec parts[] = {{(char *)line, strlen(line)}, {(char[]){'\n'}, 1}};
    return writev(pipe, parts, 2) == (ssize_t)parts[0].iov_len + 1 ? 0 : EMSGSIZE;
}

int kg_process_start(pid_t *id, int *input, const kg_process_settings *settings) {
    int ends[2];
    // The flag is set in the same call, or a program that another thread starts could inherit them.
    if (pipe2(ends, O_CLOEXEC))
        return errno;
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    int error = settings->line ? write_line(ends[1], settings->line) : 0;
    if (!error)
        error = spawn(id, ends[0], settings);
    close(ends[0]);
    if (error || settings->line)
        close(ends[1]);
    else
        *input = ends[1];
    return error;
}
