#include "io/system/network.h"

#include "io/system/path.h"
#include "io/system/redact.h"

#define PLAIN_SCHEMES "http,rtsp,rtmp,rtp,udp,tcp,srt"
#define TLS_SCHEMES "https,rtsps,rtmps,tls"
#define SCHEMES PLAIN_SCHEMES "," TLS_SCHEMES
#define HELPERS "crypto,data,httpproxy"

bool kg_url_has_scheme(const char *url, const char *schemes) {
    char scheme[16];
    av_url_split(scheme, sizeof scheme, NULL, 0, NULL, 0, NULL, NULL, 0, url);
    return av_match_name(scheme, schemes);
}

// FFmpeg ends the host at the first / ? or #, and would look up the user's name as one.
bool kg_url_has_unescaped_password(const char *url) {
    const char *authority = strstr(url, "://") + 3;
    size_t length = strcspn(authority, "/?#");
    const char *colon = memchr(authority, ':', length);
    if (!colon || *authority == '[' || !strchr(authority + length, '@'))
        return false;
    const char *at = memchr(authority, '@', length);
    return !at && colon + 1 + strspn(colon + 1, "0123456789") != authority + length;
}

// On OpenSSL, FFmpeg 7 takes any host's certificate. 8 checks names, and 9 is known to check
// addresses too.
bool kg_tls_checks_host(const char *configuration, unsigned version, const char *url) {
    enum { FFMPEG_8 = 62, FFMPEG_9 = 63 };
    char host[256];
    av_url_split(NULL, 0, NULL, 0, host, sizeof host, NULL, NULL, 0, url);
    bool is_address = strchr(host, ':') || !host[strspn(host, "0123456789.")];
    return !strstr(configuration, "--enable-openssl") ||
           version >= (is_address ? FFMPEG_9 : FFMPEG_8);
}

static bool can_verify(const kg_network *network, const char *url) {
    return network->insecure ||
           kg_tls_checks_host(avformat_configuration(), AV_VERSION_MAJOR(avformat_version()), url);
}

static bool is_unverifiable(const kg_network *network, const char *url) {
    return kg_url_has_scheme(url, TLS_SCHEMES) && !can_verify(network, url);
}

static void set_tls(const kg_network *network, AVDictionary **options) {
    av_dict_set_int(options, "tls_verify", !network->insecure, 0);
    if (kg_is_set(network->ca_file))
        av_dict_set(options, "ca_file", network->ca_file, 0);
}

// A playlist's segments do not inherit the TLS options.
static int open_verified(AVFormatContext *format, AVIOContext **io, const char *url, int flags,
                         AVDictionary **options) {
    const kg_network *network = format->opaque;
    if (is_unverifiable(network, url))
        return KG_ERROR_UNVERIFIABLE;
    AVDictionary *own = NULL;
    options = options ? options : &own;
    set_tls(network, options);
    int error = network->open_nested(format, io, url, flags, options);
    av_dict_free(&own);
    return error;
}

static bool takes_tls_options(const AVInputFormat *demuxer) {
    return demuxer &&
           av_opt_find((void *)&demuxer->priv_class, "tls_verify", NULL, 0, AV_OPT_SEARCH_FAKE_OBJ);
}

bool kg_network_trusts(const kg_network *network, const AVInputFormat *demuxer, const char *url) {
    return network->insecure || !kg_url_has_scheme(url, "https,rtsps") ||
           (demuxer && !av_match_name(demuxer->name, "dash,rtsp")) || takes_tls_options(demuxer);
}

static void set_udp(const char *url, AVDictionary **options) {
    char host[256];
    av_url_split(NULL, 0, NULL, 0, host, sizeof host, NULL, NULL, 0, url);
    // FFmpeg would listen on every interface, whatever host the URL names.
    if (av_strstart(host, "127.", NULL) || av_match_name(host, "localhost,::1"))
        av_dict_set(options, "localaddr", host, 0);
    av_dict_set(options, "overrun_nonfatal", "1", 0);
    av_dict_set(options, "buffer_size", "4000000", 0); // Room for a key frame's burst.
}

static void prepare_log(const char *url) {
    char shown[KG_PATH_SIZE];
    kg_redact_name(shown, sizeof shown, url);
    if (strcmp(shown, url) != 0)
        kg_ffmpeg_log_guard_secrets();
    if (kg_url_has_scheme(url, "https,rtsps,rtmps,tls"))
        kg_av_expect_tls();
}

int kg_network_guard(kg_network *network, AVFormatContext *format, const char *url,
                     AVDictionary **options) {
    if (!kg_url_has_scheme(url, SCHEMES))
        return AVERROR_PROTOCOL_NOT_FOUND;
    if (kg_url_has_unescaped_password(url))
        return KG_ERROR_PASSWORD;
    if (is_unverifiable(network, url) ||
        (kg_url_has_scheme(url, "rtsps") &&
         !kg_network_trusts(network, av_find_input_format("rtsp"), url)))
        return KG_ERROR_UNVERIFIABLE;
    prepare_log(url);
    // A redirection is followed inside FFmpeg, where only this list can stop it.
    format->protocol_whitelist = av_strdup(
        can_verify(network, "https://name") ? SCHEMES "," HELPERS : PLAIN_SCHEMES "," HELPERS);
    if (!format->protocol_whitelist)
        return AVERROR(ENOMEM);
    if (kg_url_has_scheme(url, "udp,rtp"))
        set_udp(url, options);
    set_tls(network, options);
    network->open_nested = format->io_open;
    format->opaque = network;
    format->io_open = open_verified;
    return 0;
}
