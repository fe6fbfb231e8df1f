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
} name;

typedef struct {
    name *names;
    size_t count, room;
} name_list;

typedef struct {
    kg_arena arena;
    name_list read, written;
    kg_clash *clashes;
    const char *const *inputs;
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

static void add(survey *all, name_list *list, const char *path, bool is_part) {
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
               all->input, is_part};
}

static void add_part(void *user, const char *path) {
    survey *all = user;
    add(all, &all->read, path, true);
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
        add(all, &all->read, all->inputs[all->input], false);
        kg_playlist_find(all->inputs[all->input], add_part, all);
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
        all->clashes[found->input].is_redundant = true;
    else
        all->clashes[all->input].threatened = all->inputs[found->input];
}

static void list_outputs(survey *all, const kg_job_plan *plan) {
    kg_arena arena = {0};
    for (int i = 0; i < plan->target_count; i++) {
        kg_receipt output = {0};
        const kg_destination *to = &output.destination;
        arena.failed |= kg_target_fill(&output, plan, &plan->targets[i], all->inputs[all->input],
                                       &arena) != KG_OK;
        all->is_ours = kg_receipt_vouches(&output);
        if (kg_is_file_output(to->path))
            check_against_inputs(all, to->path);
        kg_destination_find(to, check_against_inputs, all);
        if (strcmp(to->path, "/dev/null") != 0)
            add(all, &all->written, to->path, false);
        kg_receipt_release(&output);
    }
    all->arena.failed |= arena.failed;
    kg_arena_free(&arena);
}

static kg_status check_against_outputs(survey *all, const kg_logger *log) {
    sort(&all->written);
    for (size_t i = 1; i < all->written.count; i++) {
        const name *one = &all->written.names[i - 1], *other = one + 1;
        if (compare_keys(one, other) != 0)
            continue;
        const char *first = all->inputs[one->input], *second = all->inputs[other->input];
        const char *path = strcmp(one->path, "-") != 0 ? one->path : "standard output";
        if (one->input == other->input)
            return kg_fail(log, KG_INVALID, "two outputs would both write to %s", path);
        if (strcmp(first, second) != 0 && !kg_path_same(first, second))
            return kg_fail(
                log, KG_INVALID,
                "%s and %s would both write to %s; tell them apart with " KG_TEMPLATE_FIELDS
                ", as in 'out/{folder}/{name}%s'",
                first, second, path,
                *kg_path_ending(one->path) ? kg_path_ending(one->path) : ".csv");
        all->clashes[other->input].is_redundant = true;
    }
    return KG_OK;
}

kg_status kg_clashes_find(kg_clash *clashes, const kg_job_plan *plan, const char *const *inputs,
                          int count) {
    const kg_logger *log = &plan->pipeline->log;
    survey all = {.clashes = clashes, .inputs = inputs};
    list_inputs(&all, count);
    for (all.input = 0; all.input < count && !all.arena.failed; all.input++)
        list_outputs(&all, plan);
    kg_status status = all.arena.failed ? kg_out_of_memory(log) : check_against_outputs(&all, log);
    kg_arena_free(&all.arena);
    return status;
}
