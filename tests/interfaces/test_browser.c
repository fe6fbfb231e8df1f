// The page in headless Chromium, which is driven through a pipe by its DevTools protocol.
#include "tests/support/page.h"

#include "common/clock.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SHIFT = 8 }; // Among the protocol's modifiers.

#define MARKUP "<img src=x>"

static int commands, answers;
static const char *session;

// Each ends in a zero byte.
static json_t *read_message(void) {
    static char text[1 << 20];
    struct pollfd ready = {answers, POLLIN, 0};
    for (size_t size = 0; !size || text[size - 1]; size++) {
        assert_true(size < sizeof text && poll(&ready, 1, 1000 * PATIENCE_SECONDS) == 1);
        assert_int_equal(read(answers, &text[size], 1), 1);
    }
    // An uncaught exception, or something that the page's policy has blocked.
    if (strstr(text, "\"Runtime.exceptionThrown\"") || strstr(text, "\"source\":\"security\""))
        fail_msg("%s", text);
    return json_array_get(parse_jsonl(text_of("%s\n", text)), 0);
}

// Takes over the parameters.
static json_t *call(const char *method, json_t *parameters) {
    static int id;
    json_t *command = json_pack("{si ss so* ss*}", "id", ++id, "method", method, "params",
                                parameters, "sessionId", session);
    assert_int_equal(json_dumpfd(command, commands, 0), 0);
    assert_int_equal(write(commands, "", 1), 1);
    json_decref(command);
    json_t *message;
    do
        message = read_message();
    while (json_integer_value(json_at(message, "id")) != id);
    if (json_at(message, "error"))
        fail_msg("%s: %s", method, text_at(message, "error.message"));
    return json_at(message, "result");
}

static json_t *evaluate(const char *expression) {
    return json_at(call("Runtime.evaluate", json_pack("{ss sb sb}", "expression", expression,
                                                      "returnByValue", true, "awaitPromise", true)),
                   "result.value");
}

static void await_true(const char *expression) {
    for (double deadline = kg_seconds() + PATIENCE_SECONDS; !json_is_true(evaluate(expression));
         nap(0.05))
        if (kg_seconds() > deadline)
            fail_msg("never true: %s\nflags: %s", expression,
                     json_string_value(evaluate("flags.value + problem.textContent")));
}

static void await_flags(const char *expected) {
    await_true(text_of("flags.value === `%s`", expected));
}

static void set_screen(int width, int height, bool is_phone) {
    call("Emulation.setDeviceMetricsOverride",
         json_pack("{si si si sb}", "width", width, "height", height, "deviceScaleFactor", 1,
                   "mobile", is_phone));
    call("Emulation.setTouchEmulationEnabled", json_pack("{sb}", "enabled", is_phone));
}

// It can resolve no name, so it reaches nothing but the page.
static process open_browser(void) {
    int to[2], from[2];
    open_pipe(to);
    open_pipe(from);
    const char *script = text_of(
        "HOME=$PWD XDG_CONFIG_HOME=$PWD exec chromium --headless --remote-debugging-pipe %s "
        "--user-data-dir=profile --disable-gpu --disable-quic --no-first-run --disable-sync "
        "--disable-background-networking --disable-component-update --disable-extensions "
        "'--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' 3<&0 4>&1 >&2",
        geteuid() ? "" : "--no-sandbox");
    process browser = in_background(ARGUMENTS("sh", "-c", script), to[0], from[1]);
    close(to[0]);
    close(from[1]);
    commands = to[1];
    answers = from[0];
    json_t *tab = call("Target.createTarget", json_pack("{ss}", "url", "about:blank"));
    session =
        text_at(call("Target.attachToTarget",
                     json_pack("{ss sb}", "targetId", text_at(tab, "targetId"), "flatten", true)),
                "sessionId");
    call("Runtime.enable", NULL);
    call("Log.enable", NULL);
    set_screen(1100, 800, false);
    call("Page.navigate", json_pack("{ss}", "url", page_url()));
    return browser;
}

// ---- A user's hands ----

typedef struct {
    double x, y;
} place;

// On the screen, once it is in view and drawn: so far across and down the element.
static place place_in(const char *selector, double across, double down) {
    json_t *box =
        evaluate(text_of("new Promise(done => requestAnimationFrame(() => {const node = "
                         "document.querySelector('%s'); node.scrollIntoView({block: 'nearest'}); "
                         "done(node.getBoundingClientRect().toJSON())}))",
                         selector));
    return (place){number_at(box, "x") + across * number_at(box, "width"),
                   number_at(box, "y") + down * number_at(box, "height")};
}

static place pixel(int x, int y) {
    return place_in("#picture", (x + 0.5) / WALK_WIDTH, (y + 0.5) / WALK_HEIGHT);
}

static void mouse(const char *type, place at) {
    call("Input.dispatchMouseEvent", json_pack("{ss sf sf ss si}", "type", type, "x", at.x, "y",
                                               at.y, "button", "left", "clickCount", 1));
}

static void drag(place from, place to) {
    mouse("mousePressed", from);
    mouse("mouseMoved", to);
    mouse("mouseReleased", to);
}

static void click(place at) {
    drag(at, at);
}

static void click_on(const char *selector) {
    click(place_in(selector, 0.5, 0.5));
}

