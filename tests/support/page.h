// Runs kinegate with its page on loopback, and makes requests of it.
#pragma once

#include "tests/support/media.h"

enum { WALK_WIDTH = 256, WALK_HEIGHT = 160, WALK_FRAMES = 50, PATIENCE_SECONDS = 120 };

// A Y4M of a 32 pixel box that crosses x = 128 rightwards at y = 80, and leaves the frame.
void make_page_clip(const char *path);

// Adds --serve with a free port, which requests then wait for. Use it in a BACKGROUND_TEST.
process serve_with(const char *const *arguments, int input);
#define serve(...) serve_with(ARGUMENTS(__VA_ARGS__), -1)
const char *page_url(void);

typedef struct {
    int status;
    const char *head, *body;
    size_t size;
} http_reply;

// Connects and sends these bytes. The caller closes it.
int http_send(const char *request);
// `line` is like "GET /". `headers` end in \r\n, and a Host is added unless they start with one.
http_reply http_ask(const char *line, const char *headers, const char *body);
http_reply http_get(const char *path);
http_reply http_post(const char *path, const char *json);
json_t *http_json(http_reply reply); // It must have succeeded.
// Asks until the answer holds the text, and gives that answer.
json_t *await_answer(const char *path, const char *text);
