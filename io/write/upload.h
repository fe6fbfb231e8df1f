// Sends a body by HTTP, and reads the server's answer, which FFmpeg's own upload ignores.
#pragma once

#include "io/system/libav.h"

// `opener` connects, by its io_open. `*io` takes the body.
int kg_upload_open(AVIOContext **io, AVFormatContext *opener, const char *url,
                   AVDictionary **options);
// Fails unless the server says that it has taken the body.
int kg_upload_close(AVIOContext **io);

// For a request of one's own: how to open the connection, and the status of the answer. That passes
// over any "100 Continue", and is 0 if none comes.
enum { KG_BOTH_WAYS = AVIO_FLAG_READ_WRITE | AVIO_FLAG_DIRECT };
int kg_http_read_status(AVIOContext *connection);
