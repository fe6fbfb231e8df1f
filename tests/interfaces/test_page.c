// The page's server, as a browser meets it. It only ever listens on loopback.
#include "tests/support/page.h"

#include "common/clock.h"
#include "common/numbers.h"
#include "common/random.h"
#include "io/data/image.h"
#include "pipeline/page/access.h"
#include "tests/support/server.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define GATE "--line", "gate=128,10,128,150"

static int set_up(void **state) {
    enter_folder(state);
    make_page_clip("walk.y4m");
    return 0;
}

// The run gets the whole clip through a pipe, and then waits for more until that is closed.
static process serve_pipe(const char *const *arguments, int *pipe_end) {
    int ends[2];
    open_pipe(ends);
    process child = serve_with(arguments, ends[0]);
    close(ends[0]);
    expect_success(wait_for(start_with(ARGUMENTS("cat", "walk.y4m"), -1, ends[1])));
    *pipe_end = ends[1];
    return child;
}

static kg_picture decode(http_reply reply, kg_arena *arena) {
    assert_int_equal(reply.status, 200);
    assert_contains(reply.head, "image/jpeg");
    write_bytes("shown.jpg", reply.body, reply.size);
    kg_picture picture;
    assert_int_equal(kg_image_read("shown.jpg", arena, &picture, &test_log), KG_OK);
    return picture;
}

// On a loaded machine an order can come back empty.
static kg_picture picture_with(const char *views, kg_arena *arena) {
    http_reply reply = {.status = 204};
    for (int tries = 0; reply.status == 204 && tries < PATIENCE_SECONDS; tries++)
        reply = http_get(text_of("/inputs/0/picture?view=%s", views));
    return decode(reply, arena);
}

// Asking for a file's details keeps it playing.
static json_t *watch_to_end(void) {
    for (double deadline = kg_seconds() + PATIENCE_SECONDS; kg_seconds() < deadline; nap(0.1)) {
        bool has_ended = strstr(http_get("/inputs").body, "at_end");
        json_t *details = http_json(http_get("/inputs/0"));
        if (has_ended)
            return details;
    }
    fail_msg("the file did not reach its end");
    return NULL;
}

static void guessing_the_password_is_slowed(void **state) {
    (void)state;
    write_file("password", "hunter2");
    kg_arena arena = {0};
    kg_access access;
    kg_access_settings settings = {"80", .password_file = "password"};
    assert_int_equal(kg_access_read(&access, &settings, &arena, &test_log), KG_OK);
    struct sockaddr_in clients[] = {{AF_INET, .sin_addr = {1}}, {AF_INET, .sin_addr = {2}}};
    const struct sockaddr *guesser = (void *)&clients[0], *owner = (void *)&clients[1];
    for (int i = 0; i < 20; i++) {
        assert_int_equal(kg_access_admit(&access, guesser, text_of("%d", i), 100),
                         i < 10 ? KG_NOT_ADMITTED : KG_TOO_MANY_GUESSES);
        assert_int_equal(kg_access_admit(&access, owner, i % 2 ? "old" : NULL, 100),
                         KG_NOT_ADMITTED);
    }
    assert_int_equal(kg_access_admit(&access, owner, "hunter2", 100), KG_ADMITTED);
    assert_int_equal(kg_access_admit(&access, guesser, "hunter2", 105), KG_TOO_MANY_GUESSES);
    assert_int_equal(kg_access_admit(&access, guesser, "hunter2", 106), KG_ADMITTED);
    kg_arena_free(&arena);
}

