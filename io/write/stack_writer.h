// Writes an input's frames again as one OME-TIFF, through a filter. They keep their depth, and
// those of a folder or a stack all their channels and planes.
#pragma once

#include "common/status.h"
#include "io/video.h"

typedef struct kg_stack_writer kg_stack_writer;

// Gets each channel of each plane, upright. The pixels of both are floats, and the target's are
// black.
typedef void kg_page_filter(void *context, const kg_plane *target, const kg_plane *source);

// `info` is that of a reader that keeps its `originals`, and must stay open. The file must be new,
// and appears with the first frame. Close the writer after a failure too.
kg_status kg_stack_writer_open(kg_stack_writer **writer, const char *path,
                               const kg_video_info *info, kg_page_filter *filter, void *context,
                               const kg_logger *log);
kg_status kg_stack_writer_write(kg_stack_writer *writer, const kg_video_frame *frame);
// Completes the file and frees the writer. Accepts a null writer.
kg_status kg_stack_writer_close(kg_stack_writer **writer);
