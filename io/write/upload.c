#include "io/write/upload.h"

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

// Passes over any "100 Continue".
static int read_answer(AVIOContext *connection) {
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
            return error_of(status);
    }
    return KG_ERROR_NOT_TAKEN;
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
    self->answer = error == AVERROR_EXIT ? error : read_answer(self->connection);
    if (error < 0 && (self->answer == 0 || self->answer == KG_ERROR_NOT_TAKEN))
        self->answer = error;
    return self->answer;
}

int kg_upload_open(AVIOContext **io, AVFormatContext *opener, const char *url,
                   AVDictionary **options) {
    // With its own chunks turned off, FFmpeg passes the bytes through, both ways.
    av_dict_set(options, "chunked_post", "0", 0);
    av_dict_set(options, "headers", "Transfer-Encoding: chunked\r\n", 0);
    upload *self = calloc(1, sizeof *self);
    uint8_t *buffer = av_malloc(BUFFER_SIZE);
    *io = self && buffer ? avio_alloc_context(buffer, BUFFER_SIZE, 1, self, NULL, send_chunk, NULL)
                         : NULL;
    int error = *io ? opener->io_open(opener, &self->connection, url,
                                      AVIO_FLAG_READ_WRITE | AVIO_FLAG_DIRECT, options)
                    : AVERROR(ENOMEM);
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
