// kinegate.h as a program uses it: pushed frames against a file's run, and manners towards the
// host.
#include "tests/support/support.h"

#include "common/numbers.h"
#include "pipeline/kinegate.h"

#include <cblas.h>
#include <libavutil/imgutils.h>
#include <libavutil/log.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// ---- Counting allocations, by any library and on any thread ----

static atomic_long allocations;

// NOLINTBEGIN(bugprone-reserved-identifier)
#ifdef KG_SANITIZED
enum { COUNTED_THREADS = 1 }; // The sanitizer itself allocates, whenever a new thread first runs.
void __sanitizer_malloc_hook(const volatile void *block, size_t size);
__attribute__((visibility("default"))) void __sanitizer_malloc_hook(const volatile void *block,
                                                                    size_t size) {
    (void)block, (void)size;
    allocations++;
}
#else
enum { COUNTED_THREADS = 2 };
#define COUNTED(name, own, parameters, ...)                                                        \
    void *own parameters;                                                                          \
    __attribute__((visibility("default"))) void *name parameters {                                 \
        allocations++;                                                                             \
        return own(__VA_ARGS__);                                                                   \
    }
COUNTED(malloc, __libc_malloc, (size_t size), size)
COUNTED(calloc, __libc_calloc, (size_t count, size_t size), count, size)
COUNTED(realloc, __libc_realloc, (void *block, size_t size), block, size)
COUNTED(aligned_alloc, __libc_memalign, (size_t alignment, size_t size), alignment, size)
__attribute__((visibility("default"))) int posix_memalign(void **block, size_t alignment,
                                                          size_t size) {
    return (*block = aligned_alloc(alignment, size)) ? 0 : 1;
}
#endif
// NOLINTEND(bugprone-reserved-identifier)

// ---- Footage, as NAME.nut for a run and as NAME.raw for pushing ----

typedef struct {
    const char *name, *format;
    int width, height, frames;
} footage;

// It has movers, a crossing, a cut at frame 24, and uneven times.
static const footage SCENE = {"scene", "yuv420p", 320, 180, 30};
static const char GATE[] = "gate=60,0,60,180";
#define SMALL(format)                                                                              \
    { format, format, 70, 45, 6 }
static const footage FORMATS[] = {SMALL("gray"),    SMALL("nv12"),       SMALL("yuyv422"),
                                  SMALL("yuv444p"), SMALL("rgb24"),      SMALL("bgra"),
                                  SMALL("gbrp"),    SMALL("yuv420p10le")};

static int64_t milliseconds_at(int frame) {
    return 40 * frame + 7 * (frame % 3);
}

static const char *outputs_for(const footage *clip, const char *source) {
    const char *options =
        text_of("-map %s -frames %d -s %dx%d -pix_fmt %s -c rawvideo -fps_mode passthrough "
                "-enc_time_base 1:1000 -vf 'settb=1/1000,setpts=40*N+7*mod(N\\,3)'",
                source, clip->frames, clip->width, clip->height, clip->format);
    return text_of("%s %s.nut %s -f rawvideo %s.raw", options, clip->name, options, clip->name);
}

static int make_footage(void **state) {
    if (enter_folder(state))
        return -1;
    const char *outputs = outputs_for(&SCENE, "0");
    for (int i = 0; i < KG_COUNT(FORMATS); i++)
        outputs = text_of("%s %s", outputs, outputs_for(&FORMATS[i], "1"));
    const char *join =
        "[0]trim=end_frame=24,scale=320:180,setsar=1[a];"
        "[1]trim=end_frame=6,scale=320:180,setsar=1,split[b][city];[a][b]concat[scene]";
    ffmpeg("-i", text_of("%s/samples/rendered.mp4", SOURCE_FOLDER), "-i",
           text_of("%s/samples/city.mp4", SOURCE_FOLDER), "-filter_complex", join, "-map",
           "[scene]", "scene.y4m", "-map", "[city]", "city.y4m");
    expect_success(
        run("sh", "-c", text_of("ffmpeg -v error -i scene.y4m -i city.y4m %s", outputs)));
    return 0;
}

