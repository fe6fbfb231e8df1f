// Names, data files and still images.
#include "common/numbers.h"
#include "common/random.h"
#include "io/data/arrays.h"
#include "io/data/image.h"
#include "io/data/output.h"
#include "io/system/listing.h"
#include "io/system/network.h"
#include "io/system/path.h"
#include "io/system/pattern.h"
#include "io/system/redact.h"
#include "tests/support/media.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static void secrets_in_urls_are_hidden(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"rtsp://admin:hunter2@cam:554/a", "rtsp://admin:***@cam:554/a"},
        {"rtsp://admin:p@ss/w#r d@cam/a", "rtsp://admin:***@cam/a"},
        {"rtsp:/admin:hunter2@cam/a", "rtsp:/admin:***@cam/a"},
        {"https://t0ken@cam/a", "https://***@cam/a"},
        {"http://cam/v.cgi?user=me&pwd=x1&fps=5", "http://cam/v.cgi?user=***&pwd=***&fps=5"},
        {"rtsp://cam/user=me_password=x1_channel=1", "rtsp://cam/user=me_password=***"},
        {"http://cam/a?loginuse=me&loginpas=x1", "http://cam/a?loginuse=***&loginpas=***"},
        {"http://cam/a?u=me&p=x1&fps=5", "http://cam/a?u=***&p=***&fps=5"},
        {"srt://cam:9000?passphrase=a:b/c", "srt://cam:9000?passphrase=***"},
        {"rtmp://host/live/abcd-1234", "rtmp://host/live/***"},
        {"from rtsp://a:b@one to rtsp://c:d@two!", "from rtsp://a:***@one to rtsp://c:***@two!"},
        {"http://relay/?src=rtsp://a:b@cam/", "http://relay/?src=***"},
        {"http://relay/to/rtsp://a:b@cam/", "http://relay/to/rtsp://a:***@cam/"},
        {"http://cam/a?jwt=x1&md5=x1&k=x1&channel=2",
         "http://cam/a?jwt=***&md5=***&k=***&channel=2"},
        {"http://cam/a?x1&eDE=&eA==#x1", "http://cam/a?***&***&***"},
        {"http://cam/a?fps=5;k=x1", "http://cam/a?fps=***"},
        {"http://cam/a#access=x1", "http://cam/a#access=***"},
        {"http://cam/a;jsessionid=x1", "http://cam/a;jsessionid=***"},
        {"http://cam:80/a?k=x1@x1", "http://cam:***"},
        {"http://cam?k=x1@x1", "http://cam?k=***"},
        {"http://store/year=2024/a.mp4", "http://store/year=2024/a.mp4"},
        {"cannot read http://cam/a?k=x1: it ended", "cannot read http://cam/a?k=***: it ended"},
        {"rtsp//me:x1 x1@cam/s?k=x1", "rtsp//me:***@cam/s?k=***"},
        {"rtsp;//me:x1@cam", "rtsp;//me:***@cam"},
        {"rtsp:\\\\me:x1@cam", "rtsp:\\\\me:***@cam"},
        {"rtsp:me:x1@cam/s", "rtsp:***@cam/s"},
        {"rstp//me:x1@cam/s.mp4", "rstp//me:***@cam/s.mp4"},
        {"me:x1@10.0.0.7", "me:***@10.0.0.7"},
        {"rtsp://me:x1.10.0.0.7:554/s", "rtsp://me:***/s"},
        {"rtsp://[::1]:554/s or 'rtsp://cam:554'", "rtsp://[::1]:554/s or 'rtsp://cam:554'"},
        {"http://proxy/get/rtsp%3a%2f%2fme%3ax1%40cam", "http://proxy/get/***"},
        {"cam/a?k=x1", "cam/a?k=***"},
        {"out//a@2x.csv: what? no", "out//a@2x.csv: what? no"},
        {"http://host/@me/clip.mp4", "http://host/@me/clip.mp4"},
        {"me:you@12.mp4", "me:you@12.mp4"}};
    for (int i = 0; i < KG_COUNT(cases); i++) {
        char shown[128];
        kg_redact(shown, sizeof shown, cases[i][0]);
        assert_string_equal(shown, cases[i][1]);
    }
    char shown[128];
    kg_redact_name(shown, sizeof shown, "srt://cam:9000?passphrase=two words&latency=5");
    assert_string_equal(shown, "srt://cam:9000?passphrase=***&latency=5");
    write_file("saved.mp4?id=5", "");
    kg_redact_name(shown, sizeof shown, "saved.mp4?id=5");
    assert_string_equal(shown, "saved.mp4?id=5");
}

