// The SMPTE timecode by which an editor lines a video up with its source.
#pragma once

#include "io/system/libav.h"

enum { KG_TIMECODE_SIZE = 32 };

// That of the first frame, or empty if the input has none.
void kg_timecode_read(char timecode[KG_TIMECODE_SIZE], const AVFormatContext *input,
                      const AVStream *video);
// Before the header of an output whose first stream is the video, and which starts so many seconds
// into the input. The timecode may be null or empty.
int kg_timecode_write(AVFormatContext *output, const char *timecode, double start);