// Each row of each plane has no gap after it, and nothing may be read past the last.
static kg_image image_at(const footage *clip, const char *raw, int frame) {
    enum AVPixelFormat format = av_get_pix_fmt(clip->format);
    int size = av_image_get_buffer_size(format, clip->width, clip->height, 1), strides[4];
    kg_image image = {.struct_size = sizeof image, .timestamp = 5000 + milliseconds_at(frame)};
    av_image_fill_arrays((uint8_t **)image.planes, strides, (const uint8_t *)raw + frame * size,
                         format, clip->width, clip->height, 1);
    for (int i = 0; i < 4; i++)
        image.strides[i] = frame % 2 ? strides[i] : 0;
    return image;
}

static const char *raw_of(const footage *clip) {
    return read_file(text_of("%s.raw", clip->name), NULL);
}

static kg_analyser_settings settings_for(const footage *clip, int threads, unsigned give) {
    return (kg_analyser_settings){.struct_size = sizeof(kg_analyser_settings),
                                  .width = clip->width,
                                  .height = clip->height,
                                  .pixel_format = clip->format,
                                  .ticks_per_second = 1000,
                                  .give = give,
                                  .threads = threads};
}

// `flags` holds names and values in turn.
static kg_pipeline *pipeline_with(const char *const *flags) {
    kg_pipeline *pipeline;
    assert_int_equal(kg_pipeline_open(&pipeline, NULL, &test_log), KG_OK);
    for (; *flags; flags += 2)
        assert_int_equal(kg_pipeline_flag(pipeline, flags[0], flags[1]), KG_OK);
    return pipeline;
}

static kg_analyser *analyser_with(kg_analyser_settings settings, const char *const *flags) {
    kg_pipeline *pipeline = pipeline_with(flags);
    kg_analyser *analyser;
    if (kg_analyser_open(&analyser, pipeline, &settings))
        fail_msg("%s", take_log());
    kg_pipeline_close(&pipeline);
    return analyser;
}

static kg_status run_file(const char *input, const char *const *flags) {
    kg_pipeline *pipeline = pipeline_with(flags);
    assert_int_equal(kg_pipeline_input(pipeline, input), KG_OK);
    kg_run_settings settings = {.struct_size = sizeof settings, .threads = 2, .overwrite = true};
    kg_status status = kg_pipeline_run(pipeline, &settings, NULL);
    kg_pipeline_close(&pipeline);
    return status;
}

static const kg_result *push(kg_analyser *analyser, kg_image image) {
    const kg_result *result;
    assert_int_equal(kg_analyser_push(analyser, &image, &result), KG_OK);
    return result;
}

// ---- The same values as a file's run ----

static void check_number(const json_t *record, const char *path, double value, double rounding) {
    double written = json_at(record, path) ? number_at(record, path) : NAN;
    if (isnan(written) != isnan(value) || fabs(written - value) > rounding)
        fail_msg("%s is %g in the file, and %g when pushed", path, written, value);
}

static void check_text(const json_t *record, const char *name, const char *value) {
    const char *written = json_string_value(json_object_get(record, name));
    assert_string_equal(value ? value : "none", written ? written : "none");
}

#define check(record, path, value) check_number(record, path, (double)(value), 0.51e-4)

static void check_vectors(const npy_array *array, const kg_result *result) {
    const kg_vectors_result *vectors = result->vectors;
    assert_int_equal(vectors->rows, array->shape[1]);
    assert_int_equal(vectors->columns, array->shape[2]);
    int cells = vectors->rows * vectors->columns;
    for (int i = 0; i < cells; i++) {
        float cell[] = {vectors->u[i], vectors->v[i], vectors->confidence[i]};
        assert_memory_equal(cell, array->values + 3 * (result->frame * cells + i), sizeof cell);
    }
}

