#include "pipeline/batch/clashes.h"

#include "config/text.h"
#include "io/read/playlist.h"
#include "pipeline/batch/template.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *key, *path; // The key is the same for any route to a file.
    int input;
    bool is_part; // Of a playlist.
    bool merges;
} name;

typedef struct {
    name *names;
    size_t count, room;
} name_list;

typedef struct {
    kg_arena arena;
    name_list read, written;
    kg_listed_input *inputs;
    const char **merged; // Has room for all that is written.
    int merged_count;
    int input;    // The one in hand.
    bool is_ours; // Its output in hand is what an earlier run made.
} survey;

// As realpath, for a file and folders that need not exist yet.
static void resolve(char key[2 * KG_PATH_SIZE], const char *path, size_t size) {
    snprintf(key, KG_PATH_SIZE, "%.*s", (int)size, size ? path : "");
    char real[KG_PATH_SIZE] = "";
    if (realpath(size ? key : *path == '/' ? "/" : ".", real) || !size) {
        snprintf(key, KG_PATH_SIZE, "%s", strcmp(real, "/") != 0 ? real : "");
        return;
    }
    const char *slash = memrchr(path, '/', size), *last = slash ? slash + 1 : path;
    size_t length = path + size - last;
    resolve(key, path, slash ? (size_t)(slash - path) : 0);
    size_t end = strlen(key);
    if (length == 2 && !strncmp(last, "..", 2) && end)
        *strrchr(key, '/') = '\0';
    else if (length > (*last == '.'))
        snprintf(key + end, 2 * KG_PATH_SIZE - end, "/%.*s", (int)length, last);
}

static void make_key(char key[2 * KG_PATH_SIZE], const char *path) {
    if (kg_is_file_output(path))
        resolve(key, path, strnlen(path, KG_PATH_SIZE - 1));
    else
        snprintf(key, KG_PATH_SIZE, "%s", path);
}

static void add(survey *all, name_list *list, const char *path, name kind) {
    if (list->count == list->room) {
        name *names = kg_arena_alloc(&all->arena, 2 * list->room + 64, sizeof *names);
        if (!names)
            return;
        if (list->count)
            memcpy(names, list->names, list->count * sizeof *names);
        *list = (name_list){names, list->count, 2 * list->room + 64};
    }
    char key[2 * KG_PATH_SIZE];
    make_key(key, path);
    list->names[list->count++] =
        (name){kg_text_format(&all->arena, "%s", key), kg_text_format(&all->arena, "%s", path),
               all->input, kind.is_part, kind.merges};
}

static void add_part(void *user, const char *path) {
    survey *all = user;
    add(all, &all->read, path, (name){.is_part = true});
}

static int compare_keys(const void *first, const void *second) {
    return strcmp(((const name *)first)->key, ((const name *)second)->key);
}

static int compare_names(const void *first, const void *second) {
    int order = compare_keys(first, second);
    return order ? order : ((const name *)first)->input - ((const name *)second)->input;
}

static void sort(name_list *list) {
    if (list->count)
        qsort(list->names, list->count, sizeof(name), compare_names);
}

static void list_inputs(survey *all, int count) {
    for (all->input = 0; all->input < count; all->input++) {
        add(all, &all->read, all->inputs[all->input].input, (name){0});
        kg_playlist_find(all->inputs[all->input].input, add_part, all);
    }
    sort(&all->read);
}

// A wildcard such as *.mp4 also finds what the last run wrote, which is no new input.
static void check_against_inputs(void *user, const char *path) {
    survey *all = user;
    char key[2 * KG_PATH_SIZE];
    make_key(key, path);
    const name *found =
        bsearch(&(name){.key = key}, all->read.names, all->read.count, sizeof(name), compare_keys);
    if (!found)
        return;
    if (!found->is_part && found->input != all->input && all->is_ours)
        all->inputs[found->input].is_redundant = true;
    else
        all->inputs[all->input].threatened = all->inputs[found->input].input;
}

static void list_outputs(survey *all) {
    const kg_listed_input *listed = &all->inputs[all->input];
    const kg_job_plan *plan = listed->plan;
    kg_arena arena = {0};
    for (int i = 0; i < plan->target_count && !(listed->name && listed->is_redundant); i++) {
        kg_receipt output = {0};
        const kg_destination *to = &output.destination;
        arena.failed |= kg_target_fill(&output, &plan->targets[i], listed, &arena) != KG_OK;
        all->is_ours = kg_receipt_vouches(&output);
        if (kg_is_file_output(to->path))
            check_against_inputs(all, to->path);
        kg_destination_find(to, check_against_inputs, all);
        if (strcmp(to->path, "/dev/null") != 0)
            add(all, &all->written, to->path,
                (name){.merges = plan->targets[i].merges && listed->kind != KG_INPUT_FILE});
        kg_receipt_release(&output);
    }
    all->arena.failed |= arena.failed;
    kg_arena_free(&arena);
}

static kg_status check_pair(survey *all, const name *one, const name *other, const kg_logger *log) {
    kg_listed_input *first = &all->inputs[one->input], *second = &all->inputs[other->input];
    const char *path = strcmp(one->path, "-") != 0 ? one->path : "standard output";
    if (first == second)
        return kg_fail(log, KG_INVALID, "two outputs would both write to %s", path);
    if (one->merges && other->merges && !strcmp(one->path, other->path)) {
        all->merged[all->merged_count++] = one->path;
        return KG_OK;
    }
    if (first->is_name_given || first->kind == KG_INPUT_CAMERA || second->is_name_given)
        return kg_fail(log, KG_INVALID,
                       "%s and %s would both write to %s; put {name} in that, for each one's name",
                       first->is_name_given ? first->name : first->input,
                       second->is_name_given ? second->name : second->input, path);
    if (strcmp(first->input, second->input) != 0 && !kg_path_same(first->input, second->input))
        return kg_fail(log, KG_INVALID,
                       "%s and %s would both write to %s; tell them apart with " KG_TEMPLATE_FIELDS
                       ", as in 'out/{folder}/{name}%s'",
                       first->input, second->input, path,
                       *kg_path_ending(one->path) ? kg_path_ending(one->path) : ".csv");
    second->is_redundant = true;
    return KG_OK;
}

static kg_status check_against_outputs(survey *all, const kg_logger *log) {
    sort(&all->written);
    kg_status status = KG_OK;
    for (size_t i = 1; i < all->written.count && !status; i++) {
        const name *one = &all->written.names[i - 1];
        if (compare_keys(one, one + 1) == 0)
            status = check_pair(all, one, one + 1, log);
    }
    return status;
}

kg_status kg_clashes_find(kg_input_list *list, const char *const **merged) {
    const kg_logger *log = &list->inputs->plan->pipeline->log;
    survey all = {.inputs = list->inputs};
    list_inputs(&all, list->count);
    for (all.input = 0; all.input < list->count && !all.arena.failed; all.input++)
        list_outputs(&all);
    all.merged = kg_arena_alloc(&list->arena, all.written.count + 1, sizeof *all.merged);
    kg_status status =
        all.arena.failed || !all.merged ? kg_out_of_memory(log) : check_against_outputs(&all, log);
    for (int i = 0; all.merged && i < all.merged_count; i++)
        all.merged[i] = kg_text_format(&list->arena, "%s", all.merged[i]);
    *merged = all.merged_count ? all.merged : NULL;
    kg_arena_free(&all.arena);
    return !status && list->arena.failed ? kg_out_of_memory(log) : status;
}
