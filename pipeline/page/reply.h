// Answers to HTTP requests. Each has the headers that keep the page to itself.
#pragma once

#include <jansson.h>
#include <microhttpd.h>

typedef struct MHD_Connection kg_connection;
typedef enum MHD_Result kg_replied;

// These copy what they are given. `header` is one more, a name and a value, or null.
kg_replied kg_reply_bytes(kg_connection *connection, const char *type, const void *bytes,
                          size_t size, const char *const header[2]);
kg_replied kg_reply_text(kg_connection *connection, unsigned status, const char *text);
kg_replied kg_reply_ask_password(kg_connection *connection);
// Takes over the value. Null is a failure.
kg_replied kg_reply_json(kg_connection *connection, json_t *value);
// Takes over the descriptor. Sends the range of it that was asked for, as video players need.
kg_replied kg_reply_file(kg_connection *connection, const char *type, int file);
