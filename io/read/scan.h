// What the packets of a video tell of its frames, without being decoded.
#pragma once

#include "io/system/libav.h"

typedef struct {
    AVPacket *packet;
    bool is_plain;        // It is known whether it gives a frame, and nothing else depends on it.
    bool is_shown;        // It gives a frame.
    bool is_key;          // Decoding can begin here.
    bool is_leading;      // By its header, it is shown before the key frame that it follows.
    int64_t interval;     // Since the decoding time of the packet before. 0 if either has none.
    int64_t old_interval; // That packet's own.
} kg_scanned;

// Zero-initialise.
typedef struct {
    enum AVCodecID codec;
    bool has_joins; // The format lets recordings be joined end to end.
    AVCodecParserContext *parser;
    AVCodecContext *parsed;
    int64_t decoding_time, interval; // Of the latest packet.
    int key_order;
    bool follows_key; // Only leading pictures have come since the key frame.
} kg_scan;

// Whether the frames of this codec can be counted from its packets.
bool kg_scan_applies(enum AVCodecID codec);
// Whether it may code frames out of order. Such codecs also carry headers from frame to frame.
bool kg_scan_reorders(enum AVCodecID codec);
// Close it after a failure too.
int kg_scan_open(kg_scan *scan, const AVFormatContext *format, const AVStream *video);
void kg_scan_close(kg_scan *scan);
// Give it every packet of the stream, in order.
kg_scanned kg_scan_packet(kg_scan *scan, AVPacket *packet);
