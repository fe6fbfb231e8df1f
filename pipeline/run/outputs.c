#include "pipeline/run/outputs.h"

#include "config/text.h"
#include "io/data/destination.h"
#include "pipeline/run/run.h"
#include "pipeline/stages/analysis/source.h"

#include <stdio.h>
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
        if (use->use == KG_USE_WRITE_NUMBERED && use->is_derived && !use->is_recording)
            return use->path;
    return NULL;
}

// What a pipe or a caller has given is gone, if it is not kept now.
static bool can_be_read_again(const kg_vertex *source) {
    return source->paths &&
           (kg_path_is_url(source->paths->path) || kg_is_file_output(source->paths->path));
}

bool kg_can_run_again(const kg_stage *stage) {
    return can_be_read_again(((const kg_vertex *)stage)->run->graph.order[0]);
}

static bool has_other_output(const kg_graph *graph, const kg_vertex *vertex) {
    bool has_any = false;
    for (int i = 0; i < graph->running; i++)
        has_any |= graph->order[i] != vertex && graph->order[i]->stage.is_output;
    return has_any;
}

bool kg_is_only_output(const kg_stage *stage) {
    const kg_vertex *vertex = (const kg_vertex *)stage;
    return !has_other_output(&vertex->run->graph, vertex);
}

// A camera's run has more to do than to write one file.
static bool has_other_work(const kg_graph *graph, const kg_vertex *vertex) {
    return (vertex->paths && vertex->paths->is_recording) || has_other_output(graph, vertex);
}

// A single file, or a playlist with its segments, is named after the time at which the run starts.
static const char *with_clock(const char *path, kg_arena *arena) {
    char name[KG_PATH_SIZE];
    snprintf(name, sizeof name, "%s", path);
    return strstr(path, KG_CLOCK_FIELD) && kg_path_fill_clock(name)
               ? kg_text_format(arena, "%s", name)
               : path;
}

static kg_status open_merged(void *shared, const void *first, const kg_logger *log) {
    kg_destination *to = shared;
    *to = *(const kg_destination *)first;
    to->log = log;
    to->path = kg_text_format(&to->arena, "%s", to->path);
    return to->arena.failed ? kg_out_of_memory(log) : kg_destination_open(to);
}

static void close_merged(void *shared) {
    kg_destination_close(shared, KG_WROTE_ALL);
}

static bool is_merged(const kg_vertex *vertex, const char *path) {
    const char *const *merged = vertex->run->seat.merged;
    while (merged && *merged && strcmp(*merged, path) != 0)
        merged++;
    return merged && *merged;
}

static kg_status open_output(const kg_graph *graph, kg_vertex *vertex, kg_path_use *use,
                             bool overwrite) {
    kg_stage *stage = &vertex->stage;
    kg_destination *to = use->destination = kg_arena_alloc(stage->arena, 1, sizeof *to);
    if (!to)
        return kg_out_of_memory(stage->log);
    if (is_merged(vertex, use->path))
        stage->is_merged = vertex->writing.appends = true;
    bool goes_on = vertex->writing.appends || use->goes_on;
    *to = (kg_destination){.path = use->use == KG_USE_WRITE ? with_clock(use->path, stage->arena)
                                                            : use->path,
                           .pattern = pattern_of(vertex, use),
                           .piece = stage->source->start,
                           .overwrite = overwrite,
                           .appearance = goes_on ? KG_APPEARS_AT_ONCE : KG_APPEARS_IF_FREE,
                           .keeps_part = !can_be_read_again(graph->order[0]),
                           .log = stage->log};
    static const kg_shared_type MERGED = {sizeof *to, open_merged, close_merged};
    // The site opens and closes a copy of it, and this one stays idle.
    kg_status status = stage->is_merged
                           ? kg_site_share(stage->site, &MERGED, use->path, to, (void **)&to)
                           : kg_destination_open(to);
    if (!status && !use->is_derived)
        *option_holding(vertex, use->path) = kg_text_format(stage->arena, "%s", to->write_to);
    return !status && stage->arena->failed ? kg_out_of_memory(stage->log) : status;
}

kg_status kg_outputs_open(const kg_graph *graph, kg_vertex *vertex, bool overwrite) {
    bool is_live = kg_is_live(&vertex->stage);
    vertex->writing.stop = vertex->stage.stop;
    vertex->writing.appends = is_live;
    vertex->writing.outlives_full_disk = is_live && has_other_work(graph, vertex);
    for (kg_path_use *use = vertex->paths; use; use = use->next)
        use->is_derived = !option_holding(vertex, use->path);
    kg_status status = KG_OK;
    for (kg_path_use *use = vertex->paths; use && !status; use = use->next)
        if (use->use != KG_USE_READ && (!use->is_derived || use->is_recording))
            status = open_output(graph, vertex, use, overwrite);
    return status;
}

kg_status kg_numbered_name(const kg_stage *stage, char name[KG_PATH_SIZE], const char *pattern,
                           int64_t frame) {
    for (const kg_path_use *use = ((const kg_vertex *)stage)->paths; use; use = use->next)
        if (use->destination && strcmp(use->path, pattern) == 0)
            frame += use->destination->first_number;
    return kg_path_numbered(name, pattern, frame) && kg_path_fill_clock(name)
               ? KG_OK
               : kg_fail(stage->log, KG_FAILED, "%s: the name is too long", pattern);
}

bool kg_list_recordings(const kg_stage *stage, kg_path_found *found, void *user) {
    const kg_graph *graph = &((const kg_vertex *)stage)->run->graph;
    bool has_any = false;
    for (int i = 0; i < graph->running; i++) {
        for (const kg_path_use *use = graph->order[i]->paths; use; use = use->next) {
            has_any |= use->is_recording;
            if (use->is_recording)
                found(user, use->path);
        }
    }
    return has_any;
}

const char *kg_input_path(const kg_stage *stage) {
    const kg_path_use *input = ((const kg_vertex *)stage)->run->graph.order[0]->paths;
    return input ? input->path : "-";
}

void kg_outputs_tell_news(const kg_graph *graph, const kg_frame *frame) {
    kg_stage *source = &graph->order[0]->stage;
    for (int i = 1; i < graph->running; i++) {
        kg_write_policy *writing = &graph->order[i]->writing;
        if (!writing->has_news)
            continue;
        kg_record *event = kg_emit_at(source, &kg_disk_full_event, frame->number, frame->time);
        kg_record_text(event, "path", kg_event_text(source, writing->full_name));
        writing->has_news = false;
    }
}

void kg_outputs_note_started(const kg_vertex *vertex) {
    for (const kg_path_use *use = vertex->paths; use; use = use->next)
        if (use->destination)
            kg_destination_note_created(use->destination);
}

void kg_will_record(kg_stage *stage, const char *pattern, bool goes_on) {
    kg_will_write_numbered(stage, pattern);
    kg_path_use *use = ((kg_vertex *)stage)->paths;
    if (use) {
        use->is_recording = true;
        use->goes_on = goes_on || strstr(pattern, KG_CLOCK_FIELD);
    }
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
    return is_all_there_is ? KG_WROTE_ALL : has_frames ? KG_WROTE_PART : KG_WROTE_NOTHING;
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
            const char *written = kg_text_format(
                arena, "%s", to->is_drafted || !to->write_to ? to->path : to->write_to);
            kg_status closed = kg_destination_close(to, extent);
            result = closed ? closed : result;
            if (has_frames && !is_dropped && !closed)
                *names = kg_outputs_append(*names ? *names : "", written, arena);
        }
    }
    return result;
}
