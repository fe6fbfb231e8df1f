// Drawing, checked against geometry and the colour standards.
#include "tests/support/support.h"

#include "common/random.h"
#include "pipeline/draw/arrows.h"
#include "pipeline/draw/cells.h"
#include "pipeline/draw/marks.h"

#include <stdlib.h>
#include <string.h>

static kg_arena arena;
static const kg_pen PEN = {.opacity = 1};

static int free_arena(void **state) {
    (void)state;
    kg_arena_free(&arena);
    return 0;
}

static kg_picture black_picture(int width, int height) {
    kg_picture picture = kg_picture_alloc(&arena, width, height);
    assert_false(arena.failed);
    picture.full_range = true;
    kg_draw_clear(&picture, KG_BLACK);
    return picture;
}

// In white pixels.
static double light_in(const kg_picture *picture, kg_rect area) {
    double sum = 0;
    for (int y = area.y; y < area.y + area.height; y++)
        for (int x = area.x; x < area.x + area.width; x++)
            sum += kg_plane_row(&picture->planes[0], y)[x] / 255.0;
    return sum;
}

static double light_of(const kg_picture *picture) {
    return light_in(picture, (kg_rect){0, 0, picture->planes[0].width, picture->planes[0].height});
}

static int differing_rows(const kg_picture *a, const kg_picture *b) {
    int rows = 0;
    for (int p = 0; p < 3; p++)
        for (int y = 0; y < a->planes[p].height; y++)
            rows += memcmp(kg_plane_row(&a->planes[p], y), kg_plane_row(&b->planes[p], y),
                           a->planes[p].width) != 0;
    return rows;
}

static void assert_colour_at(const kg_picture *picture, int x, int y, kg_colour colour,
                             int tolerance) {
    kg_ink ink = kg_ink_for(picture, colour);
    for (int p = 0; p < 3; p++)
        assert_near(kg_plane_row(&picture->planes[p], y >> (p > 0))[x >> (p > 0)], ink.yuv[p],
                    tolerance);
}

static void red_follows_the_range_and_matrix(void **state) {
    (void)state;
    static const struct {
        bool full_range, bt709;
        uint8_t yuv[3];
    } standards[] = {{false, false, {81, 90, 240}},
                     {false, true, {63, 102, 240}},
                     {true, false, {76, 85, 255}},
                     {true, true, {54, 99, 255}}};
    for (int i = 0; i < KG_COUNT(standards); i++) {
        kg_picture like = {.full_range = standards[i].full_range, .bt709 = standards[i].bt709};
        kg_ink ink = kg_ink_for(&like, (kg_colour){255, 0, 0, 255});
        assert_memory_equal(ink.yuv, standards[i].yuv, 3);
    }
}

static void strokes_cover_their_area(void **state) {
    (void)state;
    kg_random random = {1};
    kg_picture picture = black_picture(101, 99);
    for (int i = 0; i < 200; i++) {
        kg_point from = {kg_random_between(&random, 8, 90), kg_random_between(&random, 8, 90)};
        kg_point to = {i % 5 ? kg_random_between(&random, 8, 90) : from.x,
                       i % 7 ? kg_random_between(&random, 8, 90) : from.y};
        float thickness = kg_random_between(&random, 2, 9);
        kg_draw_clear(&picture, KG_BLACK);
        kg_draw_stroke(&picture, from, to, thickness, KG_WHITE);
        double area = thickness * (kg_length(to.x - from.x, to.y - from.y) + M_PI * thickness / 4);
        assert_near(light_of(&picture), area, 0.03 * area + 0.6);
    }
}

static void streaks_join_without_gap_or_overlap(void **state) {
    (void)state;
    kg_random random = {4};
    kg_picture whole = black_picture(101, 99), parts = black_picture(101, 99);
    kg_ink ink = kg_ink_for(&whole, kg_colour_fade(KG_WHITE, 0.5f));
    for (int i = 0; i < 100; i++) {
        kg_point from = {kg_random_between(&random, 8, 40), kg_random_between(&random, 8, 90)};
        kg_point to = {kg_random_between(&random, 60, 90), kg_random_between(&random, 8, 90)};
        kg_point middle = kg_point_towards(from, to, kg_random_between(&random, 0.1f, 0.9f));
        kg_draw_clear(&whole, KG_BLACK);
        kg_draw_clear(&parts, KG_BLACK);
        kg_draw_streak(&whole, from, to, 3, ink);
        kg_draw_streak(&parts, from, middle, 3, ink);
        kg_draw_streak(&parts, middle, to, 3, ink);
        double area = 3 * kg_point_length(kg_point_minus(to, from));
        assert_near(light_of(&whole), area / 2, 0.03 * area);
        assert_near(light_of(&parts), light_of(&whole), 0.1);
    }
}

