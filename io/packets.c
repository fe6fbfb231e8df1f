#include "io/packets.h"

#include <libavcodec/bsf.h>
#include <libavutil/fifo.h>
#include <pthread.h>
#include <stdlib.h>

// No frame comes out later than this many packets after its own went in.
enum { LONGEST_DELAY = 128 };
enum { LONGEST_GROUP = 2048 }; // Of packets that are kept for the sake of their key frame.

typedef struct {
    AVPacket *packet; // Its opaque_ref holds the codec's parameters.
    AVRational tick;
    double time; // Until it is marked, from its timestamp, or NaN.
    bool is_marked;
} entry;

struct kg_packets {
    pthread_mutex_t lock;
    AVFifo *entries; // Of pointers.
    int64_t first;   // The number of the oldest.
    kg_packet_cursor *cursors;
    kg_packet_cursor own;       // Keeps what a writer needs that starts at the latest frames.
    int64_t latest, latest_key; // Of those that are marked.

    // Of the present connection.
    AVCodecParameters *declared;
    AVBufferRef *codec; // Null if it cannot be copied. Until its first key frame, the last one's.
    AVRational tick;
    int64_t first_key; // 0 until there is one.
};

static int64_t end_of(const kg_packets *self) {
    return self->first + (int64_t)av_fifo_can_read(self->entries);
}

static entry *entry_at(const kg_packets *self, int64_t number) {
    entry *found;
    av_fifo_peek(self->entries, &found, 1, number - self->first);
    return found;
}

static bool is_key(const entry *each) {
    return each->packet->flags & AV_PKT_FLAG_KEY;
}

static void free_passed(kg_packets *self) {
    int64_t needed = end_of(self);
    for (const kg_packet_cursor *cursor = self->cursors; cursor; cursor = cursor->next)
        needed = FFMIN(needed, cursor->number);
    for (entry *oldest; self->first < needed && av_fifo_read(self->entries, &oldest, 1) >= 0;
         self->first++) {
        av_packet_free(&oldest->packet);
        free(oldest);
    }
}

kg_packets *kg_packets_open(void) {
    kg_packets *self = calloc(1, sizeof *self);
    if (!self || !(self->entries = av_fifo_alloc2(64, sizeof(entry *), AV_FIFO_FLAG_AUTO_GROW))) {
        free(self);
        return NULL;
    }
    av_fifo_auto_grow_limit(self->entries, INT_MAX);
    pthread_mutex_init(&self->lock, NULL);
    self->first = 1;
    kg_packet_cursor_open(&self->own, self);
    return self;
}

void kg_packets_close(kg_packets **packets) {
    kg_packets *self = *packets;
    if (!self)
        return;
    kg_packet_cursor_close(&self->own);
    av_fifo_freep2(&self->entries);
    av_buffer_unref(&self->codec);
    avcodec_parameters_free(&self->declared);
    pthread_mutex_destroy(&self->lock);
    free(self);
    *packets = NULL;
}

static void
free_codec(void *codec,
           uint8_t *same) { // NOLINT(readability-non-const-parameter): FFmpeg's signature.
    (void)same;
    avcodec_parameters_free(&(AVCodecParameters *){codec});
}

static const AVCodecParameters *codec_in(const AVBufferRef *buffer) {
    return buffer ? av_buffer_get_opaque(buffer) : NULL;
}

static bool is_coded_alike(const AVCodecParameters *known, const AVCodecParameters *codec) {
    return known && known->codec_id == codec->codec_id &&
           known->extradata_size == codec->extradata_size &&
           memcmp(known->extradata, codec->extradata, codec->extradata_size) == 0;
}

int kg_packets_connect(kg_packets *self, const AVCodecParameters *codec, AVRational tick) {
    self->tick = tick;
    self->first_key = 0;
    avcodec_parameters_free(&self->declared);
    if (codec->codec_id != AV_CODEC_ID_H264 && codec->codec_id != AV_CODEC_ID_HEVC) {
        av_buffer_unref(&self->codec);
        return 0;
    }
    self->declared = avcodec_parameters_alloc();
    return self->declared ? avcodec_parameters_copy(self->declared, codec) : AVERROR(ENOMEM);
}

