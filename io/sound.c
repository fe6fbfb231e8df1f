#include "io/sound.h"

#include <stdlib.h>

// A packet that does not fit yet waits for the video to make the same jump, but not for ever.
enum { MOST_WAITING = 512 };

struct kg_sound {
    struct kg_video_extras *extras;
    int streams[KG_MOST_TRACKS]; // Each track's index in the present connection, or -1.
    double ends[KG_MOST_TRACKS]; // Of each track's latest linked packet.
    double offsets[2];           // Now, and before the video's timestamps last jumped.
    kg_sound_link *oldest, *newest;
    kg_sound_link *first_waiting, *last_waiting; // A chain of their own, not yet given times.
    int waiting;
};

void kg_sound_ref(kg_sound_link **place, kg_sound_link *link) {
    if (link)
        atomic_fetch_add(&link->holds, 1);
    kg_sound_link *old = *place;
    *place = link;
    while (old && atomic_fetch_sub(&old->holds, 1) == 1) {
        kg_sound_link *next = old->next;
        av_packet_free(&old->packet);
        free(old);
        old = next;
    }
}

static kg_sound_link *new_link(void) {
    kg_sound_link *link = calloc(1, sizeof *link);
    if (link)
        atomic_init(&link->holds, 1);
    return link;
}

static bool is_usable(const AVStream *stream) {
    const AVCodecParameters *codec = stream->codecpar;
    return codec->codec_type == AVMEDIA_TYPE_AUDIO && codec->sample_rate > 0 &&
           codec->ch_layout.nb_channels > 0 && avcodec_find_decoder(codec->codec_id);
}

static bool add_track(struct kg_video_extras *extras, const AVStream *stream) {
    kg_track *track = &extras->tracks[extras->track_count++];
    *track = (kg_track){avcodec_parameters_alloc(), stream->time_base, stream->disposition, ""};
    const AVDictionaryEntry *language = av_dict_get(stream->metadata, "language", NULL, 0);
    if (language)
        av_strlcpy(track->language, language->value, sizeof track->language);
    return track->codec && avcodec_parameters_copy(track->codec, stream->codecpar) >= 0;
}

kg_sound *kg_sound_open(const AVFormatContext *format, struct kg_video_extras *extras) {
    kg_sound *sound = calloc(1, sizeof *sound);
    if (!sound)
        return NULL;
    sound->extras = extras;
    for (int i = 0; i < KG_MOST_TRACKS; i++)
        sound->ends[i] = -INFINITY;
    bool complete = (sound->oldest = sound->newest = new_link());
    for (unsigned i = 0; i < format->nb_streams && extras->track_count < KG_MOST_TRACKS; i++)
        if (complete && is_usable(format->streams[i]))
            complete = add_track(extras, format->streams[i]);
    if (!complete)
        kg_sound_close(&sound);
    return sound;
}

void kg_sound_close(kg_sound **sound) {
    kg_sound *self = *sound;
    if (!self)
        return;
    while (self->extras->track_count > 0)
        avcodec_parameters_free(&self->extras->tracks[--self->extras->track_count].codec);
    kg_sound_ref(&self->oldest, NULL);
    kg_sound_ref(&self->first_waiting, NULL);
    free(self);
    *sound = NULL;
}

static bool same_codec(const AVCodecParameters *first, const AVCodecParameters *second) {
    return first->codec_id == second->codec_id && first->sample_rate == second->sample_rate &&
           first->ch_layout.nb_channels == second->ch_layout.nb_channels;
}

void kg_sound_connect(kg_sound *sound, AVFormatContext *format) {
    kg_sound_ref(&sound->first_waiting, NULL);
    sound->waiting = 0;
    sound->offsets[0] = sound->offsets[1] = NAN;
    unsigned next = 0;
    for (int i = 0; i < sound->extras->track_count; i++) {
        while (next < format->nb_streams && !is_usable(format->streams[next]))
            next++;
        AVStream *stream = next < format->nb_streams ? format->streams[next++] : NULL;
        bool matches = stream && same_codec(stream->codecpar, sound->extras->tracks[i].codec);
        sound->streams[i] = matches ? stream->index : -1;
        if (matches)
            stream->discard = AVDISCARD_DEFAULT;
    }
}