static void other_addresses_need_a_password(void **state) {
    (void)state;
    // `config` makes the same checks, and cannot listen even if they were missing.
    const char *const open[] = {"0.0.0.0:8080", "[::]:8080", "192.0.2.1:80", "[::ffff:0:0]:80"};
    for (int i = 0; i < KG_COUNT(open); i++) {
        outcome refused = try_kinegate("config", "walk.y4m", "--serve", open[i]);
        assert_int_equal(refused.status, 2);
        assert_contains(refused.err, "--password-file");
    }
    const char *const wrong[] = {"65536", "door:80", "127.0.0.1",
                                 ":80",   "[::1",    "me:hunter2@[::1]:80"};
    for (int i = 0; i < KG_COUNT(wrong); i++) {
        outcome refused = try_kinegate("config", "walk.y4m", "--serve", wrong[i]);
        assert_int_equal(refused.status, 2);
        assert_contains(refused.err, "takes a port");
        assert_null(strstr(refused.err, "hunter2"));
    }
    write_file("password", "hunter2\n");
    outcome taken =
        kinegate("config", "walk.y4m", "--serve", open[0], "--password-file", "password");
    assert_null(strstr(taken.out, "hunter2"));
    kinegate("config", "walk.y4m", "--serve", "[::1]:80");

    write_file("empty", "\nsecond line\n");
    assert_int_equal(
        try_kinegate("run", "walk.y4m", "--serve", "0", "--password-file", "empty").status, 2);
    server *other = server_reserve();
    outcome clash = try_kinegate("run", "walk.y4m", "--serve", text_of("%d", other->port));
    assert_int_equal(clash.status, 1);
    assert_contains(clash.err, text_of("127.0.0.1:%d", other->port));
}

static void only_its_own_names_are_hosts(void **state) {
    (void)state;
    static const struct {
        const char *host;
        bool on_loopback, elsewhere;
    } CASES[] = {{"localhost", true, true},
                 {"LocalHost:9", true, true},
                 {"127.0.0.1:80", true, true},
                 {"[::1]:80", true, true},
                 {"Door.example:443", true, true},
                 {"192.0.2.1:80", false, true},
                 {"[2001:db8::1]", false, true},
                 {"other.example", false, false},
                 {"door.example.other.example", false, false},
                 {"door", false, false},
                 {"localhost.other.example", false, false},
                 {"127.0.0.1.other.example", false, false},
                 {"localhost:80@other.example", false, false},
                 {"[::1]other.example", false, false},
                 {"", false, false},
                 {NULL, false, false}};
    write_file("password", "hunter2");
    kg_arena arena = {0};
    kg_access near, far;
    kg_access_settings settings = {"80", "password", {1, ARGUMENTS("door.example")}};
    assert_int_equal(kg_access_read(&near, &settings, &arena, &test_log), KG_OK);
    settings.address = "0.0.0.0:80";
    assert_int_equal(kg_access_read(&far, &settings, &arena, &test_log), KG_OK);
    for (int i = 0; i < KG_COUNT(CASES); i++) {
        assert_int_equal(kg_access_allows_host(&near, CASES[i].host), CASES[i].on_loopback);
        assert_int_equal(kg_access_allows_host(&far, CASES[i].host), CASES[i].elsewhere);
    }
    kg_arena_free(&arena);
}

static void every_request_is_guarded(void **state) {
    (void)state;
    write_file("password", "\xef\xbb\xbfhunter2\r\n"); // As Notepad saves it.
    process child = serve("walk.y4m", "--password-file", "password");
    const char *right = "Authorization: Basic bWU6aHVudGVyMg==\r\n";          // me:hunter2
    const char *const wrong[] = {"", "Authorization: Basic bWU6aHVudGVy\r\n", // me:hunter
                                 "Authorization: Basic bWU6\r\n", "Authorization: Basic !\r\n"};
    const char *const lines[] = {"GET /", "GET /main.js", "GET /inputs", "GET /inputs/0/picture"};
    for (int i = 0; i < KG_COUNT(lines); i++) {
        for (int k = 0; k < KG_COUNT(wrong); k++)
            assert_int_equal(http_ask(lines[i], wrong[k], "").status, 401);
        assert_int_equal(http_ask(lines[i], text_of("Host: other.example\r\n%s", right), "").status,
                         403);
        http_reply reply = http_ask(lines[i], right, "");
        assert_in_range(reply.status, 200, 204);
        assert_contains(reply.head, "Content-Security-Policy: default-src 'none'");
        assert_null(strstr(reply.body, "://"));
    }
    const char *form = text_of("%sContent-Type: text/plain\r\n", right);
    const char *embedded = text_of("%sSec-Fetch-Site: cross-site\r\n", right);
    assert_int_equal(http_ask("POST /inputs/0/pause", form, "{}").status, 403);
    assert_int_equal(http_ask("GET /inputs/0/picture", embedded, "").status, 403);
    assert_int_equal(http_ask("PUT /walk.y4m", right, "").status, 501);
    assert_null(strstr(expect_success(finish(child, SIGINT)).err, "hunter2"));
}

