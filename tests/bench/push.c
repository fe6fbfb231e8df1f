// Times kg_analyser_push against the same analysis in a file's run, less that run's decoding.
//
//     bench_push VIDEO [THREADS [vectors|all [line]]]
//
// The two take turns, and each figure is the least of five rounds. With `line` it only pushes, and
// prints CPU seconds, wall seconds and frames.
#include "common/clock.h"
#include "io/read/reader.h"
#include "pipeline/kinegate.h"
#include "tests/bench/log.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { VIDEO = 1, THREADS, GIVE, LINE };
enum { ROUNDS = 5 };

typedef struct {
    double cpu, wall;
} cost;

static cost now(void) {
    return (cost){kg_clock_seconds(CLOCK_PROCESS_CPUTIME_ID), kg_seconds()};
}

static void add_since(cost *total, cost before) {
    cost after = now();
    total->cpu += after.cpu - before.cpu;
    total->wall += after.wall - before.wall;
}

typedef struct {
    const char *video;
    int threads;
    bool all;
    int frames;
    cost decoding, opening, pushing, file;
} trial;

static kg_status push_frames(trial *self, kg_reader *reader, kg_analyser *analyser) {
    for (kg_status status = KG_OK;; self->frames++) {
        kg_video_frame frame;
        cost before = now();
        if (status || (status = kg_reader_next(reader, &frame)))
            return status == KG_END ? KG_OK : status;
        add_since(&self->decoding, before);
        kg_image image = {.struct_size = sizeof image, .timestamp = (int64_t)(frame.time * 1e6)};
        for (int i = 0; i < 3; i++) {
            image.planes[i] = frame.picture.planes[i].pixels;
            image.strides[i] = frame.picture.planes[i].stride;
        }
        before = now();
        status = kg_analyser_push(analyser, &image, NULL);
        add_since(&self->pushing, before);
        kg_video_frame_release(&frame);
    }
}

static kg_status time_pushing(trial *self, const kg_pipeline *pipeline) {
    kg_reader *reader;
    cost before = now();
    kg_status status =
        kg_reader_open(&reader, &(kg_reader_settings){.input = self->video}, &BENCH_LOG);
    if (status)
        return status;
    add_since(&self->decoding, before);
    kg_analyser_settings settings = {.struct_size = sizeof settings,
                                     .width = kg_reader_info(reader)->width,
                                     .height = kg_reader_info(reader)->height,
                                     .give = self->all ? 0 : KG_GIVE_VECTORS,
                                     .threads = self->threads};
    kg_analyser *analyser;
    before = now();
    status = kg_analyser_open(&analyser, pipeline, &settings);
    add_since(&self->opening, before);
    if (!status)
        status = push_frames(self, reader, analyser);
    before = now();
    kg_analyser_close(&analyser);
    add_since(&self->opening, before);
    kg_reader_close(&reader);
    return status;
}

static kg_status time_file(trial *self, kg_pipeline *pipeline) {
    kg_status status = kg_pipeline_input(pipeline, self->video);
    if (!status)
        status = kg_pipeline_flag(pipeline, "frames", "/dev/null");
    if (!status)
        status = self->all ? kg_pipeline_flag(pipeline, "events", "/dev/null")
                           : kg_pipeline_set(pipeline, "frames.from=velocity");
    kg_run_settings settings = {.struct_size = sizeof settings, .threads = self->threads};
    cost before = now();
    if (!status)
        status = kg_pipeline_run(pipeline, &settings, NULL);
    add_since(&self->file, before);
    return status;
}

static void report(const trial *self) {
    double each = 1000.0 / self->frames, pushed = self->opening.cpu + self->pushing.cpu;
    double analysis = self->file.cpu - self->decoding.cpu;
    printf("%d frames. Milliseconds      CPU     wall\n", self->frames);
    printf("Open and close, once   %8.3f %8.3f\n", 1000 * self->opening.cpu,
           1000 * self->opening.wall);
    printf("A push                 %8.3f %8.3f\n", each * self->pushing.cpu,
           each * self->pushing.wall);
    printf("A frame of a file      %8.3f %8.3f\n", each * self->file.cpu, each * self->file.wall);
    printf("Decoding it alone      %8.3f %8.3f\n", each * self->decoding.cpu,
           each * self->decoding.wall);
    printf("Pushing takes %.2f of the CPU of the file's run less its decoding\n",
           pushed / analysis);
}

static kg_status run_round(trial *self, bool with_file) {
    kg_pipeline *pipeline;
    kg_status status = kg_pipeline_open(&pipeline, NULL, &BENCH_LOG);
    if (!status)
        status = time_pushing(self, pipeline);
    if (!status && with_file)
        status = time_file(self, pipeline);
    kg_pipeline_close(&pipeline);
    return status;
}

static cost least(cost first, cost second) {
    return (cost){fmin(first.cpu, second.cpu), fmin(first.wall, second.wall)};
}

int main(int count, char **words) {
    if (count <= VIDEO) {
        fputs("usage: bench_push VIDEO [THREADS [vectors|all [line]]]\n", stderr);
        return 2;
    }
    trial self = {.video = words[VIDEO],
                  .threads = count > THREADS ? (int)strtol(words[THREADS], NULL, 10) : 1,
                  .all = count <= GIVE || strcmp(words[GIVE], "vectors") != 0};
    trial best = self;
    if (run_round(&best, count <= LINE))
        return 1;
    if (count > LINE) {
        printf("%f %f %d\n", best.opening.cpu + best.pushing.cpu,
               best.opening.wall + best.pushing.wall, best.frames);
        return 0;
    }
    for (int i = 1; i < ROUNDS; i++) {
        trial next = self;
        if (run_round(&next, true))
            return 1;
        best.decoding = least(best.decoding, next.decoding);
        best.opening = least(best.opening, next.opening);
        best.pushing = least(best.pushing, next.pushing);
        best.file = least(best.file, next.file);
    }
    report(&best);
    return 0;
}
