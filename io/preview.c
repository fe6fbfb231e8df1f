#include "io/preview.h"

#include "io/libav.h"
#include "io/pace.h"
#include "io/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ; // NOLINT(readability-redundant-declaration): not every system declares it.

struct kg_preview {
    pid_t player;
    int pipe;
    kg_writer *writer;
    kg_pace pace;
    bool is_live;
    const atomic_bool *stop;
    const kg_logger *log;
};

static bool has_display(void) {
#ifdef __APPLE__
    return true;
#else
    return kg_is_set(getenv("DISPLAY")) || kg_is_set(getenv("WAYLAND_DISPLAY"));
#endif
}

// Gives an errno value.
static int start_player(pid_t *player, int input, bool bt709) {
    // With no times, each frame is shown as it comes. The pipe's format has no tag for the matrix.
    const char *filters =
        bt709 ? "setpts=0,setparams=colorspace=bt709" : "setpts=0,setparams=colorspace=smpte170m";
    const char *const arguments[] = {"ffplay",
                                     "-loglevel",
                                     "quiet",
                                     "-window_title",
                                     "kinegate",
                                     "-autoexit",
                                     "-nofind_stream_info",
                                     "-f",
                                     "yuv4mpegpipe",
                                     "-vf",
                                     filters,
                                     "-i",
                                     "-",
                                     NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    int error = posix_spawnp(player, *arguments, &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static kg_status connect_player(kg_preview *preview, const kg_video_info *info) {
    int ends[2];
    if (pipe(ends) != 0)
        return kg_fail(preview->log, KG_FAILED, "cannot open a window: %s", strerror(errno));
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    int error = start_player(&preview->player, ends[0], info->bt709);
    close(ends[0]);
    preview->pipe = ends[1];
    if (error) {
        preview->player = 0;
        return kg_fail(preview->log, KG_FAILED,
                       "cannot open a window: ffplay, which comes with FFmpeg, did not start: %s",
                       strerror(error));
    }
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", ends[1]);
    // No logger: the pipe breaks when the user closes the window, and that is no error.
    kg_writer_settings settings = {.path = path, .format = "yuv4mpegpipe"};
    if (kg_writer_open(&preview->writer, &settings, info, NULL) != KG_OK)
        return kg_fail(preview->log, KG_FAILED, "cannot open a pipe to the window");
    return KG_OK;
}

kg_status kg_preview_open(kg_preview **preview, const kg_video_info *info, const atomic_bool *stop,
                          const kg_logger *log) {
    *preview = NULL;
    if (!has_display())
        return kg_fail(log, KG_FAILED,
                       "there is no display for a window; name an output, such as -o out.mp4");
    kg_preview *self = *preview = calloc(1, sizeof *self);
    if (!self)
        return kg_out_of_memory(log);
    *self = (kg_preview){.pipe = -1, .is_live = info->live, .stop = stop, .log = log};
    kg_status status = connect_player(self, info);
    if (status != KG_OK)
        kg_preview_close(preview);
    return status;
}

// Whether the player ended well.
static bool wait_for_player(kg_preview *preview) {
    int status = 0;
    while (preview->player && waitpid(preview->player, &status, 0) < 0 && errno == EINTR)
        continue;
    preview->player = 0;
    return status == 0;
}

kg_status kg_preview_show(kg_preview *preview, const kg_picture *picture, double time) {
    if (!preview->is_live)
        kg_pace_wait(&preview->pace, time, preview->stop);
    if (kg_writer_write(preview->writer, picture, &(kg_video_frame){.time = time}) == KG_OK)
        return KG_OK;
    if (wait_for_player(preview) || kg_is_stopped(preview->stop))
        return KG_END;
    return kg_fail(preview->log, KG_FAILED,
                   "the window's player, ffplay, failed; is the display there?");
}

void kg_preview_close(kg_preview **preview) {
    kg_preview *self = *preview;
    if (!self)
        return;
    if (self->player)
        kill(self->player, SIGKILL); // It has nothing to save, and ignores the end while paused.
    wait_for_player(self);
    kg_writer_close(&self->writer);
    if (self->pipe >= 0)
        close(self->pipe);
    free(self);
    *preview = NULL;
}
