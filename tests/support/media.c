#include "tests/support/media.h"

#include "common/clock.h"
#include "common/numbers.h"
#include "io/data/output.h"
#include "io/system/wait.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static kg_reader *open_reader(const kg_reader_settings *settings) {
    kg_reader *reader;
    if (kg_reader_open(&reader, settings, &test_log) != KG_OK)
        fail_msg("%s", take_log());
    return reader;
}

reading read_through(kg_reader_settings settings, bool may_be_partial) {
    kg_reader *reader = open_reader(&settings);
    reading result = {.info = *kg_reader_info(reader)};
    result.info.extras = NULL;
    kg_video_frame frame;
    kg_status status;
    while ((status = kg_reader_next(reader, &frame)) == KG_OK) {
        assert_int_equal(frame.picture.planes[0].width, result.info.width);
        assert_int_equal(frame.picture.planes[0].height, result.info.height);
        if (result.count == 0)
            result.first_number = frame.number;
        assert_int_equal(frame.number, result.first_number + result.count);
        if (result.count < MOST_TIMES)
            result.times[result.count] = frame.time;
        result.count++;
        kg_video_frame_release(&frame);
    }
    kg_reader_close(&reader);
    assert_int_equal(status, may_be_partial && status == KG_INCOMPLETE ? status : KG_END);
    return result;
}

const char *refusal_of(kg_reader_settings settings) {
    kg_reader *reader;
    take_log();
    assert_true(kg_reader_open(&reader, &settings, &test_log) < 0);
    const char *message = take_log();
    assert_int_equal(count_lines(message), 1);
    return message;
}

kg_picture picture_at(const char *input, int number, kg_arena *arena) {
    kg_reader *reader = open_reader(&(kg_reader_settings){.input = input});
    kg_video_frame frame = {0};
    for (int i = 0; i <= number; i++) {
        kg_video_frame_release(&frame);
        assert_int_equal(kg_reader_next(reader, &frame), KG_OK);
    }
    const kg_plane *planes = frame.picture.planes;
    kg_picture copy = kg_picture_alloc(arena, planes[0].width, planes[0].height);
    for (int i = 0; i < 3; i++)
        kg_plane_copy(&copy.planes[i], &planes[i]);
    copy.full_range = frame.picture.full_range;
    copy.bt709 = frame.picture.bt709;
    kg_reader_close(&reader);
    kg_video_frame_release(&frame);
    return copy;
}

double mean_difference(const kg_plane *first, const kg_plane *second) {
    assert_int_equal(first->width, second->width);
    assert_int_equal(first->height, second->height);
    double sum = 0;
    for (int y = 0; y < first->height; y++)
        for (int x = 0; x < first->width; x++)
            sum += abs(kg_plane_row(first, y)[x] - kg_plane_row(second, y)[x]);
    return sum / first->width / first->height;
}

json_t *probe(const char *path, const char *stream) {
    outcome result =
        expect_success(run("ffprobe", "-v", "error", "-count_frames", "-select_streams", stream,
                           "-show_streams", "-of", "json=compact=1", text_of("file:%s", path)));
    assert_string_equal(result.err, "");
    char *line = (char *)text_of("%s", result.out);
    for (char *at = line; (at = strchr(at, '\n'));)
        *at = ' ';
    json_t *whole = json_array_get(parse_jsonl(text_of("%s\n", line)), 0);
    return json_array_get(json_object_get(whole, "streams"), 0);
}

const char *text_at(const json_t *record, const char *path) {
    const char *text = json_string_value(json_at(record, path));
    return text ? text : "";
}

double figure_at(const json_t *record, const char *path) {
    const json_t *value = json_at(record, path);
    return json_is_string(value) ? strtod(json_string_value(value), NULL) : number_at(record, path);
}

const char *copy_to(const char *path, const char *options) {
    static int serial;
    const char *name = text_of("copy%d.yaml", serial++);
    write_file(name, text_of("stages:\n  clip: {type: source}\n"
                             "  movie: {type: video, from: clip, path: '%s', %s}\n",
                             path, options));
    return name;
}

void make_walk(const char *path) {
    ffmpeg("-f", "lavfi", "-i", "color=gray:192x128:r=10:d=3.5,noise=alls=20", "-f", "lavfi", "-i",
           "testsrc2=32x32:r=10:d=3.5", "-filter_complex", "overlay=x='(t-1.2)*100':y=44",
           "-preset", "ultrafast", "-g", "5", path);
}

void write_bytes(const char *path, const void *bytes, size_t size) {
    unlink(path);
    assert_int_equal(kg_file_write(path, bytes, size, &test_log), KG_OK);
}

void write_turned(const char *path, const char *plain, const int abcd[4]) {
    enum { MATRIX_OFFSET = 44 };
    size_t size;
    char *bytes = (char *)read_file(plain, &size), *header = memmem(bytes, size, "tkhd", 4);
    assert_non_null(header);
    for (int i = 0; i < 4; i++)
        memcpy(header + MATRIX_OFFSET + 4 * (i + i / 2), &(uint32_t){htonl(abcd[i] * 65536)}, 4);
    write_bytes(path, bytes, size);
}

static pid_t running[16];

process in_background(const char *const *arguments, int input, int output) {
    int place = 0;
    while (place < KG_COUNT(running) - 1 && running[place])
        place++;
    process child = start_with(arguments, input, output);
    running[place] = child.id;
    return child;
}

outcome finish(process child, int signal_number) {
    for (int i = 0; i < KG_COUNT(running); i++)
        if (running[i] == child.id)
            running[i] = 0;
    kill(child.id, signal_number);
    return wait_for(child);
}

int end_background(void **state) {
    (void)state;
    for (int i = 0; i < KG_COUNT(running); i++) {
        if (running[i] && kill(running[i], SIGKILL) == 0)
            waitpid(running[i], NULL, 0);
        running[i] = 0;
    }
    return 0;
}

void open_pipe(int ends[2]) {
    assert_int_equal(pipe(ends), 0);
    for (int i = 0; i < 2; i++)
        fcntl(ends[i], F_SETFD, FD_CLOEXEC);
}

void nap(double seconds) {
    kg_wait_until(kg_seconds() + seconds, NULL);
}

int count_in(const char *path, const char *text) {
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t size = 0;
    int count = 0;
    while (file && getline(&line, &size, file) > 0)
        count += strstr(line, text) != NULL;
    free(line);
    if (file)
        fclose(file);
    return count;
}

void await_count(const char *path, const char *text, int count) {
    for (double deadline = kg_seconds() + 60; count_in(path, text) < count; nap(0.02))
        if (kg_seconds() > deadline)
            fail_msg("%s has '%s' %d times, not %d", path, text, count_in(path, text), count);
}

const char *signal_story(const char *path) {
    const char *story = "";
    const json_t *events = read_jsonl(path);
    for (size_t i = 0; i < json_array_size(events); i++) {
        const char *type = text_at(json_array_get(events, i), "type");
        if (strncmp(type, "signal_", strlen("signal_")) == 0)
            story = text_of("%s%s%s", story, *story ? " " : "", type + strlen("signal_"));
    }
    return story;
}

void assert_time_advances(const json_t *records) {
    for (size_t i = 1; i < json_array_size(records); i++) {
        const json_t *before = json_array_get(records, i - 1), *now = json_array_get(records, i);
        assert_true(number_at(now, "time") > number_at(before, "time"));
        assert_true(number_at(now, "frame") > number_at(before, "frame"));
    }
}
