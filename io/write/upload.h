// Sends a body by HTTP, and reads the server's answer, which FFmpeg's own upload ignores.
#pragma once

#include "io/system/libav.h"

// `opener` connects, by its io_open. `*io` takes the body.
int kg_upload_open(AVIOContext **io, AVFormatContext *opener, const char *url,
                   AVDictionary **options);
// Fails unless the server says that it has taken the body.
int kg_upload_close(AVIOContext **io);
