// The files that a local playlist makes FFmpeg read: HLS, DASH, or a list to concatenate.
#pragma once

#include "io/system/path.h"
#include "io/system/pattern.h"

// Calls `found` for each, through nested playlists, and for none if `path` is no playlist. DASH
// names its parts by templates, so it gives every file that these could mean.
void kg_playlist_find(const char *path, kg_path_found *found, void *user);
