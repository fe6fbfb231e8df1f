// --webhook against a stand-in server, and --mqtt against mosquitto.
#include "common/clock.h"
#include "io/notify/outbox.h"
#include "tests/support/media.h"
#include "tests/support/server.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define PLACES "--zone", "porch/+=0,0,192,128", "--line", "path=96,0,96,128"

static int set_up(void **state) {
    int status = enter_folder(state);
    make_walk("walk.mp4");
    make_certificate("server", "localhost");
    setenv("PATH", text_of("%s:/usr/sbin", getenv("PATH")), 1); // Where Debian has mosquitto.
    return status;
}

// ---- The outbox ----

typedef struct {
    atomic_bool is_up;
    atomic_int attempts;
    int got[64], count;
} toy_receiver;

static kg_delivery take_if_up(void *state, const kg_message *message, kg_attempt *attempt) {
    (void)attempt;
    toy_receiver *self = state;
    bool is_up = self->is_up;
    if (is_up)
        self->got[self->count++] = (int)strtol(message->body, NULL, 10);
    self->attempts++;
    return is_up ? KG_DELIVERED : KG_UNDELIVERED;
}

static void a_receiver_that_returns_gets_the_newest_in_order(void **state) {
    (void)state;
    for (int backlog = 1; backlog < 40; backlog *= 3) {
        enum { POSTED = 20 };
        toy_receiver toy = {0};
        kg_outbox *outbox;
        assert_int_equal(kg_outbox_open(&outbox, &(kg_receiver){"toy", &toy, .send = take_if_up},
                                        &(kg_outbox_settings){backlog, 1}, NULL),
                         KG_OK);
        for (int i = 0; i < POSTED; i++)
            assert_true(kg_outbox_post(outbox, &(kg_message){"", text_of("%d", i), true}));
        // The second attempt from now began after the last was posted.
        int attempts = toy.attempts;
        for (double end = kg_seconds() + 60; toy.attempts < attempts + 2; nap(0.01))
            assert_true(kg_seconds() < end);
        assert_false(kg_outbox_await_all(outbox, 0.01, NULL));
        toy.is_up = true;
        assert_true(kg_outbox_await_all(outbox, 60, NULL));
        int kept = backlog < POSTED ? backlog : POSTED;
        assert_int_equal(kg_outbox_close(&outbox), POSTED - kept);
        assert_int_equal(toy.count, kept);
        for (int i = 0; i < kept; i++)
            assert_int_equal(toy.got[i], POSTED - kept + i);
    }
}

// ---- Webhooks ----

static void append(const char *path, const char *text) {
    FILE *file = fopen(path, "ae");
    if (file) {
        fprintf(file, "%s\n", text);
        fclose(file);
    }
}

static void take(server *self, int client, const char *request, int visit) {
    (void)visit;
    const char *body = strstr(request, "\r\n\r\n");
    append("requests.txt", request);
    append("posted.jsonl", body ? body + 4 : "");
    send_text(self, client, "HTTP/1.1 204 No Content\r\n\r\n");
}

// Busy, then hanging up, then silent, before it takes anything.
static void take_in_the_end(server *self, int client, const char *request, int visit) {
    if (visit == 0)
        send_text(self, client, "HTTP/1.1 429 Too Many Requests\r\n\r\n");
    if (visit == 3)
        stall(self, client);
    if (visit == 2 || visit > 3)
        take(self, client, request, visit);
}

static void reject_the_first(server *self, int client, const char *request, int visit) {
    if (visit == 0)
        send_text(self, client, "HTTP/1.1 400 Bad Request\r\n\r\n");
    else
        take(self, client, request, visit);
}

static server *start_receiver(server_answer *answer) {
    remove("posted.jsonl");
    server *receiver = server_reserve();
    if (answer)
        server_start(receiver, answer);
    return receiver;
}

static const char *hook_of(const server *receiver) {
    return text_of("http://me:hunter%%32@127.0.0.1:%d/hunter3?key=hunter4", receiver->port);
}

static void a_file_delivers_every_event_before_it_ends(void **state) {
    (void)state;
    outcome result =
        kinegate("run", "walk.mp4", PLACES, "--events", "-", "--webhook",
                 hook_of(start_receiver(take_in_the_end)), "--set", "webhook.timeout=3");
    assert_int_equal(count_lines(result.out), 3);
    assert_string_equal(read_file("posted.jsonl", NULL), result.out);
    assert_contains(result.err, "429");
    assert_null(strstr(result.err, "hunter"));
    const char *requests = read_file("requests.txt", NULL);
    assert_contains(requests, "POST /hunter3?key=hunter4 HTTP/1.1\r\n");
    assert_contains(requests, "Authorization: Basic bWU6aHVudGVyMg==\r\n"); // me:hunter2
    assert_contains(requests, text_of("Content-Length: %zu\r\n", strcspn(result.out, "\n")));
}

