// Drawing, checked against geometry and the colour standards.
#include "tests/support/support.h"

#include "common/random.h"
#include "pipeline/draw/arrows.h"
#include "pipeline/draw/cells.h"
#include "pipeline/draw/marks.h"

#include <string.h>

static kg_arena arena;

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

static void nothing_is_drawn_outside_the_picture(void **state) {
    (void)state;
    kg_random random = {2};
    kg_picture whole = black_picture(120, 100), untouched = black_picture(120, 100);
    kg_picture part = kg_picture_part(&whole, (kg_rect){30, 20, 61, 45});
    kg_style style;
    assert_true(kg_style_open(&style, 61, 45));
    kg_arrows *arrows = kg_arrows_alloc(&arena, &part, 32);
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

static void a_tint_is_centred_on_its_cell(void **state) {
    (void)state;
    kg_picture picture = black_picture(39, 37);
    kg_tint tint = kg_tint_alloc(&arena, 5, 5);
    tint.cells[2 * 5 + 1] = KG_WHITE;
    kg_draw_tint(&picture, &tint);
    assert_near(light_of(&picture), KG_CELL * KG_CELL, 0.5);
    assert_near(light_in(&picture, (kg_rect){0, 0, 12, 20}), KG_CELL * KG_CELL / 4.0, 0.2);
}

// The left half moves right by 4 pixels, with noise. The right half is still.
static void follow_half(kg_arrows *arrows, float confidence, kg_random *random) {
    kg_field field = kg_field_alloc(&arena, 128, 64);
    for (int i = 0; i < field.columns * field.rows; i++) {
        field.u[i] = (i % field.columns < 8 ? 4.0f : 0) + 0.04f * kg_random_normal(random);
        field.v[i] = 0.04f * kg_random_normal(random);
        field.confidence[i] = confidence;
    }
    kg_arrows_follow(arrows, &field, 0.04, 0.25f, 4);
}

static kg_picture arrows_after(kg_arrows *arrows, int frames, float confidence, kg_random *random) {
    kg_picture picture = black_picture(128, 64);
    for (int i = 0; i < frames; i++)
        follow_half(arrows, confidence, random);
    kg_draw_arrows(&picture, arrows);
    return picture;
}

static void slow_motion_is_drawn_only_once_it_lasts(void **state) {
    (void)state;
    kg_picture picture = black_picture(128, 64);
    kg_arrows *arrows = kg_arrows_alloc(&arena, &picture, 32);
    kg_field field = kg_field_alloc(&arena, 128, 64);
    const float speeds[] = {0.5f, 0, 0.5f, 0.5f};
    for (int frame = 0; frame < KG_COUNT(speeds); frame++) {
        for (int i = 0; i < field.columns * field.rows; i++) {
            field.u[i] = speeds[frame];
            field.confidence[i] = 1;
        }
        kg_arrows_follow(arrows, &field, 0.1, 0.25f, 4);
        kg_draw_arrows(&picture, arrows);
        assert_int_equal(light_of(&picture) > 0, frame == 3);
    }
}

static void arrows_are_steady_faded_and_only_on_motion(void **state) {
    (void)state;
    kg_random random = {3};
    kg_picture like = black_picture(128, 64);
    kg_arrows *arrows = kg_arrows_alloc(&arena, &like, 32);
    kg_picture first = arrows_after(arrows, 10, 1, &random);
    assert_colour_at(&first, 24, 16, kg_direction_colour(1, 0), 8);
    assert_true(light_in(&first, (kg_rect){16, 0, 16, 32}) >
                1.3 * light_in(&first, (kg_rect){0, 0, 16, 32}));
    assert_near(light_in(&first, (kg_rect){68, 0, 60, 64}), 0, 0);
    for (int i = 0; i < 20; i++) {
        kg_picture later = arrows_after(arrows, 1, 1, &random);
        assert_int_equal(differing_rows(&first, &later), 0);
    }
    kg_picture unsure = arrows_after(arrows, 10, 0.35f, &random);
    assert_near(light_of(&unsure) / light_of(&first), 0.6, 0.25);
    kg_picture blind = arrows_after(arrows, 10, 0.05f, &random);
    assert_near(light_of(&blind), 0, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(red_follows_the_range_and_matrix),
        cmocka_unit_test(strokes_cover_their_area),
        cmocka_unit_test(nothing_is_drawn_outside_the_picture),
        cmocka_unit_test(text_is_as_wide_as_measured),
        cmocka_unit_test(dense_flow_shows_direction_rest_and_gaps),
        cmocka_unit_test(hue_follows_the_angle),
        cmocka_unit_test(a_tint_is_centred_on_its_cell),
        cmocka_unit_test(slow_motion_is_drawn_only_once_it_lasts),
        cmocka_unit_test(arrows_are_steady_faded_and_only_on_motion),
    };
    return cmocka_run_group_tests(tests, NULL, free_arena);
}
