// The manual's reference is the option tables, and its examples work.
#include "tests/support/support.h"

#include <string.h>

static const char *page(const char *name) {
    return read_file(text_of("%s/docs/%s", SOURCE_FOLDER, name), NULL);
}

// The next fenced block of that language, or null. Moves `rest` past it.
static const char *next_block(const char **rest, const char *language) {
    const char *fence = text_of("```%s\n", language), *start = strstr(*rest, fence);
    if (!start)
        return NULL;
    start += strlen(fence);
    *rest = strstr(start, "```");
    assert_non_null(*rest);
    return text_of("%.*s", (int)(*rest - start), start);
}

static void the_reference_is_current(void **state) {
    (void)state;
    if (strcmp(page("stages.md"), kinegate("stages", "--markdown").out) != 0)
        fail_msg("run: build/kinegate stages --markdown > docs/stages.md");
}

static void the_examples_run(void **state) {
    (void)state;
    make_pan("clip.mp4", 96, 64, 10);
    const char *const pages[] = {"command-line.md", "pipeline.md", NULL};
    int count = 0;
    for (const char *const *name = pages; *name; name++) {
        const char *block, *rest = page(*name);
        for (; (block = next_block(&rest, "sh")); count++)
            expect_success(
                run("sh", "-ec", text_of("kinegate() { \"$0\" \"$@\"; }\n%s", block), KINEGATE));
        for (rest = page(*name); (block = next_block(&rest, "yaml")); count++) {
            write_file("example.yaml", block);
            kinegate("run", "clip.mp4", "-c", "example.yaml", "-y");
        }
    }
    assert_true(count >= 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reference_is_current),
        cmocka_unit_test(the_examples_run),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
