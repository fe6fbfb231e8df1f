#include "io/read/image_file.h"

#include "io/convert/filters.h"
#include "io/read/decoder.h"
#include "io/read/tiff/stack.h"

#include <libavutil/intreadwrite.h>

// An unfinished download may have its full length, and zeros decode as a JPEG's pixels.
static bool is_zeroed_jpeg(const AVPacket *packet) {
    enum { FEWEST_ZEROS = 16, START_OF_SCAN = 0xffda, END_OF_IMAGE = 0xffd9 };
    int end = packet->size;
    while (end > 0 && !packet->data[end - 1])
        end--;
    for (int i = end - 2; i >= 0 && packet->size - end >= FEWEST_ZEROS; i--)
        if (AV_RB16(packet->data + i) == START_OF_SCAN || AV_RB16(packet->data + i) == END_OF_IMAGE)
            return AV_RB16(packet->data + i) == START_OF_SCAN;
    return false;
}

// From an EXIF block, which is laid out as a TIFF is. 0 if it has none.
static int orientation_in(const uint8_t *exif, size_t size) {
    enum { HEADER = 8, ENTRY = 12, VALUE = 8, ORIENTATION = 274 };
    bool is_little = size >= HEADER && *exif == 'I';
    size_t place = size < HEADER ? size : is_little ? AV_RL32(exif + 4) : AV_RB32(exif + 4);
    for (place += 2; place + ENTRY <= size; place += ENTRY) {
        int tag = is_little ? AV_RL16(exif + place) : AV_RB16(exif + place);
        if (tag >= ORIENTATION) // They are sorted.
            return tag == ORIENTATION ? exif[place + VALUE + !is_little] : 0;
    }
    return 0;
}

// Older versions of FFmpeg do not read it.
static int png_orientation(const AVPacket *packet) {
    enum { SIGNATURE = 8, HEADING = 8, CHECKSUM = 4 };
    for (int64_t place = SIGNATURE, size; place + HEADING <= packet->size;
         place += size + CHECKSUM) {
        const uint8_t *chunk = packet->data + place;
        size = (int64_t)AV_RB32(chunk) + HEADING;
        if (!memcmp(chunk + 4, "eXIf", 4) && place + size <= packet->size)
            return orientation_in(chunk + HEADING, size - HEADING);
    }
    return 0;
}

typedef struct {
    kg_decoder decoder;
    int orientation;
} image_file;

static int read_whole(void *supplier, AVPacket *packet, kg_sound *sound) {
    image_file *file = supplier;
    enum AVCodecID codec = file->decoder.codec->codec_id;
    int error = kg_decoder_read(&file->decoder, packet, sound);
    if (error >= 0 && codec == AV_CODEC_ID_PNG)
        file->orientation = png_orientation(packet);
    if (error < 0 || codec != AV_CODEC_ID_MJPEG || !is_zeroed_jpeg(packet))
        return error;
    av_packet_unref(packet);
    return AVERROR_INVALIDDATA;
}

// Some decoders make a matrix of EXIF's orientation, and others only name it.
static int orient(AVFrame *frame, int orientation) {
    const AVDictionaryEntry *tag = av_dict_get(frame->metadata, "Orientation", NULL, 0);
    return av_frame_get_side_data(frame, AV_FRAME_DATA_DISPLAYMATRIX)
               ? 0
               : kg_set_orientation(frame, tag ? kg_count_in(tag->value, 1) : orientation);
}

int kg_image_file_decode(const char *path, AVFrame *frame) {
    image_file file = {
        .decoder = {.demuxer.is_still = true, .supply = read_whole, .supplier = &file}};
    int error = kg_decoder_open(&file.decoder, path, &(kg_reader_settings){0});
    if (error >= 0) {
        file.decoder.codec->err_recognition |= AV_EF_EXPLODE;
        error = kg_decoder_next(&file.decoder, frame, NULL);
    }
    kg_decoder_close(&file.decoder);
    if (error == KG_ERROR_NO_FRAMES)
        return AVERROR_INVALIDDATA;
    return error < 0 ? error : orient(frame, file.orientation);
}

int kg_image_file_side(const char *path) {
    kg_stack stack = {0};
    kg_demuxer demuxer = {0};
    int side = 0;
    kg_av_begin();
    if (!kg_is_tiff(path)) {
        if (kg_demuxer_open(&demuxer, path, &(kg_reader_settings){0}) >= 0)
            side = FFMAX(demuxer.video->codecpar->width, demuxer.video->codecpar->height);
    } else if (kg_stack_open(&stack, path, (int[KG_AXES]){0}, false) >= 0) {
        side = (int)FFMIN(FFMAX(stack.layout.width, stack.layout.height), KG_LARGEST_SIDE);
    }
    kg_demuxer_close(&demuxer);
    kg_stack_close(&stack);
    return side;
}
