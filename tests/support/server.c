#include "tests/support/server.h"

#include "common/numbers.h"
#include "tests/support/media.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static server servers[4];
static int server_count;

static int bind_loopback(int type, int *port) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int descriptor = socket(AF_INET, type, 0);
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    assert_int_equal(bind(descriptor, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(descriptor, (struct sockaddr *)&address, &size), 0);
    *port = ntohs(address.sin_port);
    return descriptor;
}

int free_port(int type) {
    int port;
    close(bind_loopback(type, &port));
    return port;
}

server *server_reserve(void) {
    assert_true(server_count < KG_COUNT(servers));
    server *self = &servers[server_count++];
    memset(self, 0, sizeof *self);
    self->socket = bind_loopback(SOCK_STREAM, &self->port);
    return self;
}

static bool await(server *self, int descriptor, short event) {
    while (!self->is_closing)
        if (poll(&(struct pollfd){.fd = descriptor, .events = event}, 1, 20) > 0)
            return true;
    return false;
}

static void *serve(void *argument) {
    server *self = argument;
    while (await(self, self->socket, POLLIN)) {
        int client = accept(self->socket, NULL, NULL), visit = self->visits++;
        fcntl(client, F_SETFD, FD_CLOEXEC);
        char request[4096] = "";
        if (await(self, client, POLLIN) && read(client, request, sizeof request - 1) > 0)
            self->answer(self, client, request, visit);
        close(client);
    }
    return NULL;
}

void server_start(server *self, server_answer *answer) {
    signal(SIGPIPE, SIG_IGN);
    assert_int_equal(listen(self->socket, 8), 0);
    self->answer = answer;
    assert_int_equal(pthread_create(&self->thread, NULL, serve, self), 0);
}

int end_servers(void **state) {
    end_background(state);
    while (server_count > 0) {
        server *self = &servers[--server_count];
        self->is_closing = true;
        if (self->answer)
            pthread_join(self->thread, NULL);
        close(self->socket);
    }
    return 0;
}

bool send_bytes(server *self, int client, const void *bytes, size_t size) {
    return await(self, client, POLLOUT) && write(client, bytes, size) == (ssize_t)size;
}

bool send_text(server *self, int client, const char *text) {
    return send_bytes(self, client, text, strlen(text));
}

void stall(server *self, int client) {
    await(self, client, POLLIN);
}

void make_certificate(const char *name, const char *host) {
    expect_success(run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                       "ec_paramgen_curve:prime256v1", "-nodes", "-days", "2", "-subj",
                       text_of("/CN=%s", host), "-addext",
                       text_of("subjectAltName=%s:%s", *host == '1' ? "IP" : "DNS", host),
                       "-keyout", text_of("%s.key", name), "-out", text_of("%s.crt", name)));
}
