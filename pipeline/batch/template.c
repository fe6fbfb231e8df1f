#include "pipeline/batch/template.h"

#include "config/text.h"
#include "io/system/path.h"
#include "io/system/redact.h"

#include <string.h>
#include <sys/stat.h>

typedef enum { NAME, ENDING, FOLDER, FIELDS } field;
static const char *const SPELLINGS[FIELDS] = {"{name}", "{ending}", "{folder}"};

// FIELDS if none starts here.
static field field_at(const char *text) {
    field found = 0;
    while (found < FIELDS && strncmp(text, SPELLINGS[found], strlen(SPELLINGS[found])) != 0)
        found++;
    return found;
}

bool kg_is_template(const char *text) {
    while (*text && field_at(text) == FIELDS)
        text++;
    return *text;
}

bool kg_template_is_ambiguous(const char *pattern) {
    static const char DIGITS[] = "0123456789";
    for (const char *at = pattern; *at; at++) {
        const char *after = field_at(at) < FIELDS ? strchr(at, '}') + 1 : NULL;
        after = after ? after + strspn(after, DIGITS) : "";
        if (after[0] == '%' && after[1] != '%')
            return true;
        after = *at == '%' && *++at != '%' ? strchr(at, 'd') + 1 : "";
        if (field_at(after + strspn(after, DIGITS)) < FIELDS)
            return true;
    }
    return false;
}

const char *kg_template_path_of(const char *input, kg_arena *arena) {
    char shown[KG_PATH_SIZE];
    kg_redact_name(shown, sizeof shown, input);
    bool is_url = kg_path_is_url(input) || strcmp(shown, input) != 0;
    const char *path = is_url && strstr(shown, "://") ? strstr(shown, "://") + 3 : shown;
    if (is_url && strstr(path, "***@"))
        path = strstr(path, "***@") + strlen("***@");
    size_t size = strcspn(path, is_url ? "?#*" : "");
    while (size && path[size - 1] == '/')
        size--;
    return kg_text_copy(arena, path, size);
}

// With each ".." as "__", so that it cannot lead out of the folder that it is put in.
static const char *confined(const char *folder, kg_arena *arena) {
    char *copy = (char *)kg_text_copy(arena, folder, strlen(folder));
    for (char *dots = copy; (dots = strstr(dots, "..")); dots += 2)
        if ((dots == copy || dots[-1] == '/') && (!dots[2] || dots[2] == '/'))
            dots[0] = dots[1] = '_';
    return copy;
}

static const char *value_of(field wanted, const char *input, bool leads, kg_arena *arena) {
    const char *path = kg_template_path_of(input, arena), *slash = strrchr(path, '/');
    if (wanted == FOLDER) {
        const char *folder = slash ? kg_text_copy(arena, path, slash - path) : ".";
        return leads && !kg_path_is_url(input) ? folder : confined(folder, arena);
    }
    struct stat file;
    const char *name = slash ? slash + 1 : path, *dot = kg_path_ending(name);
    if (dot == name || (!stat(input, &file) && S_ISDIR(file.st_mode)))
        dot = name + strlen(name);
    if (wanted == ENDING)
        return dot + (*dot == '.');
    name = kg_text_copy(arena, name, dot - name);
    return name[strspn(name, ".-")] ? name : "video";
}

const char *kg_template_fill(const char *template, const char *input, const char *name,
                             bool is_pattern, kg_arena *arena) {
    size_t fields = 0;
    for (const char *at = template; *at; at++)
        fields += field_at(at) < FIELDS;
    size_t longest = 2 * (strlen(input) + (name ? strlen(name) : 0) + 8);
    char *filled = kg_arena_alloc(arena, strlen(template) + fields * longest + 1, sizeof(char));
    if (!filled)
        return "";
    char *end = filled;
    for (const char *at = template; *at; at++) {
        field found = field_at(at);
        if (found == FIELDS) {
            *end++ = *at;
            continue;
        }
        const char *value =
            found == NAME && name ? name : value_of(found, input, at == template, arena);
        for (; *value; value++) {
            if (is_pattern && *value == '%')
                *end++ = '%';
            *end++ = *value;
        }
        at = strchr(at, '}');
    }
    return filled;
}