static void nothing_is_drawn_outside_the_picture(void **state) {
    (void)state;
    kg_random random = {2};
    kg_picture whole = black_picture(120, 100), untouched = black_picture(120, 100);
    kg_picture part = kg_picture_part(&whole, (kg_rect){30, 20, 61, 45});
    kg_style style;
    assert_true(kg_style_open(&style, 61, 45));
    kg_arrows *arrows = kg_arrows_alloc(&arena, &part, 32, &PEN);
    for (int i = 0; i < 300; i++) {
        kg_polygon shape = {3, {{0, 0}}};
        for (int corner = 0; corner < 3; corner++)
            shape.corners[corner] = (kg_point){kg_random_between(&random, -80, 140),
                                               kg_random_between(&random, -80, 140)};
        int x = (int)shape.corners[0].x, y = (int)shape.corners[0].y;
        kg_draw_ignored(&part, &style, &shape, 1);
        kg_draw_label(&part, style.font, x, y, KG_WHITE, KG_ALERT,
                      "a label wider than the picture");
        kg_draw_box(&part, (kg_rect){x, y, i % 50, i % 31}, 5, KG_GOOD);
        kg_draw_streak(&part, shape.corners[1], shape.corners[2], (float)(i % 9),
                       kg_ink_for(&part, KG_GOOD));
        kg_draw_arrow(&part, arrows, x, y, (float)i, 1);
    }
    assert_true(light_of(&part) > 100);
    kg_draw_clear(&part, KG_BLACK);
    assert_int_equal(differing_rows(&whole, &untouched), 0);
    kg_style_close(&style);
}

static void text_is_as_wide_as_measured(void **state) {
    (void)state;
    static const char *const texts[] = {"41.2 dB", "Tür µm → 門", "%s%n", "broken \xff\xc3"};
    kg_font *font = kg_font_open(16);
    for (int i = 0; i < KG_COUNT(texts); i++) {
        kg_picture picture = black_picture(200, 40);
        int width = kg_text_width(font, texts[i]);
        assert_int_equal(kg_draw_text(&picture, font, 10, 20, KG_WHITE, texts[i]), 10 + width);
        assert_true(light_in(&picture, (kg_rect){10 + width - 6, 8, 6, 24}) > 3);
        assert_near(light_in(&picture, (kg_rect){9, 8, width + 2, 24}), light_of(&picture), 1e-9);
    }
    kg_font_close(&font);
}

static void dense_flow_shows_direction_rest_and_gaps(void **state) {
    (void)state;
    const float flow[] = {5, 0, 0, -5, 0, 0, 1e10f, 0, NAN, NAN, -1.25f, 0};
    const uint8_t expected[] = {255, 72, 88, 158, 104, 255, 255, 255, 255,
                                0,   0,  0,  0,   0,   0,   139, 236, 243};
    uint8_t rgb[sizeof expected];
    kg_draw_dense_flow(&(kg_plane){rgb, sizeof rgb, sizeof rgb / 3, 1}, flow);
    assert_memory_equal(rgb, expected, sizeof rgb);
}

// Green runs from 72 to 148 over the first eighth of a turn, and from 148 to 222 over the second.
static void hue_follows_the_angle(void **state) {
    (void)state;
    for (int degrees = 0; degrees <= 90; degrees++) {
        float radians = (float)(degrees * M_PI / 180), u = cosf(radians), v = sinf(radians);
        double green = degrees < 45 ? 72 + 76 * degrees / 45.0 : 74 + 74 * degrees / 45.0;
        assert_near(kg_direction_colour(7 * u, 7 * v).g, green, 0.55);
    }
}

static void a_tint_is_centred_on_its_square(void **state) {
    (void)state;
    for (int step = 2; step <= KG_CELL; step *= 2) {
        kg_picture picture = black_picture(5 * step - 1, 5 * step - 1);
        kg_tint tint = kg_tint_alloc(&arena, 5, 5, step);
        kg_tint_set(&tint, 2 * 5 + 1, kg_ink_for(&picture, KG_WHITE));
        kg_draw_tint(&picture, &tint);
        assert_near(light_of(&picture), step * step, 0.5);
        assert_near(light_in(&picture, (kg_rect){0, 0, 3 * step / 2, 5 * step / 2}),
                    step * step / 4.0, 0.2);
    }
}