static void a_file_fails_if_events_are_not_taken(void **state) {
    (void)state;
    outcome result = try_kinegate("run", "walk.mp4", "--events", "kept.jsonl", "--webhook",
                                  hook_of(start_receiver(NULL)), "--set", "webhook.timeout=0.2");
    assert_int_equal(result.status, 1);
    assert_contains(result.err, "did not get 2 events");
    assert_int_equal(count_in("kept.jsonl", "\n"), 2);

    result =
        try_kinegate("run", "walk.mp4", "--webhook", hook_of(start_receiver(reject_the_first)));
    assert_int_equal(result.status, 1);
    assert_contains(result.err, "did not get 1 event");
    assert_int_equal(count_in("posted.jsonl", "motion_end"), 1);
}

static void many_files_name_their_events(void **state) {
    (void)state;
    expect_success(run("cp", "walk.mp4", "other.mp4"));
    kinegate("run", "walk.mp4", "other.mp4", "--webhook", hook_of(start_receiver(take)), "--set",
             "webhook.token=hunter5");
    assert_int_equal(count_in("posted.jsonl", "\"source\": \"other\""), 2);
    assert_int_equal(count_in("requests.txt", "Authorization: Bearer hunter5\r\n"), 4);
}

// A camera that is down keeps the run going.
static process start_cameras(const char *flag, const char *url) {
    remove("live.jsonl");
    return background(KINEGATE, "run", "door=walk.mp4",
                      text_of("gate=rtsp://127.0.0.1:%d/a", server_reserve()->port), "--live",
                      "--events", "live.jsonl", flag, url);
}

static void a_camera_does_not_wait_for_its_receiver(void **state) {
    (void)state;
    server *receiver = start_receiver(NULL);
    process child = start_cameras("--webhook", hook_of(receiver));
    await_count("live.jsonl", "motion_start", 1);
    server_start(receiver, take);
    await_lines("posted.jsonl", 3);
    expect_success(finish(child, SIGTERM));
    assert_int_equal(count_in("posted.jsonl", "\"source\": \"gate\""), 1);
    assert_int_equal(count_in("posted.jsonl", "\"source\": \"door\""), 2);
}

// ---- MQTT ----

static int port;

// It remembers nothing of an earlier one. `user` only keeps root from losing this folder.
static process start_broker(bool has_tls) {
    if (run("sh", "-c", "command -v mosquitto && command -v mosquitto_sub").status != 0) {
        print_message("mosquitto and its clients are not on the PATH\n");
        skip();
    }
    write_file("users", "me:hunter2\n");
    expect_success(run("mosquitto_passwd", "-U", "users"));
    write_file("broker.conf",
               text_of("user root\nlistener %d 127.0.0.1\npassword_file users\n%s", port,
                       has_tls ? "certfile server.crt\nkeyfile server.key\n" : ""));
    process child = background("mosquitto", "-v", "-c", "broker.conf");
    await_count(text_of(".captured/%d.2", child.serial), " running", 1);
    return child;
}

// Gives the file in which each message is a line of its topic and its body.
static const char *subscribe(process broker) {
    const char *log = text_of(".captured/%d.2", broker.serial);
    int before = count_in(log, "Sending SUBACK");
    process child = background("mosquitto_sub", "-h", "127.0.0.1", "-p", text_of("%d", port), "-u",
                               "me", "-P", "hunter2", "-v", "-t", "#");
    await_count(log, "Sending SUBACK", before + 1);
    return text_of(".captured/%d.1", child.serial);
}

// The bodies of a topic, a line each.
static const char *bodies_of(const char *heard, const char *topic) {
    return run("sed", "-n", text_of("s|^%s ||p", topic), heard).out;
}

static const char *broker_url(const char *scheme, const char *password, const char *host) {
    return text_of("%s://me:%s@%s:%d", scheme, password, host, port);
}

static void home_assistant_finds_sensors_that_follow_the_events(void **state) {
    (void)state;
    port = free_port(SOCK_STREAM);
    const char *heard = subscribe(start_broker(false));
    outcome result = kinegate("run", "door=walk.mp4", PLACES, "--events", "-", "--mqtt",
                              broker_url("mqtt", "hunter2", "127.0.0.1"));
    await_count(heard, "availability offline", 1);
    assert_string_equal(bodies_of(heard, "kinegate/door/event"), result.out);
    assert_string_equal(bodies_of(heard, "kinegate/door/availability"), "online\noffline\n");
    const json_t *sensors =
        parse_jsonl(bodies_of(heard, "homeassistant/[a-z_]*/kinegate_door/[-a-z0-9_]*/config"));
    assert_int_equal(json_array_size(sensors), 4);
    const char *const expected[][2] = {{"Motion", "ON\nOFF\n"},
                                       {"Signal", "ON\n"},
                                       {"porch/+", "ON\nOFF\n"},
                                       {"path", "{\"event_type\": \"right\"}\n"}};
    for (int i = 0; i < 4; i++) {
        const json_t *sensor = json_array_get(sensors, i);
        assert_string_equal(text_at(sensor, "name"), expected[i][0]);
        assert_string_equal(text_at(sensor, "availability_topic"), "kinegate/door/availability");
        assert_contains(bodies_of(heard, text_at(sensor, "state_topic")), expected[i][1]);
    }
}

