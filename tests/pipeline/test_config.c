// YAML into option tables, as people really write it, and back.
#include "tests/support/support.h"

#include "common/numbers.h"
#include "common/random.h"
#include "config/option.h"
#include "config/text.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    float rate;
} group;

typedef struct {
    bool on;
    int count, mode;
    double gain, start;
    const char *name;
    unsigned views;
    kg_numbers sizes;
    kg_texts words;
    kg_shapes zones;
    group first, second, inner;
} settings;

static const char *const MODES[] = {"arrows", "flow", "hud", NULL};
static const kg_option GROUP[] = {{KG_OPTION(group, rate, KG_FLOAT), .fallback = "0.1"}, {0}};
static const kg_option TABLE[] = {
    {KG_OPTION(settings, on, KG_BOOL), .fallback = "false"},
    {KG_OPTION(settings, count, KG_INT), .fallback = "3", .min = 1, .max = 8},
    {KG_OPTION(settings, mode, KG_CHOICE), .fallback = "flow", .choices = MODES},
    {KG_OPTION(settings, gain, KG_DOUBLE), .fallback = "1.5"},
    {KG_OPTION(settings, start, KG_TIME)},
    {KG_OPTION(settings, name, KG_TEXT)},
    {KG_OPTION(settings, views, KG_CHOICES), .fallback = "arrows,hud", .choices = MODES},
    {KG_OPTION(settings, sizes, KG_NUMBERS)},
    {KG_OPTION(settings, words, KG_TEXTS)},
    {KG_OPTION(settings, zones, KG_SHAPES)},
    {KG_OPTION(settings, first, KG_GROUP), .table = GROUP},
    {KG_OPTION(settings, second, KG_GROUP), .table = GROUP},
    {KG_OPTION(settings, inner, KG_INLINE), .table = GROUP},
    {0}};

static kg_arena arena;

static kg_status try_read(settings *result, const char *yaml, size_t size) {
    kg_node *root;
    *result = (settings){0};
    kg_status status = kg_document_parse(&root, yaml, size, "f.yaml", &arena, &test_log);
    return status ? status : kg_options_read(TABLE, result, root, &arena, &test_log);
}

static settings must_read(const char *yaml) {
    settings result;
    if (try_read(&result, yaml, strlen(yaml)))
        fail_msg("%s in: %s", take_log(), yaml);
    return result;
}

static const char *canonical(const char *yaml) {
    settings result = must_read(yaml);
    return kg_options_print(TABLE, &result, &arena);
}

static void expect_refusal(const char *yaml, const char *message) {
    settings result;
    assert_int_equal(try_read(&result, yaml, strlen(yaml)), KG_INVALID);
    const char *log = take_log();
    assert_int_equal(count_lines(log), 1);
    assert_contains(log, message);
}

static void every_type_is_read(void **state) {
    (void)state;
    settings read = must_read("{on: true, count: 8, mode: hud, gain: -2e-3, start: '1:02.5',"
                              " name: a b, views: [flow], sizes: [[1, 2], 3.5], words: ['a,b', c],"
                              " zones: {door: [1, 2], gate: '3, 4'}, second: {rate: 2}, rate: 4}");
    assert_true(read.on && read.count == 8 && read.mode == 2 && read.views == 2);
    assert_true(read.gain == -2e-3 && read.start == 62.5);
    assert_string_equal(read.name, "a b");
    assert_non_null(read.sizes.values);
    assert_non_null(read.words.values);
    assert_non_null(read.zones.values);
    assert_true(read.sizes.count == 3 && read.sizes.values[2] == 3.5);
    assert_int_equal(read.words.count, 2);
    assert_string_equal(read.words.values[0], "a,b");
    assert_string_equal(read.zones.values[1].name, "gate");
    assert_true(read.zones.count == 2 && read.zones.values[1].numbers.values[1] == 4);
    assert_true(read.first.rate == 0.1f && read.second.rate == 2 && read.inner.rate == 4);
}

static void an_empty_file_gives_the_defaults(void **state) {
    (void)state;
    settings read = must_read("# Nothing.\n");
    assert_true(!read.on && read.count == 3 && read.mode == 1 && read.views == 5 && !read.name);
    assert_int_equal(must_read("count:\n").count, 3);
}

