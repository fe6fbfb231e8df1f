// What most tests need: cmocka, a folder to work in, programs to run, and outputs to read.
// Every helper fails the test if it cannot do its job. What it returns is freed with the folder.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <jansson.h>
#include <sys/types.h>

#include "common/status.h"

// The analyser cannot tell that a failed check of cmocka's does not return.
#ifdef __clang_analyzer__
#undef assert_true
#undef assert_non_null
#undef assert_int_equal
#undef fail
#define fail() __builtin_abort()
#define assert_true(condition) ((condition) ? (void)0 : fail())
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#define assert_int_equal(a, b) assert_true((intmax_t)(a) == (intmax_t)(b))
#endif

// Group set-up and tear-down: the tests run in a new temporary folder, so paths can be relative.
//     return cmocka_run_group_tests(tests, enter_folder, leave_folder);
int enter_folder(void **state);
int leave_folder(void **state);

typedef struct {
    int status;            // The exit status, or 128 plus the signal.
    const char *out, *err; // Standard output and error.
    size_t out_size;
    long peak_kilobytes;
} outcome;

typedef struct {
    pid_t id;
    int serial;
} process;

// The program is looked up on PATH. `input` and `output` are descriptors for its standard input
// and output; -1 gives it no input, and captures its output.
process start_with(const char *const *arguments, int input, int output);
outcome wait_for(process child);
outcome expect_success(outcome result);

#define ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define start(...) start_with(ARGUMENTS(__VA_ARGS__), -1, -1)
#define run(...) wait_for(start(__VA_ARGS__))
#define try_kinegate(...) run(KINEGATE, __VA_ARGS__)
// These two must succeed.
#define kinegate(...) expect_success(try_kinegate(__VA_ARGS__))
#define ffmpeg(...) expect_success(run("ffmpeg", "-v", "error", "-y", "-nostdin", __VA_ARGS__))

// A textured clip at 25 fps whose content moves by u = -2, v = 0. Lossless; .y4m is quickest.
void make_pan(const char *path, int width, int height, int frames);

__attribute__((format(printf, 1, 2))) const char *text_of(const char *format, ...);
bool file_exists(const char *path);
const char *read_file(const char *path, size_t *size); // Zero-terminated. `size` may be null.
void write_file(const char *path, const char *text);
int count_lines(const char *text);

// An array with a value for each line.
json_t *parse_jsonl(const char *text);
json_t *read_jsonl(const char *path);
// By a path such as "motion.u". json_at gives null if it is absent. number_at gives NaN for JSON
// null, and 0 or 1 for a bool.
json_t *json_at(const json_t *record, const char *path);
double number_at(const json_t *record, const char *path);

typedef struct {
    int dimensions;
    size_t shape[4];
    const float *values;
} npy_array;
npy_array read_npy(const char *path); // float32 only.

// A logger for one thread that keeps what it is given. take_log gives those lines and forgets them.
extern const kg_logger test_log;
const char *take_log(void);

#define assert_near(value, expected, tolerance)                                                    \
    check_near(value, expected, tolerance, #value, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
void check_near(double value, double expected, double tolerance, const char *name, const char *file,
                int line);
void check_contains(const char *text, const char *part, const char *file, int line);