// A live transport stream has its header only in its key frames.
static void take_header(AVCodecParameters *codec, const AVPacket *key) {
    AVBSFContext *filter = NULL;
    AVPacket *packet = av_packet_clone(key);
    size_t size = 0;
    const uint8_t *header = NULL;
    if (packet && av_bsf_list_parse_str("extract_extradata", &filter) >= 0 &&
        avcodec_parameters_copy(filter->par_in, codec) >= 0 && av_bsf_init(filter) >= 0 &&
        av_bsf_send_packet(filter, packet) >= 0 && av_bsf_receive_packet(filter, packet) >= 0)
        header = av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, &size);
    av_freep(&codec->extradata);
    if (header && (codec->extradata = av_mallocz(size + AV_INPUT_BUFFER_PADDING_SIZE))) {
        memcpy(codec->extradata, header, size);
        codec->extradata_size = (int)size;
    }
    av_packet_free(&packet);
    av_bsf_free(&filter);
}

// A connection that is coded as the last one was shares its parameters, so a file can go on.
static int adopt_declared(kg_packets *self, const AVPacket *key) {
    AVCodecParameters *codec = self->declared;
    if (!codec->extradata_size)
        take_header(codec, key);
    if (!is_coded_alike(codec_in(self->codec), codec))
        av_buffer_unref(&self->codec);
    if (!codec->extradata_size)
        return 0;
    if (self->codec)
        avcodec_parameters_free(&codec);
    else if (!(self->codec =
                   av_buffer_create((uint8_t *)codec, sizeof *codec, free_codec, codec, 0)))
        return AVERROR(ENOMEM);
    self->declared = NULL;
    return 0;
}

const AVCodecParameters *kg_packet_codec(const AVPacket *packet) {
    return codec_in(packet->opaque_ref);
}

int kg_packets_add(kg_packets *self, const AVPacket *packet) {
    if (self->declared && packet->flags & AV_PKT_FLAG_KEY && adopt_declared(self, packet) < 0)
        return AVERROR(ENOMEM);
    // With no timestamps, frames that are reordered cannot be matched to their packets.
    if (self->codec && packet->pts == AV_NOPTS_VALUE && codec_in(self->codec)->video_delay > 0)
        av_buffer_unref(&self->codec);
    if (!self->codec || !packet->size || (!self->first_key && !(packet->flags & AV_PKT_FLAG_KEY)))
        return 0;
    entry *added = malloc(sizeof *added);
    if (!added)
        return AVERROR(ENOMEM);
    *added = (entry){av_packet_clone(packet), self->tick, NAN, false};
    pthread_mutex_lock(&self->lock);
    int64_t number = end_of(self);
    int error = added->packet ? av_buffer_replace(&added->packet->opaque_ref, self->codec)
                              : AVERROR(ENOMEM);
    if (error >= 0)
        error = av_fifo_write(self->entries, &added, 1);
    self->own.number = FFMAX(self->own.number, number - LONGEST_GROUP);
    free_passed(self);
    pthread_mutex_unlock(&self->lock);
    if (error < 0) {
        av_packet_free(&added->packet);
        free(added);
    } else if (!self->first_key) {
        self->first_key = number;
    }
    return error;
}

// A frame's time also places the packets around it whose frames have yet to come out.
static void mark(kg_packets *self, int64_t from, int64_t number, double time) {
    entry *marked = entry_at(self, number);
    marked->time = time;
    marked->is_marked = true;
    int64_t stamp = marked->packet->pts;
    for (int64_t i = from; i < end_of(self) && stamp != AV_NOPTS_VALUE; i++) {
        entry *each = entry_at(self, i);
        if (!each->is_marked && each->packet->pts != AV_NOPTS_VALUE)
            each->time = time + ((double)each->packet->pts - (double)stamp) * av_q2d(each->tick);
    }
    self->latest = FFMAX(self->latest, number);
    if (is_key(marked)) {
        self->own.number = FFMAX(self->own.number, self->latest_key);
        self->latest_key = number;
    }
}

