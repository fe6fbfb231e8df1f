#include "io/read/missing.h"

#include "io/read/frame_clock.h"

// Reordering and parsing can put this many packets between damage and the gap that it leaves.
enum { DAMAGE_REACH = 6 };
// An index at the end of a file takes up to this many bytes for each packet.
enum { INDEX_ENTRY_SIZE = 24 };

static bool is_mp4(const kg_demuxer *demuxer) {
    return av_match_name("mp4", demuxer->format->iformat->name);
}

// An MP4's index, unless it is in fragments, lists every frame anyway.
bool kg_missing_needs_all_streams(const kg_demuxer *demuxer) {
    return demuxer->format->pb && !demuxer->is_playlist && !demuxer->is_image &&
           !kg_demuxer_is(demuxer, "concat") && (demuxer->is_stored || !demuxer->is_live) &&
           !(is_mp4(demuxer) && demuxer->video->nb_frames > 0);
}

static void widen(kg_missing *missing, double from, double to) {
    missing->from = kg_is_any_missing(missing) ? fmin(missing->from, from) : from;
    missing->to = kg_is_any_missing(missing) ? fmax(missing->to, to) : to;
}

void kg_missing_add_failure(kg_missing *missing, double time) {
    widen(missing, time, time + missing->interval);
    missing->failures++;
}

static void add_gap(kg_missing *missing, double from, double to) {
    widen(missing, from, to);
    missing->seconds += to - from - missing->interval;
    missing->gap_end = to;
}

void kg_missing_add_concealment(kg_missing *missing, double time) {
    double reach = DAMAGE_REACH * missing->interval;
    if (missing->pause_to <= missing->pause_from || time < missing->pause_from - reach ||
        time > missing->pause_to + reach)
        return;
    add_gap(missing, missing->pause_from, missing->pause_to);
    missing->pause_to = missing->pause_from;
}

void kg_missing_forget_before(kg_missing *missing, double time) {
    if (time >= missing->to)
        missing->seconds = (double)(missing->failures = 0);
}

// ---- Damage ----

static void note_damage(kg_missing *missing, bool is_cut_off) {
    missing->has_damage = true;
    missing->damage_ahead = DAMAGE_REACH;
    missing->is_cut_off = is_cut_off;
}

static int64_t usual_overhead(const kg_missing *missing) {
    return 512 + 2 * missing->overhead + missing->largest_packet / 16;
}

static void count_bytes(kg_missing *missing, const kg_demuxer *demuxer, const AVPacket *packet) {
    int64_t unread = packet->pos < 0 || !missing->packets ? 0 : packet->pos - missing->position;
    int64_t usual = usual_overhead(missing);
    // These give a packet only once the next has begun, so their streams overtake each other.
    int64_t pending =
        demuxer->format->iformat->flags & AVFMT_TS_DISCONT ? missing->largest_packet : 0;
    bool has_skipped = unread > usual + 2 * pending;
    missing->has_damage |= has_skipped && !is_mp4(demuxer);
    if (has_skipped && !is_mp4(demuxer) && !kg_demuxer_is(demuxer, "avi")) // Those may seek about.
        note_damage(missing, false);
    missing->overhead = FFMAX(missing->overhead, FFMIN(unread - pending, usual));
    missing->position = av_sat_add64(FFMAX(missing->position, packet->pos), packet->size);
    missing->largest_packet = FFMAX(missing->largest_packet, packet->size);
}

static void find_damage(kg_missing *missing, const kg_demuxer *demuxer, const AVPacket *packet) {
    if (kg_missing_needs_all_streams(demuxer))
        count_bytes(missing, demuxer, packet);
    if (missing->skips != demuxer->skips ||
        (packet->pos >= 0 && packet->pos < demuxer->damaged_until))
        note_damage(missing, false);
    missing->skips = demuxer->skips;
    bool is_loss = missing->breaks != demuxer->breaks;
    missing->breaks = demuxer->breaks;
    missing->is_loss = is_loss || (missing->is_loss && missing->flag_ahead);
    if (is_loss ||
        (packet->flags & AV_PKT_FLAG_CORRUPT && kg_demuxer_is(demuxer, "mpegts,mpeg,hls,concat")))
        missing->flag_ahead = DAMAGE_REACH;
    else if (packet->flags & AV_PKT_FLAG_CORRUPT)
        note_damage(missing, true);
}

// ---- Time ----

static bool is_lost_in(const kg_missing *missing, const kg_demuxer *demuxer, double gap,
                       bool ends_at_key) {
    if (gap <= 1.5 * missing->interval)
        return false;
    bool may_be_join = gap > KG_LONGEST_JOIN_GAP;
    if (demuxer->is_playlist && ends_at_key && gap > 4 * missing->interval)
        return demuxer->has_lost_part || !may_be_join;
    return missing->damage_ahead ||
           (missing->flag_ahead && (missing->is_loss || !ends_at_key) && !may_be_join);
}

static void follow_video(kg_missing *missing, const kg_demuxer *demuxer, const AVPacket *packet) {
    if (!missing->interval) {
        AVRational rate = kg_demuxer_rate(demuxer);
        missing->interval = rate.num ? 1 / av_q2d(rate) : 1 / 25.0;
    }
    double due = missing->video_packets ? missing->time + missing->interval : NAN;
    double time =
        packet->dts == AV_NOPTS_VALUE ? due : kg_from_ticks(packet->dts, demuxer->video->time_base);
    double interval = missing->video_packets++ ? time - missing->time : NAN;
    if (!isnan(interval) &&
        is_lost_in(missing, demuxer, interval, packet->flags & AV_PKT_FLAG_KEY)) {
        add_gap(missing, missing->time, time);
        interval = NAN;
    } else if (interval > 4 * missing->interval && interval < KG_LONGEST_JOIN_GAP) {
        missing->pause_from = missing->time;
        missing->pause_to = time;
    }
    if (interval > 0 && interval < 4 * missing->interval)
        missing->interval += (interval - missing->interval) / 4;
    bool is_plain = interval > 0 && interval < fmax(KG_LONGEST_JOIN_GAP, 4 * missing->interval);
    missing->covered += is_plain ? interval : missing->interval;
    missing->time = time;
    missing->damage_ahead -= missing->damage_ahead > 0;
    missing->flag_ahead -= missing->flag_ahead > 0;
}

