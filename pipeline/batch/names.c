#include "pipeline/batch/names.h"

#include "config/text.h"
#include "io/system/path.h"
#include "io/system/redact.h"
#include "pipeline/batch/template.h"
#include "pipeline/run/site.h"

#include <libavutil/avstring.h>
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

const char *kg_name_of(const char *input, int detail, kg_arena *arena) {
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
