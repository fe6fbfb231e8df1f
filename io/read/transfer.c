// Reads a demuxer's packets, with a limit to its patience, and past damage.
#include "common/clock.h"
#include "io/read/demuxer.h"
#include "io/system/wait.h"

// A download that brings fewer bytes than this in all its patience has as good as stopped.
enum { LEAST_PROGRESS = 4096 };

static int input_error(const kg_demuxer *demuxer) {
    const AVIOContext *io = demuxer->is_playlist ? NULL : demuxer->format->pb;
    return io && io->error < 0 && io->error != AVERROR_EOF ? io->error : 0;
}

// FFmpeg calls it an error when a server marks the end of a body by closing the connection, and
// none when chunks stop short of the last.
int kg_demuxer_end_of_body(const kg_demuxer *demuxer, int error) {
    if (error != AVERROR_EOF && error != AVERROR(EIO))
        return error;
    if (demuxer->chunks == KG_CHUNKS_GO_ON)
        return AVERROR(ECONNRESET);
    return demuxer->chunks == KG_CHUNKS_ENDED || !demuxer->is_live ? AVERROR_EOF : error;
}

// Demuxers report a broken connection as the end, and a file that is cut short as almost anything.
static int explain_ending(kg_demuxer *demuxer, int error) {
    int cause = input_error(demuxer);
    if (demuxer->is_unsized_body && demuxer->format->pb->eof_reached) {
        int ending = kg_demuxer_end_of_body(demuxer, cause ? cause : AVERROR_EOF);
        if (cause || ending != AVERROR_EOF)
            return ending;
    }
    if (error == AVERROR_EXIT || error == AVERROR(ENOMEM) || cause)
        return cause ? cause : error;
    bool has_bytes = demuxer->format->pb && (!demuxer->is_playlist || error == AVERROR_INVALIDDATA);
    bool may_be_last_boundary = kg_demuxer_is(demuxer, "mpjpeg") && avio_feof(demuxer->format->pb);
    demuxer->skips += error != AVERROR_EOF && has_bytes && !may_be_last_boundary;
    return has_bytes ? AVERROR_EOF : error;
}

void kg_demuxer_hear_complaints(kg_demuxer *demuxer) {
    kg_av_complaints heard = kg_av_take_complaints();
    demuxer->has_lost_part |= heard.has_lost_part;
    demuxer->breaks += heard.has_lost_packets;
    demuxer->chunks = heard.chunks ? heard.chunks : demuxer->chunks;
    if (heard.position && demuxer->format->pb) // It may have gone back, or on, since.
        demuxer->damaged_until = avio_tell(demuxer->format->pb);
}

static int read_past_damage(kg_demuxer *demuxer, AVPacket *packet) {
    const double poll_interval = 0.002;
    AVIOContext *io = demuxer->format->pb;
    AVIOInterruptCB watchdog = kg_watchdog_callback(&demuxer->watchdog);
    while (!kg_is_stopped(demuxer->watchdog.stop)) {
        int64_t before = io ? avio_tell(io) : 0;
        int error = av_read_frame(demuxer->format, packet);
        kg_demuxer_hear_complaints(demuxer);
        if (error >= 0)
            return 0;
        bool has_moved = io && avio_tell(io) > before && !avio_feof(io);
        if (error != AVERROR(EAGAIN) && (!has_moved || error != AVERROR_INVALIDDATA))
            return explain_ending(demuxer, error);
        if (watchdog.callback(watchdog.opaque))
            break;
        demuxer->skips += error == AVERROR_INVALIDDATA;
        if (!has_moved)
            kg_wait_until(kg_seconds() + poll_interval, demuxer->watchdog.stop);
    }
    return AVERROR_EXIT;
}

// A recording that is joined to a transport stream may bring a program of its own. Its video is a
// stream that was never heard while ours lasted.
static void watch_for_successor(kg_demuxer *demuxer, const AVPacket *packet) {
    AVStream *stream = demuxer->format->streams[packet->stream_index];
    if (stream->codecpar->codec_type != AVMEDIA_TYPE_VIDEO || stream->index >= 64 ||
        packet->pos < 0)
        return;
    uint64_t bit = UINT64_C(1) << stream->index;
    if (stream != demuxer->video) {
        demuxer->heard |= bit;
        if (demuxer->successor || demuxer->companions & bit)
            return;
        demuxer->successor = stream;
        demuxer->successor_position = packet->pos;
    } else if (packet->pos > demuxer->successor_position) {
        demuxer->companions |= demuxer->heard | bit;
        demuxer->successor = NULL;
    }
}

// A stream's last packets come only at the end of the file, so this has to go back from there.
static bool go_on_to_successor(kg_demuxer *demuxer) {
    AVStream *next = demuxer->successor;
    demuxer->successor = NULL;
    if (!next)
        return false;
    if (next->codecpar->codec_id != demuxer->video->codecpar->codec_id ||
        !demuxer->format->pb->seekable ||
        av_seek_frame(demuxer->format, -1, demuxer->successor_position, AVSEEK_FLAG_BYTE) < 0) {
        demuxer->has_lost_part = true;
        return false;
    }
    demuxer->video = next;
    demuxer->heard = 0;
    return true;
}