static void check_camera(const json_t *record, const kg_camera_result *camera) {
    const double values[] = {
        camera->dx,      camera->dy,      camera->rotation,      camera->zoom,
        camera->path_dx, camera->path_dy, camera->path_rotation, camera->path_zoom,
        camera->yaw,     camera->pitch,   camera->roll,          camera->quality,
        camera->lost};
    const char *const names[KG_COUNT(values)] = {
        "dx",        "dy",          "rotation",      "zoom",
        "path.dx",   "path.dy",     "path.rotation", "path.zoom",
        "yaw_deg_s", "pitch_deg_s", "roll_deg_s",    "quality",
        "lost"};
    for (int i = 0; i < KG_COUNT(values); i++)
        check(record, text_of("camera.%s", names[i]), values[i]);
    check(record, "motion.moving", camera->moving);
}

static void check_object(const json_t *record, const kg_object_result *object) {
    const double values[] = {(double)object->id, object->seen,     object->x, object->y,
                             object->width,      object->height,   object->u, object->v,
                             object->speed,      object->direction};
    const char *const names[KG_COUNT(values)] = {"id",         "seen",         "x",      "y",
                                                 "width",      "height",       "u_mm_s", "v_mm_s",
                                                 "speed_mm_s", "direction_deg"};
    for (int i = 0; i < KG_COUNT(values); i++)
        check_number(record, names[i], values[i], 0.051);
}

static void check_record(const json_t *record, const kg_result *result) {
    check(record, "frame", result->frame);
    check(record, "time", result->time);
    check(record, "cut", result->cut);
    check(record, "duplicate", result->duplicate);
    check(record, "motion.u", result->vectors->mean_u);
    check(record, "motion.v", result->vectors->mean_v);
    check(record, "motion.interval", result->vectors->interval);
    check(record, "prediction.psnr", result->prediction->psnr);
    check(record, "prediction.psnr_repeat", result->prediction->psnr_repeat);
    check(record, "prediction.surprise", result->prediction->surprise);
    check_camera(record, result->camera);
    const json_t *objects = json_object_get(record, "objects");
    assert_int_equal(result->object_count, json_array_size(objects));
    for (int i = 0; i < result->object_count; i++)
        check_object(json_array_get(objects, i), result->objects[i]);
}

static void check_events(const json_t *written, int *seen, const kg_result *result) {
    for (int i = 0; i < result->event_count; i++) {
        const kg_event *event = result->events[i];
        const json_t *record = json_array_get(written, (*seen)++);
        check_text(record, "type", event->type);
        check_text(record, "zone", event->zone);
        check_text(record, "line", event->line);
        check_text(record, "direction", event->direction);
        check(record, "frame", event->frame);
        check(record, "time", event->time);
        check(record, "object", event->object ? (double)event->object : NAN);
        check(record, "duration", event->duration);
        check(record, "surprise", event->surprise);
        check_number(record, "speed_mm_s", event->speed, 0.051);
    }
}

// Gives the next frame of the .y4m.
static const char *check_picture(const char *frame, const kg_prediction_result *prediction) {
    frame = strstr(frame, "FRAME\n") + strlen("FRAME\n");
    for (int i = 0; i < 3; i++)
        for (int y = 0, width = SCENE.width >> !!i; y < SCENE.height >> !!i; y++, frame += width)
            assert_memory_equal(prediction->planes[i] + y * prediction->strides[i], frame, width);
    return frame;
}

#define ANALYSIS                                                                                   \
    "line", GATE, "zone", "left=0,0,160,0,160,180,0,180", "fov", "60", "scale", "2 mm/px"

