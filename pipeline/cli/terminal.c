#include "pipeline/cli/terminal.h"

#include "common/clock.h"
#include "pipeline/kinegate.h"

#include <ctype.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool quiet;
static atomic_bool progress_shown;
static atomic_llong interrupted_at;
static void (*stop_handler)(void);

void be_quiet(void) {
    quiet = true;
}

void clear_progress(void) {
    flockfile(stderr);
    if (progress_shown)
        fputs("\r\033[K", stderr);
    progress_shown = false;
    funlockfile(stderr);
}

// False if a stop has come, and whatever reads standard error has stalled.
static bool await_stderr(void) {
    struct pollfd out = {.fd = STDERR_FILENO, .events = POLLOUT};
    while (poll(&out, 1, 100) <= 0)
        if (interrupted_at && kg_seconds() * 1000 > (double)interrupted_at + 1000)
            return false;
    return true;
}

static void write_line(void *user, kg_log_level level, const char *message) {
    static const char *const PREFIXES[] = {"kinegate: ", "kinegate: warning: ", ""};
    (void)user;
    if ((quiet && level == KG_LOG_INFO) || !await_stderr())
        return;
    char shown[8192];
    kg_hide_passwords(shown, sizeof shown, message);
    // A file's name may hold a newline, or a terminal's escape codes.
    for (char *letter = shown; *letter; letter++)
        if (iscntrl((unsigned char)*letter))
            *letter = '?';
    flockfile(stderr);
    clear_progress();
    fprintf(stderr, "%s%s\n", PREFIXES[level], shown);
    funlockfile(stderr);
}

const kg_logger terminal = {.write = write_line};

void show_progress(const char *format, ...) {
    struct winsize window;
    if (quiet || ioctl(STDERR_FILENO, TIOCGWINSZ, &window))
        return;
    char line[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    flockfile(stderr);
    fprintf(stderr, "\r%.*s\033[K", window.ws_col ? window.ws_col - 1 : 79, line);
    progress_shown = true;
    funlockfile(stderr);
}

duration_text format_duration(double seconds) {
    duration_text result;
    int whole = seconds < 1e9 ? (int)(seconds + 0.5) : 1000000000;
    if (whole < 60)
        snprintf(result.text, sizeof result.text, "%.*f s", seconds < 1 ? 2 : 1, seconds);
    else if (whole < 3600)
        snprintf(result.text, sizeof result.text, "%d:%02d", whole / 60, whole % 60);
    else
        snprintf(result.text, sizeof result.text, "%d:%02d:%02d", whole / 3600, whole / 60 % 60,
                 whole % 60);
    return result;
}

// The library keeps quiet about its own work, but cannot tell whose FFmpeg's inner threads are.
static void discard(void *context, int level, const char *format, va_list arguments) {
    (void)context, (void)level, (void)format, (void)arguments;
}

void prepare_process(void) {
    kg_share_ffmpeg_log(discard);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
}

// `timeout` and some supervisors send one request as two signals, so a quick repeat is no new one.
static void on_signal(int number) {
    long long now = (long long)(kg_seconds() * 1000), never = 0;
    if (!atomic_compare_exchange_strong(&interrupted_at, &never, now) && now > never + 1000) {
        signal(number, SIG_DFL);
        raise(number);
    }
    stop_handler();
}

void catch_signals(void (*stop)(void)) {
    stop_handler = stop;
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART}, hangup;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN) // Keeps to nohup.
        sigaction(SIGHUP, &action, NULL);
}
