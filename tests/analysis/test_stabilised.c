// The steady picture, and the locked one, against known shakes and drifts.
#include "common/numbers.h"
#include "common/random.h"
#include "tests/support/media.h"
#include "tests/support/painting.h"
#include "tests/support/pushing.h"

#include <math.h>
#include <signal.h>
#include <tiffio.h>

enum { FRAMES = 56, CUT = 30, BAR = 60 };

static kg_arena arena;

static int tear_down(void **state) {
    kg_arena_free(&arena);
    return leave_folder(state);
}

static json_t *camera_of(const char *path) {
    return parse_jsonl(
        kinegate("run", path, "--frames", "-", "--set", "frames.from=velocity,camera").out);
}

static double at(const json_t *records, int frame, const char *path) {
    return number_at(json_array_get(records, frame), path);
}

// Never dark, so that a black border shows.
static float shaken(int which, int frame, float x, float y) {
    float t = (float)frame, turn = 0.012f * sinf(1.1f * t);
    return 128 + 0.5f * (scenery(which, x + 4 * sinf(1.7f * t) - turn * (y - 96),
                                 y + 3 * cosf(2.3f * t) + turn * (x - 160)) -
                         120);
}

static float shaky_pan(int frame, float x, float y) {
    return shaken(0, frame, x + 2 * (float)frame, y);
}

static int darkest(const kg_plane *plane, int left, int right) {
    int least = 255;
    for (int y = 0; y < plane->height; y++)
        for (int x = left; x < right; x++)
            least = kg_min(least, kg_plane_row(plane, y)[x]);
    return least;
}

static void shake_goes_and_the_pan_stays(void **state) {
    (void)state;
    paint_clip("pan.y4m", FRAMES, 1, shaky_pan);
    kinegate("run", "pan.y4m", "--stabilised", "steady.y4m");
    json_t *records = camera_of("steady.y4m");
    assert_int_equal(json_array_size(records), FRAMES);
    for (int frame = 1; frame < FRAMES; frame++) {
        assert_near(at(records, frame, "camera.dx"), -2.1, 0.3);
        assert_near(at(records, frame, "camera.dy"), 0, 0.25);
        assert_near(at(records, frame, "camera.rotation"), 0, 0.05);
    }
    for (int frame = 0; frame < FRAMES; frame += 5)
        assert_in_range(darkest(picture_at("steady.y4m", frame, &arena).planes, 0, PAINTED_WIDTH),
                        30, 255);
    kinegate("run", "pan.y4m", "--stabilised", "threads.y4m", "--threads", "3");
    expect_success(run("cmp", "steady.y4m", "threads.y4m"));
}

static void other_outputs_keep_their_full_vectors(void **state) {
    (void)state;
    make_pan("large.y4m", 320, 304, 3);
    kinegate("run", "large.y4m", "--vectors", "alone.npy");
    kinegate("run", "large.y4m", "--vectors", "beside.npy", "--stabilised", "beside.y4m");
    expect_success(run("cmp", "alone.npy", "beside.npy"));
    kinegate("run", "large.y4m", "--stabilised", "rough.y4m");
    assert_near(at(camera_of("rough.y4m"), 2, "camera.dx"), -2, 0.05);
}

static float shaky_then_still(int frame, float x, float y) {
    return frame < CUT ? shaky_pan(frame, x, y) : scenery(1, x, y);
}

static void a_cut_is_a_fresh_start(void **state) {
    (void)state;
    paint_clip("cut.y4m", CUT + 4, 0, shaky_then_still);
    kinegate("run", "cut.y4m", "--stabilised", "fresh.y4m", "-y");
    kg_picture original = picture_at("cut.y4m", CUT, &arena);
    assert_near(mean_difference(original.planes, picture_at("fresh.y4m", CUT, &arena).planes), 0,
                0);
    kinegate("run", "cut.y4m", "--stabilised", "fresh.y4m", "--lock", "-y");
    assert_near(mean_difference(original.planes, picture_at("fresh.y4m", CUT + 1, &arena).planes),
                0, 0.05);
}

static float between_bars(int frame, float x, float y) {
    return x < BAR || x >= PAINTED_WIDTH - BAR ? 0 : shaken(0, frame, x, y);
}

