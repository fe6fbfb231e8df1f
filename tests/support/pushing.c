#include "tests/support/pushing.h"

#include "common/numbers.h"

#include <libavutil/imgutils.h>

const footage SCENE = {"scene", "yuv420p", 320, 180, 30};
#define SMALL(format)                                                                              \
    { format, format, 70, 45, 6 }
const footage FORMATS[] = {SMALL("gray"),  SMALL("nv12"), SMALL("yuyv422"), SMALL("yuv444p"),
                           SMALL("rgb24"), SMALL("bgra"), SMALL("gbrp"),    SMALL("yuv420p10le")};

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

int make_footage(void **state) {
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

kg_image image_at(const footage *clip, const char *raw, int frame) {
    enum AVPixelFormat format = av_get_pix_fmt(clip->format);
    int size = av_image_get_buffer_size(format, clip->width, clip->height, 1), strides[4];
    kg_image image = {.struct_size = sizeof image, .timestamp = 5000 + milliseconds_at(frame)};
    av_image_fill_arrays((uint8_t **)image.planes, strides, (const uint8_t *)raw + frame * size,
                         format, clip->width, clip->height, 1);
    for (int i = 0; i < 4; i++)
        image.strides[i] = frame % 2 ? strides[i] : 0;
    return image;
}

const char *raw_of(const footage *clip) {
    return read_file(text_of("%s.raw", clip->name), NULL);
}

kg_analyser_settings settings_for(const footage *clip, int threads, unsigned give) {
    return (kg_analyser_settings){.struct_size = sizeof(kg_analyser_settings),
                                  .width = clip->width,
                                  .height = clip->height,
                                  .pixel_format = clip->format,
                                  .ticks_per_second = 1000,
                                  .give = give,
                                  .threads = threads};
}

kg_pipeline *pipeline_with(const char *const *flags) {
    kg_pipeline *pipeline;
    assert_int_equal(kg_pipeline_open(&pipeline, NULL, &test_log), KG_OK);
    for (; *flags; flags += 2)
        assert_int_equal(kg_pipeline_flag(pipeline, flags[0], flags[1]), KG_OK);
    return pipeline;
}

kg_analyser *analyser_with(kg_analyser_settings settings, const char *const *flags) {
    kg_pipeline *pipeline = pipeline_with(flags);
    kg_analyser *analyser;
    if (kg_analyser_open(&analyser, pipeline, &settings))
        fail_msg("%s", take_log());
    kg_pipeline_close(&pipeline);
    return analyser;
}

kg_status run_file(const char *input, const char *const *flags) {
    kg_pipeline *pipeline = pipeline_with(flags);
    assert_int_equal(kg_pipeline_input(pipeline, input), KG_OK);
    kg_run_settings settings = {.struct_size = sizeof settings, .threads = 2, .overwrite = true};
    kg_status status = kg_pipeline_run(pipeline, &settings, NULL);
    kg_pipeline_close(&pipeline);
    return status;
}

const kg_result *push(kg_analyser *analyser, kg_image image) {
    const kg_result *result;
    assert_int_equal(kg_analyser_push(analyser, &image, &result), KG_OK);
    return result;
}
