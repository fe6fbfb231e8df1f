#include "pipeline/run/paths.h"

#include "io/read/playlist.h"
#include "io/system/pattern.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FOR_EACH_PATH(graph, use)                                                                  \
    for (int use##_vertex = 0; use##_vertex < (graph)->running; use##_vertex++)                    \
        for (kg_path_use * (use) = (graph)->order[use##_vertex]->paths; (use); (use) = (use)->next)

// Standard input and output may have been redirected to files.
static const char *file_behind(const kg_path_use *use) {
    if (strcmp(use->path, "-") != 0)
        return use->path;
    return use->use == KG_USE_READ ? "/dev/stdin" : "/dev/stdout";
}

static bool pattern_names(const char *pattern, const char *path) {
    char name[KG_PATH_SIZE], number[19];
    for (const char *digits = path; *digits; digits++) {
        for (size_t size = 1; size < sizeof number && isdigit((unsigned char)digits[size - 1]);
             size++) {
            memcpy(number, digits, size);
            number[size] = 0;
            if (kg_path_numbered(name, pattern, strtoll(number, NULL, 10)) &&
                kg_path_same(name, path))
                return true;
        }
    }
    return false;
}

static bool is_numbered(const kg_path_use *use) {
    return use->use == KG_USE_WRITE_NUMBERED ||
           (use->use == KG_USE_READ && kg_path_is_pattern(use->path) && access(use->path, F_OK));
}

static bool covers(const kg_path_use *numbered, const kg_path_use *other) {
    if (!is_numbered(numbered))
        return false;
    char name[KG_PATH_SIZE];
    if (!is_numbered(other))
        return pattern_names(numbered->path, other->path) ||
               (realpath(file_behind(other), name) && pattern_names(numbered->path, name));
    return kg_path_numbered(name, other->path, 1) && pattern_names(numbered->path, name);
}

// A picture written into a folder of frames would replace a frame, or become one.
static bool adds_picture_to(const kg_path_use *output, const char *folder) {
    return kg_path_ends_with(output->path, ".png") && kg_path_is_in(output->path, folder);
}

static kg_status check_pair(const kg_path_use *output, const kg_path_use *other,
                            const kg_logger *log) {
    bool reading = other->use == KG_USE_READ;
    bool shared = kg_path_same(file_behind(output), file_behind(other)) || covers(output, other) ||
                  covers(other, output);
    if (reading && shared)
        return kg_fail(log, KG_INVALID, "%s is an input, and is never overwritten", other->path);
    if (reading && adds_picture_to(output, other->path))
        return kg_fail(log, KG_INVALID,
                       "%s would be among the input's pictures; write it elsewhere", output->path);
    bool same_name = !strcmp(output->path, other->path) && strcmp(other->path, "/dev/null") != 0;
    if (!reading && (shared || same_name))
        return kg_fail(log, KG_INVALID, "two outputs would both write to %s",
                       strcmp(other->path, "-") ? other->path : "standard output");
    return KG_OK;
}

typedef struct {
    const kg_graph *graph;
    kg_status status;
} part_check;

static void check_part(void *user, const char *part) {
    part_check *check = user;
    FOR_EACH_PATH(check->graph, use) {
        if (!check->status && use->use != KG_USE_READ)
            check->status = check_pair(use, &(kg_path_use){.path = part}, check->graph->log);
    }
}

static kg_status check_parts(const kg_graph *graph, const char *input) {
    part_check check = {graph, KG_OK};
    kg_playlist_find(input, check_part, &check);
    return check.status;
}

static kg_status check_sharing(const kg_graph *graph, const kg_path_use *output,
                               const char *document) {
    kg_status status =
        document ? check_pair(output, &(kg_path_use){.path = document}, graph->log) : KG_OK;
    FOR_EACH_PATH(graph, other) {
        if (!status && other != output)
            status = check_pair(output, other, graph->log);
    }
    return status;
}

kg_status kg_paths_check_clashes(const kg_graph *graph, const char *document) {
    kg_status status = KG_OK;
    FOR_EACH_PATH(graph, use) {
        if (!status)
            status = use->use == KG_USE_READ ? check_parts(graph, use->path)
                                             : check_sharing(graph, use, document);
    }
    return status;
}

kg_status kg_paths_check_outputs(const kg_graph *graph, bool overwrite) {
    kg_status status = KG_OK;
    FOR_EACH_PATH(graph, use) {
        bool numbered = use->use == KG_USE_WRITE_NUMBERED;
        if (!status && use->use != KG_USE_READ)
            status = (numbered ? kg_pattern_check
                               : kg_path_check)(use->path, overwrite || use->goes_on, graph->log);
    }
    return status;
}