// AVI has no timestamps, so after a hole FFmpeg's count of frames is behind. Its index knows
// better.
static void follow_index(kg_demuxer *demuxer, AVPacket *packet) {
    enum { CHUNK_HEADER = 8 };
    AVStream *video = demuxer->video;
    if (packet->stream_index != video->index || packet->dts == AV_NOPTS_VALUE)
        return;
    int place =
        av_index_search_timestamp(video, packet->dts + demuxer->index_lead, AVSEEK_FLAG_ANY);
    const AVIndexEntry *entry = avformat_index_get_entry(video, place);
    while (entry && !demuxer->has_bad_index && entry->pos + CHUNK_HEADER < packet->pos)
        entry = avformat_index_get_entry(video, ++place);
    demuxer->has_bad_index = !entry || entry->pos + CHUNK_HEADER != packet->pos;
    if (!demuxer->has_bad_index) {
        demuxer->skips += entry->timestamp != packet->dts + demuxer->index_lead;
        demuxer->index_lead = entry->timestamp - packet->dts;
    }
    packet->dts += demuxer->index_lead;
    packet->pts += packet->pts == AV_NOPTS_VALUE ? 0 : demuxer->index_lead;
}

static int fetch(kg_demuxer *demuxer, AVPacket *packet) {
    double asked = kg_seconds();
    if (demuxer->progress >= LEAST_PROGRESS || !demuxer->is_finite)
        demuxer->waited = (double)(demuxer->progress = 0);
    // What a demuxer still has after a failure earns the connection no more time.
    if (!input_error(demuxer) && demuxer->patience > 0)
        demuxer->watchdog.deadline = asked + demuxer->patience - demuxer->waited;
    int error = read_past_damage(demuxer, packet);
    while (error == AVERROR_EOF && go_on_to_successor(demuxer))
        error = read_past_damage(demuxer, packet);
    if (error >= 0 && !demuxer->is_live && kg_demuxer_is(demuxer, "mpegts"))
        watch_for_successor(demuxer, packet);
    if (error >= 0 && kg_demuxer_is(demuxer, "avi"))
        follow_index(demuxer, packet);
    demuxer->waited += kg_seconds() - asked;
    demuxer->progress += error < 0 ? 0 : packet->size;
    return error;
}

int kg_demuxer_read(kg_demuxer *demuxer, AVPacket *packet) {
    AVPacket *kept;
    if (demuxer->ahead && av_fifo_read(demuxer->ahead, &kept, 1) >= 0) {
        av_packet_move_ref(packet, kept);
        av_packet_free(&kept);
        return 0;
    }
    return demuxer->ending ? demuxer->ending : (demuxer->ending = fetch(demuxer, packet));
}

// Gives the seconds of video in the packet that it reads and keeps.
static double read_ahead(kg_demuxer *demuxer, int64_t *stamp, int64_t *bytes) {
    AVPacket *packet = av_packet_alloc();
    demuxer->ending = packet ? fetch(demuxer, packet) : AVERROR(ENOMEM);
    if (!demuxer->ending)
        demuxer->ending = av_fifo_write(demuxer->ahead, &packet, 1);
    if (demuxer->ending) {
        av_packet_free(&packet);
        return 0;
    }
    *bytes += packet->size + (int)sizeof *packet;
    if (packet->stream_index != demuxer->video->index)
        return 0;
    if (demuxer->is_unstamped) // No camera on a network is faster.
        return 1 / 120.0;
    int64_t before = *stamp;
    *stamp = packet->dts == AV_NOPTS_VALUE ? before : packet->dts;
    double seconds = kg_from_ticks(av_sat_sub64(*stamp, before), demuxer->video->time_base);
    return before == AV_NOPTS_VALUE ? 0 : av_clipd(seconds, 0, 1);
}

bool kg_demuxer_runs_ahead(kg_demuxer *demuxer) {
    // A relay begins with what it has kept since the last key frame, so the start does not count.
    const double longest_burst = 20, settled = 0.3, decided = 1, fast = 1.5;
    const int64_t most_bytes = 64 << 20;
    if (!(demuxer->ahead = av_fifo_alloc2(1, sizeof(AVPacket *), AV_FIFO_FLAG_AUTO_GROW))) {
        demuxer->ending = AVERROR(ENOMEM);
        return true;
    }
    av_fifo_auto_grow_limit(demuxer->ahead, most_bytes);
    double began = kg_seconds(), elapsed = 0, all = 0, lately = 0;
    for (int64_t stamp = AV_NOPTS_VALUE, bytes = 0; elapsed < decided;) {
        double seconds = read_ahead(demuxer, &stamp, &bytes);
        elapsed = kg_seconds() - began;
        all += seconds;
        lately += elapsed > settled ? seconds : 0;
        if (demuxer->ending == AVERROR(EIO) && all > fast * elapsed)
            demuxer->ending = AVERROR_EOF;
        if (demuxer->ending == AVERROR(ECONNRESET)) // A download that broke off must not replay.
            return all > fast * elapsed;
        if (demuxer->ending || all > longest_burst || bytes > most_bytes)
            return !demuxer->ending || demuxer->ending == AVERROR_EOF;
    }
    return lately > fast * (elapsed - settled);
}
