// The last few seconds of a video, kept compressed, for a clip that starts in the past.
#pragma once

#include "io/write/writer.h"

typedef struct kg_lead_in kg_lead_in;

// Keeps the reader's own packets if `settings->copies` and the clip can hold them. Otherwise it
// encodes each picture, but only if `may_encode`. If it can do neither, `*lead_in` is null. Close
// it after a failure too.
kg_status kg_lead_in_open(kg_lead_in **lead_in, const kg_writer_settings *settings,
                          const kg_video_info *info, bool may_encode, const kg_logger *log);
void kg_lead_in_close(kg_lead_in **lead_in);

// Forgets what a clip from `earliest` on does not need. Changes `frame` into the one to give to a
// writer of such a clip.
kg_status kg_lead_in_add(kg_lead_in *lead_in, const kg_picture *picture, kg_video_frame *frame,
                         double earliest);
// Opens a writer whose first write brings everything from `time` on. It may have to start earlier,
// at a key frame, and sets `*start` to where it does.
kg_status kg_lead_in_start(kg_lead_in *lead_in, kg_writer **writer, const char *path, double time,
                           double *start);