void kg_missing_add_packet(kg_missing *missing, const kg_demuxer *demuxer, const AVPacket *packet) {
    const AVStream *stream = demuxer->format->streams[packet->stream_index];
    find_damage(missing, demuxer, packet);
    missing->packets++;
    if (stream == demuxer->video)
        follow_video(missing, demuxer, packet);
    int64_t stamp = FFMAX(packet->pts, packet->dts);
    if (stamp == AV_NOPTS_VALUE || stream->codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE)
        return;
    double reach = kg_from_ticks(av_sat_add64(stamp, packet->duration), stream->time_base);
    missing->any_reach = fmax(missing->any_reach, reach);
    if (stream == demuxer->video)
        missing->video_reach = fmax(missing->video_reach, reach);
}

// ---- The end ----

// By how many seconds what was read is shorter than the header says. NaN if it does not say.
static double find_shortfall(const kg_missing *missing, const kg_demuxer *demuxer) {
    const AVFormatContext *format = demuxer->format;
    const AVStream *video = demuxer->video;
    const int64_t unknown_count = 1 << 30; // As FFmpeg writes into a pipe.
    double duration = (double)format->duration / AV_TIME_BASE;
    if (demuxer->is_playlist)
        return duration > 0 ? duration - missing->covered : NAN;
    if (video->nb_frames > 0 && video->nb_frames < unknown_count &&
        !kg_demuxer_is(demuxer, "gif")) {
        int64_t ticks = kg_demuxer_is(demuxer, "avi") ? video->nb_frames : video->duration;
        int64_t start = is_mp4(demuxer) ? FFMAX(video->start_time, 0) : 0;
        return kg_from_ticks(av_sat_add64(start, ticks), video->time_base) - missing->video_reach;
    }
    bool is_stated = format->duration_estimation_method == AVFMT_DURATION_FROM_STREAM &&
                     !is_mp4(demuxer) && !kg_demuxer_is(demuxer, "yuv4mpegpipe,avi,concat,ogg,gif");
    return is_stated && duration > 0 ? duration - missing->any_reach : NAN;
}

static bool has_broken_tail(const kg_missing *missing, const kg_demuxer *demuxer) {
    enum { BLU_RAY_PACKET = 192, BLU_RAY_BLOCK = 32 * BLU_RAY_PACKET };
    AVFormatContext *format = demuxer->format;
    kg_tail tail = kg_tail_of(format);
    if (tail != KG_TAIL_UNKNOWN)
        return tail == KG_TAIL_CUT;
    if (!kg_missing_needs_all_streams(demuxer))
        return is_mp4(demuxer) &&
               missing->video_packets < avformat_index_get_entries_count(demuxer->video);
    int64_t size = FFMAX(avio_size(format->pb), avio_tell(format->pb)), packet_size = 0;
    av_opt_get_int(format, "ts_packetsize", AV_OPT_SEARCH_CHILDREN, &packet_size);
    int64_t trailer = packet_size == BLU_RAY_PACKET ? BLU_RAY_BLOCK
                      : kg_demuxer_is(demuxer, "mpegts,yuv4mpegpipe")
                          ? 0
                          : 1024 + INDEX_ENTRY_SIZE * missing->packets;
    return size - missing->position > usual_overhead(missing) + trailer;
}

// By how much a whole playlist may overstate its video: lengths are rounded, and sound plays on.
static double playlist_slack(const kg_demuxer *demuxer) {
    bool has_sound = av_find_best_stream(demuxer->format, AVMEDIA_TYPE_AUDIO, -1, -1, NULL, 0) >= 0;
    bool hears_of_losses = kg_ffmpeg_log_is_heard();
    return hears_of_losses *
           (0.1 * (double)demuxer->format->duration / AV_TIME_BASE + 1.5 * has_sound);
}

void kg_missing_add_end(kg_missing *missing, const kg_demuxer *demuxer, bool is_last_cut) {
    double shortfall = find_shortfall(missing, demuxer);
    bool is_broken_off = demuxer->has_lost_part || missing->skips != demuxer->skips ||
                         (missing->damage_ahead && missing->is_cut_off) || is_last_cut ||
                         has_broken_tail(missing, demuxer);
    bool is_short = shortfall > fmax(1.5 * missing->interval, demuxer->is_playlist ? 0.25 : 0);
    double seconds = missing->seconds;
    if (demuxer->is_playlist && !isnan(shortfall))
        seconds = is_short && (is_broken_off || seconds > 0 || shortfall > playlist_slack(demuxer))
                      ? shortfall
                      : 0;
    else if (is_short && (is_broken_off || missing->has_damage || demuxer->damaged_until ||
                          demuxer->is_unsized_body))
        seconds += shortfall;
    if (seconds > missing->seconds || (is_broken_off && isnan(shortfall)))
        widen(missing, missing->video_reach - missing->interval, INFINITY);
    missing->seconds = seconds;
    missing->lacks_end = is_broken_off && isnan(shortfall);
}
