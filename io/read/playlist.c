// FFmpeg names a playlist's parts only as it comes to read them, and never those of DASH or of a
// list to concatenate. They are needed before any output is created. For 30 segments and 16 MB,
// this scan takes 0.4 ms of CPU and a pass through the demuxer 22 ms, which grows with the bytes.
#include "io/read/playlist.h"

#include <glob.h>
#include <libavutil/avstring.h>
#include <libavutil/bprint.h>
#include <libavutil/mem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_OUTER_LISTS = 4, HEAD_SIZE = 1024 };

typedef struct playlist {
    kg_path_found *found;
    void *user;
    const struct playlist *outer;
    const char *path;
    char base[KG_PATH_SIZE]; // What a relative name follows.
} playlist;

static void search(playlist *list);

static void set_base(playlist *list) {
    const char *slash = strrchr(list->path, '/');
    snprintf(list->base, sizeof list->base, "%.*s", slash ? (int)(slash + 1 - list->path) : 0,
             list->path);
}

static bool resolve(const playlist *list, const char *name, char path[KG_PATH_SIZE]) {
    av_strstart(name, "file:", &name);
    return snprintf(path, KG_PATH_SIZE, "%s%s", *name == '/' ? "" : list->base, name) <
           KG_PATH_SIZE;
}

static void add(const playlist *list, const char *name) {
    char path[KG_PATH_SIZE];
    if (!resolve(list, name, path))
        return;
    list->found(list->user, path);
    search(&(playlist){list->found, list->user, list, path, ""});
}

static void read_hls(playlist *list, char *line) {
    char *uri = strstr(line, "URI=\"");
    if (*line == '#' && !uri)
        return;
    char *name = *line == '#' ? uri + strlen("URI=\"") : line;
    name[strcspn(name, *line == '#' ? "\"" : "\r\n")] = '\0';
    if (*name)
        add(list, name);
}

// Null unless the line names a file. Free it with av_free.
static char *concat_entry(const char *line) {
    const char *rest = line + strspn(line, " \t");
    return av_strstart(rest, "file", &rest) && av_isspace(*rest) ? av_get_token(&rest, " \t\r\n")
                                                                 : NULL;
}

static void read_concat(playlist *list, char *line) {
    char *name = concat_entry(line);
    if (name)
        add(list, name);
    av_free(name);
}

// Each $Field$ may stand for anything.
static void add_template(const playlist *list, const char *template) {
    AVBPrint wildcard;
    av_bprint_init(&wildcard, 0, AV_BPRINT_SIZE_UNLIMITED);
    av_bprint_escape(&wildcard, *template == '/' ? "" : list->base, "*?[", AV_ESCAPE_MODE_BACKSLASH,
                     0);
    for (bool in_field = false; *template && !strchr("\"'", *template); template ++) {
        in_field ^= *template == '$';
        if (!in_field)
            av_bprintf(&wildcard, *template == '$' ? "*" : "\\%c", *template);
    }
    glob_t matches = {0};
    glob(wildcard.str, 0, NULL, &matches);
    for (size_t i = 0; i < matches.gl_pathc; i++)
        list->found(list->user, matches.gl_pathv[i]);
    globfree(&matches);
    av_bprint_finalize(&wildcard, NULL);
}

// `element` runs from one '<' to the next.
static void read_dash(playlist *list, char *element) {
    static const char *const attributes[] = {"media=", "initialization=", "sourceURL=", NULL};
    for (const char *const *name = attributes; *name; name++) {
        const char *value = strstr(element, *name);
        if (value && value[strlen(*name)])
            add_template(list, value + strlen(*name) + 1);
    }
    char *url = av_strstart(element, "BaseURL", NULL) ? strchr(element, '>') : NULL;
    if (!url++)
        return;
    url[strcspn(url, "<")] = '\0';
    if (kg_path_ends_with(url, "/"))
        av_strlcat(list->base, url, sizeof list->base);
    else
        add(list, url);
}

static bool is_endless(const playlist *list) {
    int depth = 0;
    for (const playlist *outer = list->outer; outer; outer = outer->outer)
        if (++depth > MOST_OUTER_LISTS || kg_path_same(outer->path, list->path))
            return true;
    return false;
}

static void search(playlist *list) {
    struct stat status;
    bool is_file = !stat(list->path, &status) && S_ISREG(status.st_mode) && !is_endless(list);
    FILE *file = is_file ? fopen(list->path, "re") : NULL;
    if (!file)
        return;
    char head[HEAD_SIZE] = "";
    head[fread(head, 1, sizeof head - 1, file)] = '\0';
    rewind(file);
    void (*read_part)(playlist *, char *) = av_strstart(head, "#EXTM3U", NULL)    ? read_hls
                                            : av_strstart(head, "ffconcat", NULL) ? read_concat
                                            : strstr(head, "<MPD")                ? read_dash
                                                                                  : NULL;
    set_base(list);
    char *part = NULL;
    for (size_t room = 0;
         read_part && getdelim(&part, &room, read_part == read_dash ? '<' : '\n', file) > 0;)
        read_part(list, part);
    free(part);
    fclose(file);
}

void kg_playlist_find(const char *path, kg_path_found *found, void *user) {
    search(&(playlist){found, user, .path = path});
}

int kg_playlist_drop_absent(const char *path, char *text, AVBPrint *kept) {
    playlist list = {.path = path};
    set_base(&list);
    int count = 0;
    bool is_absent = false; // The lines after an entry's first belong to it too.
    for (char *line; (line = strsep(&text, "\n"));) {
        char *name = concat_entry(line), entry[KG_PATH_SIZE];
        struct stat status;
        if (name) {
            is_absent = !kg_path_is_url(name) && resolve(&list, name, entry) &&
                        (stat(entry, &status) != 0 || status.st_size == 0);
            count += is_absent;
        }
        av_free(name);
        if (!is_absent)
            av_bprintf(kept, "%s\n", line);
    }
    return count;
}
