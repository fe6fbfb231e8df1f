// Times the library's calls on raw frames, for python.py to set beside the same calls from Python.
//
//     bench_calls flow|push FRAMES.raw WIDTH HEIGHT FORMAT CALLS
//
// It calls on the file's two frames in turn, and prints the median CPU seconds of a call.
#include "common/clock.h"
#include "pipeline/kinegate.h"
#include "tests/bench/log.h"

#include <libavutil/file.h>
#include <stdlib.h>
#include <string.h>

enum { CALL = 1, FRAMES, WIDTH, HEIGHT, FORMAT, CALLS, WORDS };

static int compare(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

static kg_status time_calls(char **words, const kg_image images[2], double *seconds, int count) {
    int width = (int)strtol(words[WIDTH], NULL, 10), height = (int)strtol(words[HEIGHT], NULL, 10);
    kg_estimator_settings pairs = {sizeof pairs, width, height, words[FORMAT], .threads = 1};
    kg_analyser_settings frames = {sizeof frames,          width,       height, words[FORMAT],
                                   .give = KG_GIVE_CAMERA, .threads = 1};
    kg_flow_buffers buffers = {sizeof buffers,
                               .flow = calloc((size_t)width * height, 2 * sizeof(float))};
    kg_pipeline *pipeline;
    kg_estimator *estimator = NULL;
    kg_analyser *analyser = NULL;
    kg_status status = kg_pipeline_open(&pipeline, NULL, &BENCH_LOG);
    if (!status)
        status = !strcmp(words[CALL], "flow") ? kg_estimator_open(&estimator, &pairs, &BENCH_LOG)
                                              : kg_analyser_open(&analyser, pipeline, &frames);
    for (int i = 0; i < count && !status; i++) {
        double before = kg_clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
        status = estimator ? kg_estimator_flow(estimator, &images[0], &images[1], &buffers)
                           : kg_analyser_push(analyser, &images[i % 2], NULL);
        seconds[i] = kg_clock_seconds(CLOCK_PROCESS_CPUTIME_ID) - before;
    }
    kg_estimator_close(&estimator);
    kg_analyser_close(&analyser);
    kg_pipeline_close(&pipeline);
    free(buffers.flow);
    return status;
}

int main(int count, char **words) {
    uint8_t *pixels;
    size_t size;
    int calls = count == WORDS ? (int)strtol(words[CALLS], NULL, 10) : 0;
    if (calls < 1 || av_file_map(words[FRAMES], &pixels, &size, 0, NULL) < 0)
        return 2;
    kg_image images[] = {{sizeof *images, .planes = {pixels}},
                         {sizeof *images, .planes = {pixels + size / 2}}};
    double *seconds = calloc(calls, sizeof *seconds);
    kg_status status = seconds ? time_calls(words, images, seconds, calls) : KG_FAILED;
    if (!status) {
        qsort(seconds, calls, sizeof *seconds, compare);
        printf("%g\n", seconds[calls / 2]);
    }
    free(seconds);
    av_file_unmap(pixels, size);
    return status != KG_OK;
}
