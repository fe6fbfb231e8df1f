#include "io/system/pattern.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <libavutil/avstring.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    char before[KG_PATH_SIZE], after[KG_PATH_SIZE];
    int digits; // -1 if it has no number.
} pattern_parts;

static bool split(pattern_parts *parts, const char *pattern) {
    if (strlen(pattern) >= KG_PATH_SIZE)
        return false;
    char *next = parts->before;
    bool numbered = false;
    parts->digits = -1;
    *parts->after = '\0';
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
    return numbered || strstr(pattern, KG_CLOCK_FIELD);
}

static bool join(char name[KG_PATH_SIZE], const pattern_parts *parts, int64_t number) {
    if (parts->digits < 0)
        return av_strlcpy(name, parts->before, KG_PATH_SIZE) < KG_PATH_SIZE;
    return snprintf(name, KG_PATH_SIZE, "%s%0*" PRId64 "%s", parts->before, parts->digits, number,
                    parts->after) < KG_PATH_SIZE;
}

bool kg_path_is_pattern(const char *path) {
    pattern_parts parts;
    return split(&parts, path) && parts.digits >= 0;
}

bool kg_path_is_series(const char *path) {
    pattern_parts parts;
    return split(&parts, path);
}

// With no colon, which some file systems and players cannot take.
static const char CLOCK_FORMAT[] = "%Y-%m-%dT%H-%M-%S", CLOCK_SHAPE[] = "0000-00-00T00-00-00";

static bool replace(char text[KG_PATH_SIZE], const char *start, size_t length, const char *with) {
    char copy[KG_PATH_SIZE];
    int size =
        snprintf(copy, sizeof copy, "%.*s%s%s", (int)(start - text), text, with, start + length);
    av_strlcpy(text, copy, KG_PATH_SIZE);
    return size < KG_PATH_SIZE;
}

bool kg_path_fill_clock(char name[KG_PATH_SIZE]) {
    char unfilled[KG_PATH_SIZE], stamp[64];
    const char *field = strstr(name, KG_CLOCK_FIELD);
    struct tm now;
    if (!field)
        return true;
    size_t length =
        strftime(stamp, sizeof stamp, CLOCK_FORMAT, localtime_r(&(time_t){time(NULL)}, &now));
    av_strlcpy(unfilled, name, sizeof unfilled);
    for (int next = 2; replace(name, field, strlen(KG_CLOCK_FIELD), stamp); next++) {
        if (access(name, F_OK) != 0)
            return true;
        snprintf(stamp + length, sizeof stamp - length, "~%d", next);
        av_strlcpy(name, unfilled, KG_PATH_SIZE);
    }
    return false;
}

// Of the time that the text starts with, or 0.
static size_t clock_length(const char *text) {
    size_t length = 0;
    for (; CLOCK_SHAPE[length]; length++)
        if (CLOCK_SHAPE[length] == '0' ? !av_isdigit(text[length])
                                       : text[length] != CLOCK_SHAPE[length])
            return 0;
    bool has_count = text[length] == '~' && av_isdigit(text[length + 1]);
    return has_count ? length + 1 + strspn(text + length + 1, "0123456789") : length;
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

static int64_t plain_number_in(const pattern_parts *parts, const char *name) {
    if (parts->digits < 0)
        return strcmp(name, parts->before) == 0 ? 0 : -1;
    char digits[19], again[KG_PATH_SIZE]; // Too few digits to overflow.
    size_t start = strlen(parts->before), around = start + strlen(parts->after);
    if (strlen(name) <= around)
        return -1;
    size_t length = strlen(name) - around;
    av_strlcpy(digits, name + start, length < sizeof digits ? length + 1 : sizeof digits);
    int64_t number = av_isdigit(*digits) ? strtoll(digits, NULL, 10) : -1;
    return join(again, parts, number) && strcmp(again, name) == 0 ? number : -1;
}

static int64_t number_in(const pattern_parts *parts, const char *name) {
    if (!strstr(parts->before, KG_CLOCK_FIELD) && !strstr(parts->after, KG_CLOCK_FIELD))
        return plain_number_in(parts, name);
    char unfilled[KG_PATH_SIZE];
    int64_t number = -1;
    for (const char *at = name; *at && number < 0; at++) {
        size_t length = clock_length(at);
        if (length && av_strlcpy(unfilled, name, sizeof unfilled) < sizeof unfilled &&
            replace(unfilled, unfilled + (at - name), length, KG_CLOCK_FIELD))
            number = plain_number_in(parts, unfilled);
    }
    return number;
}

int64_t kg_pattern_number(const char *pattern, const char *name) {
    pattern_parts parts;
    return split(&parts, pattern) ? number_in(&parts, name) : -1;
}

int64_t kg_pattern_find(const char *pattern, kg_path_found *found, void *user) {
    pattern_parts parts = {0};
    if (!split(&parts, pattern))
        return -1;
    char wildcard[2 * KG_PATH_SIZE + 8];
    size_t start = strlen(parts.before);
    char *end = stpcpy(escape(wildcard, parts.before, start, "*?[\\", '\\'),
                       parts.digits < 0 ? "" : "[0-9]*");
    escape(end, parts.after, strlen(parts.after), "*?[\\", '\\');
    char *clock = strstr(wildcard, KG_CLOCK_FIELD);
    if (clock)
        memcpy(clock, "[0-9]?*",
               strlen(KG_CLOCK_FIELD)); // NOLINT(bugprone-not-null-terminated-result)

    int64_t highest = -1;
    glob_t matches = {0};
    glob(wildcard, GLOB_NOSORT, NULL, &matches);
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        const char *match = matches.gl_pathv[i];
        int64_t number = number_in(&parts, match);
        highest = number > highest ? number : highest;
        if (found && number >= 0)
            found(user, match);
    }
    globfree(&matches);
    return highest;
}

kg_status kg_pattern_check_form(const char *pattern, const kg_logger *log) {
    char name[KG_PATH_SIZE];
    if (!kg_path_numbered(name, pattern, 0))
        return kg_fail(log, KG_INVALID, "%s needs one %%d or %%06d, for the number", pattern);
    if (kg_path_is_url(pattern))
        return kg_fail(log, KG_INVALID, "numbered files cannot be written to a URL");
    const char *own = av_basename(pattern), *clock = strstr(pattern, KG_CLOCK_FIELD);
    if (kg_path_is_pattern(pattern) && !kg_path_is_pattern(own))
        return kg_fail(log, KG_INVALID, "%s needs its number in the file's name, not a folder's",
                       pattern);
    if (clock && (clock < own || strstr(clock + 1, KG_CLOCK_FIELD)))
        return kg_fail(log, KG_INVALID,
                       "%s may have one " KG_CLOCK_FIELD ", in the file's own name", pattern);
    return KG_OK;
}

static void keep_name(void *name, const char *found) {
    av_strlcpy(name, found, KG_PATH_SIZE);
}

// Shortens `name` to the outermost folder that would have to be made for it, if any would.
static void find_first_missing(char *name) {
    for (char *slash = strchr(name + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (access(name, F_OK) != 0 && errno == ENOENT)
            return;
        *slash = '/';
    }
}

kg_status kg_pattern_check(const char *pattern, bool overwrite, const kg_logger *log) {
    char name[KG_PATH_SIZE];
    kg_status status = kg_pattern_check_form(pattern, log);
    if (status)
        return status;
    if (kg_pattern_find(pattern, keep_name, name) < 0 && kg_path_numbered(name, pattern, 0))
        find_first_missing(name);
    return kg_path_check(name, overwrite || strstr(pattern, KG_CLOCK_FIELD), log);
}