int kg_sound_add(kg_sound *sound, const AVFormatContext *format, AVPacket *packet) {
    int track = 0;
    while (track < sound->extras->track_count && sound->streams[track] != packet->stream_index)
        track++;
    if (track == sound->extras->track_count)
        return 0;
    kg_sound_link *link = new_link();
    if (!link || !(link->packet = av_packet_alloc())) {
        free(link);
        return AVERROR(ENOMEM);
    }
    const kg_track *kind = &sound->extras->tracks[track];
    av_packet_rescale_ts(packet, format->streams[packet->stream_index]->time_base, kind->tick);
    if (packet->duration <= 0) // As for those that were read before the track's rate was known.
        packet->duration = av_rescale_q(av_get_audio_frame_duration2(kind->codec, packet->size),
                                        (AVRational){1, kind->codec->sample_rate}, kind->tick);
    av_packet_move_ref(link->packet, packet);
    link->packet->stream_index = track;
    if (sound->waiting++)
        sound->last_waiting->next = link;
    else
        sound->first_waiting = link;
    sound->last_waiting = link;
    return 0;
}

// Gives the link its times, and says whether they fit with the sound and the video so far.
static bool place(const kg_sound *sound, kg_sound_link *link, double time) {
    const double most_overlap = 0.5, most_ahead = 10, farthest = 1e9;
    const AVPacket *packet = link->packet;
    AVRational tick = sound->extras->tracks[packet->stream_index].tick;
    double expected = sound->ends[packet->stream_index];
    link->start = expected;
    if (packet->pts != AV_NOPTS_VALUE) {
        // Around a jump, packets from both sides of it are mixed with the frames.
        double stamp = kg_from_ticks(packet->pts, tick);
        double now = stamp + sound->offsets[0], before = stamp + sound->offsets[1];
        link->start = fabs(before - expected) + most_overlap < fabs(now - expected) ? before : now;
    }
    link->end = link->start + kg_from_ticks(packet->duration, tick);
    return fabs(link->start) < farthest && link->start > expected - most_overlap &&
           link->start < fmax(expected, time) + most_ahead;
}

static void link_waiting(kg_sound *sound, double time, int most_waiting) {
    while (sound->waiting > 0) {
        kg_sound_link *link = sound->first_waiting;
        bool fits = place(sound, link, time);
        if (!fits && sound->waiting <= most_waiting)
            return;
        sound->waiting--;
        sound->first_waiting = atomic_exchange(&link->next, NULL);
        if (!fits) {
            kg_sound_ref(&link, NULL);
            continue;
        }
        AVPacket *packet = link->packet;
        packet->pts = kg_to_ticks(link->start, sound->extras->tracks[packet->stream_index].tick);
        packet->dts = packet->pts;
        sound->ends[packet->stream_index] = link->end;
        sound->newest->next = link;
        sound->newest = link;
    }
}

void kg_sound_link_up(kg_sound *sound, double offset, double time) {
    if (offset != sound->offsets[0]) {
        sound->offsets[1] = sound->offsets[0];
        sound->offsets[0] = offset;
    }
    link_waiting(sound, time, MOST_WAITING);
}

int kg_sound_end(kg_sound *sound, int64_t last_frame) {
    link_waiting(sound, INFINITY, 0);
    kg_sound_link *mark = new_link();
    if (!mark)
        return AVERROR(ENOMEM);
    mark->start = mark->end = INFINITY;
    mark->last_frame = last_frame;
    sound->newest->next = mark;
    sound->newest = mark;
    return 0;
}

double kg_sound_reach(const kg_sound *sound) {
    return sound->extras->track_count ? sound->newest->end : INFINITY;
}

kg_sound_link *kg_sound_before(kg_sound *sound, double time) {
    for (kg_sound_link *next; (next = sound->oldest->next) && next->end < time;)
        kg_sound_ref(&sound->oldest, next);
    return sound->oldest;
}
