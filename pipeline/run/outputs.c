#include "pipeline/run/outputs.h"

#include "config/text.h"
#include "io/data/destination.h"

#include <string.h>

// Null if the name is derived from another, as that of a playlist's segments is.
static const char **option_holding(const kg_vertex *vertex, const char *path) {
    kg_option row;
    for (int i = 0; kg_option_at(vertex->type->options, i, &row); i++) {
        const char **text = (const char **)((char *)vertex->stage.state + row.offset);
        if (row.type == KG_TEXT && *text && strcmp(*text, path) == 0)
            return text;
    }
    return NULL;
}

static const char *pattern_of(const kg_vertex *vertex, const kg_path_use *output) {
    if (output->use == KG_USE_WRITE_NUMBERED)
        return output->path;
    for (const kg_path_use *use = vertex->paths; use; use = use->next)
        if (use->use == KG_USE_WRITE_NUMBERED && use->is_derived)
            return use->path;
    return NULL;
}

// What a pipe or a caller has given is gone, if it is not kept now.
static bool can_be_read_again(const kg_vertex *source) {
    return source->paths &&
           (kg_path_is_url(source->paths->path) || kg_is_file_output(source->paths->path));
}

kg_status kg_outputs_open(const kg_graph *graph, kg_vertex *vertex, bool overwrite) {
    kg_stage *stage = &vertex->stage;
    // With no size yet, the source is waiting for a camera that is down.
    bool is_live = stage->source->live || !stage->source->width;
    for (kg_path_use *use = vertex->paths; use; use = use->next)
        use->is_derived = !option_holding(vertex, use->path);
    for (kg_path_use *use = vertex->paths; use; use = use->next) {
        if (use->use == KG_USE_READ || use->is_derived)
            continue;
        kg_destination *to = use->destination = kg_arena_alloc(stage->arena, 1, sizeof *to);
        if (!to)
            return kg_out_of_memory(stage->log);
        *to = (kg_destination){.path = use->path,
                               .pattern = pattern_of(vertex, use),
                               .piece = stage->source->start,
                               .overwrite = overwrite,
                               .appearance = is_live ? KG_APPEARS_AT_ONCE : KG_APPEARS_IF_FREE,
                               .keeps_part = !can_be_read_again(graph->order[0]),
                               .log = stage->log};
        kg_status status = kg_destination_open(to);
        if (status)
            return status;
        *option_holding(vertex, use->path) = kg_text_format(stage->arena, "%s", to->write_to);
    }
    return KG_OK;
}

kg_status kg_numbered_name(const kg_stage *stage, char name[KG_PATH_SIZE], const char *pattern,
                           int64_t frame) {
    return kg_path_numbered(name, pattern, frame)
               ? KG_OK
               : kg_fail(stage->log, KG_FAILED, "%s: the name is too long", pattern);
}

void kg_outputs_note_started(const kg_vertex *vertex) {
    for (const kg_path_use *use = vertex->paths; use; use = use->next)
        if (use->destination)
            kg_destination_note_created(use->destination);
}

const char *kg_outputs_append(const char *names, const char *path, kg_arena *arena) {
    char shown[KG_PATH_SIZE];
    kg_output_name(shown, path);
    return strcmp(path, "-") != 0
               ? kg_text_format(arena, "%s%s%s", names, *names ? ", " : "", shown)
               : names;
}

static kg_extent extent_of(const kg_destination *to, kg_status status, bool has_frames) {
    if (status == KG_OK || status == KG_INCOMPLETE)
        return KG_WROTE_ALL;
    bool is_all_there_is = status == KG_INTERRUPTED && to->appearance == KG_APPEARS_AT_ONCE;
    return !has_frames ? KG_WROTE_NOTHING : is_all_there_is ? KG_WROTE_ALL : KG_WROTE_PART;
}

kg_status kg_outputs_close(kg_graph *graph, kg_status status, bool has_frames, const char **names,
                           kg_arena *arena) {
    kg_status result = status;
    for (int i = 0; i < graph->running; i++) {
        for (kg_path_use *use = graph->order[i]->paths; use; use = use->next) {
            kg_destination *to = use->destination;
            if (!to)
                continue;
            use->destination = NULL;
            kg_extent extent = extent_of(to, status, has_frames);
            bool is_dropped = to->is_drafted && extent == KG_WROTE_PART;
            if (is_dropped && status == KG_INTERRUPTED && (!to->keeps_part || to->pattern))
                kg_log(graph->log, KG_LOG_WARNING, "%s is as it was, since the run did not finish",
                       to->path);
            kg_status closed = kg_destination_close(to, extent);
            result = closed ? closed : result;
            if (has_frames && !is_dropped && !closed)
                *names = kg_outputs_append(*names ? *names : "", to->path, arena);
        }
    }
    return result;
}
