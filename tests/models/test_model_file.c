// Model files come back as they were written, and damaged ones are refused by name.
#include "tests/support/support.h"

#include "models/velocity/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void write_small_model(void) {
    float values[] = {1, 2, 3, 4, 5, 6};
    kg_tensor tensors[] = {{"wide", 2, 2, values}, {"short", 1, 2, values + 4}};
    assert_int_equal(kg_model_file_write("m.safetensors", "toy", "seed: \"1\"\n", tensors, 2, NULL),
                     KG_OK);
}

static void expect_refusal(const void *bytes, size_t size, const char *cause) {
    kg_model_file *file = NULL;
    assert_int_equal(kg_model_file_parse(&file, bytes, size, "the.model", &test_log), KG_FAILED);
    assert_null(file);
    const char *message = take_log();
    assert_int_equal(count_lines(message), 1);
    assert_contains(message, "the.model");
    assert_contains(message, cause);
}

static void a_model_keeps_its_values_kind_and_recipe(void **state) {
    (void)state;
    write_small_model();
    kg_model_file *file = NULL;
    assert_int_equal(kg_model_file_read(&file, "m.safetensors", &test_log), KG_OK);
    assert_string_equal(kg_model_file_kind(file), "toy");
    assert_string_equal(kg_model_file_recipe(file), "seed: \"1\"\n");
    float values[4] = {0};
    assert_int_equal(kg_model_file_copy(file, &(kg_tensor){"short", 1, 2, values}, 1), KG_OK);
    assert_true(values[0] == 5 && values[1] == 6);
    assert_int_equal(kg_model_file_copy(file, &(kg_tensor){"wide", 1, 4, values}, 1), KG_FAILED);
    assert_contains(take_log(), "m.safetensors: tensor 'wide' has the shape 2x2, and must be 1x4");
    assert_int_equal(kg_model_file_expect(file, "cfgrbm"), KG_FAILED);
    assert_contains(take_log(), "'toy'");
    kg_model_file_close(&file);
}

static void a_file_cut_at_any_length_is_refused(void **state) {
    (void)state;
    write_small_model();
    size_t size = 0;
    const char *bytes = read_file("m.safetensors", &size);
    for (size_t length = 0; length < size; length++)
        expect_refusal(bytes, length, "truncated");
}

static void expect_edit_refused(const void *from, const void *to, size_t length,
                                const char *cause) {
    size_t size = 0;
    const char *original = read_file("m.safetensors", &size);
    char *bytes = memcpy(test_malloc(size), original, size);
    memcpy(bytes + ((const char *)memmem(original, size, from, length) - original), to, length);
    expect_refusal(bytes, size, cause);
    test_free(bytes);
}

static void each_kind_of_damage_is_named(void **state) {
    (void)state;
    write_small_model();
    expect_edit_refused(&(float){6}, &(float){NAN}, 4, "'short' holds a value that is not finite");
    expect_edit_refused(&(float){3}, &(float){INFINITY}, 4, "'wide' holds a value that is not");
    expect_edit_refused("[2,2]", "[3,2]", 5, "'wide' has a shape");
    expect_edit_refused("F32", "F16", 3, "must be F32");
    expect_edit_refused("format\":\"1", "format\":\"9", 10, "format 9");
    expect_edit_refused("kinegate", "whatever", 8, "not a kinegate model");
}

static void a_change_to_any_value_fails_the_checksum(void **state) {
    (void)state;
    write_small_model();
    for (int value = 1; value <= 6; value++)
        expect_edit_refused(&(float){(float)value}, &(float){0}, 4, "do not match its checksum");
}

static void an_edited_model_opens_without_its_checksum(void **state) {
    (void)state;
    write_small_model();
    size_t size = 0;
    char *bytes = (char *)read_file("m.safetensors", &size);
    *(char *)memmem(bytes, size, "checksum", 8) = '_';
    memset(bytes + size - sizeof(float), 0, sizeof(float));
    kg_model_file *file = NULL;
    assert_int_equal(kg_model_file_parse(&file, bytes, size, "edited", &test_log), KG_OK);
    assert_true(kg_model_file_tensor(file, "short")->values[1] == 0);
    kg_model_file_close(&file);
}

static void values_that_could_not_be_read_back_do_not_replace_a_model(void **state) {
    (void)state;
    write_small_model();
    kg_tensor wild = {"wild", 1, 2, (float[]){0, NAN}};
    assert_int_equal(kg_model_file_write("m.safetensors", "toy", "", &wild, 1, &test_log),
                     KG_FAILED);
    assert_contains(take_log(), "'wild' holds a value that is not finite");
    assert_contains(kinegate("inspect", "m.safetensors").out, "wide: [2, 2]");
}

static void expect_velocity_model_refused(kg_velocity_model *model, const char *cause) {
    assert_int_equal(kg_velocity_model_save(model, "v.safetensors", "", NULL), KG_OK);
    kg_velocity_model loaded = {0};
    assert_int_equal(kg_velocity_model_load(&loaded, "v.safetensors", &test_log), KG_FAILED);
    assert_contains(take_log(), cause);
    kg_velocity_model_free(&loaded);
}

static void weights_that_the_kernels_cannot_run_are_refused(void **state) {
    (void)state;
    kg_velocity_model model = {0};
    assert_int_equal(kg_velocity_model_load(&model, "builtin", &test_log), KG_OK);
    model.rbm.gate.v[0] += 1;
    expect_velocity_model_refused(&model, "v.safetensors: its weights are not tied");
    model.rbm.label_weights[0] = 50;
    expect_velocity_model_refused(&model, "'label_weights' is out of range");
    kg_velocity_model_free(&model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_keeps_its_values_kind_and_recipe),
        cmocka_unit_test(a_file_cut_at_any_length_is_refused),
        cmocka_unit_test(each_kind_of_damage_is_named),
        cmocka_unit_test(a_change_to_any_value_fails_the_checksum),
        cmocka_unit_test(an_edited_model_opens_without_its_checksum),
        cmocka_unit_test(values_that_could_not_be_read_back_do_not_replace_a_model),
        cmocka_unit_test(weights_that_the_kernels_cannot_run_are_refused),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
