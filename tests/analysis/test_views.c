// The overlay and the still pictures, through the program.
#include "tests/support/media.h"

#include "common/random.h"
#include "io/data/image.h"
#include "pipeline/draw/palette.h"

#include <stdio.h>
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
    const char *views = "arrows,flow,classes,confidence,whitened,prediction,error,masks,objects,"
                        "hud,trails,chart,unusual";
    static const int sizes[][2] = {{33, 17}, {161, 301}};
    for (int i = 0; i < KG_COUNT(sizes); i++) {
        ffmpeg("-i", "pan.y4m", "-vf", text_of("scale=%d:%d", sizes[i][0], sizes[i][1]), "odd.y4m");
        kg_picture picture = overlay_of("odd.y4m", "--zone", "z=-9,-9,30,5,9,900", "--line",
                                        "l=9,0,9,99", "--summary", "odd.png", "--view", views);
        assert_int_equal(picture.planes[0].width, sizes[i][0]);
        assert_int_equal(picture.planes[0].height, sizes[i][1]);
    }
}

// Smooth, so that it can move by any fraction of a pixel.
static float texture_at(float x, float y, int seed) {
    kg_random random = {seed};
    float sum = 0;
    for (int wave = 0; wave < 12; wave++) {
        float across = kg_random_between(&random, -0.7f, 0.7f);
        float down = kg_random_between(&random, -0.7f, 0.7f);
        sum += sinf(across * x + down * y + kg_random_between(&random, 0, 6));
    }
    return sum;
}

typedef struct {
    float x, y, radius; // Of a pale disc in the first frame.
    float u, v;         // Its motion in the picture.
    float ground_u, ground_contrast;
    bool is_window; // The disc stays in its place, and only its texture moves.
} disc_scene;

static float beyond_disc(const disc_scene *scene, int frame, int x, int y) {
    float steps = scene->is_window ? 0 : (float)frame;
    return hypotf((float)x - scene->x - steps * scene->u, (float)y - scene->y - steps * scene->v) -
           scene->radius;
}

static void make_disc(const char *path, const disc_scene *scene, int frames) {
    kg_random noise = {1};
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    fprintf(file, "YUV4MPEG2 W%d H%d F25:1 C420jpeg\n", WIDTH, HEIGHT);
    for (int frame = 0; frame < frames; frame++) {
        fputs("FRAME\n", file);
        for (int i = 0; i < WIDTH * HEIGHT; i++) {
            int x = i % WIDTH, y = i / WIDTH;
            float n = (float)frame;
            float level =
                beyond_disc(scene, frame, x, y) < 0
                    ? 160 + 7 * texture_at((float)x - n * scene->u, (float)y - n * scene->v, 1)
                    : 90 + scene->ground_contrast *
                               texture_at((float)x - n * scene->ground_u, (float)y, 2);
            fputc((int)(level + 2 * kg_random_normal(&noise)), file);
        }
        for (int i = 0; i < WIDTH * HEIGHT / 2; i++)
            fputc(128, file);
    }
    assert_int_equal(fclose(file), 0);
}

// The share of coloured pixels among those between two distances from the disc's rim.
static double coloured(const kg_picture *picture, const disc_scene *scene, int frame, float nearest,
                       float furthest) {
    int count = 0, total = 0;
    for (int y = 32; y < HEIGHT - 32; y++)
        for (int x = 0; x < WIDTH; x++) {
            float beyond = beyond_disc(scene, frame, x, y);
            bool counts = beyond >= nearest && beyond < furthest;
            total += counts;
            count += counts && abs(kg_plane_row(&picture->planes[1], y / 2)[x / 2] - 128) +
                                       abs(kg_plane_row(&picture->planes[2], y / 2)[x / 2] - 128) >
                                   12;
        }
    return (double)count / total;
}

// The camera follows the disc, which therefore stands still in the picture.
static void a_followed_subject_is_drawn_moving_against_its_ground(void **state) {
    (void)state;
    const disc_scene scene = {200, 120, 36, .ground_u = -3, .ground_contrast = 7};
    make_disc("followed.y4m", &scene, 16);
    kg_picture picture = overlay_of("followed.y4m", "--frames", "followed.jsonl");
    assert_near(hue_match(&picture, (kg_rect){170, 90, 60, 60}, 1, 0), 1, 0.01);
    assert_true(coloured(&picture, &scene, 0, -99, -8) > 0.2);
    assert_near(coloured(&picture, &scene, 0, 16, 999), 0, 0);
    const json_t *record = json_array_get(read_jsonl("followed.jsonl"), 15);
    assert_near(number_at(record, "subject_speed_px_s"), 75, 5);

    picture = overlay_of("followed.y4m", "--plain-field");
    assert_near(coloured(&picture, &scene, 0, -99, -16), 0, 0);
    assert_true(coloured(&picture, &scene, 0, 16, 999) > 0.2);

    // The path lies to its left, where the ground has gone.
    picture = overlay_of("followed.y4m", "--view", "trails");
    assert_near(hue_match(&picture, (kg_rect){130, 90, 30, 60}, 1, 0), 1, 0.02);
    const disc_scene behind = {150, 120, .radius = 12}, ahead = {275, 120, .radius = 30};
    assert_true(coloured(&picture, &behind, 0, -99, 0) > 0.1);
    assert_near(coloured(&picture, &ahead, 0, -99, 0), 0, 0);
}

