// kinegate inspect.
#include "tests/support/support.h"

#include "common/numbers.h"
#include "config/document.h"
#include "io/data/image.h"
#include "models/core/model_file.h"

#include <string.h>

static void write_model(const char *kind, const char *recipe, const kg_tensor *tensors, int count) {
    assert_int_equal(kg_model_file_write("m.safetensors", kind, recipe, tensors, count, &test_log),
                     KG_OK);
}

static kg_plane draw(const char *model, kg_arena *arena) {
    kinegate("inspect", model, "-o", "filters.png", "-y");
    kg_picture picture;
    assert_int_equal(kg_image_read("filters.png", arena, &picture, &test_log), KG_OK);
    return picture.planes[0];
}

static void expect_refusal(const char *model, const char *picture, int status, const char *cause) {
    outcome result = try_kinegate("inspect", model, "-o", picture, "-y");
    assert_int_equal(result.status, status);
    assert_int_equal(result.out_size, 0);
    assert_contains(result.err, cause);
}

static void the_built_in_models_are_described_and_drawn(void **state) {
    (void)state;
    const char *text = kinegate("inspect", "builtin:cfgrbm").out;
    assert_contains(text, "kind: cfgrbm\nformat: 1\n");
    assert_contains(text, "  factors: 96\n  units: 32\n  labels: 25\n");
    assert_contains(text, "\n  filter_pairs: 24\n");
    assert_contains(kinegate("inspect", "builtin:hgae").out, "second_units: 32\n");
    kg_arena arena = {0};
    // Six rows of four pairs, and four rows of two.
    assert_int_equal(draw("builtin:cfgrbm", &arena).height, 6 * 46 + 6);
    assert_int_equal(draw("builtin:hgae", &arena).height, 4 * 46 + 6);
    kg_arena_free(&arena);
    expect_refusal("builtin", "x.png", 2, "builtin:cfgrbm and builtin:hgae");
}

static void whitened_filters_are_drawn_on_pixels(void **state) {
    (void)state;
    // Two components of a 2x2 patch, and then a constant input.
    float basis[] = {1, -1, 1, -1, 1, 1, -1, -1}, u[] = {2, 0, 50}, v[] = {0, -1, 50};
    write_model(
        "sequence", "",
        (kg_tensor[]){{"first.u", 1, 3, u}, {"first.v", 1, 3, v}, {"whitening.basis", 2, 4, basis}},
        3);
    kg_arena arena = {0};
    kg_plane sheet = draw("m.safetensors", &arena);
    const int expected[2][4] = {{255, 1, 64, 64}, {255, 1, 192, 192}};
    for (int y = 0; y < 2; y++)
        for (int x = 0; x < 4; x++)
            assert_near(kg_plane_row(&sheet, 16 + 20 * y)[16 + 20 * x], expected[y][x], 1);
    kg_arena_free(&arena);
}

static void what_cannot_be_drawn_is_still_described(void **state) {
    (void)state;
    float values[8] = {0};
    write_model("checkpoint", "model: hgae\n---\nstep: 7\n",
                &(kg_tensor){"0.parameters", 1, 8, values}, 1);
    assert_contains(kinegate("inspect", "m.safetensors").out, "  ---\n  step: 7\n");
    expect_refusal("m.safetensors", "x.png", 1, "only a finished model");
    write_model("digits", "",
                (kg_tensor[]){{"x_filters", 2, 4, values}, {"y_filters", 1, 4, values}}, 2);
    expect_refusal("m.safetensors", "x.png", 1, "shape of an image");
    assert_false(file_exists("x.png"));
}

static void no_file_is_lost(void **state) {
    (void)state;
    write_file("kept.png", "precious");
    assert_int_not_equal(try_kinegate("inspect", "builtin:hgae", "-o", "kept.png").status, 0);
    assert_string_equal(read_file("kept.png", NULL), "precious");
    expect_success(run("cp", SOURCE_FOLDER "/models/weights/hgae.safetensors", "model.png"));
    expect_refusal("model.png", "./model.png", 2, "is the model");
    expect_refusal("builtin:hgae", "x.jpg", 2, ".png");
}

static void a_files_words_stay_text(void **state) {
    (void)state;
    write_model("a: \033[2J\n", "  x: \033[2J\xc2\x9b\nkind: other",
                &(kg_tensor){"[", 1, 1, (float[]){0}}, 1);
    const char *text = kinegate("inspect", "m.safetensors").out;
    assert_null(strpbrk(text, "\033\x9b"));
    kg_arena arena = {0};
    kg_node *root = NULL;
    assert_int_equal(kg_document_parse(&root, text, strlen(text), "text", &arena, &test_log),
                     KG_OK);
    assert_string_equal(kg_node_find(root, "kind")->text, "a: \033[2J\n");
    assert_string_equal(kg_node_find(root, "recipe")->text, "  x: ?[2J?\nkind: other\n");
    kg_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_built_in_models_are_described_and_drawn),
        cmocka_unit_test(whitened_filters_are_drawn_on_pixels),
        cmocka_unit_test(what_cannot_be_drawn_is_still_described),
        cmocka_unit_test(no_file_is_lost), cmocka_unit_test(a_files_words_stay_text)};
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
