#include "io/system/redact.h"

#include "common/numbers.h"

#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/bprint.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define SPACES " \t\n"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

// The keys of a query whose values are shown. Any other may be a secret.
static const char HARMLESS[] =
    "action,buffer_size,camera,channel,codec,compression,fifo_size,format,fps,height,latency,"
    "linger,listen,localaddr,localport,mode,overrun_nonfatal,pkt_size,profile,quality,resolution,"
    "subtype,timeout,transport,ttl,videocodec,width";

typedef struct {
    char text[128];
} excerpt;

static excerpt excerpt_of(const char *start, const char *end) {
    excerpt copy;
    av_strlcpy(copy.text, start, FFMIN((size_t)(end - start) + 1, sizeof copy.text));
    return copy;
}

// The first of `marks`, or `end`.
static const char *find(const char *start, const char *end, const char *marks) {
    return FFMIN(start + strcspn(start, marks), end);
}

static const char *find_last(const char *start, const char *end, char mark) {
    return memrchr(start, mark, end - start);
}

static const char *show(AVBPrint *shown, const char *start, const char *end) {
    av_bprint_append_data(shown, start, end - start);
    return end;
}

static const char *hide(AVBPrint *shown, const char *end) {
    av_bprintf(shown, "***");
    return end;
}

// Less the punctuation that a sentence puts after it.
static const char *word_end(const char *word) {
    const char *end = word + strcspn(word, SPACES);
    return end > word && *end && strchr(":,;", end[-1]) ? end - 1 : end;
}

// What follows "rtsp://", or a slip for it such as "rtsp:/" or "rtsp//". Null if there is none.
static const char *find_authority(const char *word, const char *end) {
    const char *mark = memmem(word, end - word, ":/", 2), *after = word + strspn(word, LETTERS);
    size_t marks = strspn(after, ":;/\\");
    if (marks >= 2 &&
        av_match_name(excerpt_of(word, after).text,
                      "http,https,rtsp,rtsps,rtmp,rtmps,rtp,udp,tcp,tls,srt,mqtt,mqtts"))
        return after + marks;
    return mark && mark < find(word, end, "?@") ? mark + 1 + strspn(mark + 1, "/") : NULL;
}

// A "port" that is no number is a password whose @ was mistyped, as in rtsp://me:password.door/.
static const char *hide_false_port(AVBPrint *shown, const char *authority) {
    const char *end = find(authority, word_end(authority), "/?#'\")");
    const char *colon = find(authority, end, ":[");
    if (colon == end || *colon != ':' || colon + 1 + strspn(colon + 1, DIGITS ".") >= end)
        return authority;
    show(shown, authority, colon + 1);
    return hide(shown, end);
}

// People type passwords unescaped, so this takes the last @ that could belong to the URL, and
// would rather hide too much. Gives where the host starts.
static const char *hide_password(AVBPrint *shown, const char *authority) {
    const char *limit = authority + strcspn(authority, "\n"), *next_url = strstr(authority, "://");
    const char *at = find_last(authority, next_url && next_url < limit ? next_url : limit, '@');
    const char *colon = at ? find(authority, at, ":/?") : NULL;
    if (!at || (colon < at && *colon != ':'))
        return hide_false_port(shown, authority);
    if (colon == at) // The user's name is itself a token.
        return hide(shown, at);
    show(shown, authority, colon + 1);
    // In host:80/a?key=b@c, either side of the @ may be a secret.
    bool is_in_query = av_isdigit(colon[1]) && find(find(colon, at, "?"), at, "=") < at;
    return hide(shown, is_in_query ? word_end(at) : at);
}

// With no scheme at all, as in me:password@host/stream. The name of a file may look like that too.
static const char *hide_bare_password(AVBPrint *shown, const char *word, const char *end) {
    const char *at = find_last(word, end, '@'), *colon = at ? find(word, at, ":?") : NULL;
    if (colon == at || *colon != ':')
        return word;
    excerpt host = excerpt_of(at, end);
    if (!strchr(host.text, '/') && (av_guess_format(NULL, host.text, NULL) ||
                                    av_match_ext(host.text, "csv,jsonl,npy,flo,txt,yaml")))
        return word;
    show(shown, word, colon + 1);
    return hide(shown, at);
}

