// For tests of inputs and outputs: reading videos back, and programs that run meanwhile.
#pragma once

#include "io/read/reader.h"
#include "tests/support/support.h"

enum { MOST_TIMES = 512 };

// What a reader makes of an input. `info.extras` is null.
typedef struct {
    kg_video_info info;
    int count;
    int64_t first_number;
    double times[MOST_TIMES];
} reading;

reading read_through(kg_reader_settings settings, bool may_be_partial);
#define read_video(...) read_through((kg_reader_settings){.input = __VA_ARGS__}, false)
#define read_damaged(...) read_through((kg_reader_settings){.input = __VA_ARGS__}, true)
// The message of a reader that cannot open.
const char *refusal_of(kg_reader_settings settings);
// A copy of the frame, in `arena`.
kg_picture picture_at(const char *input, int number, kg_arena *arena);
double mean_difference(const kg_plane *first, const kg_plane *second);

// ffprobe's description of a stream such as "v:0", having decoded it. Null if there is none.
// Fails if anything in the stream is damaged.
json_t *probe(const char *path, const char *stream);
const char *text_at(const json_t *record, const char *path);
// ffprobe gives most numbers as text.
double figure_at(const json_t *record, const char *path);

// 3.5 s at 10 fps and 192x128. From 0.9 s on, a square of 32 pixels crosses from left to right at
// 100 px/s, with its top at y = 44.
void make_walk(const char *path);
// Replaces the file, if there is one.
void write_bytes(const char *path, const void *bytes, size_t size);
// Copies an MP4, with a display matrix that shows (x, y) at (a x + c y, b x + d y).
void write_turned(const char *path, const char *plain, const int abcd[4]);
// A pipeline that only copies its input to a video, with further options for that stage.
const char *copy_to(const char *path, const char *options);

// Like start_with, but end_background kills it if the test does not get as far as finish.
process in_background(const char *const *arguments, int input, int output);
#define background(...) in_background(ARGUMENTS(__VA_ARGS__), -1, -1)
// Sends the signal, unless it is 0, and waits.
outcome finish(process child, int signal_number);
int end_background(void **state);
#define BACKGROUND_TEST(test) cmocka_unit_test_teardown(test, end_background)

// Neither end is inherited, except as a program's standard input or output.
void open_pipe(int ends[2]);
void nap(double seconds);
// Counts how often `text` is in the file, which need not exist yet.
int count_in(const char *path, const char *text);
// Waits for that count, and fails if it takes far longer than any machine should.
void await_count(const char *path, const char *text, int count);
#define await_lines(path, count) await_count(path, "\n", count)

// The types of the signal events in a file, such as "lost back".
const char *signal_story(const char *path);
void assert_time_advances(const json_t *records);