// A frame of 128x64 at 25 frames a second, whose left half moves.
typedef struct {
    kg_field field;
    kg_movement movement;
    kg_arrows *arrows;
    kg_random random;
} half_scene;

static half_scene open_scene(const kg_pen *pen) {
    kg_picture like = black_picture(128, 64);
    kg_lens lens = kg_lens_for(128, 64, 1, 0);
    return (half_scene){kg_field_alloc(&arena, 128, 64),
                        kg_movement_alloc(&arena, &lens, 128, 64),
                        kg_arrows_alloc(&arena, &like, 32, pen),
                        {3}};
}

static kg_picture arrows_after(half_scene *scene, int frames, kg_point vector, float confidence) {
    const kg_field *field = &scene->field;
    for (int frame = 0; frame < frames; frame++) {
        for (int i = 0; i < field->columns * field->rows; i++) {
            bool moves = i % field->columns < 8;
            field->u[i] = (float)moves * vector.x + 0.04f * kg_random_normal(&scene->random);
            field->v[i] = (float)moves * vector.y + 0.04f * kg_random_normal(&scene->random);
            field->confidence[i] = (float)moves * confidence;
        }
        kg_movement_input input = {field, field, .interval = 0.04, .least_speed = 0.2f};
        kg_movement_follow(&scene->movement, &input);
        kg_arrows_follow(scene->arrows, &scene->movement, 4);
    }
    kg_picture picture = black_picture(128, 64);
    kg_draw_arrows(&picture, scene->arrows);
    return picture;
}

static const kg_point RIGHT = {4, 0}, REST = {0, 0};

static void slow_motion_is_drawn_only_once_it_lasts(void **state) {
    (void)state;
    half_scene scene = open_scene(&PEN);
    for (int nudge = 0; nudge < 3; nudge++) {
        arrows_after(&scene, 1, REST, 0);
        kg_picture picture = arrows_after(&scene, 1, (kg_point){0.5f, 0}, 1);
        assert_near(light_of(&picture), 0, 0);
    }
    kg_picture picture = arrows_after(&scene, 2, (kg_point){0.5f, 0}, 1);
    assert_true(light_of(&picture) > 0);
}

static bool has_arrow_after(half_scene *scene, float u) {
    const kg_field *field = &scene->field;
    for (int i = 0; i < 6; i++) {
        int cell = (1 + i / 3) * field->columns + 9 + i % 3;
        field->u[cell] = u;
        field->confidence[cell] = 1;
    }
    kg_movement_input input = {field, field, .interval = 0.1, .least_speed = 0.2f};
    kg_movement_follow(&scene->movement, &input);
    kg_arrows_follow(scene->arrows, &scene->movement, 4);
    kg_picture picture = black_picture(128, 64);
    kg_draw_arrows(&picture, scene->arrows);
    return light_of(&picture) > 0;
}

static void a_small_patch_gets_an_arrow_once_it_keeps_its_way(void **state) {
    (void)state;
    half_scene scene = open_scene(&PEN);
    arrows_after(&scene, 2, REST, 0);
    assert_false(has_arrow_after(&scene, 3));
    assert_false(has_arrow_after(&scene, -3));
    assert_true(has_arrow_after(&scene, -3));
}

static void arrows_are_steady_and_only_on_sure_motion(void **state) {
    (void)state;
    half_scene scene = open_scene(&PEN);
    kg_picture first = arrows_after(&scene, 10, RIGHT, 1);
    assert_colour_at(&first, 24, 16, kg_direction_colour(1, 0), 8);
    assert_true(light_in(&first, (kg_rect){16, 0, 16, 32}) >
                1.3 * light_in(&first, (kg_rect){0, 0, 16, 32}));
    assert_near(light_in(&first, (kg_rect){68, 0, 60, 64}), 0, 0);
    for (int i = 0; i < 20; i++) {
        kg_picture later = arrows_after(&scene, 1, RIGHT, 1);
        assert_int_equal(differing_rows(&first, &later), 0);
    }
    kg_picture blind = arrows_after(&scene, 1, RIGHT, 0);
    assert_near(light_of(&blind), 0, 0);
}

