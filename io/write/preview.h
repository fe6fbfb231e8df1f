// A window that shows frames as they come. It is FFmpeg's player, ffplay, at the end of a pipe.
#pragma once

#include "common/status.h"
#include "io/video.h"

#include <stdatomic.h>

typedef struct kg_preview kg_preview;

// Fails if there is no display or no player. `stop` may be null.
kg_status kg_preview_open(kg_preview **preview, const kg_video_info *info, const atomic_bool *stop,
                          const kg_logger *log);
// A file's frames are held back to their own speed, and a camera's are left out while the window is
// busy. Gives KG_END once the window has been closed.
kg_status kg_preview_show(kg_preview *preview, const kg_picture *picture, double time);
void kg_preview_close(kg_preview **preview);
