// A thread feeds the player, so that a window that is starting or paused never holds up a camera.
#include "io/write/preview.h"

#include "common/clock.h"
#include "io/system/libav.h"
#include "io/system/process.h"
#include "io/system/wait.h"
#include "io/write/writer.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

typedef enum { WAITING, SENDING, ENDED } sender_state;

struct kg_preview {
    const atomic_bool *stop;
    const kg_logger *log;
    bool is_live, has_sender;
    kg_throttle throttle;
    pid_t player;
    int pipe;
    kg_writer *writer;
    kg_arena arena;
    kg_picture picture; // The sender's while it is SENDING.
    pthread_t sender;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    _Atomic sender_state state;
};

// Null if there is no display. Left to choose, the player draws off the screen when it cannot reach
// one.
static const char *driver_setting(void) {
#ifdef __APPLE__
    return "SDL_VIDEODRIVER=cocoa";
#else
    return kg_is_set(getenv("DISPLAY"))           ? "SDL_VIDEODRIVER=x11"
           : kg_is_set(getenv("WAYLAND_DISPLAY")) ? "SDL_VIDEODRIVER=wayland"
                                                  : NULL;
#endif
}

static char **player_environment(kg_arena *arena) {
    size_t count = 0;
    while (environ[count])
        count++;
    char **settings = kg_arena_alloc(arena, count + 2, sizeof *settings);
    if (!settings)
        return NULL;
    memcpy(settings, environ, count * sizeof *settings);
    settings[count] = getenv("SDL_VIDEODRIVER") ? NULL : (char *)driver_setting();
    return settings;
}

// Gives an errno value.
static int start_player(kg_preview *preview, bool bt709) {
    // With no times, each frame is shown as it comes. The pipe's format has no tag for the matrix.
    const char *filters =
        bt709 ? "setpts=0,setparams=colorspace=bt709" : "setpts=0,setparams=colorspace=smpte170m";
    const char *const arguments[] = {
        "ffplay", "-window_title", "kinegate", "-autoexit", "-nofind_stream_info",
        "-f",     "yuv4mpegpipe",  "-vf",      filters,     "-",
        NULL};
    kg_process_settings settings = {arguments, player_environment(&preview->arena),
                                    .is_silent = true};
    return settings.environment ? kg_process_start(&preview->player, &preview->pipe, &settings)
                                : ENOMEM;
}

static void set_state(kg_preview *preview, sender_state state) {
    pthread_mutex_lock(&preview->lock);
    if (preview->state != ENDED)
        preview->state = state;
    pthread_cond_signal(&preview->changed);
    pthread_mutex_unlock(&preview->lock);
}

static bool await_picture(kg_preview *preview) {
    pthread_mutex_lock(&preview->lock);
    while (preview->state == WAITING)
        pthread_cond_wait(&preview->changed, &preview->lock);
    pthread_mutex_unlock(&preview->lock);
    return preview->state == SENDING;
}

static void *send_pictures(void *argument) {
    kg_preview *preview = argument;
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, NULL);
    for (kg_video_frame frame = {0}; await_picture(preview); frame.time++) {
        kg_status status = kg_writer_write(preview->writer, &preview->picture, &frame);
        set_state(preview, status == KG_OK ? WAITING : ENDED);
    }
    kg_writer_close(&preview->writer);
    return NULL;
}

static bool start_sender(kg_preview *preview, kg_video_info info) {
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", preview->pipe);
    info.rate = (kg_ratio){1000, 1}; // The player shows each frame for at least its interval.
    preview->picture = kg_picture_alloc(&preview->arena, info.width, info.height);
    // No logger: the pipe breaks when the user closes the window, and that is no error.
    kg_writer_settings settings = {.path = path, .format = "yuv4mpegpipe"};
    preview->has_sender = !preview->arena.failed &&
                          kg_writer_open(&preview->writer, &settings, &info, NULL) == KG_OK &&
                          pthread_create(&preview->sender, NULL, send_pictures, preview) == 0;
    return preview->has_sender;
}

kg_status kg_preview_open(kg_preview **preview, const kg_video_info *info, const atomic_bool *stop,
                          const kg_logger *log) {
    *preview = NULL;
    if (!driver_setting())
        return kg_fail(
            log, KG_FAILED,
            "there is no display for a window; name an output instead, such as -o out.mp4");
    kg_preview *self = *preview = malloc(sizeof *self);
    if (!self)
        return kg_out_of_memory(log);
    *self = (kg_preview){.stop = stop, .log = log, .is_live = info->live, .pipe = -1};
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    int error = start_player(self, info->bt709);
    if (!error && start_sender(self, *info))
        return KG_OK;
    kg_preview_close(preview);
    if (!error)
        return kg_out_of_memory(log);
    return kg_fail(log, KG_FAILED, "cannot open a window with FFmpeg's ffplay: %s",
                   strerror(error));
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
    const double poll_interval = 0.005;
    if (!preview->is_live) {
        while (preview->state == SENDING &&
               kg_wait_until(kg_seconds() + poll_interval, preview->stop))
            continue;
        kg_throttle_wait(&preview->throttle, time, preview->stop);
    }
    if (preview->state == WAITING) {
        for (int i = 0; i < 3; i++)
            kg_plane_copy(&preview->picture.planes[i], &picture->planes[i]);
        set_state(preview, SENDING);
    }
    if (preview->state != ENDED)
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
    set_state(self, ENDED);
    if (self->has_sender)
        pthread_join(self->sender, NULL);
    kg_writer_close(&self->writer);
    if (self->pipe >= 0)
        close(self->pipe);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    kg_arena_free(&self->arena);
    free(self);
    *preview = NULL;
}