static void a_file_plays_stays_and_plays_again(void **state) {
    (void)state;
    process child = serve("walk.y4m", GATE, "--view", "error");
    await_answer("/inputs", "\"frames\":1,");
    assert_int_equal(http_post("/inputs/0/replay", "{}").status, 409);
    assert_int_equal(http_post("/inputs/0/pause", "{}").status, 204);

    kg_arena arena = {0};
    kg_picture first, plain = picture_with("", &arena), drawn = picture_with("whitened", &arena);
    ffmpeg("-i", "walk.y4m", "-frames:v", "1", "first.png");
    assert_int_equal(kg_image_read("first.png", &arena, &first, &test_log), KG_OK);
    assert_near(mean_difference(plain.planes, first.planes), 0, 5);
    assert_true(mean_difference(drawn.planes, first.planes) > 10);
    assert_int_equal(http_get("/inputs/0/picture?view=nothing").status, 400);
    await_answer("/inputs/0", "\"view\":[\"error\"]");
    assert_int_equal(http_post("/inputs/0/play", "{}").status, 204);

    double newest = 0;
    for (int round = 0; round < 2; round++) {
        if (round)
            assert_int_equal(http_post("/inputs/0/replay", "{}").status, 204);
        json_t *details = watch_to_end();
        json_t *gate = json_array_get(json_at(details, "counts.lines"), 0);
        assert_int_equal(number_at(gate, "crossings.right"), 1);
        assert_int_equal(number_at(details, "counts.all_objects"), 1);
        assert_int_equal(number_at(details, "counts.passages"), 1);
        double id = number_at(json_array_get(json_at(details, "events"), 0), "id");
        assert_true(id > newest);
        newest = id;
        picture_with("arrows,hud", &arena);
    }
    // The server may be gone before it has answered.
    int client = http_send("POST /inputs/0/close HTTP/1.1\r\nHost: localhost\r\n"
                           "Content-Type: application/json\r\n\r\n");
    const char *said = expect_success(finish(child, 0)).err;
    close(client);
    assert_contains(said, "50 frames");
    assert_null(strstr(said, "warning"));
    assert_false(file_exists("walk.motion.mp4"));
    kg_arena_free(&arena);
}

static json_t *event_of_type(const json_t *details, const char *type) {
    const json_t *events = json_at(details, "events");
    for (size_t i = 0; i < json_array_size(events); i++)
        if (!strcmp(text_at(json_array_get(events, i), "record.type"), type))
            return json_array_get(events, i);
    fail_msg("no %s", type);
    return NULL;
}

static void assert_is_file(http_reply reply, const char *path) {
    size_t size;
    const char *bytes = read_file(path, &size);
    assert_int_equal(reply.size, size);
    assert_memory_equal(reply.body, bytes, size);
}

