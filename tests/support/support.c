#include "tests/support/support.h"

#include "common/memory.h"

#include <fcntl.h>
#include <ftw.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static kg_arena arena;
static json_t *parsed;
static const char *folder;
static const char *logged = "";

// The library's threads allocate too, when they log.
static void *allocate(size_t size) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    void *memory = kg_arena_alloc(&arena, size, 1);
    pthread_mutex_unlock(&lock);
    if (!memory)
        abort();
    return memory;
}

const char *text_of(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = allocate(size);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

int enter_folder(void **state) {
    (void)state;
    const char *temporary = getenv("TMPDIR");
    folder = mkdtemp((char *)text_of("%s/kinegate-XXXXXX", temporary ? temporary : "/tmp"));
    return !folder || chdir(folder) || mkdir(".captured", 0700) ? -1 : 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int leave_folder(void **state) {
    (void)state;
    int status = chdir("/") || nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS) ? -1 : 0;
    json_decref(parsed);
    parsed = NULL;
    logged = "";
    kg_arena_free(&arena);
    return status;
}

static const char *capture_path(process child, int descriptor) {
    return text_of("%s/.captured/%d.%d", folder, child.serial, descriptor);
}

process start_with(const char *const *arguments, int input, int output) {
    static int serial;
    assert_non_null(folder);
    process child = {.serial = serial++};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0);
    for (int i = 1; i <= 2; i++)
        posix_spawn_file_actions_addopen(&actions, i, capture_path(child, i), O_WRONLY | O_CREAT,
                                         0600);
    if (input >= 0)
        posix_spawn_file_actions_adddup2(&actions, input, 0);
    if (output >= 0)
        posix_spawn_file_actions_adddup2(&actions, output, 1);
    extern char **environ; // NOLINT(readability-redundant-declaration): only glibc declares it.
    int error = posix_spawnp(&child.id, arguments[0], &actions, NULL, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        fail_msg("cannot run %s: %s", arguments[0], strerror(error));
    return child;
}

// Far longer than any machine should take, so that a hang fails its own test and no other.
static void await_exit(process child) {
    enum { DEADLINE_MS = 240000 };
    struct pollfd ended = {(int)syscall(SYS_pidfd_open, child.id, 0), POLLIN, 0};
    bool hung = ended.fd >= 0 && poll(&ended, 1, DEADLINE_MS) == 0;
    close(ended.fd);
    if (!hung)
        return;
    kill(child.id, SIGKILL);
    waitpid(child.id, NULL, 0);
    fail_msg("a program did not end: %s", read_file(capture_path(child, 2), NULL));
}

outcome wait_for(process child) {
    await_exit(child);
    int status;
    struct rusage usage;
    assert_int_equal(wait4(child.id, &status, 0, &usage), child.id);
    outcome result = {.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                      .peak_kilobytes = usage.ru_maxrss};
    result.out = read_file(capture_path(child, 1), &result.out_size);
    result.err = read_file(capture_path(child, 2), NULL);
    // A sanitizer exits with status 1, which a test of a failure would otherwise accept.
    if (strstr(result.err, "Sanitizer") || strstr(result.err, "runtime error:")) {
        fputs(result.err, stderr);
        fail();
    }
    return result;
}

outcome expect_success(outcome result) {
    if (result.status)
        fail_msg("exit status %d: %s", result.status, result.err);
    return result;
}

void make_pan(const char *path, int width, int height, int frames) {
    enum { PERIOD = 256 };
    const char *graph = text_of("color=gray:s=%dx%d:r=25,format=gray,trim=end_frame=1,"
                                "geq=lum='random(1)*255',gblur=sigma=1.5,lutyuv=y='4*val-384',"
                                "loop=-1:1,setpts=N/25/TB,crop=%d:%d:'mod(2*n,%d)':0",
                                width + PERIOD, height, width, height, PERIOD);
    const char *codec = strstr(path, ".y4m") ? "wrapped_avframe" : "libx264";
    ffmpeg("-f", "lavfi", "-i", graph, "-frames:v", text_of("%d", frames), "-pix_fmt", "yuv420p",
           "-c:v", codec, "-preset", "ultrafast", "-qp", "0", text_of("file:%s", path));
}

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

const char *read_file(const char *path, size_t *size) {
    struct stat status = {0};
    int file = open(path, O_RDONLY);
    if (file < 0 || fstat(file, &status))
        fail_msg("cannot read %s", path);
    char *text = allocate(status.st_size + 1);
    assert_int_equal(read(file, text, status.st_size), status.st_size);
    close(file);
    if (size)
        *size = status.st_size;
    return text;
}

void write_file(const char *path, const char *text) {
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    assert_int_equal(write(file, text, strlen(text)), strlen(text));
    close(file);
}

int count_lines(const char *text) {
    int count = 0;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}

json_t *parse_jsonl(const char *text) {
    json_t *records = json_array();
    if (!parsed)
        parsed = json_array();
    json_array_append_new(parsed, records);
    while (*text) {
        size_t size = strcspn(text, "\n");
        json_error_t error;
        if (json_array_append_new(records, json_loadb(text, size, JSON_REJECT_DUPLICATES, &error)))
            fail_msg("%s in: %.*s", error.text, (int)size, text);
        text += size + (text[size] == '\n');
    }
    return records;
}

json_t *read_jsonl(const char *path) {
    return parse_jsonl(read_file(path, NULL));
}

json_t *json_at(const json_t *record, const char *path) {
    size_t size = strcspn(path, ".");
    json_t *value = json_object_getn(record, path, size);
    return path[size] && !json_is_null(value) ? json_at(value, path + size + 1) : value;
}

double number_at(const json_t *record, const char *path) {
    json_t *value = json_at(record, path);
    if (json_is_boolean(value))
        return json_is_true(value);
    if (!json_is_number(value) && !json_is_null(value))
        fail_msg("the record has no number at %s", path);
    return json_is_null(value) ? NAN : json_number_value(value);
}

npy_array read_npy(const char *path) {
    size_t size, count = 1;
    const char *bytes = read_file(path, &size);
    assert_true(size >= 64);
    assert_memory_equal(bytes, "\x93NUMPY\1\0", 8);
    size_t start = 10 + (uint8_t)bytes[8] + 256 * (uint8_t)bytes[9];
    assert_int_equal(start % 64, 0);
    const char *header = text_of("%.*s", (int)start - 10, bytes + 10);
    assert_contains(header, "'<f4'");
    npy_array array = {.values = (const float *)(bytes + start)};
    const char *place = header + strcspn(header, "(");
    for (char *end; *place && array.dimensions < 4; place = end) {
        size_t side = strtoul(place + 1, &end, 10);
        if (end == place + 1)
            break;
        count *= array.shape[array.dimensions++] = side;
    }
    assert_true(start + count * sizeof(float) <= size);
    return array;
}

static void keep_line(void *user, kg_log_level level, const char *message) {
    (void)user, (void)level;
    logged = text_of("%s%s\n", logged, message);
}

const kg_logger test_log = {.write = keep_line};

const char *take_log(void) {
    const char *lines = logged;
    logged = "";
    return lines;
}

void check_near(double value, double expected, double tolerance, const char *name, const char *file,
                int line) {
    if (fabs(value - expected) <= tolerance)
        return;
    print_error("%s is %.9g, not %.9g within %g\n", name, value, expected, tolerance);
    _fail(file, line);
}

void check_contains(const char *text, const char *part, const char *file, int line) {
    if (strstr(text, part))
        return;
    print_error("\"%s\" is not in: %s\n", part, text);
    _fail(file, line);
}
