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

static int read_whole(void *supplier, AVPacket *packet, kg_sound *sound) {
    kg_decoder *decoder = supplier;
    int error = kg_decoder_read(decoder, packet, sound);
    if (error < 0 || decoder->codec->codec_id != AV_CODEC_ID_MJPEG || !is_zeroed_jpeg(packet))
        return error;
    av_packet_unref(packet);
    return AVERROR_INVALIDDATA;
}

// Some decoders make a matrix of EXIF's orientation, and others only name it.
static int orient(AVFrame *frame) {
    const AVDictionaryEntry *tag = av_dict_get(frame->metadata, "Orientation", NULL, 0);
    return !tag || av_frame_get_side_data(frame, AV_FRAME_DATA_DISPLAYMATRIX)
               ? 0
               : kg_set_orientation(frame, kg_count_in(tag->value, 1));
}

int kg_image_file_decode(const char *path, AVFrame *frame) {
    kg_decoder decoder = {.demuxer.is_still = true, .supply = read_whole, .supplier = &decoder};
    int error = kg_decoder_open(&decoder, path, &(kg_reader_settings){0});
    if (error >= 0) {
        decoder.codec->err_recognition |= AV_EF_EXPLODE;
        error = kg_decoder_next(&decoder, frame, NULL);
    }
    kg_decoder_close(&decoder);
    if (error == KG_ERROR_NO_FRAMES)
        return AVERROR_INVALIDDATA;
    return error < 0 ? error : orient(frame);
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
