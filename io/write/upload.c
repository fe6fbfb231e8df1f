#include "io/write/upload.h"

#include "io/system/path.h"

#include <stdio.h>
#include <stdlib.h>

enum { BUFFER_SIZE = 1 << 16 };

typedef struct {
    AVIOContext *connection;
    int answer; // Negative once the upload has failed.
} upload;

static int error_of(long status) {
    return status / 100 == 2 ? 0
           : status == 400   ? AVERROR_HTTP_BAD_REQUEST
           : status == 401   ? AVERROR_HTTP_UNAUTHORIZED
           : status == 403   ? AVERROR_HTTP_FORBIDDEN
           : status == 404   ? AVERROR_HTTP_NOT_FOUND
           : status >= 500   ? AVERROR_HTTP_SERVER_ERROR
           : status >= 400   ? AVERROR_HTTP_OTHER_4XX
                             : KG_ERROR_NOT_TAKEN;
}

int kg_http_read_status(AVIOContext *connection) {
    char line[32];
    size_t length = 0;
    for (uint8_t letter; avio_read(connection, &letter, 1) == 1;) {
        if (length + 1 < sizeof line)
            line[length++] = (char)letter;
        if (letter != '\n')
            continue;
        line[length] = '\0';
        length = 0;
        long status =
            av_strstart(line, "HTTP/", NULL) ? strtol(line + strcspn(line, " "), NULL, 10) : 0;
        if (status >= 200)
            return (int)FFMIN(status, 999);
    }
    return 0;
}

static int send_chunk(void *context, kg_written_byte *bytes, int size) {
    upload *self = context;
    if (self->answer < 0)
        return self->answer;
    avio_printf(self->connection, "%x\r\n", size);
    avio_write(self->connection, bytes, size);
    avio_printf(self->connection, "\r\n");
    int error = self->connection->error;
    if (error >= 0 && size > 0)
        return size;
    // A server that refuses may say why and hang up, without reading the body.
    self->answer = error == AVERROR_EXIT ? error : error_of(kg_http_read_status(self->connection));
    if (error < 0 && (self->answer == 0 || self->answer == KG_ERROR_NOT_TAKEN))
        self->answer = error;
    return self->answer;
}

static bool may_use_proxy(const char *host) {
    const char *exempt = getenv("no_proxy");
    return kg_is_set(getenv("http_proxy")) && !(exempt && (strstr(exempt, host) || *exempt == '*'));
}

// FFmpeg's HTTP knows passwords and proxies, but lets an answer through only after it has had a
// "100 Continue" or a challenge. Not every server sends one, so any other request is our own.
static int send_request(AVIOContext **connection, AVFormatContext *opener, const char *url,
                        AVDictionary **options) {
    char scheme[8], login[2], host[256], path[KG_PATH_SIZE], address[300];
    int port;
    av_url_split(scheme, sizeof scheme, login, sizeof login, host, sizeof host, &port, path,
                 sizeof path, url);
    if (*login || may_use_proxy(host)) {
        av_dict_parse_string(options, "chunked_post=0;send_expect_100=1", "=", ";", 0);
        av_dict_set(options, "headers", "Transfer-Encoding: chunked\r\n", 0);
        return opener->io_open(opener, connection, url, KG_BOTH_WAYS, options);
    }
    bool is_secure = av_strcasecmp(scheme, "https") == 0;
    const char *authority = strstr(url, "://") + 3;
    int length = (int)strcspn(authority, "/?#");
    snprintf(address, sizeof address, "%s://%.*s%s", is_secure ? "tls" : "tcp", length, authority,
             port >= 0   ? ""
             : is_secure ? ":443"
                         : ":80");
    int error = opener->io_open(opener, connection, address, KG_BOTH_WAYS, options);
    if (error < 0)
        return error;
    const AVDictionaryEntry *method = av_dict_get(*options, "method", NULL, 0);
    path[strcspn(path, "#\r\n")] = '\0';
    avio_printf(*connection,
                "%s %s%s HTTP/1.1\r\nHost: %.*s\r\nUser-Agent: kinegate\r\n"
                "Connection: close\r\nTransfer-Encoding: chunked\r\n\r\n",
                method ? method->value : "POST", *path == '/' ? "" : "/", path, length, authority);
    return 0;
}

int kg_upload_open(AVIOContext **io, AVFormatContext *opener, const char *url,
                   AVDictionary **options) {
    upload *self = calloc(1, sizeof *self);
    uint8_t *buffer = av_malloc(BUFFER_SIZE);
    *io = self && buffer ? avio_alloc_context(buffer, BUFFER_SIZE, 1, self, NULL, send_chunk, NULL)
                         : NULL;
    int error = *io ? send_request(&self->connection, opener, url, options) : AVERROR(ENOMEM);
    if (error >= 0)
        return 0;
    avio_context_free(io);
    av_free(buffer);
    free(self);
    return error;
}

int kg_upload_close(AVIOContext **io) {
    upload *self = (*io)->opaque;
    avio_flush(*io);
    int error = send_chunk(self, (*io)->buffer, 0);
    avio_closep(&self->connection);
    free(self);
    av_freep(&(*io)->buffer);
    avio_context_free(io);
    return error;
}