static void only_its_own_files_are_served(void **state) {
    (void)state;
    int input;
    process child = serve_pipe(ARGUMENTS("-", GATE, "--snapshots", "shots/%03d.png", "--clips",
                                         "clips/%03d.mp4", "--set", "clips.lead_out=0", "--set",
                                         "zones.hold=0.1"),
                               &input);
    json_t *cross = event_of_type(await_answer("/inputs/0", "clip_saved"), "cross");
    const char *url = text_of("/inputs/0/events/%.0f", number_at(cross, "id"));
    const char *snapshot = text_at(cross, "record.snapshot"), *clip = text_at(cross, "record.clip");
    assert_is_file(http_get(text_of("%s/snapshot", url)), snapshot);
    assert_is_file(http_get(text_of("%s/clip", url)), clip);
    http_reply part = http_ask(text_of("GET %s/clip", url), "Range: bytes=4-7\r\n", "");
    assert_int_equal(part.status, 206);
    assert_string_equal(part.body, "ftyp");

    const char *const absent[] = {text_of("/%s", snapshot),
                                  "/walk.y4m",
                                  "/../walk.y4m",
                                  text_of("%s/../../../../walk.y4m", url),
                                  "/inputs/1",
                                  "/inputs/-1",
                                  "/inputs/0/events/0/snapshot",
                                  "/inputs/0/events/99999999999999999999/clip"};
    for (int i = 0; i < KG_COUNT(absent); i++)
        assert_int_equal(http_get(absent[i]).status, 404);

    // Whatever takes a file's place is not the run's. The snapshot falls back on its thumbnail.
    assert_int_equal(unlink(clip) || unlink(snapshot) || symlink("../walk.y4m", snapshot), 0);
    write_file(clip, "private");
    assert_int_equal(http_get(text_of("%s/clip", url)).status, 404);
    kg_arena arena = {0};
    assert_int_equal(decode(http_get(text_of("%s/snapshot", url)), &arena).planes->width,
                     WALK_WIDTH);
    kg_arena_free(&arena);
    close(input);
    expect_success(finish(child, 0));
}

static void colours_are_true_in_either_matrix(void **state) {
    (void)state;
    static const char *const TAGS[][2] = {{"bt709", "tv"}, {"bt709", "pc"}, {"smpte170m", "tv"}};
    ffmpeg("-f", "lavfi", "-i", "color=0xd03070:s=66x34,format=rgb24", "-frames:v", "1", "red.png");
    kg_arena arena = {0};
    kg_picture truth;
    assert_int_equal(kg_image_read("red.png", &arena, &truth, &test_log), KG_OK);
    for (int i = 0; i < KG_COUNT(TAGS); i++) {
        ffmpeg("-i", "red.png", "-vf",
               text_of("scale=out_color_matrix=%s:out_range=%s,format=yuv420p", TAGS[i][0],
                       TAGS[i][1]),
               "-colorspace", TAGS[i][0], "-color_range", TAGS[i][1], "-c:v", "ffv1", "red.mkv");
        process child = serve("red.mkv");
        await_answer("/inputs", "at_end");
        kg_picture shown = picture_with("", &arena);
        for (int plane = 0; plane < 3; plane++)
            assert_near(mean_difference(&shown.planes[plane], &truth.planes[plane]), 0, 2);
        expect_success(finish(child, SIGINT));
    }
    kg_arena_free(&arena);
}

static void other_outputs_are_left_alone(void **state) {
    (void)state;
    kinegate("run", "walk.y4m", GATE, "--events", "alone.jsonl", "--frames", "alone.csv");
    outcome unwatched = kinegate("run", "walk.y4m", GATE, "--events", "beside.jsonl", "--frames",
                                 "beside.csv", "--serve", "0");
    assert_contains(unwatched.err, "0 pictures drawn for the page");
    assert_string_equal(read_file("beside.jsonl", NULL), read_file("alone.jsonl", NULL));
    assert_string_equal(read_file("beside.csv", NULL), read_file("alone.csv", NULL));
    assert_contains(kinegate("config", "walk.y4m", "--serve", "0").out, "do not run: next");
}

