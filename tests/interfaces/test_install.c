// What cmake --install gives. tests/packages.sh goes on to the .deb, and to builds against it.
#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>

#define shell(...) expect_success(run("bash", "-eo", "pipefail", "-c", text_of(__VA_ARGS__)))

static int install(void **state) {
    int failed = enter_folder(state);
    if (!failed)
        shell("'%s' --install '%s' --prefix \"$PWD/usr\"", CMAKE, BUILD_FOLDER);
    return failed;
}

static void the_header_compiles_alone(void **state) {
    (void)state;
    shell("for compile in 'cc -xc -std=c99' 'c++ -xc++ -std=c++11'; do"
          "  $compile -Wall -Wextra -Wpedantic -Werror -fsyntax-only usr/include/kinegate.h; done");
}

static const char *names_in(const char *option, const char *library) {
    return shell("nm %s --defined-only $(find usr -name %s) | awk 'NF == 3 {print $3}' | sort",
                 option, library)
        .out;
}

static void the_libraries_export_the_header_and_no_more(void **state) {
    (void)state;
    const char *declared =
        shell("cc -E usr/include/kinegate.h | grep -o 'kg_[a-z_]*(' | tr -d '(' | sort").out;
    assert_contains(declared, "kg_analyser_push\n");
    assert_string_equal(names_in("-D", "libkinegate.so.0"), declared);
    assert_string_equal(names_in("-g", "libkinegate.a"), declared);
    assert_contains(shell("readelf -d $(find usr -name libkinegate.so)").out, "[libkinegate.so.0]");
}

static void the_library_cannot_print_or_exit(void **state) {
    (void)state;
    const char *used = shell("nm -u $(find usr -name libkinegate.a)").out;
    assert_contains(used, " calloc\n");
    for (const char *const *name =
             ARGUMENTS("exit", "_exit", "abort", "__assert_fail", "stdout", "stderr", "printf",
                       "puts", "putchar", "perror", "signal", "setlocale", "setenv");
         *name; name++)
        if (strstr(used, text_of(" %s\n", *name)))
            fail_msg("the library uses %s", *name);
}

static void the_example_measures_the_sample(void **state) {
    (void)state;
    const char *out = shell("ffmpeg -v error -i usr/share/doc/kinegate/samples/rendered.mp4 "
                            "-frames 26 -f rawvideo -pix_fmt gray - | '%s/tests/example_push'",
                            BUILD_FOLDER)
                          .out;
    const char *start = "1.00 s: background ", *line = strstr(out, start);
    assert_non_null(line);
    assert_near(strtod(line + strlen(start), NULL), -1, 0.05);
    assert_contains(out, " s: cross\n");
    assert_contains(out, " s: motion_end\n");
}

static void the_manual_page_has_every_flag(void **state) {
    (void)state;
    outcome shown = shell("zcat usr/share/man/man1/kinegate.1.gz | groff -man -ww -Tascii -P-cbou");
    assert_string_equal(shown.err, "");
    write_file("page", shown.out);
    const char *missing =
        shell("PATH=usr/bin:$PATH; for name in $(kinegate help | awk '/^  / {print $1}'); do"
              "  echo kinegate $name; kinegate $name --help | grep -o -- ' --[a-z-]* '; done |"
              "while read -r words; do grep -qwe \"$words\" page || echo \"$words\"; done")
            .out;
    assert_string_equal(missing, "");
}

// `line` is cut into words as bash would cut it, and the last is being typed.
static const char *completed(const char *line) {
    return shell(". usr/share/bash-completion/completions/kinegate; COMP_WORDS=(%s);"
                 "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _kinegate; echo -n ${COMPREPLY[*]}",
                 line)
        .out;
}

static void bash_completes_commands_flags_and_choices(void **state) {
    (void)state;
    assert_string_equal(completed("kinegate fl"), "flow");
    assert_string_equal(completed("kinegate help tr"), "train");
    assert_string_equal(completed("kinegate run a.mp4 --vec"), "--vectors");
    assert_string_equal(completed("kinegate flow --zon"), "");
    assert_string_equal(completed("kinegate flow --preset ''"), "fast balanced accurate");
    assert_string_equal(completed("kinegate run --preset = acc"), "accurate");
    assert_string_equal(completed("kinegate run --view arrows,hu"), "arrows,hud");
    assert_string_equal(completed("kinegate run cli"), ""); // Left to bash, as a file's name.
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_header_compiles_alone),
        cmocka_unit_test(the_libraries_export_the_header_and_no_more),
        cmocka_unit_test(the_library_cannot_print_or_exit),
        cmocka_unit_test(the_example_measures_the_sample),
        cmocka_unit_test(the_manual_page_has_every_flag),
        cmocka_unit_test(bash_completes_commands_flags_and_choices),
    };
    return cmocka_run_group_tests(tests, install, leave_folder);
}
