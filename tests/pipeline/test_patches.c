// The patches stage, through the view that shows its whitening.
#include "tests/support/support.h"

#include "models/velocity/model.h"
#include "tests/support/media.h"

#include <string.h>

static int set_up(void **state) {
    int status = enter_folder(state);
    make_pan("pan.y4m", 96, 64, 2);
    return status;
}

static void the_whitened_view_follows_the_velocity_model(void **state) {
    (void)state;
    kg_velocity_model model = {0};
    assert_int_equal(kg_velocity_model_load(&model, "builtin", NULL), KG_OK);
    assert_int_equal(kg_velocity_model_save(&model, "same.safetensors", "", NULL), KG_OK);
    for (int i = 0; i < 4 * KG_PATCH_AREA; i++)
        model.whitening.basis[i] *= 10;
    assert_int_equal(kg_velocity_model_save(&model, "other.safetensors", "", NULL), KG_OK);
    kg_velocity_model_free(&model);
    kinegate("run", "pan.y4m", "--view", "whitened", "-o", "builtin.y4m");
    const char *const names[] = {"same", "other"};
    for (int i = 0; i < 2; i++) {
        kinegate("run", "pan.y4m", "--view", "whitened", "-o", text_of("%s.y4m", names[i]), "--set",
                 text_of("velocity.model=%s.safetensors", names[i]), "--frames", "-");
        assert_int_equal(run("cmp", "builtin.y4m", text_of("%s.y4m", names[i])).status, i);
    }
}

static void its_former_option_is_dropped_with_a_warning(void **state) {
    (void)state;
    outcome result = kinegate("config", "pan.y4m", "--set", "patches.model=gone.safetensors");
    assert_contains(result.err, "patches.model is no longer used");
    assert_null(strstr(result.out, "gone.safetensors"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_whitened_view_follows_the_velocity_model),
        cmocka_unit_test(its_former_option_is_dropped_with_a_warning)};
    return cmocka_run_group_tests(tests, set_up, leave_folder);
}