static void pushing_gives_what_a_file_gives(void **state) {
    (void)state;
    assert_int_equal(
        run_file("scene.nut", ARGUMENTS(ANALYSIS, "vectors", "v.npy", "frames", "f.jsonl", "events",
                                        "e.jsonl", "predicted", "p.y4m")),
        KG_OK);
    npy_array vectors = read_npy("v.npy");
    const json_t *records = read_jsonl("f.jsonl"), *events = read_jsonl("e.jsonl");
    const char *predicted = read_file("p.y4m", NULL), *raw = raw_of(&SCENE);
    for (const char *const *type = ARGUMENTS("motion_start", "cross", "cut", "motion_end"); *type;
         type++)
        assert_contains(read_file("e.jsonl", NULL), *type);

    unsigned give = KG_GIVE_CAMERA | KG_GIVE_PREDICTED_COLOUR | KG_GIVE_OBJECTS | KG_GIVE_EVENTS;
    kg_analyser *analyser = analyser_with(settings_for(&SCENE, 1, give), ARGUMENTS(ANALYSIS));
    const kg_result *result;
    int seen = 0;
    for (int i = 0; i < SCENE.frames; i++) {
        result = push(analyser, image_at(&SCENE, raw, i));
        check_vectors(&vectors, result);
        check_record(json_array_get(records, i), result);
        check_events(events, &seen, result);
        predicted = check_picture(predicted, result->prediction);
    }
    assert_int_equal(kg_analyser_finish(analyser, &result), KG_OK);
    assert_null(result->vectors);
    check_events(events, &seen, result);
    assert_int_equal(seen, json_array_size(events));
    kg_analyser_close(&analyser);
    assert_null(analyser);
}

static void each_pixel_format_gives_what_its_file_gives(void **state) {
    (void)state;
    for (const footage *clip = FORMATS; clip < FORMATS + KG_COUNT(FORMATS); clip++) {
        assert_int_equal(run_file(text_of("%s.nut", clip->name), ARGUMENTS("vectors", "v.npy")),
                         KG_OK);
        npy_array vectors = read_npy("v.npy");
        kg_analyser *analyser =
            analyser_with(settings_for(clip, 1, KG_GIVE_VECTORS), ARGUMENTS(NULL));
        const char *raw = raw_of(clip);
        for (int i = 0; i < clip->frames; i++) {
            const kg_result *result = push(analyser, image_at(clip, raw, i));
            check_vectors(&vectors, result);
            assert_true(!result->camera && !result->prediction && !result->event_count);
        }
        kg_analyser_close(&analyser);
    }
}

static void the_pipelines_outputs_are_written_too(void **state) {
    (void)state;
    assert_int_equal(run_file("scene.nut", ARGUMENTS("frames", "file.csv")), KG_OK);
    kg_analyser *analyser =
        analyser_with(settings_for(&SCENE, 2, KG_GIVE_VECTORS),
                      ARGUMENTS("frames", "pushed.csv", "output", "pushed.mp4"));
    const char *raw = raw_of(&SCENE);
    for (int i = 0; i < SCENE.frames; i++)
        push(analyser, image_at(&SCENE, raw, i));
    kg_analyser_close(&analyser);
    assert_string_equal(read_file("pushed.csv", NULL), read_file("file.csv", NULL));
    assert_int_equal(run_file("pushed.mp4", ARGUMENTS("vectors", "v.npy")), KG_OK);
    assert_int_equal(read_npy("v.npy").shape[0], SCENE.frames);
}

static void strides_times_and_restarts_mean_what_they_say(void **state) {
    (void)state;
    kg_analyser_settings settings = settings_for(&SCENE, 1, KG_GIVE_VECTORS);
    settings.pixel_format = "gray";
    settings.height = SCENE.height - 8;
    settings.rate = 50;
    kg_analyser *analyser = analyser_with(settings, ARGUMENTS(NULL));
    const uint8_t *bottom = (const uint8_t *)raw_of(&SCENE) + (settings.height - 1) * SCENE.width;
    const int64_t stamps[] = {0, 0, 100, 100, 30, 40};
    const double times[] = {0, 0.02, 0.1, 0.18, 0.26, 0.27};
    for (int i = 0; i < KG_COUNT(stamps); i++) {
        // The window slides down the picture, and is read upside down.
        const kg_result *result = push(analyser, (kg_image){.struct_size = sizeof(kg_image),
                                                            .planes = {bottom + i * SCENE.width},
                                                            .strides = {-SCENE.width},
                                                            .restart = i == 3,
                                                            .timestamp = stamps[i]});
        assert_near(result->time, times[i], 1e-12);
        if (i % 3)
            assert_near(result->vectors->mean_v, 1, 0.05);
        else
            assert_true(isnan(result->vectors->mean_v) && isnan(result->vectors->v[0]));
    }
    kg_analyser_close(&analyser);
}

