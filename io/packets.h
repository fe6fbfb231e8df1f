// Compressed video on its way from a reader to writers that copy it.
//
// Packets are numbered from 1, in the order of decoding, and each frame has the number of the last
// that it needs. Whoever needs them holds a cursor, and a packet is freed when every cursor has
// passed it. So dropping a frame drops no packet, and holding a frame holds none. The reader and
// each cursor may be on threads of their own.
#pragma once

#include "io/system/libav.h"

#define KG_PACKET_TICK ((AVRational){1, 90000})

typedef struct kg_packets kg_packets;

// Zero-initialise. It must not move while it is open.
typedef struct kg_packet_cursor {
    kg_packets *packets;
    int64_t number; // It holds this packet and all later ones.
    struct kg_packet_cursor *next;
} kg_packet_cursor;

// ---- For the reader ----

// Null if memory runs out. Every cursor must be closed before it is.
kg_packets *kg_packets_open(void);
void kg_packets_close(kg_packets **packets);
// Starts a connection, whose timestamps are in `tick`. Only H.264 and HEVC are kept.
int kg_packets_connect(kg_packets *packets, const AVCodecParameters *codec, AVRational tick);
int kg_packets_add(kg_packets *packets, const AVPacket *packet);
// Says that the frame with this timestamp has this time. Gives the last packet that is needed for
// it and the frames before it, or 0 if they cannot be copied.
int64_t kg_packets_mark(kg_packets *packets, int64_t stamp, double time);

// ---- For writers ----

// At the oldest packet.
void kg_packet_cursor_open(kg_packet_cursor *cursor, kg_packets *packets);
void kg_packet_cursor_close(kg_packet_cursor *cursor);
void kg_packet_cursor_move(kg_packet_cursor *cursor, int64_t number); // Only forwards.
// Moves on to the last key frame at or before `time`, but not past packet `last`. Gives the time of
// the packet that it is at, or NaN.
double kg_packet_cursor_seek(kg_packet_cursor *cursor, double time, int64_t last);
// Refers `packet` to one that the cursor holds, with its times in KG_PACKET_TICK from frame 0. Its
// pts is AV_NOPTS_VALUE if no frame of its connection was decoded.
int kg_packet_cursor_get(const kg_packet_cursor *cursor, int64_t number, AVPacket *packet);
// For a packet from there. It is the same pointer for as long as the stream is coded the same way.
const AVCodecParameters *kg_packet_codec(const AVPacket *packet);
