// The overlay and the still pictures, through the program.
#include "tests/support/support.h"

#include "io/data/image.h"
#include "pipeline/draw/palette.h"

#include <stdlib.h>
#include <string.h>

enum { WIDTH = 320, HEIGHT = 240, FRAMES = 8 };

static kg_arena arena;

static int set_up(void **state) {
    int status = enter_folder(state);
    make_pan("pan.y4m", WIDTH, HEIGHT, FRAMES);
    return status;
}

static int tear_down(void **state) {
    kg_arena_free(&arena);
    return leave_folder(state);
}

static kg_picture last_frame(const char *path) {
    size_t size;
    const char *video = read_file(path, &size);
    int width = (int)strtol(strstr(video, " W") + 2, NULL, 10),
        height = (int)strtol(strstr(video, " H") + 2, NULL, 10);
    uint8_t *end = (uint8_t *)video + size;
    kg_picture picture = {0};
    for (int p = 2; p >= 0; p--) {
        int columns = p ? (width + 1) / 2 : width, rows = p ? (height + 1) / 2 : height;
        picture.planes[p] = (kg_plane){end -= columns * rows, columns, columns, rows};
    }
    return picture;
}

#define overlay_of(input, ...)                                                                     \
    (kinegate("run", input, "-y", "-o", "out.y4m", __VA_ARGS__), last_frame("out.y4m"))

#define PLAIN "--set", "picture.relative=false"

static double difference(const kg_picture *a, const kg_picture *b, kg_rect area) {
    double sum = 0;
    for (int y = area.y; y < area.y + area.height; y++)
        for (int x = area.x; x < area.x + area.width; x++)
            sum += abs(kg_plane_row(&a->planes[0], y)[x] - kg_plane_row(&b->planes[0], y)[x]);
    return sum / (area.width * area.height);
}

// The cosine of the angle between an area's mean chroma and a direction's.
static double hue_match(const kg_picture *picture, kg_rect area, float u, float v) {
    kg_ink ink = kg_ink_for(picture, kg_direction_colour(u, v));
    double sums[3] = {0};
    for (int p = 1; p < 3; p++)
        for (int y = area.y / 2; y < (area.y + area.height) / 2; y++)
            for (int x = area.x / 2; x < (area.x + area.width) / 2; x++)
                sums[p] += kg_plane_row(&picture->planes[p], y)[x] - 128;
    return cos(atan2(sums[1], sums[2]) - atan2(ink.yuv[1] - 128, ink.yuv[2] - 128));
}

static const kg_rect WHOLE = {0, 0, WIDTH, HEIGHT}, MIDDLE = {32, 40, 256, 120};
static const kg_rect CAMERA_SIGN = {4, HEIGHT - 16, 50, 12};

static void leftward_motion_has_its_colour(void **state) {
    (void)state;
    static const char *const views[] = {"arrows", "flow", "classes", "trails"};
    for (int i = 0; i < KG_COUNT(views); i++) {
        kg_picture picture =
            overlay_of("pan.y4m", "--view", views[i], "--set", "picture.relative=no");
        assert_near(hue_match(&picture, MIDDLE, -1, 0), 1, 0.01);
    }
}

static void still_flat_and_panned_footage_get_no_arrows(void **state) {
    (void)state;
    ffmpeg("-i", "pan.y4m", "-vf", "trim=end_frame=1,loop=5:1", "still.y4m");
    ffmpeg("-f", "lavfi", "-i", "color=gray:s=320x240:d=0.3,noise=alls=8:allf=t", "flat.y4m");
    static const char *const clips[] = {"still.y4m", "flat.y4m", "pan.y4m"};
    for (int i = 0; i < KG_COUNT(clips); i++) {
        kg_picture input = last_frame(clips[i]);
        kg_picture picture = overlay_of(clips[i], "--view", "arrows,hud");
        assert_near(difference(&picture, &input, MIDDLE), 0, 0);
        assert_true(difference(&picture, &input, (kg_rect){4, 4, 100, 12}) > 30);
        assert_int_equal(difference(&picture, &input, CAMERA_SIGN) > 30, i == 2);
    }
}

static void a_stated_scale_does_not_depend_on_faster_motion_elsewhere(void **state) {
    (void)state;
    make_pan("wide.y4m", 2 * WIDTH, HEIGHT, FRAMES);
    ffmpeg("-i", "wide.y4m", "-vf",
           "split[a][b];[a]crop=160:240:0:0[l];[b]crop=160:240:300+8*n:0[r];[l][r]hstack",
           "two.y4m");
    ffmpeg("-i", "wide.y4m", "-vf", "crop=320:240:0:0", "one.y4m");
    kg_picture two =
        overlay_of("two.y4m", "--view", "flow", PLAIN, "--set", "picture.full_speed=99");
    kg_picture one =
        overlay_of("one.y4m", "--view", "flow", PLAIN, "--set", "picture.full_speed=99");
    assert_near(difference(&one, &two, (kg_rect){16, 16, 112, 200}), 0, 0.5);
}

