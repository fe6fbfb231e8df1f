// The files that a local playlist makes FFmpeg read: HLS, DASH, or a list to concatenate.
#pragma once

#include "io/system/path.h"
#include "io/system/pattern.h"

#include <libavutil/bprint.h>

// Calls `found` for each, through nested playlists, and for none if `path` is no playlist. DASH
// names its parts by templates, so it gives every file that these could mean.
void kg_playlist_find(const char *path, kg_path_found *found, void *user);

// Adds the `text` of the ffconcat list at `path` to `kept`, without the entries whose files are
// absent or empty. Gives their number.
int kg_playlist_drop_absent(const char *path, char *text, AVBPrint *kept);
