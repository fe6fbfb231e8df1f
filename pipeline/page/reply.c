#include "pipeline/page/reply.h"

#include "common/numbers.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct MHD_Response response;

static const char PLAIN_TEXT[] = "text/plain; charset=utf-8";
static const char *const GUARDS[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; "
     "media-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-store"}};

static kg_replied send_response(kg_connection *connection, unsigned status, response *made,
                                const char *type, const char *const header[2]) {
    if (!made)
        return MHD_NO;
    bool is_whole = MHD_add_response_header(made, MHD_HTTP_HEADER_CONTENT_TYPE, type) &&
                    (!header || MHD_add_response_header(made, header[0], header[1]));
    for (int i = 0; is_whole && i < KG_COUNT(GUARDS); i++)
        is_whole = MHD_add_response_header(made, GUARDS[i][0], GUARDS[i][1]);
    kg_replied result = is_whole ? MHD_queue_response(connection, status, made) : MHD_NO;
    MHD_destroy_response(made);
    return result;
}

static response *copy_of(const void *bytes, size_t size) {
    return MHD_create_response_from_buffer(size, (void *)bytes, MHD_RESPMEM_MUST_COPY);
}

kg_replied kg_reply_bytes(kg_connection *connection, const char *type, const void *bytes,
                          size_t size, const char *const header[2]) {
    return send_response(connection, MHD_HTTP_OK, copy_of(bytes, size), type, header);
}

kg_replied kg_reply_text(kg_connection *connection, unsigned status, const char *text) {
    return send_response(connection, status, copy_of(text, strlen(text)), PLAIN_TEXT, NULL);
}

kg_replied kg_reply_ask_password(kg_connection *connection) {
    static const char TEXT[] = "This page needs its password, with any user name.\n";
    static const char *const HEADER[] = {MHD_HTTP_HEADER_WWW_AUTHENTICATE,
                                         "Basic realm=\"kinegate\", charset=\"UTF-8\""};
    return send_response(connection, MHD_HTTP_UNAUTHORIZED, copy_of(TEXT, strlen(TEXT)), PLAIN_TEXT,
                         HEADER);
}

kg_replied kg_reply_json(kg_connection *connection, json_t *value) {
    char *text = json_dumps(value, JSON_COMPACT);
    kg_replied result =
        text ? kg_reply_bytes(connection, "application/json", text, strlen(text), NULL)
             : kg_reply_text(connection, MHD_HTTP_INTERNAL_SERVER_ERROR, "Out of memory.\n");
    free(text);
    json_decref(value);
    return result;
}

// Of bytes=FIRST- or bytes=FIRST-LAST. A server may ignore any range, and this ignores the others.
static bool read_range(const char *header, int64_t size, int64_t *first, int64_t *last) {
    static const char UNIT[] = "bytes=";
    size_t skipped = strlen(UNIT);
    if (!header || strncmp(header, UNIT, skipped) != 0 || !isdigit((unsigned char)header[skipped]))
        return false;
    char *end;
    *first = strtoll(header + skipped, &end, 10);
    if (*end++ != '-')
        return false;
    int64_t asked = isdigit((unsigned char)*end) ? strtoll(end, &end, 10) : size;
    *last = asked < size ? asked : size - 1;
    return !*end && *first <= *last;
}

kg_replied kg_reply_file(kg_connection *connection, const char *type, int file) {
    struct stat status;
    int64_t size = fstat(file, &status) ? 0 : status.st_size, first = 0, last = 0;
    bool is_part =
        read_range(MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_RANGE),
                   size, &first, &last);
    response *made = is_part
                         ? MHD_create_response_from_fd_at_offset64(last + 1 - first, file, first)
                         : MHD_create_response_from_fd64(size, file);
    if (!made)
        close(file);
    if (!is_part)
        return send_response(connection, MHD_HTTP_OK, made, type,
                             (const char *const[]){MHD_HTTP_HEADER_ACCEPT_RANGES, "bytes"});
    char range[80];
    snprintf(range, sizeof range, "bytes %" PRId64 "-%" PRId64 "/%" PRId64, first, last, size);
    return send_response(connection, MHD_HTTP_PARTIAL_CONTENT, made, type,
                         (const char *const[]){MHD_HTTP_HEADER_CONTENT_RANGE, range});
}
