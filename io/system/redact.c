#include "io/system/path.h"

#include "common/numbers.h"

#include <libavutil/avstring.h>
#include <libavutil/bprint.h>
#include <string.h>

static bool names_secret(const char *name, size_t length) {
    static const char *const words[] = {"pas",    "pw",   "psw", "token", "key",
                                        "secret", "auth", "sig", "cred",  "streamid"};
    char copy[64];
    av_strlcpy(copy, name, length < sizeof copy ? length + 1 : sizeof copy);
    for (int i = 0; i < KG_COUNT(words); i++)
        if (av_stristr(copy, words[i]))
            return true;
    return av_strcasecmp(copy, "p") == 0; // As in u=admin&p=...
}

// People type passwords unescaped, so this takes the last @ that could belong to the URL, and
// would rather hide too much. Gives where the host starts.
static const char *hide_password(AVBPrint *shown, const char *authority) {
    const char *limit = authority + strcspn(authority, "\n"), *next_url = strstr(authority, "://");
    const char *at = next_url && next_url < limit ? next_url : limit;
    while (at > authority && *at != '@')
        at--;
    if (at == authority)
        return authority;
    const char *user_end = authority + strcspn(authority, ":/");
    if (user_end < at && *user_end == '/')
        return authority;
    if (user_end < at) // Otherwise there is no colon, and the name is itself a token.
        av_bprint_append_data(shown, authority, user_end + 1 - authority);
    av_bprintf(shown, "***");
    return at;
}

// Hides the values in ?password=... and the like, which some cameras also put in the path.
static const char *hide_values(AVBPrint *shown, const char *at, const char *end) {
    while (at < end) {
        size_t length = strcspn(at, "=/?&;: \t\n");
        if (av_strstart(at + length, "://", NULL))
            return at; // Another URL starts here.
        bool secret = at[length] == '=' && names_secret(at, length);
        length += at + length < end;
        av_bprint_append_data(shown, at, length);
        at += length;
        if (secret) {
            av_bprintf(shown, "***");
            at += strcspn(at, "& \t\n");
        }
    }
    return end;
}

// An RTMP path is /application/key.
static const char *hide_stream_key(AVBPrint *shown, const char *at, const char *end) {
    const char *slash = memchr(at, '/', end - at);
    slash = slash ? memchr(slash + 1, '/', end - slash - 1) : NULL;
    if (!slash)
        return hide_values(shown, at, end);
    av_bprint_append_data(shown, at, slash - at);
    av_bprintf(shown, "/***");
    return end;
}

void kg_redact(char *shown, size_t size, const char *text) {
    AVBPrint result;
    av_bprint_init(&result, 0, AV_BPRINT_SIZE_UNLIMITED);
    for (const char *mark; (mark = strstr(text, ":/"));) {
        const char *authority = mark + 1 + strspn(mark + 1, "/"); // A slash is easily left out.
        const char *scheme = mark;
        while (scheme > text && av_tolower(scheme[-1]) >= 'a' && av_tolower(scheme[-1]) <= 'z')
            scheme--;
        av_bprint_append_data(&result, text, authority - text);
        const char *host = hide_password(&result, authority);
        const char *end = host + strcspn(host, " \t\n");
        bool is_rtmp = av_stristart(scheme, "rtmp", NULL);
        text = is_rtmp ? hide_stream_key(&result, host, end) : hide_values(&result, host, end);
    }
    av_bprintf(&result, "%s", text);
    av_strlcpy(shown, result.str, size);
    av_bprint_finalize(&result, NULL);
}