static void browsers_that_stall_hold_up_nothing(void **state) {
    (void)state;
    enum { STALLED = 6, ORDERS = 400 }; // Their answers are more than a socket holds.
    int input, clients[STALLED];
    process child = serve_pipe(ARGUMENTS("-", "--tracks", "tracks.csv"), &input);
    const char *orders = "GET /inputs/0/picture?view=hud HTTP/1.1\r\nHost: localhost\r\n\r\n";
    for (int i = 0; i < ORDERS; i++)
        orders = text_of("%sGET /editor.js HTTP/1.1\r\nHost: localhost\r\n\r\n", orders);
    for (int i = 0; i < STALLED; i++) // Half never finish asking, and half never read.
        clients[i] = http_send(i % 2 ? orders : "GET / HTTP/1.1\r\nHo");
    size_t size;
    const char *clip = read_file("walk.y4m", &size), *frames = strstr(clip, "FRAME");
    write_bytes("more", frames, size - (frames - clip));
    expect_success(wait_for(start_with(ARGUMENTS("cat", "more"), -1, input)));
    await_answer("/inputs", text_of("\"frames\":%d", 2 * WALK_FRAMES));
    // So the frames did not merely outwait it.
    assert_int_equal(poll(&(struct pollfd){.fd = clients[0], .events = POLLIN}, 1, 0), 0);
    close(input);
    expect_success(finish(child, 0));
    for (int i = 0; i < STALLED; i++)
        close(clients[i]);
}

// What a run that a shell starts with these words has for its own shapes.
static json_t *shapes_given_by(const char *words) {
    const char *script = text_of("printf '%%s\\0' %s", words);
    outcome split = expect_success(run("sh", "-c", script));
    const char *arguments[48] = {"walk.y4m"};
    int count = 1;
    for (const char *word = split.out; word < split.out + split.out_size; word += strlen(word) + 1)
        arguments[count++] = word;
    process child = serve_with(arguments, -1);
    json_t *shapes = json_at(await_answer("/inputs/0", "shapes"), "setup.shapes");
    expect_success(finish(child, SIGINT));
    return shapes;
}

static const char *odd_name(kg_random *random, int number) {
    static const char *const PIECES[] = {
        "'", "\\\"", "$(x)", "`",  " ", "=", "-", "--", "#",  ": ", "\\\\", "\\n",     "é",
        "*", "~",    "<b>",  "%s", "{", "!", "&", ";",  "门", ",",  "null", "\\u2028", "<<"};
    const char *name = "";
    for (int i = 0; i <= number % 4; i++)
        name = text_of("%s%s", name, PIECES[kg_random_below(random, KG_COUNT(PIECES))]);
    return number ? text_of("%s%d", name, number) : "<<";
}

static const char *odd_drawing(void) {
    kg_random random = {18};
    const char *drawing = "[";
    for (int i = 0; i < 18; i++)
        drawing =
            text_of("%s{\"kind\": \"%s\", \"name\": \"%s\", \"points\": [[%d.0, -2.5], [90.0, "
                    "80.125]%s]}, ",
                    drawing, ARGUMENTS("zone", "line", "ignore")[i / 6], odd_name(&random, i), i,
                    i / 6 == 1 ? "" : ", [3.0, 70.0]");
    return text_of("%s{\"kind\": \"ground\", \"unit\": \"ft\", \"points\": [[90.0, 40.0], [170.0, "
                   "40.0], [240.0, 150.0], [20.5, 150.0]], \"places\": [[0.0, 30.0], [7.25, 30.0], "
                   "[7.25, -1.0], [0.0, -1.0]]}]\n",
                   drawing);
}

