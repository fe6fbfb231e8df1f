#include "tests/support/page.h"

#include "common/clock.h"
#include "common/numbers.h"
#include "tests/support/server.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static int port;
static process served;

void make_page_clip(const char *path) {
    const char *graph =
        text_of("color=gray:s=%dx%d,noise=c0s=70,gblur=sigma=1,loop=-1:1[wall];"
                "color=white:s=32x32,noise=c0s=90:c0_seed=5,gblur=sigma=1,loop=-1:1[box];"
                "[wall][box]overlay=x=6*n+40:y=64",
                WALK_WIDTH, WALK_HEIGHT);
    ffmpeg("-filter_complex", graph, "-frames:v", text_of("%d", WALK_FRAMES), "-pix_fmt", "yuv420p",
           path);
}

// -1 if nothing listens.
static int connect_to_page(void) {
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval patience = {PATIENCE_SECONDS, 0};
    assert_int_equal(setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience), 0);
    if (!connect(client, (struct sockaddr *)&address, sizeof address))
        return client;
    close(client);
    return -1;
}

process serve_with(const char *const *arguments, int input) {
    port = free_port(SOCK_STREAM);
    const char *all[64] = {KINEGATE, "run", "--threads", "1", "--serve", text_of("%d", port)};
    for (int count = 6; *arguments && count < KG_COUNT(all) - 1; count++)
        all[count] = *arguments++;
    served = in_background(all, input, -1);
    return served;
}

const char *page_url(void) {
    return text_of("http://127.0.0.1:%d/", port);
}

static bool has_exited(process child) {
    siginfo_t news = {0};
    return waitid(P_PID, child.id, &news, WEXITED | WNOHANG | WNOWAIT) || news.si_pid;
}

int http_send(const char *request) {
    int client;
    for (double deadline = kg_seconds() + PATIENCE_SECONDS; (client = connect_to_page()) < 0;
         nap(0.02))
        if (kg_seconds() > deadline || has_exited(served))
            fail_msg("nothing listens: %s", finish(served, SIGKILL).err);
    assert_int_equal(send(client, request, strlen(request), MSG_NOSIGNAL), strlen(request));
    return client;
}

http_reply http_ask(const char *line, const char *headers, const char *body) {
    bool has_host = !strncmp(headers, "Host", strlen("Host"));
    int client = http_send(
        text_of("%s HTTP/1.1\r\n%s%sConnection: close\r\nContent-Length: %zu\r\n\r\n%s", line,
                has_host ? "" : "Host: localhost\r\n", headers, strlen(body), body));
    FILE *file = fopen("reply", "wb");
    assert_non_null(file);
    char bytes[1 << 16];
    for (ssize_t size; (size = read(client, bytes, sizeof bytes)) > 0;)
        fwrite(bytes, size, 1, file);
    fclose(file);
    close(client);
    size_t size;
    const char *whole = read_file("reply", &size), *blank = strstr(whole, "\r\n\r\n");
    assert_non_null(blank);
    size_t head = blank + strlen("\r\n\r\n") - whole;
    return (http_reply){(int)strtol(whole + strlen("HTTP/1.1 "), NULL, 10),
                        text_of("%.*s", (int)head, whole), whole + head, size - head};
}

http_reply http_get(const char *path) {
    return http_ask(text_of("GET %s", path), "", "");
}

http_reply http_post(const char *path, const char *json) {
    return http_ask(text_of("POST %s", path), "Content-Type: application/json\r\n", json);
}

json_t *http_json(http_reply reply) {
    assert_int_equal(reply.status, 200);
    return json_array_get(parse_jsonl(text_of("%s\n", reply.body)), 0);
}

json_t *await_answer(const char *path, const char *text) {
    for (double deadline = kg_seconds() + PATIENCE_SECONDS;; nap(0.05)) {
        http_reply reply = http_get(path);
        if (strstr(reply.body, text))
            return http_json(reply);
        if (kg_seconds() > deadline)
            fail_msg("%s never had '%s': %s", path, text, reply.body);
    }
}