static void panels_are_the_views_alone(void **state) {
    (void)state;
    static const char *const views[] = {"objects",    "arrows", "trails",   "classes",   "error",
                                        "confidence", "flow",   "whitened", "prediction"};
    kg_picture grid =
        overlay_of("pan.y4m", "--side-by-side", PLAIN, "--view",
                   "arrows,flow,classes,confidence,whitened,prediction,error,objects,trails");
    assert_int_equal(grid.planes[0].width, 3 * WIDTH);
    assert_int_equal(grid.planes[0].height, 3 * HEIGHT);
    kg_picture input = last_frame("pan.y4m");
    for (int i = 0; i < KG_COUNT(views); i++) {
        kg_picture panel =
            kg_picture_part(&grid, (kg_rect){i % 3 * WIDTH, i / 3 * HEIGHT, WIDTH, HEIGHT});
        kg_picture alone = overlay_of("pan.y4m", PLAIN, "--view", views[i]);
        assert_near(difference(&panel, &alone, MIDDLE), 0, 0);

        double change = difference(&alone, &input, MIDDLE);
        assert_true(i == 0 ? change == 0 : i == 8 ? change > 0 && change < 6 : change > 2);
    }
}

static void all_views_fit_odd_and_tiny_frames(void **state) {
    (void)state;
    static const int sizes[][2] = {{33, 17}, {161, 301}};
    for (int i = 0; i < KG_COUNT(sizes); i++) {
        ffmpeg("-i", "pan.y4m", "-vf", text_of("scale=%d:%d", sizes[i][0], sizes[i][1]), "odd.y4m");
        kg_picture picture = overlay_of("odd.y4m", "--zone", "z=-9,-9,30,5,9,900", "--line",
                                        "l=9,0,9,99", "--summary", "odd.png", "--view",
                                        "arrows,flow,classes,confidence,whitened,prediction,error,"
                                        "masks,objects,hud,trails,chart,unusual");
        assert_int_equal(picture.planes[0].width, sizes[i][0]);
        assert_int_equal(picture.planes[0].height, sizes[i][1]);
    }
}

static kg_picture read_png(const char *path) {
    kg_picture picture;
    assert_int_equal(kg_image_read(path, &arena, &picture, NULL), KG_OK);
    return picture;
}

static void the_still_has_a_rule_every_fifty_pixels(void **state) {
    (void)state;
    kinegate("run", "pan.y4m", "-o", "grid.png");
    kinegate("run", "pan.y4m", "-o", "plain.png", "--set", "still.grid=false");
    kg_picture grid = read_png("grid.png"), plain = read_png("plain.png");
    assert_true(difference(&grid, &plain, (kg_rect){100, 20, 1, 200}) > 50);
    assert_true(difference(&grid, &plain, (kg_rect){40, 150, 200, 1}) > 50);
    assert_near(difference(&grid, &plain, (kg_rect){104, 104, 18, 18}), 0, 0.01);
    assert_true(difference(&grid, &plain, WHOLE) < 20);
}

static void the_summary_is_hot_where_things_moved(void **state) {
    (void)state;
    ffmpeg("-f", "lavfi", "-i", "color=black:s=640x120:d=1", "-i", "pan.y4m", "-filter_complex",
           "[1]trim=end_frame=1,crop=40:40[box];[0][box]overlay=x=100+2*n:y=40", "box.y4m");
    kinegate("run", "box.y4m", "--summary", "summary.png");
    kg_picture summary = read_png("summary.png");
    const kg_plane *luma = &summary.planes[0];
    assert_true(luma->height > 240);
    assert_true(kg_plane_row(luma, 60)[150] > kg_plane_row(luma, 60)[300] + 80);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(leftward_motion_has_its_colour),
        cmocka_unit_test(still_flat_and_panned_footage_get_no_arrows),
        cmocka_unit_test(a_stated_scale_does_not_depend_on_faster_motion_elsewhere),
        cmocka_unit_test(panels_are_the_views_alone),
        cmocka_unit_test(all_views_fit_odd_and_tiny_frames),
        cmocka_unit_test(the_still_has_a_rule_every_fifty_pixels),
        cmocka_unit_test(the_summary_is_hot_where_things_moved),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
