// Gives a demuxer its bytes, in a form that FFmpeg reads whole.
#include "io/read/demuxer.h"
#include "io/read/playlist.h"

#include <libavutil/bprint.h>
#include <unistd.h>

static bool needs_spool(const kg_demuxer *demuxer, const AVIOContext *io) {
    return demuxer->head == KG_HEAD_MUST_SEEK && !io->seekable && !demuxer->awaits_parts;
}

// Copies all of `io`, and has the demuxer read the copy.
static int spool(kg_demuxer *demuxer, AVIOContext *io) {
    uint8_t block[4096];
    int error = kg_descriptor_create_temporary(&demuxer->spool), size = 0;
    while (error >= 0 && (size = avio_read(io, block, sizeof block)) > 0) {
        error = kg_descriptor_write(&demuxer->spool, block, size);
        kg_demuxer_start_waiting(demuxer);
    }
    if (error < 0)
        return KG_ERROR_NO_SPOOL;
    kg_demuxer_hear_complaints(demuxer);
    if (demuxer->origin == KG_FROM_NETWORK && !demuxer->is_finite)
        size = kg_demuxer_end_of_body(demuxer, size);
    if (size < 0 && size != AVERROR_EOF)
        return size;
    lseek(demuxer->spool.number, 0, SEEK_SET);
    error = kg_descriptor_wrap(&demuxer->spool, false);
    demuxer->format->pb = demuxer->spool.io;
    demuxer->format->flags |= AVFMT_FLAG_CUSTOM_IO;
    return error;
}

// FFmpeg would begin a playlist with no end mark near its end, and then wait minutes for more. And
// it would read a list to concatenate only as far as the first absent file.
static int mend_playlist(kg_demuxer *demuxer, AVIOContext **io, kg_head head, const char *path) {
    enum { LONGEST_PLAYLIST = 64 << 20 };
    bool is_hls = head == KG_HEAD_HLS;
    if (is_hls ? demuxer->awaits_parts : head != KG_HEAD_CONCAT)
        return 0;
    AVBPrint text, url;
    av_bprint_init(&text, 0, AV_BPRINT_SIZE_UNLIMITED);
    av_bprint_init(&url, 0, AV_BPRINT_SIZE_UNLIMITED);
    int error = avio_read_to_bprint(*io, &text, LONGEST_PLAYLIST);
    avio_closep(io);
    av_bprintf(&url, "data:text/plain,");
    if (is_hls)
        av_bprintf(&url, "%s\n#EXT-X-ENDLIST\n", text.str);
    else
        demuxer->absent_files += kg_playlist_drop_absent(path, text.str, &url);
    if (error >= 0)
        error = av_bprint_is_complete(&url)
                    ? demuxer->open_plainly(demuxer->format, io, url.str, AVIO_FLAG_READ, NULL)
                    : AVERROR(ENOMEM);
    av_bprint_finalize(&text, NULL);
    av_bprint_finalize(&url, NULL);
    return error;
}

static int open_good_part(kg_demuxer *demuxer, AVIOContext **io, const char *url) {
    char part[KG_PATH_SIZE + 64];
    snprintf(part, sizeof part, "subfile,,end,%" PRId64 ",,:%s", demuxer->good_length, url);
    demuxer->has_lost_part = true;
    return avio_open2(io, part, AVIO_FLAG_READ, &demuxer->format->interrupt_callback, NULL);
}

int kg_demuxer_open_part(AVFormatContext *format, AVIOContext **io, const char *url, int flags,
                         AVDictionary **options) {
    kg_demuxer *demuxer = (void *)((char *)format->opaque - offsetof(kg_demuxer, network));
    bool is_input = demuxer->opened++ == 0;
    int error = is_input && demuxer->good_length
                    ? open_good_part(demuxer, io, url)
                    : demuxer->open_plainly(format, io, url, flags, options);
    if (error < 0)
        return error;
    bool is_whole_file =
        demuxer->origin == KG_FROM_FILE && (*io)->seekable && av_strstart(url, "file:", &url);
    kg_head head = is_input && format->iformat && kg_demuxer_is(demuxer, "concat")
                       ? KG_HEAD_CONCAT
                       : kg_head_of(*io);
    demuxer->has_lost_part |= !is_input && head == KG_HEAD_NO_MEDIA;
    if (is_input) {
        demuxer->head = head;
        demuxer->is_finite = demuxer->origin == KG_FROM_NETWORK && avio_size(*io) > 0;
    }
    if (is_input && needs_spool(demuxer, *io)) {
        AVIOContext *body = *io;
        *io = NULL;
        error = spool(demuxer, body);
        avio_closep(&body);
    }
    return is_whole_file ? mend_playlist(demuxer, io, head, url) : error;
}

int kg_demuxer_open_pipe(kg_demuxer *demuxer, const char *path, bool knows_format) {
    int error = kg_descriptor_open(&demuxer->pipe, path, demuxer->watchdog.stop);
    if (error < 0 || (error = kg_descriptor_wrap(&demuxer->pipe, false)) < 0)
        return error;
    AVIOContext *io = demuxer->format->pb = demuxer->pipe.io;
    demuxer->head = knows_format ? KG_HEAD_OTHER : kg_head_of(io);
    return needs_spool(demuxer, io) ? spool(demuxer, io) : 0;
}