static void bars_stay_where_they_are(void **state) {
    (void)state;
    paint_clip("bars.y4m", 16, 0, between_bars);
    kinegate("run", "bars.y4m", "--stabilised", "barred.y4m");
    for (int frame = 0; frame < 16; frame += 3) {
        kg_picture picture = picture_at("barred.y4m", frame, &arena);
        assert_in_range(darkest(picture.planes, BAR, PAINTED_WIDTH - BAR), 30, 255);
        assert_int_equal(kg_plane_row(picture.planes, 90)[BAR - 1], 0);
    }
    assert_near(at(camera_of("barred.y4m"), 8, "camera.dy"), 0, 0.3);
}

static void a_locked_video_holds_the_first_view(void **state) {
    (void)state;
    paint_clip("held.y4m", 20, 1, shaky_pan);
    kinegate("run", "held.y4m", "--stabilised", "locked.y4m", "--lock");
    kg_picture first = picture_at("held.y4m", 0, &arena);
    for (int frame = 4; frame < 20; frame += 5)
        assert_near(mean_difference(first.planes, picture_at("locked.y4m", frame, &arena).planes),
                    0, 1.3);
}

static void sound_and_times_are_kept(void **state) {
    (void)state;
    ffmpeg("-f", "lavfi", "-i", "testsrc2=160x96:d=2.4", "-f", "lavfi", "-i", "sine=d=2.4",
           "sound.mp4");
    kinegate("run", "sound.mp4", "--stabilised", "kept.mp4");
    const char *const streams[] = {"v:0", "a:0"}, *const fields[] = {"nb_frames", "start_time",
                                                                     "duration"};
    for (int i = 0; i < KG_COUNT(streams); i++) {
        json_t *source = probe("sound.mp4", streams[i]), *kept = probe("kept.mp4", streams[i]);
        for (int k = 0; k < KG_COUNT(fields); k++)
            assert_near(figure_at(kept, fields[k]), figure_at(source, fields[k]), 0.03);
    }
}

static void a_live_input_is_written_while_it_goes_on(void **state) {
    (void)state;
    process child = background(KINEGATE, "run", "testsrc2=96x64:r=50", "--set", "clip.format=lavfi",
                               "--live", "--stabilised", "live.y4m");
    await_count("live.y4m", "FRAME\n", 5);
    finish(child, SIGINT);
    assert_true(read_video("live.y4m").count >= 5 + 75); // What it was holding back is not lost.
}

enum { SIDE = 160, PAGES = 14, DARK_PAGE = 8, CHANNELS = 2 };

// Small steps among large ones, and a jump in the dark.
static float drift_at(int page) {
    int large_steps = page - page / 3;
    return 1.3f * (float)large_steps + 0.07f * (float)page + (page > DARK_PAGE ? 19 : 0);
}

// The second channel is one spot, whose centre tells the error.
static float specimen(int channel, float x, float y) {
    return channel ? 40000 * expf(-((x - 70) * (x - 70) + (y - 80) * (y - 80)) / 8)
                   : 1500 + 6 * scenery(0, x, y);
}

static void write_stack(const char *path) {
    TIFF *tiff = TIFFOpen(path, "w");
    kg_random random = {2};
    for (int page = 0; page < PAGES * CHANNELS; page++) {
        int frame = page / CHANNELS, channel = page % CHANNELS;
        const int tags[][2] = {{TIFFTAG_IMAGEWIDTH, SIDE},
                               {TIFFTAG_IMAGELENGTH, SIDE},
                               {TIFFTAG_BITSPERSAMPLE, 16},
                               {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK}};
        for (int i = 0; i < KG_COUNT(tags); i++)
            TIFFSetField(tiff, tags[i][0], tags[i][1]);
        if (!page)
            TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION,
                         text_of("ImageJ=1.54\nimages=%d\nchannels=2\nframes=%d\nfinterval=2.5\n",
                                 PAGES * CHANNELS, PAGES));
        for (int y = 0; y < SIDE; y++) {
            uint16_t row[SIDE];
            for (int x = 0; x < SIDE; x++) {
                float light = frame == DARK_PAGE ? 0
                                                 : specimen(channel, (float)x - drift_at(frame),
                                                            (float)y + drift_at(frame) / 2);
                row[x] =
                    (uint16_t)lrintf(light + (channel ? 0 : 100 + 15 * kg_random_normal(&random)));
            }
            assert_int_equal(TIFFWriteScanline(tiff, row, y, 0), 1);
        }
        TIFFWriteDirectory(tiff);
    }
    TIFFClose(tiff);
}

