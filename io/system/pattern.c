#include "io/system/path.h"

#include <glob.h>
#include <inttypes.h>
#include <libavutil/avstring.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char before[KG_PATH_SIZE], after[KG_PATH_SIZE];
    int digits;
} pattern_parts;

static bool split(pattern_parts *parts, const char *pattern) {
    if (strlen(pattern) >= KG_PATH_SIZE)
        return false;
    char *next = parts->before;
    bool numbered = false;
    for (const char *at = pattern; *at; at++) {
        if (*at != '%' || *++at == '%') {
            *next++ = *at;
            continue;
        }
        size_t length = strspn(at, "0123456789");
        if (numbered || length > 3 || at[length] != 'd')
            return false;
        parts->digits = (int)strtol(at, NULL, 10);
        numbered = true;
        at += length;
        *next = '\0';
        next = parts->after;
    }
    *next = '\0';
    return numbered;
}

static bool join(char name[KG_PATH_SIZE], const pattern_parts *parts, int64_t number) {
    return snprintf(name, KG_PATH_SIZE, "%s%0*" PRId64 "%s", parts->before, parts->digits, number,
                    parts->after) < KG_PATH_SIZE;
}

bool kg_path_is_pattern(const char *path) {
    pattern_parts parts;
    return split(&parts, path);
}

bool kg_path_numbered(char name[KG_PATH_SIZE], const char *pattern, int64_t number) {
    pattern_parts parts;
    return split(&parts, pattern) && join(name, &parts, number);
}

// `escaped` needs room for twice `length`. Gives its new end.
static char *escape(char *escaped, const char *text, size_t length, const char *special,
                    char mark) {
    for (size_t i = 0; i < length; i++) {
        if (strchr(special, text[i]))
            *escaped++ = mark;
        *escaped++ = text[i];
    }
    *escaped = '\0';
    return escaped;
}

bool kg_pattern_beside(char pattern[KG_PATH_SIZE], const char *path, const char *ending) {
    char stem[2 * KG_PATH_SIZE];
    if (strlen(path) >= KG_PATH_SIZE)
        return false;
    escape(stem, path, kg_path_ending(path) - path, "%", '%');
    return snprintf(pattern, KG_PATH_SIZE, "%s-%%06d%s", stem, ending) < KG_PATH_SIZE;
}

int64_t kg_pattern_find(const char *pattern, kg_path_found *found, void *user) {
    pattern_parts parts;
    if (!split(&parts, pattern))
        return -1;
    char wildcard[2 * KG_PATH_SIZE + 8], name[KG_PATH_SIZE];
    size_t start = strlen(parts.before);
    char *end = stpcpy(escape(wildcard, parts.before, start, "*?[\\", '\\'), "[0-9]*");
    escape(end, parts.after, strlen(parts.after), "*?[\\", '\\');

    int64_t highest = -1;
    glob_t matches = {0};
    glob(wildcard, GLOB_NOSORT, NULL, &matches);
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        const char *match = matches.gl_pathv[i];
        char digits[19]; // Too few to overflow.
        size_t length = strlen(match) - start - strlen(parts.after);
        av_strlcpy(digits, match + start, length < sizeof digits ? length + 1 : sizeof digits);
        int64_t number = strtoll(digits, NULL, 10);
        if (!join(name, &parts, number) || strcmp(name, match) != 0)
            continue;
        highest = number > highest ? number : highest;
        if (found)
            found(user, match);
    }
    globfree(&matches);
    return highest;
}