static void flow_fills_a_mover_and_keeps_off_flat_ground(void **state) {
    (void)state;
    const disc_scene scene = {-40, 110, 40, 10, 1, .ground_contrast = 0.7f};
    make_disc("disc.y4m", &scene, 16);
    kinegate("run", "disc.y4m", "-y", "-o", "out.y4m", "--view", "flow");
    for (int frame = 12; frame < 16; frame++) {
        kg_picture picture = picture_at("out.y4m", frame, &arena);
        assert_true(coloured(&picture, &scene, frame, -99, -3) > 0.99);
        assert_true(coloured(&picture, &scene, frame, 4, 12) < 0.15);
        assert_true(coloured(&picture, &scene, frame, 12, 999) < 0.005);
    }
}

static void flow_leaves_no_wake_on_textured_ground(void **state) {
    (void)state;
    const disc_scene scene = {130, 110, 40, 4, 0, .ground_u = -8, .ground_contrast = 7};
    make_disc("disc.y4m", &scene, 16);
    kinegate("run", "disc.y4m", "-y", "-o", "out.y4m", "--view", "flow");
    double inside = 0, around = 0;
    for (int frame = 8; frame < 16; frame++) {
        kg_picture picture = picture_at("out.y4m", frame, &arena);
        inside += coloured(&picture, &scene, frame, -99, -3) / 8;
        around += coloured(&picture, &scene, frame, 4, 16) / 8;
    }
    assert_true(inside > 0.99);
    assert_near(around, 0, 0.06);
}

static void creeping_tissue_has_its_speed_and_still_tissue_none(void **state) {
    (void)state;
    for (int moves = 0; moves < 2; moves++) {
        const disc_scene scene = {
            160, 120, 56, 0.24f * (float)moves, .ground_contrast = 7, .is_window = true};
        make_disc("tissue.y4m", &scene, FRAMES);
        ffmpeg("-i", "tissue.y4m", "-pix_fmt", "gray", "tissue%d.png");
        kg_picture picture = overlay_of("tissue%d.png", "--rate", "25", "--frames", "tissue.jsonl");
        const json_t *records = read_jsonl("tissue.jsonl");
        assert_true(isnan(number_at(json_array_get(records, 0), "speed_px_s")));
        for (int frame = 1; frame < FRAMES; frame++)
            assert_near(number_at(json_array_get(records, frame), "speed_px_s"), 6 * moves,
                        2 * moves);
        assert_int_equal(coloured(&picture, &scene, 0, -99, 0) > 0.05, moves);
    }
}

static void a_layer_over_the_source_is_the_annotated_picture(void **state) {
    (void)state;
    static const char *const layers[][2] = {{"layer.mov", "flow,arrows,hud"},
                                            {"layer/%d.png", "arrows,hud"}};
    ffmpeg("-i", "pan.y4m", "-vf", "scale=319:239", "odd.y4m");
    for (int i = 0; i < KG_COUNT(layers); i++) {
        kg_picture annotated =
            overlay_of("odd.y4m", PLAIN, "--view", layers[i][1], "--layer", layers[i][0]);
        ffmpeg("-i", "odd.y4m", "-i", layers[i][0], "-filter_complex", "overlay", "-pix_fmt",
               "yuv420p", "composite.y4m");
        kg_picture composite = last_frame("composite.y4m"), source = last_frame("odd.y4m");
        for (int p = 0; p < 3; p++)
            assert_near(mean_difference(&composite.planes[p], &annotated.planes[p]), 0,
                        mean_difference(&source.planes[p], &annotated.planes[p]) / 4);
    }
    const json_t *stream = probe("layer.mov", "v:0");
    assert_string_equal(text_at(stream, "profile"), "4444");
    assert_near(figure_at(stream, "nb_read_frames"), FRAMES, 0);
    assert_int_equal(try_kinegate("run", "pan.y4m", "--layer", "layer.mp4").status, 2);

    kinegate("run", "pan.y4m", "--layer", "empty.mov");
    ffmpeg("-i", "empty.mov", "-vf", "format=yuva420p,alphaextract,scale=out_range=full",
           "-pix_fmt", "yuvj420p", "alpha.y4m");
    kg_picture alpha = last_frame("alpha.y4m");
    assert_int_equal(kg_plane_row(alpha.planes, HEIGHT / 2)[WIDTH / 2], 0);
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
        cmocka_unit_test(a_followed_subject_is_drawn_moving_against_its_ground),
        cmocka_unit_test(flow_fills_a_mover_and_keeps_off_flat_ground),
        cmocka_unit_test(flow_leaves_no_wake_on_textured_ground),
        cmocka_unit_test(creeping_tissue_has_its_speed_and_still_tissue_none),
        cmocka_unit_test(a_layer_over_the_source_is_the_annotated_picture),
        cmocka_unit_test(the_still_has_a_rule_every_fifty_pixels),
        cmocka_unit_test(the_summary_is_hot_where_things_moved),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