static void any_password_is_hidden(void **state) {
    (void)state;
    static const char letters[] = "QXZ:/?#@&=% ;";
    kg_random random = {1};
    for (int round = 0; round < 5000; round++) {
        char password[12] = "", shown[128];
        for (int i = kg_random_below(&random, sizeof password - 1); i >= 0; i--)
            password[i] = letters[kg_random_below(&random, sizeof letters - 1)];
        if (strstr(password, "://") || strncmp(password, "//", 2) == 0)
            continue; // That reads as a second URL.
        kg_redact(shown, sizeof shown, text_of("rtsp://me:%s@cam/live", password));
        assert_string_equal(shown, "rtsp://me:***@cam/live");
    }
}

static void tls_is_trusted_only_where_it_checks_the_host(void **state) {
    (void)state;
    assert_true(kg_tls_checks_host("--enable-gnutls", 59, "https://10.0.0.7/a"));
    assert_false(kg_tls_checks_host("--enable-openssl", 61, "https://cam/a"));
    assert_true(kg_tls_checks_host("--enable-openssl", 62, "https://me:1@cam:443/a"));
    assert_false(kg_tls_checks_host("--enable-openssl", 62, "https://10.0.0.7:443/a"));
    assert_false(kg_tls_checks_host("--enable-openssl", 62, "rtsps://[::1]/a"));
    assert_true(kg_tls_checks_host("--enable-openssl", 63, "https://10.0.0.7/a"));
}

static void count_found(void *count, const char *name) {
    (void)name;
    ++*(int *)count;
}

static void a_listing_finds_what_a_search_does(void **state) {
    (void)state;
    static const char *const patterns[] = {"m/a1-%d.x", "m/a2-%03d.x", "m/%d-a1.x", "m/a1%d0.x",
                                           "m/%%%d"};
    kg_random random = {1};
    char name[KG_PATH_SIZE];
    assert_int_equal(mkdir("m", 0700), 0);
    for (int i = 0; i < 200; i++) {
        kg_path_numbered(name, patterns[kg_random_below(&random, KG_COUNT(patterns))],
                         kg_random_below(&random, 2000));
        write_file(name, "");
    }
    kg_listings listings = {0};
    for (int i = 0; i < KG_COUNT(patterns); i++) {
        int listed = 0, searched = 0;
        assert_int_equal(
            kg_listings_find(&listings, patterns[i], (struct timespec){0}, count_found, &listed),
            kg_pattern_find(patterns[i], count_found, &searched));
        assert_true(listed == searched && listed > 10);
    }
    // It reads the folder once, unless it is told of a later change.
    write_file("m/b-7", "");
    assert_int_equal(kg_listings_find(&listings, "m/b-%d", (struct timespec){0}, NULL, NULL), -1);
    assert_int_equal(
        kg_listings_find(&listings, "m/b-%d", (struct timespec){time(NULL) + 1, 0}, NULL, NULL), 7);
    kg_listings_free(&listings);
}

static void patterns_name_and_find_files(void **state) {
    (void)state;
    char name[KG_PATH_SIZE];
    assert_true(kg_path_numbered(name, "100%% [a]/%04d.flo", 7));
    assert_string_equal(name, "100% [a]/0007.flo");
    static const char *const others[] = {"a.flo", "%d%d", "%s", "%n%d", "50%", "%%d", "%99999d"};
    for (int i = 0; i < KG_COUNT(others); i++)
        assert_false(kg_path_is_pattern(others[i]));

    assert_int_equal(kg_pattern_check("100%% [a]/%04d.flo", false, &test_log), KG_OK);
    assert_false(file_exists("100% [a]"));
    assert_int_equal(kg_path_make_folders(name, &test_log), KG_OK);
    write_file("100% [a]/99.flo", "not four digits");
    assert_int_equal(kg_pattern_find("100%% [a]/%04d.flo", NULL, NULL), -1);
    write_file(name, "");
    assert_int_equal(kg_pattern_find("100%% [a]/%04d.flo", NULL, NULL), 7);
    assert_int_not_equal(kg_pattern_check("100%% [a]/%04d.flo", false, &test_log), KG_OK);
    assert_contains(take_log(), "0007.flo exists");
}

static void outputs_are_checked_without_being_touched(void **state) {
    (void)state;
    write_file("old", "kept");
    assert_int_equal(symlink("old", "link"), 0);
    assert_true(kg_path_same("link", "./old"));
    assert_true(kg_path_same("new", "./new"));
    assert_false(kg_path_same("new", "old"));
    assert_int_not_equal(kg_path_check("old", false, &test_log), KG_OK);
    assert_int_equal(kg_path_check("old", true, &test_log), KG_OK);
    assert_int_equal(kg_path_check("new", false, &test_log), KG_OK);
    assert_int_not_equal(kg_path_check("absent/new", true, &test_log), KG_OK);
    assert_int_not_equal(kg_path_check("old/new", true, &test_log), KG_OK);
    assert_int_not_equal(kg_path_check(".", true, &test_log), KG_OK);
    assert_int_equal(count_lines(take_log()), 4);
    assert_string_equal(read_file("old", NULL), "kept");
    assert_false(file_exists("new"));
}

