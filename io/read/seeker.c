#include "io/read/seeker.h"

#include <stdlib.h>

enum {
    CALM_FRAMES = 8,  // Decoded to see that a stream's frames follow its packets.
    SPARE_FRAMES = 4, // Beyond the warm-up: a demuxer may flag damage a packet late.
    MOST_AHEAD = 1 << 16,
    MOST_BYTES_AHEAD = 256 << 20,
};

// ---- The packets ahead ----

static int read_ahead(kg_seeker *seeker, kg_sound *sound) {
    kg_scanned *ahead = av_fast_realloc(seeker->ahead, &seeker->ahead_size,
                                        (seeker->first + seeker->count + 1) * sizeof *ahead);
    if (!ahead)
        return AVERROR(ENOMEM);
    seeker->ahead = ahead;
    AVPacket *packet = av_packet_alloc();
    int error = packet ? kg_decoder_read(seeker->decoder, packet, sound) : AVERROR(ENOMEM);
    if (error < 0) {
        av_packet_free(&packet);
        return error;
    }
    ahead[seeker->first + seeker->count++] = kg_scan_packet(&seeker->scan, packet);
    seeker->bytes += packet->size;
    return 0;
}

// Null past the end, or too far ahead. Valid until the next call.
static kg_scanned *look_ahead(kg_seeker *seeker, int index, kg_sound *sound) {
    while (seeker->count <= index && !seeker->ending && seeker->count < MOST_AHEAD &&
           seeker->bytes < MOST_BYTES_AHEAD)
        seeker->ending = read_ahead(seeker, sound);
    return index < seeker->count ? &seeker->ahead[seeker->first + index] : NULL;
}

static void take_first(kg_seeker *seeker, AVPacket *packet) {
    AVPacket **first = &seeker->ahead[seeker->first++].packet;
    seeker->bytes -= (*first)->size;
    av_packet_move_ref(packet, *first);
    av_packet_free(first);
    if (--seeker->count < seeker->first) {
        memmove(seeker->ahead, seeker->ahead + seeker->first, seeker->count * sizeof(kg_scanned));
        seeker->first = 0;
    }
}

static bool is_unstamped(const kg_seeker *seeker) {
    return seeker->decoder->demuxer.is_unstamped;
}

static bool is_regular(const kg_seeker *seeker, const kg_scanned *next) {
    if (!next->is_plain || is_unstamped(seeker))
        return next->is_plain;
    if (seeker->is_counting)
        return next->interval > 0 && next->interval == next->old_interval;
    return next->packet->pts != AV_NOPTS_VALUE;
}

// The decoder's source of packets.
static int supply(void *context, AVPacket *packet, kg_sound *sound) {
    kg_seeker *seeker = context;
    const kg_scanned *next = look_ahead(seeker, 0, sound);
    if (!next)
        return seeker->ending;
    if (!is_regular(seeker, next))
        seeker->calm = -1;
    else if (next->is_key && seeker->calm < 0)
        seeker->calm = 0;
    take_first(seeker, packet);
    return 0;
}

int kg_seeker_open(kg_seeker *seeker, kg_decoder *decoder, int warm_up) {
    *seeker = (kg_seeker){decoder, .warm_up = warm_up, .calm = -1, .stamp = AV_NOPTS_VALUE,
                          .is_counting = decoder->demuxer.is_unstamped};
    decoder->supply = supply;
    decoder->supplier = seeker;
    return kg_scan_open(&seeker->scan, decoder->demuxer.format, decoder->demuxer.video);
}

void kg_seeker_close(kg_seeker *seeker) {
    for (int i = 0; i < seeker->count; i++)
        av_packet_free(&seeker->ahead[seeker->first + i].packet);
    av_free(seeker->ahead);
    av_free(seeker->passed);
    kg_scan_close(&seeker->scan);
    *seeker = (kg_seeker){0};
}

// ---- Finding the next key frame to land on ----

static int most_delayed(const kg_seeker *seeker) {
    const AVCodecContext *codec = seeker->decoder->codec;
    return seeker->is_passing ? 0 : codec->has_b_frames + codec->thread_count;
}

