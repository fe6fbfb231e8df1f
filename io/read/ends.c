#include "io/read/ends.h"

#include "common/numbers.h"

#include <fcntl.h>
#include <libavutil/intreadwrite.h>
#include <unistd.h>

enum { BOX_HEADING = 8 }; // An MP4 is made of boxes, each with a size and then a type.

kg_head kg_head_of(AVIOContext *io) {
    char head[128] = "";
    int size = avio_read(io, (uint8_t *)head, BOX_HEADING);
    bool is_mp4 = !memcmp(head + 4, "ftyp", 4);
    if (is_mp4) // Any other may be a live stream, whose first frame must not wait.
        avio_read(io, (uint8_t *)head + BOX_HEADING, sizeof head - BOX_HEADING);
    if (size > 0)                   // Or a silent server would be waited for twice.
        avio_seek(io, 0, SEEK_SET); // Within its buffer.
    for (uint64_t at = 0; is_mp4 && at + BOX_HEADING <= sizeof head;
         at += FFMAX(AV_RB32(head + at), 1)) {
        if (!memcmp(head + at + 4, "mdat", 4))
            return KG_HEAD_MUST_SEEK;
        if (!memcmp(head + at + 4, "moov", 4))
            break;
    }
    if (!AV_RB64(head) || av_stristart(head, "<html", NULL) || av_stristart(head, "<!doc", NULL))
        return KG_HEAD_NO_MEDIA;
    return is_mp4                                    ? KG_HEAD_MP4
           : av_strstart(head, "GIF8", NULL)         ? KG_HEAD_MUST_SEEK
           : av_strstart(head, "\xff\xd8\xff", NULL) ? KG_HEAD_JPEG
           : av_strstart(head, "#EXTM3U", NULL)      ? KG_HEAD_HLS
           : av_strstart(head, "ffconcat", NULL)     ? KG_HEAD_CONCAT
                                                     : KG_HEAD_OTHER;
}

int64_t kg_mp4_fragment_start(const char *path, int64_t position) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    int64_t start = 0;
    uint8_t box[BOX_HEADING];
    for (int64_t at = 0; at < position && pread(file, box, sizeof box, at) == sizeof box &&
                         AV_RB32(box) >= sizeof box;
         at += AV_RB32(box))
        start = memcmp(box + 4, "moof", 4) == 0 ? at : start;
    if (file >= 0)
        close(file);
    return start;
}

typedef struct {
    uint8_t bytes[1 << 16]; // Room for Ogg's largest page.
    int size;
} tail;

// Packets of 188 bytes, with nothing between them, or a time (Blu-ray, AVCHD), or a checksum.
static kg_tail judge_transport_stream(const tail *last) {
    enum { PACKET = 188, SYNC = 0x47 };
    static const int strides[] = {PACKET, PACKET + 4, PACKET + 16};
    for (int i = 0; i < KG_COUNT(strides) && last->size >= 3 * strides[i]; i++)
        for (int stride = strides[i], length = stride; length > 0; length--) {
            const uint8_t *start = last->bytes + last->size - length;
            if (start[0] == SYNC && start[-stride] == SYNC && start[-2 * stride] == SYNC)
                return length < PACKET ? KG_TAIL_CUT : KG_TAIL_WHOLE;
        }
    return KG_TAIL_UNKNOWN;
}

static kg_tail judge_ogg(const tail *last) {
    enum { FLAGS = 5, IS_LAST = 4, HEADING = 27 };
    for (int at = last->size - HEADING; at >= 0; at--) {
        const uint8_t *page = last->bytes + at;
        if (memcmp(page, "OggS", sizeof "OggS") != 0) // Its version is 0.
            continue;
        int parts = page[HEADING - 1], end = at + HEADING + parts;
        for (int i = 0; i < parts && end <= last->size; i++)
            end += page[HEADING + i];
        return page[FLAGS] & IS_LAST && end <= last->size ? KG_TAIL_WHOLE : KG_TAIL_CUT;
    }
    return KG_TAIL_UNKNOWN;
}

static int count_zeros(const tail *last) {
    int zeros = 0;
    while (zeros < last->size && !last->bytes[last->size - 1 - zeros])
        zeros++;
    return zeros;
}

// A frame ends in a zero. Some writers leave out the trailer that follows, and some put more after
// it.
static kg_tail judge_gif(const tail *last) {
    enum { MOST_ZEROS = 3, MOST_JUNK = 128 };
    int zeros = count_zeros(last), end = last->size - zeros, start = FFMAX(end - MOST_JUNK, 0);
    return (zeros && zeros <= MOST_ZEROS) || memmem(last->bytes + start, end - start, "\0;", 2)
               ? KG_TAIL_UNKNOWN
               : KG_TAIL_CUT;
}

static kg_tail judge_jpeg(const tail *last) {
    enum { START_OF_IMAGE = 0xffd8, END_OF_IMAGE = 0xffd9 };
    for (int at = last->size - 2; at >= 0 && AV_RB16(last->bytes + at) != START_OF_IMAGE; at--)
        if (AV_RB16(last->bytes + at) == END_OF_IMAGE)
            return KG_TAIL_WHOLE;
    return KG_TAIL_CUT;
}

// Their last packet takes in the zeros of an unfinished download.
static kg_tail judge_raw_h26x(const tail *last) {
    enum { MOST_PADDING = 512 };
    return count_zeros(last) > MOST_PADDING ? KG_TAIL_CUT : KG_TAIL_UNKNOWN;
}

kg_tail kg_tail_of(const AVFormatContext *format) {
    static const struct {
        const char *names;
        kg_tail (*judge)(const tail *);
    } formats[] = {{"mpegts", judge_transport_stream},
                   {"ogg", judge_ogg},
                   {"gif", judge_gif},
                   {"mjpeg,jpeg_pipe", judge_jpeg},
                   {"h264,hevc", judge_raw_h26x}};
    AVIOContext *io = format->pb;
    for (int i = 0; io && io->seekable && i < KG_COUNT(formats); i++) {
        if (!av_match_name(format->iformat->name, formats[i].names))
            continue;
        int64_t size = avio_size(io);
        tail last = {.size = (int)FFMIN(size, (int)sizeof last.bytes)};
        if (size > 2 && avio_seek(io, size - last.size, SEEK_SET) >= 0 &&
            avio_read(io, last.bytes, last.size) == last.size)
            return formats[i].judge(&last);
    }
    return KG_TAIL_UNKNOWN;
}
