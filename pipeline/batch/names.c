#include "pipeline/batch/names.h"

#include "config/text.h"
#include "io/system/path.h"
#include "io/system/redact.h"
#include "pipeline/batch/template.h"
#include "pipeline/run/site.h"

#include <libavutil/avstring.h>
#include <libavutil/crc.h>
#include <string.h>

// The bytes of the character at the start, or 0 if that is not printable UTF-8.
static size_t printable_size(const char *text) {
    const uint8_t *start = (const uint8_t *)text, *next = start;
    int32_t code = 0;
    int error = av_utf8_decode(&code, &next, start + strlen(text), 0);
    return error < 0 || code < ' ' || code == 0x7f ? 0 : (size_t)(next - start);
}

// Each run of `marks`, or of what cannot be printed, becomes one dash.
static const char *with_dashes(const char *text, const char *marks, kg_arena *arena) {
    char name[KG_NAME_SIZE];
    size_t used = 0;
    for (bool has_gap = false; *text && used + sizeof "-\U0010FFFD" < sizeof name;) {
        size_t size = strchr(marks, *text) ? 0 : printable_size(text);
        if (size && has_gap && used)
            name[used++] = '-';
        memcpy(name + used, text, size);
        used += size;
        has_gap = !size;
        text += size ? size : 1;
    }
    return used ? kg_text_copy(arena, name, used) : "video";
}

// Some recorders give each stream a random path in place of a password.
static bool may_be_token(const char *part, size_t size) {
    enum { SHORTEST = 16, FEWEST_CHANGES = 6 };
    int changes = 0; // Between digits, capitals and small letters.
    for (size_t i = 1; i < size; i++)
        changes += av_isdigit(part[i]) != av_isdigit(part[i - 1]) ||
                   (av_toupper(part[i]) == part[i]) != (av_toupper(part[i - 1]) == part[i - 1]);
    return size >= SHORTEST && changes >= FEWEST_CHANGES && strcspn(part, "._=:@") >= size;
}

// A few digits of its checksum stand for each such part, so that the names still differ.
static const char *without_tokens(const char *url, kg_arena *arena) {
    const char *host = kg_path_is_url(url) ? strstr(url, "://") : NULL;
    const char *part = host ? strchr(host + strlen("://"), '/') : NULL;
    for (size_t size; part && *part++ == '/'; part += size) {
        size = strcspn(part, "/?#");
        if (!may_be_token(part, size))
            continue;
        uint32_t sum = av_crc(av_crc_get_table(AV_CRC_16_ANSI), 0, (const uint8_t *)part, size);
        return without_tokens(
            kg_text_format(arena, "%.*scamera-%04x%s", (int)(part - url), url, sum, part + size),
            arena);
    }
    return url;
}

const char *kg_name_of(const char *input, int detail, kg_arena *arena) {
    input = without_tokens(input, arena);
    if (detail == 0)
        return with_dashes(kg_template_fill("{name}", input, NULL, false, arena), "", arena);
    const char *path = kg_template_path_of(input, arena);
    path += strspn(path, "./");
    char shown[KG_PATH_SIZE];
    kg_redact_name(shown, sizeof shown, input);
    const char *query = detail == KG_NAME_DETAILS - 1 ? shown + strcspn(shown, "?") : "";
    int size = (int)strcspn(path, detail > 2 ? "" : detail == 1 && *path != '[' ? ":/" : "/");
    return with_dashes(kg_text_format(arena, "%.*s%s", size, path, query), "/\\:?&=*#+%[] ", arena);
}

kg_status kg_name_check(const char *name, const kg_logger *log) {
    const char *rest = name;
    while (*rest && *rest != '/' && printable_size(rest))
        rest += printable_size(rest);
    if (*name && !strchr(".-", *name) && !*rest && rest - name < KG_NAME_SIZE)
        return KG_OK;
    return kg_fail(log, KG_INVALID,
                   "'%.80s' cannot name a camera: use text that can start a file's name, with no /",
                   name);
}