// The packet, if it is regular and its frame lies before the target.
static kg_scanned *passable(kg_seeker *seeker, int index, kg_sound *sound) {
    kg_scanned *next = look_ahead(seeker, index, sound);
    if (!next || !is_regular(seeker, next))
        return NULL;
    if (!seeker->is_counting)
        return next->packet->pts < seeker->goal ? next : NULL;
    bool is_even = is_unstamped(seeker) || next->interval == seeker->interval;
    return is_even && index + most_delayed(seeker) < seeker->room ? next : NULL;
}

typedef struct {
    int key; // Its index among the packets ahead. 0 if there is none.
    int end; // After its leading pictures, which cannot be decoded from there.
} landing;

static landing check_landing(kg_seeker *seeker, int key, kg_sound *sound) {
    landing found = {key, key + 1};
    int64_t stamp = look_ahead(seeker, key, sound)->packet->pts;
    for (int i = key + 1, after = 0; after < seeker->warm_up + SPARE_FRAMES; i++) {
        const kg_scanned *next = passable(seeker, i, sound);
        if (!next)
            return (landing){0};
        bool leads = seeker->is_counting ? next->is_leading : next->packet->pts < stamp;
        if (leads && found.end++ != i)
            return (landing){0};
        after += !leads && next->is_shown;
    }
    return found;
}

static landing find_landing(kg_seeker *seeker, kg_sound *sound) {
    const kg_scanned *next;
    for (int i = 0; (next = passable(seeker, i, sound)); i++)
        if (i > 0 && next->is_key && next->is_shown)
            return check_landing(seeker, i, sound);
    return (landing){0};
}

// ---- Passing over packets ----

static int add_passed(kg_seeker *seeker, int64_t stamp) {
    int64_t *passed = av_fast_realloc(seeker->passed, &seeker->passed_size,
                                      (seeker->passed_count + 1) * sizeof stamp);
    if (!passed)
        return AVERROR(ENOMEM);
    seeker->passed = passed;
    passed[seeker->passed_count++] = stamp;
    return 0;
}

static int drain(kg_seeker *seeker, AVFrame *frame) {
    AVCodecContext *codec = seeker->decoder->codec;
    int error = avcodec_send_packet(codec, NULL);
    while (error >= 0 && (error = avcodec_receive_frame(codec, frame)) >= 0)
        error = add_passed(seeker, frame->pts);
    avcodec_flush_buffers(codec);
    return error == AVERROR_EOF ? 0 : error;
}

// Parameter sets may come at any point, and this also finds packets that are broken.
static int decode_headers(AVCodecContext *codec, const AVPacket *packet, AVFrame *frame) {
    codec->skip_frame = AVDISCARD_ALL;
    int error = avcodec_send_packet(codec, packet);
    if (error >= 0)
        error = avcodec_receive_frame(codec, frame);
    return error == AVERROR(EAGAIN) ? 0 : KG_ERROR_BAD_SEEK;
}

static int compare_stamps(const void *first, const void *second) {
    return FFDIFFSIGN(*(const int64_t *)first, *(const int64_t *)second);
}

static int pass_over(kg_seeker *seeker, landing to, AVFrame *frame) {
    kg_decoder *decoder = seeker->decoder;
    seeker->given = seeker->passed_count = 0;
    int error = seeker->is_passing ? 0 : drain(seeker, frame);
    seeker->is_passing = seeker->has_passed = true;
    seeker->leading = to.end - to.key - 1;
    for (int i = 0; i < to.end && error >= 0; i++) {
        kg_scanned *next = &seeker->ahead[seeker->first + i];
        if (i == to.key || !next->is_shown)
            continue;
        error = add_passed(seeker, next->packet->pts);
        next->is_shown = false;
    }
    for (int i = 0; i < to.key && error >= 0; i++) {
        take_first(seeker, decoder->packet);
        if (kg_scan_reorders(seeker->scan.codec))
            error = decode_headers(decoder->codec, decoder->packet, frame);
        av_packet_unref(decoder->packet);
    }
    qsort(seeker->passed, seeker->passed_count, sizeof *seeker->passed, compare_stamps);
    return error < 0 && error != AVERROR(ENOMEM) ? KG_ERROR_BAD_SEEK : error;
}