// ---- Allocation and threads ----

static void a_push_allocates_nothing(void **state) {
    (void)state;
    for (int i = -1; i < KG_COUNT(FORMATS); i++) {
        const footage *clip = i < 0 ? &SCENE : &FORMATS[i];
        const char *raw = raw_of(clip);
        long before = allocations;
        kg_analyser *analyser =
            analyser_with(settings_for(clip, COUNTED_THREADS, 0), ARGUMENTS("line", GATE));
        assert_true(allocations > before);
        int events = 0;
        before = allocations;
        for (int frame = 0; frame < clip->frames; frame++)
            events += push(analyser, image_at(clip, raw, frame))->event_count;
        assert_int_equal(allocations - before, 0);
        assert_true(clip != &SCENE || events >= 3);
        kg_analyser_close(&analyser);
    }
}

typedef struct {
    const kg_pipeline *pipeline;
    const char *raw, *cpu;
    int first_frame;
    double sum; // Of what it measured. NaN if it failed.
} instance;

static void *analyse(void *argument) {
    instance *self = argument;
    kg_analyser_settings settings = settings_for(&SCENE, 1, 0);
    settings.cpu = self->cpu;
    kg_analyser *analyser;
    kg_status status = kg_analyser_open(&analyser, self->pipeline, &settings);
    for (int i = 0; i < 6 && !status; i++) {
        kg_image image = image_at(&SCENE, self->raw, self->first_frame + i);
        const kg_result *result;
        if (!(status = kg_analyser_push(analyser, &image, &result)) && i > 3)
            self->sum += result->vectors->mean_u + result->camera->dx + result->prediction->psnr;
    }
    kg_analyser_close(&analyser);
    self->sum = status ? NAN : self->sum;
    return NULL;
}

static void analysers_on_different_threads_are_independent(void **state) {
    (void)state;
    kg_pipeline *pipeline = pipeline_with(ARGUMENTS(NULL));
    instance alone[3], together[KG_COUNT(alone)];
    pthread_t threads[KG_COUNT(alone)];
    for (int i = 0; i < KG_COUNT(alone); i++) {
        alone[i] = together[i] = (instance){pipeline, raw_of(&SCENE), i ? NULL : "c", 8 * i, 0};
        analyse(&alone[i]);
    }
    for (int i = 0; i < KG_COUNT(alone); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, analyse, &together[i]), 0);
    for (int i = 0; i < KG_COUNT(alone); i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < KG_COUNT(alone); i++)
        assert_true(together[i].sum == alone[i].sum && (!i || alone[i].sum != alone[0].sum));
    kg_pipeline_close(&pipeline);
}

// ---- Mistakes ----

static void check_refusal(const void *settings, const char *reason) {
    kg_pipeline *pipeline = pipeline_with(ARGUMENTS("frames", "never.csv"));
    kg_analyser *analyser;
    assert_int_equal(kg_analyser_open(&analyser, pipeline, settings), KG_INVALID);
    assert_null(analyser);
    assert_contains(take_log(), reason);
    assert_false(file_exists("never.csv"));
    kg_pipeline_close(&pipeline);
}

#define refuse(reason, ...)                                                                        \
    check_refusal(&(kg_analyser_settings){sizeof(kg_analyser_settings), __VA_ARGS__}, reason)