static bool names_secret(const char *key) {
    static const char *const words[] = {"pas", "pw",   "psw", "token", "key",  "secret", "auth",
                                        "sig", "cred", "jwt", "md5",   "hash", "session"};
    for (int i = 0; i < KG_COUNT(words); i++)
        if (av_stristr(key, words[i]))
            return true;
    return false;
}

// Some cameras put password=... in the path. Other such pairs are only folders, as in year=2024.
// Whoever knows a webhook's path can call it.
static const char *hide_in_path(AVBPrint *shown, const char *at, const char *end) {
    while (at < end) {
        const char *mark = find(at, end, "=/;");
        excerpt part = excerpt_of(at, mark);
        bool is_secret =
            mark + 1 < end && (*mark == '=' ? names_secret(part.text)
                                            : av_stristr(part.text, "webhook") ||
                                                  av_stristart(part.text, "hooks.", NULL));
        // A whole URL may be escaped into a path, with its @ or its query.
        if (av_stristr(part.text, "%3A%2F%2F") || av_stristr(part.text, "%3F"))
            return hide(shown, end);
        at = show(shown, at, mark + (mark < end));
        if (is_secret)
            return hide(shown, end);
    }
    return end;
}

// An RTMP path is /application/key.
static const char *hide_stream_key(AVBPrint *shown, const char *host, const char *end) {
    const char *slash = find(host, end, "/");
    slash = slash < end ? find(slash + 1, end, "/") : end;
    if (slash == end)
        return hide_in_path(shown, host, end);
    show(shown, host, slash + 1);
    return hide(shown, end);
}

// `at` is the ?, & or # before each item.
static const char *hide_query(AVBPrint *shown, const char *at, const char *end) {
    while (at < end) {
        const char *key = show(shown, at, at + 1), *next = find(key, end, "&");
        const char *equals = find(key, next, "="), *value = equals + 1;
        // A bare token has no key, though its base64 may end in = or ==.
        bool has_key =
            value < next && *value != '=' && key + strspn(key, LETTERS DIGITS "_-.") == equals;
        bool is_harmless = has_key && av_match_name(excerpt_of(key, equals).text, HARMLESS) &&
                           value + strspn(value, LETTERS DIGITS "_-.") >= next;
        show(shown, key, is_harmless ? next : has_key ? value : key);
        at = is_harmless || key == next ? next : hide(shown, next);
    }
    return end;
}

// Gives where the word ends, which a password with spaces moves on.
static const char *redact_word(AVBPrint *shown, const char *word, bool is_name) {
    const char *end = word_end(word), *authority = find_authority(word, end);
    if (!authority) {
        const char *rest = hide_bare_password(shown, word, end), *query = find(rest, end, "?");
        query = find(query, end, "=") < end ? query : end;
        return hide_query(shown, show(shown, rest, query), end);
    }
    bool is_rtmp = av_stristr(excerpt_of(word, authority).text, "rtmp");
    const char *host = hide_password(shown, show(shown, word, authority));
    end = is_name ? host + strlen(host) : word_end(host);
    const char *query = find(host, end, "?&#"), *nested = memmem(host, query - host, "://", 3);
    if (nested) // As in a proxy's /fetch/rtsp://me:password@camera.
        return redact_word(shown, hide_in_path(shown, host, nested), is_name);
    return hide_query(shown, (is_rtmp ? hide_stream_key : hide_in_path)(shown, host, query), end);
}

static void redact(char *shown, size_t size, const char *text, bool is_name) {
    AVBPrint result;
    av_bprint_init(&result, 0, AV_BPRINT_SIZE_UNLIMITED);
    while (*text) {
        text = redact_word(&result, text, is_name);
        text = show(&result, text, text + strspn(text, ":,;" SPACES));
    }
    av_strlcpy(shown, result.str, size);
    av_bprint_finalize(&result, NULL);
}

void kg_redact(char *shown, size_t size, const char *text) {
    redact(shown, size, text, false);
}

void kg_redact_name(char *shown, size_t size, const char *name) {
    if (access(name, F_OK) == 0)
        av_strlcpy(shown, name, size);
    else
        redact(shown, size, name, true);
}