static void a_full_disk_leaves_whole_records(void **state) {
    (void)state;
    kg_output *lines;
    kg_npy *array;
    assert_int_equal(kg_output_open(&lines, "lines", &test_log), KG_OK);
    assert_int_equal(kg_npy_open(&array, "array.npy", (int[]){2, 3}, 2, &test_log), KG_OK);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){205, before.rlim_max});
    for (int i = 0; i < 30; i++) {
        kg_output_print(lines, "record %02d\n", i);
        kg_output_commit(lines);
        kg_npy_append(array, (float[]){1, 2, 3, 4, 5, (float)i}, 1);
    }
    kg_status statuses[] = {kg_output_close(&lines), kg_npy_close(&array)};
    setrlimit(RLIMIT_FSIZE, &before);

    assert_true(statuses[0] == KG_FAILED && statuses[1] == KG_FAILED);
    assert_int_equal(count_lines(take_log()), 2);
    assert_string_equal(read_file("lines", NULL) + 190, "record 19\n");
    npy_array saved = read_npy("array.npy");
    assert_true(saved.shape[0] == 3 && saved.shape[1] == 2 && saved.shape[2] == 3);
    assert_near(saved.values[17], 2, 0);
}

static void flo_marks_unknown_flow(void **state) {
    (void)state;
    assert_int_equal(kg_flo_write("a.flo", (float[]){1.5f, -2, NAN, NAN}, 2, 1, &test_log), KG_OK);
    const struct {
        float magic;
        int32_t width, height;
        float flow[4];
    } expected = {202021.25f, 2, 1, {1.5f, -2, 1e10f, 1e10f}};
    size_t size;
    assert_memory_equal(read_file("a.flo", &size), &expected, sizeof expected);
    assert_int_equal(size, sizeof expected);
}

static void grey_images_survive_exactly(void **state) {
    (void)state;
    kg_arena arena = {0};
    kg_plane grey = kg_plane_alloc(&arena, 37, 21, 0), rgb = kg_plane_alloc(&arena, 37 * 3, 21, 0);
    for (int y = 0; y < grey.height; y++)
        for (int x = 0; x < rgb.width; x++)
            kg_plane_row(&rgb, y)[x] = kg_plane_row(&grey, y)[x / 3] = (y * 37 + x / 3) % 256;
    rgb.width = grey.width;
    assert_int_equal(kg_png_write_grey("x%d.png", &grey, &test_log), KG_OK);
    assert_int_equal(kg_png_write_rgb("rgb.png", &rgb, &test_log), KG_OK);
    kg_picture picture;
    assert_int_equal(kg_image_read("rgb.png", &arena, &picture, &test_log), KG_OK);
    assert_near(mean_difference(&picture.planes[0], &grey), 0, 0);
    assert_int_equal(kg_image_read("x%d.png", &arena, &picture, &test_log), KG_OK);
    assert_near(mean_difference(&picture.planes[0], &grey), 0, 0);
    assert_true(picture.full_range);
    assert_int_equal(kg_plane_row(&picture.planes[1], 10)[18], 128);
    kg_arena_free(&arena);
}

static void a_picture_keeps_its_colour_in_a_png(void **state) {
    (void)state;
    kg_arena arena = {0};
    kg_picture red = kg_picture_alloc(&arena, 17, 9), read;
    const int limited_bt709[] = {63, 102, 240}, full_bt601[] = {76, 85, 255};
    red.bt709 = true;
    for (int i = 0; i < 3; i++)
        memset(red.planes[i].pixels, limited_bt709[i], red.planes[i].stride * red.planes[i].height);
    assert_int_equal(kg_png_write_picture("red.png", &red, &test_log), KG_OK);
    assert_int_equal(kg_image_read("red.png", &arena, &read, &test_log), KG_OK);
    for (int i = 0; i < 3; i++)
        assert_near(kg_plane_row(&read.planes[i], 2)[2], full_bt601[i], 2);
    kg_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(secrets_in_urls_are_hidden),
        cmocka_unit_test(any_password_is_hidden),
        cmocka_unit_test(tls_is_trusted_only_where_it_checks_the_host),
        cmocka_unit_test(a_listing_finds_what_a_search_does),
        cmocka_unit_test(patterns_name_and_find_files),
        cmocka_unit_test(outputs_are_checked_without_being_touched),
        cmocka_unit_test(a_full_disk_leaves_whole_records),
        cmocka_unit_test(flo_marks_unknown_flow),
        cmocka_unit_test(grey_images_survive_exactly),
        cmocka_unit_test(a_picture_keeps_its_colour_in_a_png),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