static void wrong_settings_are_refused(void **state) {
    (void)state;
    check_refusal(NULL, "0x0");
    check_refusal(&(kg_analyser_settings){.width = 8, .height = 8}, "struct_size");
    refuse("8193x8", .width = 8193, .height = 8);
    refuse("'rgb'", 8, 8, .pixel_format = "rgb");
    refuse("'pal8'", 8, 8, .pixel_format = "pal8");
    refuse("'NV12'", 8, 8, .pixel_format = "NV12");
    refuse("rate", 8, 8, .rate = NAN);
    refuse("aspect", 8, 8, .pixel_aspect = -1);
    refuse("ticks", 8, 8, .ticks_per_second = -1);
    refuse("give", 8, 8, .give = 1 << 20);
    refuse("avx3", 8, 8, .cpu = "avx3");
}

static void a_wrong_image_changes_nothing(void **state) {
    (void)state;
    kg_analyser *analyser =
        analyser_with(settings_for(&SCENE, 1, KG_GIVE_VECTORS), ARGUMENTS(NULL));
    kg_image good = image_at(&SCENE, raw_of(&SCENE), 0), lacking = good, overlapping = good;
    lacking.planes[2] = NULL;
    overlapping.strides[1] = 159;
    const kg_result *result = push(analyser, good);
    assert_int_equal(kg_analyser_push(analyser, &lacking, &result), KG_INVALID);
    assert_null(result);
    assert_contains(take_log(), "planes[2]");
    assert_int_equal(kg_analyser_push(analyser, &overlapping, NULL), KG_INVALID);
    assert_contains(take_log(), "160 bytes");
    assert_int_equal(push(analyser, good)->frame, 1);
    assert_int_equal(kg_analyser_finish(analyser, NULL), KG_OK);
    assert_int_equal(kg_analyser_push(analyser, &good, NULL), KG_INVALID);
    assert_contains(take_log(), "finished");
    kg_analyser_close(&analyser);
    kg_analyser_close(&analyser);
}

static void older_and_newer_programs_can_call(void **state) {
    (void)state;
    struct {
        kg_analyser_settings known;
        double later;
    } newer = {settings_for(&SCENE, 1, 0), 1};
    newer.known.struct_size = sizeof newer;
    check_refusal(&newer, "newer libkinegate");
    newer.later = 0;
    kg_analyser_settings older = settings_for(&SCENE, 1, 0);
    older.struct_size = offsetof(kg_analyser_settings, cpu);
    older.cpu = "beyond its end";
    kg_pipeline *pipeline = pipeline_with(ARGUMENTS(NULL));
    for (int i = 0; i < 2; i++) {
        kg_analyser *analyser;
        assert_int_equal(kg_analyser_open(&analyser, pipeline, i ? &older : &newer.known), KG_OK);
        kg_analyser_close(&analyser);
    }
    kg_pipeline_close(&pipeline);
}

static void a_pipeline_runs_once_and_its_copy_outlives_it(void **state) {
    (void)state;
    const char *yaml = "stages:\n  in: {type: source, input: gray.nut}\n"
                       "  out: {type: vectors, path: /dev/null}\n";
    kg_pipeline *pipeline, *copy;
    assert_int_equal(kg_pipeline_parse(&pipeline, yaml, strlen(yaml), NULL, &test_log), KG_OK);
    assert_int_equal(kg_pipeline_run(pipeline, NULL, NULL), KG_OK);
    assert_int_equal(kg_pipeline_run(pipeline, NULL, NULL), KG_INVALID);
    assert_contains(take_log(), "runs once");
    assert_int_equal(kg_pipeline_copy(&copy, pipeline), KG_OK);
    kg_pipeline_close(&pipeline);
    const kg_summary *summary;
    assert_int_equal(kg_pipeline_run(copy, NULL, &summary), KG_OK);
    assert_int_equal(summary->progress->frames, 6);
    assert_string_equal(summary->timings[0]->stage, "in");
    kg_pipeline_close(&copy);
}

// ---- The host's process ----

