// Folders of images, deep values and hidden fields come out as their files mean them.
#include "common/numbers.h"
#include "io/convert/levels.h"
#include "io/data/image.h"
#include "tests/support/media.h"

#include <sys/stat.h>
#include <unistd.h>

static kg_arena arena;

static int set_up(void **state) {
    int status = enter_folder(state);
    make_pan("pan.y4m", 96, 64, 6);
    return status;
}

static int tear_down(void **state) {
    kg_arena_free(&arena);
    return leave_folder(state);
}

static void save_frames(const char *folder, const char *ending, const char *filters) {
    mkdir(folder, 0700);
    ffmpeg("-i", "pan.y4m", "-vf", filters, "-q:v", "2", text_of("%s/f%%d.%s", folder, ending));
}

static void assert_pans(const char *input, int count) {
    json_t *records = parse_jsonl(kinegate("run", input, "--frames", "-").out);
    assert_int_equal(json_array_size(records), count);
    for (int i = 1; i < count; i++) {
        assert_near(number_at(json_array_get(records, i), "motion.u"), -2, 0.1);
        assert_near(number_at(json_array_get(records, i), "time"), i / 25.0, 1e-6);
    }
}

static void insert_bytes(const char *path, size_t place, const char *bytes, size_t count) {
    size_t size;
    const char *plain = read_file(path, &size);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    fwrite(plain, place, 1, file);
    fwrite(bytes, count, 1, file);
    fwrite(plain + place, size - place, 1, file);
    fclose(file);
}

static void each_jpeg_is_turned_by_its_own_tag(void **state) {
    (void)state;
    static const char upside_down[] = "\xff\xe1\0\x22"
                                      "Exif\0\0II*\0\x08\0\0\0\1\0\x12\1\3\0\1\0\0\0\3\0\0\0\0\0\0";
    save_frames("turned", "jpg", "hflip=enable='eq(n,2)',vflip=enable='eq(n,2)'");
    insert_bytes("turned/f3.jpg", 2, upside_down, sizeof upside_down);
    assert_pans("turned", 6);
    expect_success(run("sh", "-c", "cat turned/*.jpg > joined.mjpeg"));
    assert_pans("joined.mjpeg", 6);
}

static void a_png_is_turned_too(void **state) {
    (void)state;
    enum { HEADER = 33 };
    static const char mirrored[] = "\0\0\0\x1a"
                                   "eXIfMM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0\2\0\0\0\0\0\0CRC";
    save_frames("mirrored", "png", "hflip=enable='eq(n,2)'");
    insert_bytes("mirrored/f3.png", HEADER, mirrored, sizeof mirrored);
    assert_pans("mirrored", 6);
}

static void thumbnails_set_neither_size_nor_time(void **state) {
    (void)state;
    save_frames("album", "png", "null");
    ffmpeg("-i", "pan.y4m", "-s", "24x16", "album/f%d_small.jpg", "-frames:v", "1", "-s", "24x16",
           "album/f0.png");
    assert_int_equal(read_video("album").info.width, 96);
    assert_contains(take_log(), "left out 7 images of another size");
    assert_pans("album", 6);
}

static void part_of_an_image_is_missing_not_made_up(void **state) {
    (void)state;
    static const char *const endings[] = {"jpg", "png"};
    for (int i = 0; i < 4; i++) {
        const char *folder = text_of("cut%d", i), *ending = endings[i / 2];
        save_frames(folder, ending, "null");
        const char *name = text_of("%s/f3.%s", folder, ending);
        size_t size;
        read_file(name, &size);
        assert_int_equal(truncate(name, (off_t)size * 2 / 3), 0);
        assert_true(i % 2 == 0 || truncate(name, (off_t)size) == 0); // The rest is then zeros.
        outcome part = try_kinegate("run", folder, "--frames", "-");
        assert_int_equal(part.status, 3);
        assert_contains(part.err, name);
        assert_int_equal(count_lines(part.out), 5);
        assert_near(number_at(json_array_get(parse_jsonl(part.out), 2), "frame"), 3, 0);
    }
    save_frames("sloppy", "jpg", "null");
    expect_success(run("sh", "-c", "truncate -s -2 sloppy/f2.jpg; truncate -s +500 sloppy/f4.jpg"));
    assert_pans("sloppy", 6);
}

static void a_lost_first_image_keeps_its_number(void **state) {
    (void)state;
    save_frames("late", "png", "null");
    write_file("late/f1.png", "not an image");
    const json_t *first =
        json_array_get(parse_jsonl(try_kinegate("run", "late", "--frames", "-").out), 0);
    assert_near(number_at(first, "frame"), 1, 0);
    assert_near(number_at(first, "time"), 0.04, 1e-6);
}