static void files_read_the_same_however_they_are_saved(void **state) {
    (void)state;
    const char *expected = canonical("on: true\ncount: 5\nfirst: {rate: 2}\nsecond: {rate: 2}\n");
    const char *const variants[] = {
        "on: true\r\ncount: 5\r\nfirst:\r\n  rate: 2\r\nsecond:\r\n  rate: 2",
        "\xef\xbb\xbfon: True\ncount: '5'\nfirst: {rate: \"2\"}\nsecond: {rate: 2.0}\n",
        "---\non: yes  \ncount: 5.0 # five\nfirst: &a {rate: 2}\nsecond: *a\n...\n",
        "on: ON\ncount: +5\nfirst: &a {rate: 2}\nsecond: {<<: *a}\nviews: HUD , arrows\n---\n",
        "<<: [{on: yes, count: 1}, {on: no}]\ncount: 5\nfirst: {rate: &r 2}\nsecond: {rate: *r}",
        "{\"on\": true, \"count\": 5, \"first\": {\"rate\": 2}, \"second\": {\"rate\": 2}}"};
    for (int i = 0; i < KG_COUNT(variants); i++)
        assert_string_equal(canonical(variants[i]), expected);
    settings read;
    assert_int_equal(try_read(&read, "\xff\xfeo\0n\0:\0 \0y\0e\0s\0", 16), KG_OK);
    assert_true(read.on);
}

static void mistakes_name_their_line_and_the_fix(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"on: true\ncuont: 2", "f.yaml:2: unknown option 'cuont'; did you mean 'count'?"},
        {"count: 2\n\ncount: 3", "f.yaml:3: duplicate key 'count', first on line 1"},
        {"views:\n - hud\n - arows", "f.yaml:3: unknown views 'arows'; did you mean 'arrows'?"},
        {"count: 9", "count takes a whole number from 1 to 8, not '9'"},
        {"count: 2.5", "not '2.5'"},
        {"count: 2x", "not '2x'"},
        {"count: [2]", "not a list"},
        {"gain: nan", "not 'nan'"},
        {"gain: 1e999", "not '1e999'"},
        {"gain: 0x10", "not '0x10'"},
        {"rate: 1e39", "not '1e39'"},
        {"gain: 0,5", "write decimals with a point"},
        {"{gain: 0,5}", "write decimals with a point"},
        {"start: '1:75'", "not '1:75'"},
        {"start: -1", "not '-1'"},
        {"on: maybe", "true or false"},
        {"sizes: 1,,2", "not ''"},
        {"first:\n\trate: 1", "f.yaml:2: found a tab"},
        {"name: \"C:\\clips\\a.mp4\"", "single quotes"},
        {"on: true\nname: caf\xe9 x", "f.yaml:2: invalid"},
        {"```yaml\non: true\n```", "f.yaml:1: found a backtick"},
        {"count:\xc2\xa0 2\non: true\ngain:\xc2\xa0\n", "line 1 has a no-break space"},
        {"name: \"a\\0b\"", "zero byte"},
        {"on: true\n---\non: false", "f.yaml:3: a second document"},
        {"first: &a {rate: *a}", "no anchor &a"},
        {"[a]: 1", "a key must be plain text"},
        {"<<: 1", "<< takes a map"},
        {"- on", "expected lines of"}};
    for (int i = 0; i < KG_COUNT(cases); i++)
        expect_refusal(cases[i][0], cases[i][1]);
}

static const char *repeated(char letter, size_t count) {
    return memset(kg_arena_alloc(&arena, count + 1, 1), letter, count);
}

static void limits_hold(void **state) {
    (void)state;
    const char *nested = text_of("sizes: %s1%s", repeated('[', 31), repeated(']', 31));
    assert_int_equal(must_read(nested).sizes.count, 1);
    expect_refusal(text_of("sizes: %s1%s", repeated('[', 32), repeated(']', 32)), "limit of 32");
    expect_refusal(repeated('[', 500000), "limit of 32");
    expect_refusal(text_of("a: &a %s%s\nb: [*a]", repeated('[', 31), repeated(']', 31)),
                   "limit of 32");
    must_read(repeated('#', 1 << 20));
    expect_refusal(repeated('#', (1 << 20) + 1), "1 MiB");
    expect_refusal(text_of("sizes: '%s'", repeated(',', 500000)), "limit of 10000");
    const char *bomb = "a0: &a0 [1, 1]\n";
    for (int i = 1; i < 30; i++)
        bomb = text_of("%sa%d: &a%d [*a%d, *a%d]\n", bomb, i, i, i - 1, i - 1);
    expect_refusal(bomb, "limit of 10000");
    const char *text = repeated('x', 900000);
    assert_int_equal(must_read(text_of("words: [&a %s, *a]", text)).words.count, 2);
    expect_refusal(text_of("words: [&a %s, *a, *a]", text), "limit of 2 MiB");
    expect_refusal(text_of("a: [&a {? %s : 1}, *a, *a]", text), "limit of 2 MiB");
}

