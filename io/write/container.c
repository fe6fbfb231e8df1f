#include "io/write/container.h"

#include "common/numbers.h"
#include "io/data/destination.h"
#include "io/data/log_file.h"
#include "io/system/network.h"
#include "io/system/path.h"

#include <sys/stat.h>

#define MP4_FAMILY "mp4,mov,ipod,3gp,3g2,f4v"

bool kg_container_is(const kg_container *container, const char *names) {
    return av_match_name(container->muxer->name, names);
}

bool kg_container_is_mp4(const kg_container *container) {
    return kg_container_is(container, MP4_FAMILY);
}

bool kg_container_keeps_times(const kg_container *container) {
    return kg_container_is(container,
                           MP4_FAMILY ",matroska,webm,nut,flv,gif,mpegts,rtp_mpegts,hls,rtsp");
}

bool kg_container_takes_copy(const kg_container *container) {
    return !container->is_stream && kg_container_is(container, "mp4,mov,matroska,mpegts");
}

static bool is_pipe(const char *path) {
    struct stat file;
    return strcmp(path, "-") == 0 || (stat(path, &file) == 0 && !S_ISREG(file.st_mode));
}

static const AVOutputFormat *find_muxer(const kg_writer_settings *settings) {
    static const struct {
        const char *schemes, *muxer;
    } by_scheme[] = {{"rtsp,rtsps", "rtsp"}, {"rtmp,rtmps", "flv"}, {"rtp", "rtp_mpegts"}};
    const char *path = settings->path;
    if (kg_is_set(settings->format))
        return av_guess_format(settings->format, NULL, NULL);
    for (int i = 0; i < KG_COUNT(by_scheme) && kg_path_is_url(path); i++)
        if (kg_url_has_scheme(path, by_scheme[i].schemes))
            return av_guess_format(by_scheme[i].muxer, NULL, NULL);
    const AVOutputFormat *muxer = av_guess_format(NULL, kg_path_ending(path), NULL);
    if (!muxer && (kg_path_is_url(path) || is_pipe(path)))
        return av_guess_format("mpegts", NULL, NULL);
    return muxer;
}

static const AVCodec *find_encoder(const kg_container *container) {
    const char *const h264[] = {"libx264", "libopenh264", "mpeg4"};
    if (kg_container_is(container, "webm"))
        return avcodec_find_encoder_by_name("libvpx-vp9");
    if (!kg_container_is(container,
                         MP4_FAMILY ",matroska,nut,avi,flv,mpegts,rtp_mpegts,hls,rtsp,h264"))
        return avcodec_find_encoder(container->muxer->video_codec);
    const AVCodec *encoder = NULL;
    for (int i = 0; i < KG_COUNT(h264) && !encoder; i++)
        encoder = avcodec_find_encoder_by_name(h264[i]);
    return encoder;
}

// Audio formats name a video codec too, for cover art.
static bool holds_video(const kg_container *container) {
    const AVOutputFormat *muxer = container->muxer;
    return muxer && muxer->video_codec != AV_CODEC_ID_NONE &&
           muxer->video_codec != AV_CODEC_ID_PNG &&
           (!(muxer->flags & AVFMT_NOFILE) || kg_container_is(container, "hls,rtsp"));
}

kg_status kg_container_choose(kg_container *container, const kg_writer_settings *settings,
                              const kg_logger *log) {
    char shown[KG_PATH_SIZE];
    kg_output_name(shown, settings->path);
    kg_av_begin();
    *container = (kg_container){find_muxer(settings), .is_url = kg_path_is_url(settings->path)};
    if (!holds_video(container) && kg_is_set(settings->format))
        return kg_fail(log, KG_INVALID, "cannot write video in the format '%s'", settings->format);
    if (!holds_video(container))
        return kg_fail(log, KG_INVALID,
                       "cannot write a video as %s: end its name in .mp4, .mkv, .mov, .webm, .ts, "
                       ".m3u8 or .y4m",
                       shown);
    // FFmpeg would take it for a place in the segments' pattern, and a player for an escape.
    if (kg_container_is(container, "hls") && strchr(settings->path, '%'))
        return kg_fail(log, KG_INVALID, "%s: the path of a playlist cannot hold a %%", shown);
    container->is_stream =
        container->is_url || is_pipe(settings->path) || kg_container_is(container, "hls");
    bool is_named = kg_is_set(settings->codec);
    container->encoder =
        is_named ? avcodec_find_encoder_by_name(settings->codec) : find_encoder(container);
    if (!container->encoder || container->encoder->type != AVMEDIA_TYPE_VIDEO)
        return kg_fail(log, KG_INVALID, "cannot write %s: this FFmpeg has no video encoder %s",
                       shown, is_named ? settings->codec : "for it");
    if (is_named &&
        avformat_query_codec(container->muxer, container->encoder->id, FF_COMPLIANCE_NORMAL) == 0)
        return kg_fail(log, KG_INVALID, "%s cannot hold video from %s", shown, settings->codec);
    return KG_OK;
}

