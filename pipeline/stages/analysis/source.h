#pragma once

#include "io/video.h"
#include "pipeline/stage.h"

// Every stage's `frame` is one of these.
typedef struct {
    kg_frame frame;
    kg_video_frame video; // What a kg_writer takes.
} kg_source_frame;

extern const kg_product_type kg_source_product;
extern const kg_event_type kg_signal_lost_event, kg_signal_back_event, kg_disk_full_event;
// For `wants`, on an input of that type. Without them the sound is not read, and neither the
// compressed video nor the frames as they were decoded are kept.
enum { KG_WANT_SOUND = 2, KG_WANT_PACKETS = 4, KG_WANT_ORIGINALS = 8 };

// The source's options that hold for pushed frames too.
typedef struct {
    kg_unit_settings units;
    kg_comparison comparison;
} kg_source_settings;

const kg_source_settings *kg_source_settings_of(const kg_stage *stage);
// For a source's `open`: fills the clip, as for the whole of the input.
kg_status kg_source_describe(kg_stage *stage, const kg_video_info *info,
                             const kg_source_settings *settings);
// For a source's `process`: fills the product's frame from its video.
void kg_source_give(const kg_stage *stage, bool restart);

static inline const kg_video_frame *kg_video_frame_of(const kg_frame *frame) {
    return &((const kg_source_frame *)frame)->video;
}

// For a kg_writer of pictures of this size.
static inline kg_video_info kg_video_info_of(const kg_source_info *source, int width, int height) {
    kg_video_info info = *(const kg_video_info *)source->media;
    info.width = width;
    info.height = height;
    return info;
}