static void a_closed_pipe_is_an_error_and_no_signal(void **state) {
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    signal(SIGPIPE, SIG_DFL);
    kg_analyser *analyser = analyser_with(settings_for(&SCENE, 1, KG_GIVE_VECTORS),
                                          ARGUMENTS("frames", text_of("/dev/fd/%d", ends[1])));
    close(ends[0]);
    kg_image image = image_at(&SCENE, raw_of(&SCENE), 0);
    assert_int_equal(kg_analyser_push(analyser, &image, NULL), KG_FAILED);
    assert_int_equal(count_lines(take_log()), 1);
    assert_int_equal(kg_analyser_push(analyser, &image, NULL), KG_FAILED);
    assert_contains(take_log(), "close it");
    kg_analyser_close(&analyser);
    close(ends[1]);
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    assert_false(sigismember(&blocked, SIGPIPE));
}

static void openblas_gets_its_threads_back(void **state) {
    (void)state;
    openblas_set_num_threads(2);
    int threads = openblas_get_num_threads();
    assert_int_equal(run_file("gray.nut", ARGUMENTS("vectors", "v.npy")), KG_OK);
    kg_analyser *analyser = analyser_with(settings_for(&SCENE, 1, 0), ARGUMENTS(NULL));
    assert_int_equal(openblas_get_num_threads(), threads);
    kg_analyser_close(&analyser);
    openblas_set_num_threads(1);
}

// In a process of its own, since FFmpeg's log is settled once.
static int be_a_host(const char *manner) {
    if (!strcmp(manner, "keeps the log"))
        kg_leave_ffmpeg_log();
    kg_pipeline *pipeline;
    kg_status status = kg_pipeline_open(&pipeline, NULL, NULL);
    if (!status && !strcmp(manner, "pushes")) {
        static const uint8_t black[3 * 33 * 17];
        kg_analyser_settings settings = {sizeof settings, 33, 17, .pixel_format = "rgb24"};
        kg_image image = {sizeof image, .planes = {black}};
        kg_analyser *analyser;
        if (!(status = kg_analyser_open(&analyser, pipeline, &settings)))
            status = kg_analyser_push(analyser, &image, NULL);
        kg_analyser_close(&analyser);
        av_log(NULL, AV_LOG_INFO, "the host's own line\n");
    } else if (!status && !(status = kg_pipeline_input(pipeline, "broken.mp4"))) {
        status = kg_pipeline_run(pipeline, NULL, NULL);
    }
    kg_pipeline_close(&pipeline);
    return -status;
}

static void ffmpegs_log_is_silent_unless_the_host_keeps_it(void **state) {
    (void)state;
    write_file("broken.mp4", "This is no video.\n");
    outcome result = run("/proc/self/exe", "runs");
    assert_int_equal(result.status, -KG_FAILED);
    assert_string_equal(text_of("%s%s", result.out, result.err), "");
    assert_contains(run("/proc/self/exe", "keeps the log").err, "moov atom");
    assert_string_equal(expect_success(run("/proc/self/exe", "pushes")).err,
                        "the host's own line\n");
}

int main(int count, char **words) {
    if (count > 1)
        return be_a_host(words[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pushing_gives_what_a_file_gives),
        cmocka_unit_test(each_pixel_format_gives_what_its_file_gives),
        cmocka_unit_test(the_pipelines_outputs_are_written_too),
        cmocka_unit_test(strides_times_and_restarts_mean_what_they_say),
        cmocka_unit_test(a_push_allocates_nothing),
        cmocka_unit_test(analysers_on_different_threads_are_independent),
        cmocka_unit_test(wrong_settings_are_refused),
        cmocka_unit_test(a_wrong_image_changes_nothing),
        cmocka_unit_test(older_and_newer_programs_can_call),
        cmocka_unit_test(a_pipeline_runs_once_and_its_copy_outlives_it),
        cmocka_unit_test(a_closed_pipe_is_an_error_and_no_signal),
        cmocka_unit_test(openblas_gets_its_threads_back),
        cmocka_unit_test(ffmpegs_log_is_silent_unless_the_host_keeps_it),
    };
    return cmocka_run_group_tests(tests, make_footage, leave_folder);
}
