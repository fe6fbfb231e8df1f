#include "io/read/scan.h"

#include <libavutil/intreadwrite.h>

bool kg_scan_reorders(enum AVCodecID codec) {
    return av_match_name(avcodec_get_name(codec), "h264,hevc,mpeg1video,mpeg2video,mpeg4");
}

bool kg_scan_applies(enum AVCodecID codec) {
    const AVCodecDescriptor *kind = avcodec_descriptor_get(codec);
    if (!kind || codec == AV_CODEC_ID_RAWVIDEO) // Reading is all that raw frames cost.
        return false;
    return kind->props & AV_CODEC_PROP_INTRA_ONLY || kg_scan_reorders(codec) ||
           av_match_name(kind->name, "vp8,vp9,av1,h263,flv1,msmpeg4v2,msmpeg4v3,ffv1");
}

int kg_scan_open(kg_scan *scan, const AVFormatContext *format, const AVStream *video) {
    scan->codec = video->codecpar->codec_id;
    scan->has_joins = format->iformat->flags & AVFMT_TS_DISCONT;
    scan->decoding_time = AV_NOPTS_VALUE;
    if (!kg_scan_reorders(scan->codec) && scan->codec != AV_CODEC_ID_AV1)
        return 0;
    scan->parser = av_parser_init(scan->codec);
    scan->parsed = avcodec_alloc_context3(NULL);
    if (!scan->parser || !scan->parsed)
        return AVERROR(ENOMEM);
    scan->parser->flags |= PARSER_FLAG_COMPLETE_FRAMES;
    return avcodec_parameters_to_context(scan->parsed, video->codecpar);
}

void kg_scan_close(kg_scan *scan) {
    av_parser_close(scan->parser);
    avcodec_free_context(&scan->parsed);
    *scan = (kg_scan){0};
}

static void parse(kg_scan *scan, kg_scanned *found) {
    const AVCodecParserContext *header = scan->parser;
    uint8_t *data;
    int size;
    av_parser_parse2(scan->parser, scan->parsed, &data, &size, found->packet->data,
                     found->packet->size, AV_NOPTS_VALUE, AV_NOPTS_VALUE, -1);
    // A container may flag a frame that only begins a gradual refresh, or flag them all.
    found->is_key &= header->pict_type == AV_PICTURE_TYPE_I && header->key_frame != 0;
    bool has_order = scan->codec == AV_CODEC_ID_H264 || scan->codec == AV_CODEC_ID_HEVC;
    found->is_leading = !found->is_key && scan->follows_key &&
                        (has_order ? header->output_picture_number < scan->key_order
                                   : header->pict_type == AV_PICTURE_TYPE_B);
    scan->follows_key = found->is_key || found->is_leading;
    if (found->is_key)
        scan->key_order = header->output_picture_number;
    if (scan->codec == AV_CODEC_ID_AV1) // It has no type if it is broken, or shows nothing.
        found->is_plain &= header->pict_type != AV_PICTURE_TYPE_NONE;
    if (scan->codec == AV_CODEC_ID_H264) // A field may or may not find its partner.
        found->is_plain &= header->picture_structure == AV_PICTURE_STRUCTURE_FRAME;
}

static bool vp9_is_shown(const AVPacket *packet) {
    bool is_superframe = (packet->data[packet->size - 1] & 0xe0) == 0xc0;
    int flags = packet->data[0] << ((packet->data[0] & 0x30) == 0x30); // Profile 3 has a spare bit.
    enum { SHOW_EXISTING_FRAME = 8, SHOW_FRAME = 2 };
    return is_superframe || flags & (SHOW_EXISTING_FRAME | SHOW_FRAME);
}

static void read_header(kg_scan *scan, kg_scanned *found) {
    enum { VP8_SHOW_FRAME = 0x10, LARGEST_UNCODED_MPEG4 = 8, JPEG_START = 0xffd8 };
    const AVPacket *packet = found->packet;
    found->is_plain &= AV_RN64(packet->data) != 0; // A lost sector. Packets are padded.
    if (scan->parser)
        parse(scan, found);
    if (scan->codec == AV_CODEC_ID_VP8)
        found->is_shown = packet->data[0] & VP8_SHOW_FRAME;
    if (scan->codec == AV_CODEC_ID_VP9)
        found->is_shown = vp9_is_shown(packet);
    if (scan->codec == AV_CODEC_ID_MPEG4) // A placeholder gives a frame only in some streams.
        found->is_plain &= packet->size > LARGEST_UNCODED_MPEG4;
    if (scan->codec == AV_CODEC_ID_MJPEG)
        found->is_plain &= AV_RB16(packet->data) == JPEG_START;
}

static bool changes_decoder(const AVPacket *packet) {
    return av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, NULL) ||
           av_packet_get_side_data(packet, AV_PKT_DATA_PARAM_CHANGE, NULL) ||
           av_packet_get_side_data(packet, AV_PKT_DATA_PALETTE, NULL);
}

kg_scanned kg_scan_packet(kg_scan *scan, AVPacket *packet) {
    bool has_interval = packet->dts != AV_NOPTS_VALUE && scan->decoding_time != AV_NOPTS_VALUE;
    kg_scanned found = {packet, .is_shown = true, .is_key = packet->flags & AV_PKT_FLAG_KEY,
                        .interval =
                            has_interval ? av_sat_sub64(packet->dts, scan->decoding_time) : 0,
                        .old_interval = scan->interval};
    // What follows a jump may have been cut from another recording, and lack its references.
    bool jumps = has_interval &&
                 (found.interval < 0 || (scan->has_joins && scan->interval > 0 &&
                                         found.interval - scan->interval > scan->interval / 2));
    found.is_plain = packet->size > 0 && !jumps && !changes_decoder(packet) &&
                     !(packet->flags & (AV_PKT_FLAG_CORRUPT | AV_PKT_FLAG_DISCARD));
    if (packet->size > 0)
        read_header(scan, &found);
    scan->decoding_time = packet->dts;
    scan->interval = found.interval;
    return found;
}
