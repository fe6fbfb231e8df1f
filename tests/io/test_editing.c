// What an editor needs of a video: its source's timecode, and a reason when a codec refuses.
#include "common/numbers.h"
#include "tests/support/media.h"

static const char *timecode_of(const char *path) {
    return expect_success(run("ffprobe", "-v", "error", "-select_streams", "v", "-show_entries",
                              "stream_tags=timecode", "-of", "default=nw=1:nk=1", path))
        .out;
}

static void the_timecode_is_kept_and_counted_on(void **state) {
    (void)state;
    ffmpeg("-f", "lavfi", "-i", "testsrc2=64x48:r=30000/1001:d=1.5", "-f", "lavfi", "-i",
           "sine=d=1.5", "-timecode", "01:00:59;20", "source.mov");
    const char *const names[] = {"out.mp4", "out.mov", "out.mkv"};
    for (int i = 0; i < KG_COUNT(names); i++) {
        kinegate("run", "source.mov", "-o", names[i]);
        assert_string_equal(timecode_of(names[i]), "01:00:59;20\n");
        assert_int_equal(read_video(names[i]).count, 45);
    }
    // Thirty frames on, past the two numbers that drop-frame timecode leaves out.
    kinegate("run", "source.mov", "--start", "1", "--stabilised", "piece.mp4");
    assert_string_equal(timecode_of("piece.mp4"), "01:01:00;22\n");
    kinegate("run", "source.mov", "-o", "part.mov", "--segment", "1");
    assert_string_equal(timecode_of("part-000001.mov"), "01:01:00;22\n");
}

static void none_is_made_up(void **state) {
    (void)state;
    ffmpeg("-f", "lavfi", "-i", "testsrc2=64x48:d=0.2", "-metadata", "timecode=soon", "odd.mkv");
    kinegate("run", "odd.mkv", "-o", "plain.mov");
    assert_string_equal(timecode_of("plain.mov"), "");
}

static void a_codec_that_refuses_says_what(void **state) {
    (void)state;
    make_pan("small.y4m", 64, 48, 3);
    outcome result =
        try_kinegate("run", "small.y4m", "-o", "dv.mov", "--set", "movie.codec=dvvideo");
    assert_int_equal(result.status, 1);
    assert_contains(result.err,
                    "the encoder dvvideo refuses its settings (64x48, yuv420p, 25 frames");
    assert_contains(result.err, "DV profile");
    assert_false(file_exists("dv.mov"));
    result = try_kinegate("run", "small.y4m", "-o", "vp9.mov", "--set", "movie.codec=libvpx-vp9");
    assert_contains(result.err, "the container mov refuses its settings (vp9): vp9 only");
    kinegate("run", "small.y4m", "-o", "jpeg.mov", "--set", "movie.codec=mjpeg");
    assert_int_equal(read_video("jpeg.mov").count, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_timecode_is_kept_and_counted_on),
        cmocka_unit_test(none_is_made_up),
        cmocka_unit_test(a_codec_that_refuses_says_what),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