static void many_unreadable_images_get_a_few_lines(void **state) {
    (void)state;
    mkdir("broken", 0700);
    for (int i = 0; i < 200; i++)
        write_file(text_of("broken/g%d.%s", i, i % 2 ? "png" : "tif"), "not an image");
    outcome none = try_kinegate("run", "broken", "--frames", "-", "-q");
    assert_int_equal(none.status, 1);
    assert_in_range(count_lines(none.err), 1, 4);
    save_frames("broken", "png", "null");
    outcome some = try_kinegate("run", "broken", "--frames", "-", "-q");
    assert_int_equal(some.status, 3);
    assert_in_range(count_lines(some.err), 1, 4);
    assert_contains(some.err, "200");
}

// The values run from 8000 to 8255, but for a hot cluster, a dead column and a black border.
#define THERMAL                                                                                    \
    "format=gray16le,geq=i=n:lum='if(between(X,5,7)*between(Y,7,9),60000,"                         \
    "if(eq(X,50),3,if(gt(Y,61),0,8000+p(X,Y)/257)))'"

static void deep_video_is_scaled_as_deep_images_are(void **state) {
    (void)state;
    save_frames("thermal", "png", THERMAL);
    static const char *const formats[] = {"gray16le", "rgb48le", "yuv444p16le"};
    kg_plane plain = picture_at("pan.y4m", 3, &arena).planes[0];
    kg_plane image = picture_at("thermal", 3, &arena).planes[0];
    for (int i = 0; i < KG_COUNT(formats); i++) {
        ffmpeg("-i", "thermal/f%d.png", "-pix_fmt", formats[i], "-c:v", "ffv1", "thermal.mkv");
        kg_plane video = picture_at("thermal.mkv", 3, &arena).planes[0];
        assert_true(i > 0 || mean_difference(&image, &video) == 0);
        plain.width = video.width = 4; // Clear of the faults.
        plain.height = video.height = 60;
        kg_plane shifted = plain, video_shifted = video;
        shifted.pixels += 20;
        video_shifted.pixels += 20;
        assert_near(mean_difference(&video, &video_shifted) / mean_difference(&plain, &shifted), 1,
                    0.3);
    }
}

static void one_scale_serves_a_series_that_starts_dark(void **state) {
    (void)state;
    mkdir("dawn", 0700);
    ffmpeg("-f", "lavfi", "-i", "nullsrc=s=16x16:d=0.12,format=gray16le,geq=lum='160+N*1600'",
           "dawn/%d.png", "-c:v", "ffv1", "dawn.mkv");
    for (int i = 0; i < 6; i++)
        assert_near(*picture_at(i < 3 ? "dawn" : "dawn.mkv", i % 3, &arena).planes[0].pixels,
                    10 + i % 3 * 100, 1);
}

static void a_scale_slides_after_values_that_drift_away(void **state) {
    (void)state;
    AVFrame *deep = kg_av_frame_new(AV_PIX_FMT_GRAYF32, 100, 1);
    AVFrame *scaled = kg_av_frame_new(AV_PIX_FMT_GRAY8, 100, 1);
    assert_true(deep && scaled);
    kg_levels levels = {0};
    for (int drift = 0; drift < 5000; drift += 70) {
        for (int x = 0; x < 100; x++)
            ((float *)deep->data[0])[x] = x == 3 ? NAN : (float)(x - drift - 500);
        if (drift == 0)
            kg_levels_measure(&levels, deep);
        kg_levels_apply(&levels, deep, scaled);
        assert_near(scaled->data[0][90] - scaled->data[0][10], 183, 1);
        assert_int_equal(scaled->data[0][3], 0);
    }
    av_frame_free(&deep);
    av_frame_free(&scaled);
}

static void flow_scales_its_two_images_alike(void **state) {
    (void)state;
    // Alone, the first would fit in 10 bits, and the second, with its lamp, in 12.
    save_frames("pair", "png",
                "format=gray16le,geq=i=n:lum='if(N*lt(X,8)*lt(Y,8),4000,p(X,Y)/65)'");
    kg_picture pictures[2];
    assert_int_equal(kg_images_read((const char *[]){"pair/f1.png", "pair/f2.png"}, 2,
                                    &(kg_image_choice){0}, &arena, pictures, &test_log),
                     KG_OK);
    assert_int_equal(kg_plane_row(pictures[0].planes, 30)[42],
                     kg_plane_row(pictures[1].planes, 30)[40]);
}