static int give_passed(kg_seeker *seeker, AVFrame *frame) {
    int64_t stamp = seeker->passed[seeker->given++];
    if (seeker->is_counting)
        stamp = av_sat_add64(seeker->stamp, seeker->interval);
    else if (stamp <= seeker->stamp)
        return KG_ERROR_BAD_SEEK;
    av_frame_unref(frame);
    frame->best_effort_timestamp = seeker->stamp = stamp;
    return 0;
}

// ---- Decoding ----

static void follow(kg_seeker *seeker, const AVFrame *frame) {
    int64_t stamp = frame->best_effort_timestamp, interval = av_sat_sub64(stamp, seeker->stamp);
    bool was_counting = seeker->is_counting;
    seeker->is_counting |= frame->pts == AV_NOPTS_VALUE || frame->pts != stamp;
    bool is_orderly =
        is_unstamped(seeker) || (stamp != AV_NOPTS_VALUE && interval > 0 &&
                                 (!seeker->is_counting || interval == seeker->interval));
    if (seeker->calm >= 0)
        seeker->calm = is_orderly && was_counting == seeker->is_counting ? seeker->calm + 1 : 0;
    seeker->stamp = stamp;
    seeker->interval = interval;
}

// The first frame must be the key frame, whole, and at the time that the scan gave it.
static int land(kg_seeker *seeker, AVFrame *frame, kg_sound *sound) {
    kg_decoder *decoder = seeker->decoder;
    int64_t expected = seeker->is_counting ? av_sat_add64(seeker->stamp, seeker->interval)
                                           : seeker->ahead[seeker->first].packet->pts;
    avcodec_flush_buffers(decoder->codec);
    decoder->codec->skip_frame = AVDISCARD_DEFAULT;
    seeker->is_passing = false;
    seeker->calm = -1;
    int error;
    do
        error = kg_decoder_next(decoder, frame, sound);
    while (error >= 0 && frame->pict_type != AV_PICTURE_TYPE_I && seeker->leading-- > 0);
    if (error < 0)
        return KG_ERROR_BAD_SEEK;
    decoder->damaged = kg_av_is_damaged(frame) ? decoder->frames : 0;
    bool is_expected = is_unstamped(seeker)
                           ? !seeker->scan.parser || frame->pict_type == AV_PICTURE_TYPE_I
                           : frame->best_effort_timestamp == expected && expected > seeker->stamp;
    return is_expected ? 0 : KG_ERROR_BAD_SEEK;
}

static bool may_pass(const kg_seeker *seeker) {
    return seeker->is_passing ||
           (seeker->calm >= CALM_FRAMES + most_delayed(seeker) && seeker->count == 0 &&
            !seeker->decoder->ending && !seeker->decoder->damaged);
}

int kg_seeker_next(kg_seeker *seeker, int64_t distance, int64_t interval, AVFrame *frame,
                   kg_sound *sound) {
    seeker->goal = av_sat_add64(seeker->stamp, distance);
    seeker->room = distance / interval - 1;
    while (seeker->given == seeker->passed_count && distance > 0 && may_pass(seeker)) {
        landing next = find_landing(seeker, sound);
        if (!next.key)
            break;
        int error = pass_over(seeker, next, frame);
        if (error < 0)
            return error;
    }
    if (seeker->given < seeker->passed_count)
        return give_passed(seeker, frame);
    int error = seeker->is_passing ? land(seeker, frame, sound)
                                   : kg_decoder_next(seeker->decoder, frame, sound);
    if (error >= 0)
        follow(seeker, frame);
    // Where some damage shows, more may lie in what was passed over, and have cost frames.
    return distance > 0 && seeker->has_passed && seeker->decoder->damaged ? KG_ERROR_BAD_SEEK
                                                                          : error;
}
