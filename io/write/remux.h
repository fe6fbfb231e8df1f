// An MP4 is written in fragments, so that a crash leaves it playable. Editors, and players that
// seek, do better with one index at the front.
#pragma once

#include "io/system/libav.h"

// Rewrites the file with such an index. If the file is large, or anything fails, as on a full
// disk, it stays as it was, which is valid too.
// `written` is the muxer that wrote it, and `last_durations` are of each stream's last packet.
void kg_remux(const char *path, const AVFormatContext *written, const int64_t *last_durations);