static void dim_images_are_drawn_brighter(void **state) {
    (void)state;
    save_frames("dim", "png", "format=gray,lut=y=val/10");
    save_frames("bright", "png", "format=gray");
    kinegate("run", "dim", "-o", "dim.y4m", "--view", "objects");
    kinegate("run", "bright", "-o", "bright.y4m", "--view", "objects");
    kg_plane bright = picture_at("bright", 1, &arena).planes[0];
    kg_plane drawn = picture_at("dim.y4m", 1, &arena).planes[0];
    kg_plane untouched = picture_at("bright.y4m", 1, &arena).planes[0];
    assert_near(mean_difference(&drawn, &bright), 0, 20);
    assert_near(mean_difference(&untouched, &bright), 0, 0);
}

static double count_teeth(const kg_plane *plane) {
    kg_plane upper = *plane, lower = *plane;
    upper.height = --lower.height;
    lower.pixels += lower.stride;
    return mean_difference(&upper, &lower);
}

static void fields_are_blended_though_no_flag_tells_of_them(void **state) {
    (void)state;
    make_pan("long.y4m", 96, 64, 24);
    ffmpeg("-i", "long.y4m", "-vf",
           "select='not(mod(n,3))',tinterlace=interleave_top,setfield=prog", "-fps_mode",
           "passthrough", "woven.y4m", "-vf", "trim=end_frame=1", "plain.y4m");
    ffmpeg("-i", "woven.y4m", "-vf", "extractplanes=y", "-frames:v", "1", "woven.png");
    kg_plane plain = picture_at("plain.y4m", 0, &arena).planes[0];
    kg_picture woven;
    assert_int_equal(kg_image_read("woven.png", &arena, &woven, &test_log), KG_OK);
    assert_true(count_teeth(woven.planes) > 1.5 * count_teeth(&plain));
    for (int i = 0; i < 3; i++) {
        kg_plane blended = picture_at("woven.y4m", i, &arena).planes[0];
        assert_true(count_teeth(&blended) < count_teeth(&plain));
    }
}

static void telecined_film_gets_its_pictures_back(void **state) {
    (void)state;
    make_pan("long.y4m", 96, 64, 24);
    ffmpeg("-i", "long.y4m", "-vf", "select='not(mod(n,3))'", "-fps_mode", "passthrough",
           "film.y4m");
    static const int pictures[] = {0, 1, 1, 2, 3, 4, 5, 5, 6, 7};
    for (int field = 0; field < 2; field++) {
        ffmpeg("-i", "film.y4m", "-vf", text_of("telecine=first_field=%d,setfield=prog", field),
               "tape.y4m");
        for (int i = 0; i < KG_COUNT(pictures); i++) {
            kg_plane got = picture_at("tape.y4m", i, &arena).planes[0];
            kg_plane filmed = picture_at("film.y4m", pictures[i], &arena).planes[0];
            assert_near(mean_difference(&got, &filmed), 0, 0);
        }
    }
}

static void noise_and_still_stripes_are_no_fields(void **state) {
    (void)state;
    static const char *const scenes[] = {"random(0)*255", "if(lt(X,48),40+mod(Y,2)*160,N*30)"};
    for (int i = 0; i < KG_COUNT(scenes); i++) {
        ffmpeg("-f", "lavfi", "-i", text_of("nullsrc=s=96x64:d=0.12,geq=lum='%s'", scenes[i]),
               "-pix_fmt", "yuv420p", "sharp.y4m");
        size_t size;
        const char *file = read_file("sharp.y4m", &size);
        kg_plane stored = {(uint8_t *)file + size - 96 * 64 * 3 / 2, 96, 96, 64};
        kg_plane read = picture_at("sharp.y4m", 2, &arena).planes[0];
        assert_near(mean_difference(&stored, &read), 0, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_jpeg_is_turned_by_its_own_tag),
        cmocka_unit_test(a_png_is_turned_too),
        cmocka_unit_test(thumbnails_set_neither_size_nor_time),
        cmocka_unit_test(part_of_an_image_is_missing_not_made_up),
        cmocka_unit_test(a_lost_first_image_keeps_its_number),
        cmocka_unit_test(many_unreadable_images_get_a_few_lines),
        cmocka_unit_test(deep_video_is_scaled_as_deep_images_are),
        cmocka_unit_test(one_scale_serves_a_series_that_starts_dark),
        cmocka_unit_test(a_scale_slides_after_values_that_drift_away),
        cmocka_unit_test(flow_scales_its_two_images_alike),
        cmocka_unit_test(dim_images_are_drawn_brighter),
        cmocka_unit_test(fields_are_blended_though_no_flag_tells_of_them),
        cmocka_unit_test(telecined_film_gets_its_pictures_back),
        cmocka_unit_test(noise_and_still_stripes_are_no_fields),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