static void a_broker_that_returns_is_told_all_and_hears_of_a_kill(void **state) {
    (void)state;
    port = free_port(SOCK_STREAM);
    process child = start_cameras("--mqtt", broker_url("mqtt", "hunter2", "127.0.0.1"));
    await_count("live.jsonl", "signal_lost", 1);
    process broker = start_broker(false);
    await_count(text_of(".captured/%d.2", broker.serial), "'kinegate/gate/event'", 1);
    finish(broker, SIGKILL);

    const char *heard = subscribe(start_broker(false));
    await_count(heard, "kinegate/gate/availability online", 1);
    await_count(heard, "homeassistant/binary_sensor/kinegate_gate/motion/config", 1);
    await_count(heard, "kinegate/gate/signal OFF", 1);
    assert_null(strstr(finish(child, SIGKILL).err, "hunter2"));
    await_count(heard, "kinegate/gate/availability offline", 1);
}

static void a_broker_must_be_trusted_and_take_the_password(void **state) {
    (void)state;
    port = free_port(SOCK_STREAM);
    process broker = start_broker(true);
    const struct {
        const char *password, *host, *option, *message;
    } cases[] = {{"hunter2", "localhost", "mqtt.insecure=false", "certificate"},
                 {"hunter2", "127.0.0.1", "mqtt.ca_file=server.crt", "certificate"},
                 {"hunter3", "localhost", "mqtt.ca_file=server.crt", "not authorised"},
                 {"hunter2", "localhost", "mqtt.ca_file=server.crt", NULL},
                 {"hunter2", "127.0.0.1", "mqtt.insecure=true", NULL}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        process child = background(KINEGATE, "run", "walk.mp4", "--set", cases[i].option, "--mqtt",
                                   broker_url("mqtts", cases[i].password, cases[i].host), "--set",
                                   cases[i].message ? "mqtt.timeout=1" : "mqtt.timeout=60");
        outcome result = finish(child, 0);
        assert_int_equal(result.status, cases[i].message != NULL);
        assert_contains(result.err, cases[i].message ? cases[i].message : "frames");
        assert_null(strstr(result.err, "hunter"));
    }
    assert_int_equal(count_in(text_of(".captured/%d.2", broker.serial), "'kinegate/walk/event'"),
                     4);
}

static void secrets_stay_out_of_pipelines_and_refusals(void **state) {
    (void)state;
    const char *yaml =
        kinegate("config", "--webhook", "https://a.invalid/api/webhook/hunter2", "--webhook",
                 "https://hooks.b.invalid/services/hunter2", "--mqtt",
                 "mqtt://me:hunter2@c.invalid/home", "--set", "webhook.token=hunter2")
            .out;
    assert_null(strstr(yaml, "hunter2"));
    assert_contains(yaml, "a.invalid");
    assert_contains(yaml, "b.invalid");
    const char *const refused[][2] = {
        {"--mqtt", "me:hunter2@c.invalid"},       {"--mqtt", "mqtt://me:hunter2/x@c.invalid"},
        {"--mqtt", "mqtt://c.invalid/hunter2/+"}, {"--mqtt", "mqtt://c.invalid:70000"},
        {"--webhook", "ftp://c.invalid/hunter2"}, {"--webhook", "http://c.invalid/hunter2 x"},
        {"--webhook", "http:///hunter2"}};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++) {
        outcome result = try_kinegate("config", refused[i][0], refused[i][1]);
        assert_int_equal(result.status, 2);
        assert_null(strstr(result.err, "hunter2"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_receiver_that_returns_gets_the_newest_in_order),
        SERVER_TEST(a_file_delivers_every_event_before_it_ends),
        SERVER_TEST(a_file_fails_if_events_are_not_taken),
        SERVER_TEST(many_files_name_their_events),
        SERVER_TEST(a_camera_does_not_wait_for_its_receiver),
        SERVER_TEST(home_assistant_finds_sensors_that_follow_the_events),
        SERVER_TEST(a_broker_that_returns_is_told_all_and_hears_of_a_kill),
        SERVER_TEST(a_broker_must_be_trusted_and_take_the_password),
        cmocka_unit_test(secrets_stay_out_of_pipelines_and_refusals),
    };
    return cmocka_run_group_tests(tests, set_up, leave_folder);
}
