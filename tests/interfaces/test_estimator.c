// Flow between two images in memory.
#include "tests/support/pushing.h"

#include "common/numbers.h"

#include <math.h>

enum { WIDTH = 70, HEIGHT = 45, PIXELS = WIDTH * HEIGHT, FLO_HEADER = 12 };

static int make_pair(void **state) {
    if (enter_folder(state))
        return -1;
    ffmpeg("-i", text_of("%s/samples/city.mp4", SOURCE_FOLDER), "-frames", "2", "-vf",
           "format=rgb24,crop=70:45:300+2*n:150", "rgb24-%d.png");
    ffmpeg("-i", "rgb24-%d.png", "-pix_fmt", "gray", "gray-%d.png");
    ffmpeg("-i", "rgb24-%d.png", "-f", "rawvideo", "rgb24.raw");
    ffmpeg("-i", "gray-%d.png", "-f", "rawvideo", "gray.raw");
    return 0;
}

static kg_status estimate(const char *format, const void *pair, size_t image_size,
                          kg_flow_buffers buffers) {
    kg_estimator *estimator;
    kg_estimator_settings settings = {sizeof settings, WIDTH, HEIGHT, format, .threads = 2};
    kg_image first = {sizeof first, .planes = {pair}},
             second = {sizeof second, .planes = {(const uint8_t *)pair + image_size}};
    buffers.struct_size = sizeof buffers;
    kg_status status = kg_estimator_open(&estimator, &settings, NULL);
    if (!status)
        status = kg_estimator_flow(estimator, &first, &second, &buffers);
    kg_estimator_close(&estimator);
    return status;
}

static const char *flow_of_files(const char *format, int first, int second) {
    kinegate("flow", text_of("%s-%d.png", format, first), text_of("%s-%d.png", format, second),
             "-o", "f.flo", "-y");
    return read_file("f.flo", NULL) + FLO_HEADER;
}

static void it_gives_what_the_command_gives_either_way(void **state) {
    (void)state;
    static float flow[2 * PIXELS], backward[2 * PIXELS], confidence[PIXELS];
    for (int channels = 1; channels <= 3; channels += 2) {
        const char *format = channels == 1 ? "gray" : "rgb24";
        kg_flow_buffers buffers = {
            .flow = flow, .confidence = confidence, .backward_flow = backward};
        assert_int_equal(estimate(format, read_file(text_of("%s.raw", format), NULL),
                                  (size_t)channels * PIXELS, buffers),
                         KG_OK);
        assert_memory_equal(flow, flow_of_files(format, 1, 2), sizeof flow);
        assert_memory_equal(backward, flow_of_files(format, 2, 1), sizeof flow);
        assert_true(confidence[PIXELS / 2] > 0.5 && confidence[HEIGHT / 2 * WIDTH] == 0);
    }
}

static void deep_pixels_in_any_range_give_the_same_motion(void **state) {
    (void)state;
    static float expected[2 * PIXELS], flows[2][2 * PIXELS], floats[2 * PIXELS];
    static uint16_t words[2 * PIXELS];
    const uint8_t *bytes = (const uint8_t *)read_file("gray.raw", NULL);
    for (int i = 0; i < 2 * PIXELS; i++) {
        words[i] = 7000 + 3 * bytes[i];
        floats[i] = (float)bytes[i] * 1e-5f - 1e-3f;
    }
    assert_int_equal(estimate(NULL, bytes, PIXELS, (kg_flow_buffers){.flow = expected}), KG_OK);
    assert_int_equal(
        estimate("gray16le", words, sizeof words / 2, (kg_flow_buffers){.flow = flows[0]}), KG_OK);
    assert_int_equal(
        estimate("grayf32le", floats, sizeof floats / 2, (kg_flow_buffers){.flow = flows[1]}),
        KG_OK);
    for (int format = 0; format < KG_COUNT(flows); format++) {
        double error = 0;
        for (int i = 0; i < 2 * PIXELS; i++)
            error += fabsf(flows[format][i] - expected[i]) / PIXELS;
        assert_near(error, 0, 0.1);
    }
    assert_near(expected[2 * (HEIGHT / 2 * WIDTH + WIDTH / 2)], -2, 1);
}

static void mistakes_have_a_text_with_no_logger(void **state) {
    (void)state;
    static float values[2 * PIXELS];
    assert_int_equal(estimate("grey", values, 0, (kg_flow_buffers){0}), KG_INVALID);
    assert_contains(kg_last_error(), "'grey'");
    assert_int_equal(estimate("gray", values, 0, (kg_flow_buffers){.confidence = values}),
                     KG_INVALID);
    assert_contains(kg_last_error(), "needs a buffer for its flow");
    assert_int_equal(estimate("gray16le", values, 1, (kg_flow_buffers){0}), KG_INVALID);
    assert_contains(kg_last_error(), "even");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_gives_what_the_command_gives_either_way),
        cmocka_unit_test(deep_pixels_in_any_range_give_the_same_motion),
        cmocka_unit_test(mistakes_have_a_text_with_no_logger),
    };
    return cmocka_run_group_tests(tests, make_pair, leave_folder);
}
