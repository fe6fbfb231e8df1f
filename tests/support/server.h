// A stand-in for a camera or a web server. It listens on loopback only.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct server server;

// Runs on the server's thread, so it must not assert. `visit` counts connections from 0.
typedef void server_answer(server *self, int client, const char *request, int visit);

struct server {
    int port, socket;
    server_answer *answer;
    atomic_int visits;
    atomic_bool is_closing;
    pthread_t thread;
};

// Takes a free port, which refuses connections until server_start.
server *server_reserve(void);
void server_start(server *self, server_answer *answer);
// Ends every server, and every program in the background. For a test's tear-down.
int end_servers(void **state);
#define SERVER_TEST(test) cmocka_unit_test_teardown(test, end_servers)

// False once the client has gone, or the server is closing.
bool send_bytes(server *self, int client, const void *bytes, size_t size);
bool send_text(server *self, int client, const char *text);
// Says nothing until the client gives up.
void stall(server *self, int client);

// A port on loopback that was free a moment ago, for another program to take. `type` is
// SOCK_STREAM or SOCK_DGRAM.
int free_port(int type);
// Writes NAME.crt and NAME.key: a self-signed certificate for `host`.
void make_certificate(const char *name, const char *host);