static const uint16_t *read_page(const char *path, int page) {
    uint16_t *pixels = kg_arena_alloc(&arena, (size_t)SIDE * SIDE, sizeof *pixels);
    TIFF *tiff = TIFFOpen(path, "r");
    assert_true(tiff && TIFFSetDirectory(tiff, (tdir_t)page));
    assert_int_equal(TIFFScanlineSize(tiff), SIDE * sizeof *pixels);
    for (int y = 0; y < SIDE; y++)
        assert_int_equal(TIFFReadScanline(tiff, pixels + y * SIDE, y, 0), 1);
    TIFFClose(tiff);
    return pixels;
}

static void a_stack_is_locked_with_its_depth_and_channels(void **state) {
    (void)state;
    write_stack("cells.tif");
    kinegate("run", "cells.tif", "--channel", "1", "--stabilised", "locked.tif", "--lock");
    assert_memory_equal(read_page("locked.tif", 0), read_page("cells.tif", 0),
                        sizeof(uint16_t) * SIDE * SIDE);
    for (int frame = 0; frame < PAGES; frame += 1 + (frame + 1 == DARK_PAGE)) {
        const uint16_t *spot = read_page("locked.tif", CHANNELS * frame + 1);
        double sum = 0, across = 0, down = 0;
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++, spot++) {
                sum += *spot;
                across += *spot * x;
                down += *spot * y;
            }
        assert_near(hypot(across / sum - 70, down / sum - 80), 0, 0.05);
        assert_near(sum / (40000 * 8 * M_PI), 1, 0.002);
    }
    reading again = read_video("locked.tif", .channel = 2);
    assert_int_equal(again.count, PAGES);
    assert_near(again.times[1], 2.5, 1e-6);
}

static void a_deep_video_keeps_its_values_in_a_stack(void **state) {
    (void)state;
    ffmpeg("-f", "lavfi", "-i",
           text_of("nullsrc=%dx%d:d=0.12,format=gray16,geq=1000+X*Y", SIDE, SIDE), "-c:v", "ffv1",
           "deep.mkv");
    kinegate("run", "deep.mkv", "--stabilised", "deep.tif", "--lock");
    assert_int_equal(read_page("deep.tif", 2)[31 * SIDE + 17], 1000 + 31 * 17);
}

static void pushed_frames_are_written_too(void **state) {
    (void)state;
    uint8_t pixels[SIDE * SIDE];
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            pixels[y * SIDE + x] = (uint8_t)shaken(0, 0, (float)x, (float)y);
    const char *const names[] = {"pushed.y4m", "pushed.tif"};
    for (int i = 0; i < KG_COUNT(names); i++) {
        kg_analyser *analyser =
            analyser_with(settings_for(&(footage){"", "gray", SIDE, SIDE, FRAMES}, 1 + i, 0),
                          ARGUMENTS("stabilised", names[i]));
        for (int frame = 0; frame < FRAMES; frame++)
            push(analyser, (kg_image){sizeof(kg_image), {pixels}, .timestamp = 40L * frame});
        const kg_result *last;
        assert_int_equal(kg_analyser_finish(analyser, &last), KG_OK);
        kg_analyser_close(&analyser);
        assert_int_equal(read_video(names[i]).count, FRAMES);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shake_goes_and_the_pan_stays),
        cmocka_unit_test(other_outputs_keep_their_full_vectors),
        cmocka_unit_test(a_cut_is_a_fresh_start),
        cmocka_unit_test(bars_stay_where_they_are),
        cmocka_unit_test(a_locked_video_holds_the_first_view),
        cmocka_unit_test(sound_and_times_are_kept),
        BACKGROUND_TEST(a_live_input_is_written_while_it_goes_on),
        cmocka_unit_test(a_stack_is_locked_with_its_depth_and_channels),
        cmocka_unit_test(a_deep_video_keeps_its_values_in_a_stack),
        cmocka_unit_test(pushed_frames_are_written_too),
    };
    return cmocka_run_group_tests(tests, enter_folder, tear_down);
}