static void arrows_turn_and_stop_with_their_frame(void **state) {
    (void)state;
    half_scene scene = open_scene(&PEN);
    kg_random random = {5};
    arrows_after(&scene, 5, RIGHT, 1);
    for (int i = 0; i < 50; i++) {
        float angle = kg_random_between(&random, 0, 2 * (float)M_PI);
        kg_point vector = {4 * cosf(angle), 4 * sinf(angle)};
        kg_picture picture = arrows_after(&scene, 1, vector, 1);
        assert_colour_at(&picture, (int)(16 + 2 * vector.x), (int)(16 + 2 * vector.y),
                         kg_direction_colour(vector.x, vector.y), 24);
    }
    kg_picture stopped = arrows_after(&scene, 1, REST, 0);
    assert_near(light_of(&stopped), 0, 0);
}

static void arrows_stand_out_from_any_grey(void **state) {
    (void)state;
    half_scene scene = open_scene(&PEN);
    kg_picture picture = black_picture(64, 64);
    for (int grey = 0; grey < 256; grey += 15)
        for (int turn = 0; turn < 8; turn++) {
            kg_draw_clear(&picture, (kg_colour){grey, grey, grey, 255});
            kg_draw_arrow(&picture, scene.arrows, 32, 32, (float)(turn * M_PI / 4), 0.5f);
            int standing_out = 0;
            for (int i = 0; i < 64 * 64; i++)
                standing_out += abs(kg_plane_row(picture.planes, i / 64)[i % 64] - grey) > 45;
            assert_true(standing_out > 25);
        }
}

static void a_pen_sets_width_opacity_and_colour(void **state) {
    (void)state;
    static const kg_pen_settings settings[] = {
        {2, 1, "White"}, {5, 1, "ffffff"}, {2, 0.5f, "#FFFFFF"}};
    double lights[KG_COUNT(settings)];
    kg_pen pen;
    for (int i = 0; i < KG_COUNT(settings); i++) {
        assert_int_equal(kg_pen_resolve(&pen, &settings[i], NULL), KG_OK);
        half_scene scene = open_scene(&pen);
        kg_picture picture = arrows_after(&scene, 1, RIGHT, 1);
        uint8_t level = (uint8_t)(255 * pen.opacity);
        assert_colour_at(&picture, 22, 16, (kg_colour){level, level, level, 255}, 3);
        lights[i] = light_of(&picture);
    }
    assert_true(lights[1] > 1.7 * lights[0]);
    assert_int_equal(kg_pen_resolve(&pen, &(kg_pen_settings){0, 1, "fff"}, NULL), KG_INVALID);
}

static void the_scale_holds_the_motion_and_seldom_changes(void **state) {
    (void)state;
    kg_random random = {6};
    kg_speed_scale scale = {.full = 100, .least = 1};
    int changes = 0;
    double last = INFINITY;
    for (int frame = 0; frame < 1000; frame++) { // 20 s of about 400, and then 20 s of about 10.
        double speed = (frame < 500 ? 400 : 10) * kg_random_between(&random, 0.5f, 1.5f);
        double before = scale.full;
        kg_speed_scale_follow(&scale, speed, 0.04);
        changes += scale.full != before;
        assert_true(scale.full >= fmin(speed, last));
        last = speed;
    }
    assert_in_range(changes, 2, 3);
    assert_near(scale.full, 20, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(red_follows_the_range_and_matrix),
        cmocka_unit_test(strokes_cover_their_area),
        cmocka_unit_test(streaks_join_without_gap_or_overlap),
        cmocka_unit_test(nothing_is_drawn_outside_the_picture),
        cmocka_unit_test(text_is_as_wide_as_measured),
        cmocka_unit_test(dense_flow_shows_direction_rest_and_gaps),
        cmocka_unit_test(hue_follows_the_angle),
        cmocka_unit_test(a_tint_is_centred_on_its_square),
        cmocka_unit_test(slow_motion_is_drawn_only_once_it_lasts),
        cmocka_unit_test(a_small_patch_gets_an_arrow_once_it_keeps_its_way),
        cmocka_unit_test(arrows_are_steady_and_only_on_sure_motion),
        cmocka_unit_test(arrows_turn_and_stop_with_their_frame),
        cmocka_unit_test(arrows_stand_out_from_any_grey),
        cmocka_unit_test(a_pen_sets_width_opacity_and_colour),
        cmocka_unit_test(the_scale_holds_the_motion_and_seldom_changes),
    };
    return cmocka_run_group_tests(tests, NULL, free_arena);
}