// avformat_query_codec errs both ways, and says nothing of what players accept.
bool kg_container_holds(const kg_container *container, const AVCodecParameters *sound) {
    static const struct {
        const char *muxers, *codecs;
    } holds[] = {
        {"mp4", "aac,mp3,ac3,eac3,opus,alac"},
        {"mov", "aac,mp3,ac3,eac3,alac,pcm_s16le,pcm_s16be,pcm_s24le,pcm_s24be"},
        {MP4_FAMILY ",flv", "aac"},
        {"mpegts,rtp_mpegts,hls", "aac,mp3,mp2,ac3,eac3"},
        {"matroska,nut", "aac,mp3,mp2,ac3,eac3,dts,opus,vorbis,flac,alac,pcm_s16le,pcm_s24le,"
                         "pcm_f32le,pcm_mulaw,pcm_alaw"},
        {"webm", "opus,vorbis"},
        {"rtsp", "aac,pcm_mulaw,pcm_alaw"},
    };
    // AAC from a transport stream has no header of its own. Only these can do without, or add one.
    if (sound->codec_id == AV_CODEC_ID_AAC && sound->extradata_size == 0)
        return kg_container_is(container, MP4_FAMILY ",mpegts,rtp_mpegts,hls");
    for (int i = 0; i < KG_COUNT(holds); i++)
        if (kg_container_is(container, holds[i].muxers))
            return av_match_name(avcodec_get_name(sound->codec_id), holds[i].codecs);
    return false;
}

static int set_playlist(const char *path, bool live, AVDictionary **options) {
    char segments[KG_PATH_SIZE];
    if (!kg_pattern_beside(segments, path, ".ts"))
        return AVERROR(ENAMETOOLONG);
    av_dict_set(options, "hls_segment_filename", segments, 0);
    if (strchr(av_basename(path), ':')) // A player would take what is before it for a protocol.
        av_dict_set(options, "hls_base_url", "./", 0);
    av_dict_set(options, "hls_time", "1", 0);
    av_dict_set(options, "hls_list_size", live ? "10" : "0", 0);
    av_dict_set(options, "hls_flags", "independent_segments", 0);
    if (!live)
        return 0;
    // After a restart it goes on, and the segments that it lists are deleted in their turn.
    av_dict_set_int(options, "start_number", kg_pattern_find(segments, NULL, NULL) + 1, 0);
    av_dict_set(options, "hls_flags", kg_is_live_playlist(path) ? "+append_list" : "",
                AV_DICT_APPEND);
    return av_dict_set(options, "hls_flags", "+delete_segments+program_date_time", AV_DICT_APPEND);
}

// Whatever the container, a crash must lose no more than its last half second.
int kg_container_options(const kg_container *container, const char *path, bool live,
                         AVDictionary **options) {
    bool is_watched = live && container->is_stream;
    if (kg_container_is(container, "hls"))
        return set_playlist(path, live, options);
    if (kg_container_is_mp4(container)) {
        av_dict_set(options, "frag_duration", is_watched ? "1" : "500000", 0);
        av_dict_set(options, "movie_timescale", KG_MP4_TIMESCALE, 0);
        // The index at the end would grow in memory for as long as the run lasts.
        av_dict_set(options, "movflags", "empty_moov+delay_moov+default_base_moof+skip_trailer", 0);
    }
    if (kg_container_is(container, "matroska,webm"))
        av_dict_set(options, "cluster_time_limit", is_watched ? "0" : "500", 0);
    if (kg_container_is(container, "mpegts") && is_watched) // Or a reader waits for the next frame.
        av_dict_set(options, "omit_video_pes_length", "0", 0);
    if (kg_container_is(container, "rtsp"))
        av_dict_set(options, "rtsp_transport", "tcp", 0);
    if (container->is_url && kg_url_has_scheme(path, "udp,srt"))
        av_dict_set(options, "pkt_size", "1316", 0); // Seven whole transport packets.
    return 0;
}