static void flags_and_yaml_give_what_was_drawn(void **state) {
    (void)state;
    static const char *const PROBLEMS[][2] = {
        {"{\"kind\":\"zone\",\"name\":\"a\",\"points\":[[0,0],[5,5],[9,9]]}", "no area"},
        {"{\"kind\":\"line\",\"name\":\"\",\"points\":[[0,0],[5,5]]}", "needs a name"},
        {"{\"kind\":\"line\",\"name\":\"a\",\"points\":[[0,0],[5]]}", "a bad one"},
        {"{\"kind\":\"command\",\"name\":\"a\",\"points\":[]}", "no such kind"},
        {"{\"kind\":\"ground\",\"points\":[[1,1]],\"places\":[[null,2]]}", "point 1"}};
    const char *drawing = odd_drawing();
    process child = serve("walk.y4m");
    await_answer("/inputs/0", "shapes");
    json_t *texts = http_json(http_post("/inputs/0/drawing", drawing));
    for (int i = 0; i < KG_COUNT(PROBLEMS); i++) {
        json_t *refusal =
            http_json(http_post("/inputs/0/drawing", text_of("[%s]", PROBLEMS[i][0])));
        assert_contains(text_at(refusal, "problem"), PROBLEMS[i][1]);
        assert_null(json_at(refusal, "flags"));
    }
    assert_int_equal(http_post("/inputs/0/drawing", "[{").status, 400);
    expect_success(finish(child, SIGINT));

    const json_t *drawn = json_array_get(parse_jsonl(drawing), 0);
    assert_true(json_equal(shapes_given_by(text_at(texts, "flags")), drawn));
    write_file("drawn.yaml", text_at(texts, "yaml"));
    assert_true(json_equal(shapes_given_by("-c drawn.yaml"), drawn));
}

static void cameras_share_a_page_and_keep_their_secrets(void **state) {
    (void)state;
    const char *down =
        text_of("yard=rtsp://me:hunter2@127.0.0.1:%d/s3cret?token=hunter2", server_reserve()->port);
    process child = serve("door=walk.y4m", down, "--live", "--for", "yard", GATE);
    await_answer("/inputs", "\"ended\"");
    json_t *inputs = await_answer("/inputs", "\"down\"");
    assert_string_equal(text_at(json_array_get(inputs, 0), "name"), "door");
    assert_string_equal(text_at(json_array_get(inputs, 1), "name"), "yard");
    assert_int_equal(number_at(json_array_get(inputs, 1), "outages"), 1);
    assert_int_equal(json_array_size(json_at(http_json(http_get("/inputs/0")), "setup.shapes")), 0);
    json_t *yard = await_answer("/inputs/1", "signal_lost");
    char *own = json_dumps(json_at(yard, "setup.shapes"), 0);
    http_reply replies[] = {http_post("/inputs/1/drawing", own), http_get("/inputs"),
                            http_get("/inputs/1")};
    free(own);
    assert_string_equal(text_at(http_json(replies[0]), "flags"),
                        "--for yard --line gate=128,10,128,150");
    for (int i = 0; i < KG_COUNT(replies); i++)
        assert_true(!strstr(replies[i].body, "hunter2") && !strstr(replies[i].body, "s3cret"));
    expect_success(finish(child, SIGINT));

    write_file("yard.yaml",
               text_of("%s    input: walk.y4m\n", text_at(http_json(replies[0]), "yaml")));
    assert_contains(kinegate("config", "-c", "yard.yaml").out, "gate: [128, 10, 128, 150]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(guessing_the_password_is_slowed),
        SERVER_TEST(other_addresses_need_a_password),
        cmocka_unit_test(only_its_own_names_are_hosts),
        BACKGROUND_TEST(every_request_is_guarded),
        BACKGROUND_TEST(a_file_plays_stays_and_plays_again),
        BACKGROUND_TEST(only_its_own_files_are_served),
        BACKGROUND_TEST(colours_are_true_in_either_matrix),
        cmocka_unit_test(other_outputs_are_left_alone),
        BACKGROUND_TEST(browsers_that_stall_hold_up_nothing),
        BACKGROUND_TEST(flags_and_yaml_give_what_was_drawn),
        SERVER_TEST(cameras_share_a_page_and_keep_their_secrets),
    };
    return cmocka_run_group_tests(tests, set_up, leave_folder);
}
