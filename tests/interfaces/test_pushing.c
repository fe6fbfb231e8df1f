// Pushed frames give the same values as a file's run.
#include "tests/support/pushing.h"

#include "common/numbers.h"

#include <math.h>
#include <string.h>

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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pushing_gives_what_a_file_gives),
        cmocka_unit_test(each_pixel_format_gives_what_its_file_gives),
        cmocka_unit_test(the_pipelines_outputs_are_written_too),
        cmocka_unit_test(strides_times_and_restarts_mean_what_they_say),
    };
    return cmocka_run_group_tests(tests, make_footage, leave_folder);
}