static void swipe(place from, place to) {
    const char *const types[] = {"touchStart", "touchMove", "touchMove"};
    for (int i = 0; i < 3; i++)
        call("Input.dispatchTouchEvent",
             json_pack("{ss s[{sf sf}]}", "type", types[i], "touchPoints", "x",
                       from.x + (to.x - from.x) * i / 2, "y", from.y + (to.y - from.y) * i / 2));
    call("Input.dispatchTouchEvent", json_pack("{ss s[]}", "type", "touchEnd", "touchPoints"));
}

static void press(const char *key, int modifiers) {
    call("Input.dispatchKeyEvent",
         json_pack("{ss ss si ss*}", "type", "keyDown", "key", key, "modifiers", modifiers, "text",
                   strcmp(key, "Enter") ? NULL : "\r"));
}

static void type_into(const char *key, const char *text) {
    click_on(text_of("#shapes [data-key=\"%s\"]", key));
    evaluate("document.activeElement.select()");
    call("Input.insertText", json_pack("{ss}", "text", text));
    press("Enter", 0);
}

// ---- What the user does ----

#define OWN "--line '" MARKUP "=128,10,128,150'"

static void watch(void) {
    await_flags(OWN);
    await_true("counts.textContent === '" MARKUP "1 right · 0 left'");
    await_true("events.textContent.includes('Crossing: " MARKUP "') && "
               "events.querySelector('img').naturalWidth > 0");
    await_true("play.textContent === 'Play again' && !document.querySelector('[src=x]')");
    await_true("picture.getContext('2d').getImageData(99, 99, 1, 1).data[0] > 50");
    evaluate("window.before = picture.toDataURL(), 0");
    click_on("#views [data-key=whitened]");
    await_true("picture.toDataURL() !== before");
}

static void draw_with_mouse(void) {
    drag(pixel(128, 10), pixel(140, 20));
    drag(pixel(134, 85), pixel(124, 80));
    await_flags("--line '" MARKUP "=130,15,118,145'");
    click_on("#reset");

    click_on("[data-tool=zone]");
    drag(pixel(20, 30), pixel(100, 90));
    await_flags(OWN " --zone zone1=20,30,100,30,100,90,20,90");
    drag(pixel(60, 90), pixel(60, 120)); // The dot between two corners.
    type_into("1-word", "it's");
    await_flags(OWN " --zone 'it'\\\\''s=20,30,100,30,100,90,60,120,20,90'");
    click_on("#shapes .zone button");

    click_on("[data-tool=ignore]");
    const int corners[][2] = {{160, 20}, {240, 20}, {200, 70}, {160, 20}};
    for (int i = 0; i < 4; i++)
        click(pixel(corners[i][0], corners[i][1]));
    await_flags(OWN " --ignore ignore1=160,20,240,20,200,70");
    click_on("#undo");
    await_flags(OWN);
}

static void place_ground(void) {
    const int marks[][4] = {{90, 40, 0, 9}, {170, 40, 7, 9}, {240, 140, 7, 0}, {20, 140, 0, 0}};
    click_on("[data-tool=ground]");
    for (int i = 0; i < 4; i++)
        click(pixel(marks[i][0], marks[i][1]));
    await_true("problem.textContent.includes('point 1') && !flags.value");
    for (int i = 0; i < 8; i++)
        type_into(text_of("1-%c%d", "xy"[i % 2], i / 2), text_of("%d", marks[i / 2][2 + i % 2]));
    drag(pixel(20, 140), pixel(10, 140));
    await_flags(OWN " --ground '90,40=0,9 170,40=7,9 240,140=7,0 10,140=0,0'");
    click_on("#reset");
}

static void draw_with_keyboard(void) {
    evaluate("document.querySelector('[data-tool=line]').focus()");
    press("Enter", 0);
    press("ArrowRight", SHIFT);
    press("ArrowUp", 0);
    await_flags(OWN " --line line1=138,39,128,120");
    press("Delete", 0);
    await_flags(OWN);
}

static void draw_with_finger(void) {
    set_screen(360, 700, true);
    await_true("innerWidth === 360 && document.documentElement.scrollWidth === 360");
    place tool = place_in("[data-tool=line]", 0.5, 0.5);
    swipe(tool, tool);
    await_true("drawing.matches('.armed')");
    swipe(pixel(200, 140), pixel(200, 20));
    await_flags(OWN " --line line1=200,140,200,20");
    swipe(pixel(200, 140), pixel(180, 100));
    await_flags(OWN " --line line1=180,100,200,20");
}

static void shapes_are_drawn_and_dragged(void **state) {
    (void)state;
    if (run("sh", "-c", "command -v chromium").status != 0) {
        print_message("chromium is not on the PATH; .ci/run installs it\n");
        skip();
    }
    make_page_clip("walk.y4m");
    process child = serve("walk.y4m", "--line", MARKUP "=128,10,128,150");
    await_answer("/inputs/0", "shapes");
    process browser = open_browser();
    watch();
    draw_with_mouse();
    place_ground();
    draw_with_keyboard();
    draw_with_finger();

    write_file("drawn.yaml", json_string_value(evaluate("yaml.value")));
    assert_contains(kinegate("run", "walk.y4m", "-c", "drawn.yaml", "--events", "-").err,
                    "line1 1 right and 0 left");
    expect_success(finish(child, SIGINT));
    await_true("!offline.hidden");
    close(commands); // Which ends it.
    finish(browser, 0);
    close(answers);
}

int main(void) {
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {BACKGROUND_TEST(shapes_are_drawn_and_dragged)};
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