static void a_tilde_is_the_home_folder(void **state) {
    (void)state;
    setenv("HOME", "/home/ada", 1);
    settings read = must_read("{name: ~/a.csv, words: ['~/bin/b', ./~/c, ~d, ~no such user/e]}");
    assert_string_equal(read.name, "/home/ada/a.csv");
    const char *const words[] = {"/home/ada/bin/b", "./~/c", "~d", "~no such user/e"};
    assert_non_null(read.words.values);
    for (int i = 0; i < KG_COUNT(words); i++)
        assert_string_equal(read.words.values[i], words[i]);
    assert_string_equal(must_read("name: ~root/f").name, run("sh", "-c", "printf ~root/f").out);
}

static void what_is_printed_reads_back(void **state) {
    (void)state;
    const char *const names[] = {"",    "null", "~",   "a: b", "#1", " x ",     "two\nlines",
                                 "[a]", "*a",   "'\"", "-",    "<<", "\xc3\xa9"};
    kg_random random = {1};
    for (int i = 0; i < 200; i++) {
        settings written = must_read("");
        written.name = names[i % KG_COUNT(names)];
        written.gain = ldexp((double)kg_random_bits(&random), kg_random_below(&random, 200) - 150);
        written.first.rate = kg_random_between(&random, -1, 1);
        written.views = (unsigned)kg_random_below(&random, 8);
        settings read = must_read(kg_options_print(TABLE, &written, &arena));
        assert_string_equal(read.name, written.name);
        assert_true(read.gain == written.gain && read.first.rate == written.first.rate);
        assert_int_equal(read.views, written.views);
    }
}

static void text_that_cannot_be_read_back_is_not_printed(void **state) {
    (void)state;
    const char *const names[] = {"caf\xe9", "\xf6\xb3\x90\x95", "\xed\xa0\x80"};
    for (int i = 0; i < KG_COUNT(names); i++)
        assert_null(kg_options_print(TABLE, &(settings){.name = names[i]}, &arena));
}

static const char *decimal(double value, int decimals) {
    char text[KG_DECIMAL_SIZE];
    return text_of("%.*s", (int)(kg_text_decimal(text, value, decimals) - text), text);
}

static void decimals_are_rounded_and_short(void **state) {
    (void)state;
    assert_string_equal(decimal(-0.00001, 4), "0");
    assert_string_equal(decimal(-0.0625, 6), "-0.0625");
    assert_string_equal(decimal(9.99996, 4), "10");
    assert_string_equal(decimal(NAN, 4), "NaN");
    kg_random random = {2};
    for (int i = 0; i < 2000; i++) {
        double value = ldexp(kg_random_between(&random, -1, 1), kg_random_below(&random, 58) - 8);
        int decimals = kg_random_below(&random, 10);
        assert_near(strtod(decimal(value, decimals), NULL), value,
                    0.5 * pow(10, -decimals) + 1e-15 * fabs(value));
    }
}

static void a_decimal_comma_locale_changes_nothing(void **state) {
    (void)state;
    write_file("comma.def", "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \"\"\ngrouping -1\n"
                            "END LC_NUMERIC\n");
    // It warns of the categories that are left out, and so exits with 1.
    run("sh", "-c", "localedef -c -i comma.def ./comma");
    setenv("LOCPATH", ".", 1);
    if (!setlocale(LC_NUMERIC, "comma"))
        skip();
    const char *sample = text_of("%.1f", 0.5), *printed = canonical("gain: 0.25");
    setlocale(LC_NUMERIC, "C");
    assert_string_equal(sample, "0,5");
    assert_contains(printed, "gain: 0.25\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_is_read),
        cmocka_unit_test(an_empty_file_gives_the_defaults),
        cmocka_unit_test(files_read_the_same_however_they_are_saved),
        cmocka_unit_test(mistakes_name_their_line_and_the_fix),
        cmocka_unit_test(limits_hold),
        cmocka_unit_test(a_tilde_is_the_home_folder),
        cmocka_unit_test(what_is_printed_reads_back),
        cmocka_unit_test(text_that_cannot_be_read_back_is_not_printed),
        cmocka_unit_test(decimals_are_rounded_and_short),
        cmocka_unit_test(a_decimal_comma_locale_changes_nothing),
    };
    int failed = cmocka_run_group_tests(tests, enter_folder, leave_folder);
    kg_arena_free(&arena);
    return failed;
}