int64_t kg_packets_mark(kg_packets *self, int64_t stamp, double time) {
    if (!self->codec)
        return 0;
    pthread_mutex_lock(&self->lock);
    int64_t end = end_of(self), from = self->first_key ? self->first_key : end;
    int64_t number = from = FFMAX3(from, self->first, end - LONGEST_DELAY);
    while (number < end &&
           (entry_at(self, number)->is_marked || entry_at(self, number)->packet->pts != stamp))
        number++;
    if (number < end)
        mark(self, from, number, time);
    pthread_mutex_unlock(&self->lock);
    return self->latest;
}

void kg_packet_cursor_open(kg_packet_cursor *cursor, kg_packets *packets) {
    pthread_mutex_lock(&packets->lock);
    *cursor = (kg_packet_cursor){packets, packets->first, packets->cursors};
    packets->cursors = cursor;
    pthread_mutex_unlock(&packets->lock);
}

void kg_packet_cursor_close(kg_packet_cursor *cursor) {
    kg_packets *packets = cursor->packets;
    if (!packets)
        return;
    pthread_mutex_lock(&packets->lock);
    kg_packet_cursor **place = &packets->cursors;
    while (*place != cursor)
        place = &(*place)->next;
    *place = cursor->next;
    free_passed(packets);
    pthread_mutex_unlock(&packets->lock);
    *cursor = (kg_packet_cursor){0};
}

void kg_packet_cursor_move(kg_packet_cursor *cursor, int64_t number) {
    pthread_mutex_lock(&cursor->packets->lock);
    cursor->number = FFMAX(cursor->number, number);
    pthread_mutex_unlock(&cursor->packets->lock);
}

double kg_packet_cursor_seek(kg_packet_cursor *cursor, double time, int64_t last) {
    kg_packets *packets = cursor->packets;
    pthread_mutex_lock(&packets->lock);
    for (int64_t number = cursor->number; number <= last; number++) {
        const entry *each = entry_at(packets, number);
        if (is_key(each) && each->time > time && is_key(entry_at(packets, cursor->number)))
            break;
        cursor->number = is_key(each) ? number : cursor->number;
    }
    const entry *found = cursor->number <= last ? entry_at(packets, cursor->number) : NULL;
    double start = found && is_key(found) ? found->time : NAN;
    pthread_mutex_unlock(&packets->lock);
    return start;
}

int kg_packet_cursor_get(const kg_packet_cursor *cursor, int64_t number, AVPacket *packet) {
    const int64_t longest_delay = 10 * (int64_t)KG_PACKET_TICK.den;
    pthread_mutex_lock(&cursor->packets->lock);
    entry found = *entry_at(cursor->packets, number);
    pthread_mutex_unlock(&cursor->packets->lock);
    int error = av_packet_ref(packet, found.packet);
    if (error < 0)
        return error;
    bool has_stamps = packet->pts != AV_NOPTS_VALUE && packet->dts != AV_NOPTS_VALUE;
    int64_t delay = has_stamps ? av_rescale_q(av_sat_sub64(packet->pts, packet->dts), found.tick,
                                              KG_PACKET_TICK)
                               : -1;
    packet->pts =
        fabs(found.time) < 1e12 ? kg_to_ticks(found.time, KG_PACKET_TICK) : AV_NOPTS_VALUE;
    bool is_plausible = packet->pts != AV_NOPTS_VALUE && delay >= 0 && delay < longest_delay;
    packet->dts = is_plausible ? packet->pts - delay : AV_NOPTS_VALUE;
    packet->flags &= AV_PKT_FLAG_KEY;
    av_packet_free_side_data(packet);
    return 0;
}
