#include "pipeline/batch/inputs.h"

#include "common/numbers.h"
#include "config/text.h"
#include "io/read/reader.h"
#include "io/system/network.h"
#include "pipeline/batch/names.h"
#include "pipeline/graph/cameras.h"

#include <string.h>
#include <unistd.h>

static bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

// A file's own name may have an = in it, as in year=2024/a.mp4, and so may a URL.
static kg_listed_input read_word(const char *word, const kg_node *cameras, kg_arena *arena) {
    const kg_node *camera = kg_node_find(cameras, word);
    if (camera)
        return (kg_listed_input){kg_camera_input(camera), word, .is_name_given = true};
    size_t size = strcspn(word, "=/:?@");
    const char *rest = word + size + 1;
    if (!size || word[size] != '=' || exists(word) ||
        !(kg_path_is_url(rest) || exists(rest) || !strcmp(rest, "-") ||
          kg_reader_seems_live(&(kg_reader_settings){.input = rest})))
        return (kg_listed_input){.input = word};
    return (kg_listed_input){rest, kg_text_copy(arena, word, size), .is_name_given = true};
}

static void read_inputs(kg_input_list *list, const kg_pipeline *pipeline, const char *const *words,
                        int word_count) {
    const kg_node *camera = word_count > 0 ? NULL : pipeline->cameras->first;
    for (int i = 0; i < word_count; i++)
        list->inputs[list->count++] = read_word(words[i], pipeline->cameras, &list->arena);
    for (; camera; camera = camera->next)
        list->inputs[list->count++] =
            (kg_listed_input){kg_camera_input(camera), camera->key, .is_name_given = true};
    if (!list->count)
        list->inputs[list->count++].input = kg_pipeline_named_input(pipeline);
}

static kg_input_kind kind_of(const char *input, kg_pipeline *pipeline) {
    const char *live = kg_pipeline_source_option(pipeline, "live");
    kg_reader_settings settings = {.input = input};
    if (live) // A mistake in it is reported when the pipeline is resolved.
        kg_option_parse(&(kg_option){"live", .type = KG_BOOL}, &settings.live, live,
                        &pipeline->arena, NULL);
    if (!input || !kg_reader_seems_live(&settings))
        return KG_INPUT_FILE;
    return !settings.live && kg_url_has_scheme(input, "http,https") ? KG_INPUT_UNSURE
                                                                    : KG_INPUT_CAMERA;
}

// ---- Names ----

static bool shares_name(const kg_input_list *list, const kg_listed_input *one) {
    KG_FOR_EACH_INPUT(list, other) {
        if (other != one && other->name && !other->is_redundant && !strcmp(other->name, one->name))
            return true;
    }
    return false;
}

static bool is_repeated(const kg_input_list *list, const kg_listed_input *one) {
    for (const kg_listed_input *other = list->inputs; other < one; other++)
        if (!other->is_name_given && !strcmp(other->input, one->input))
            return true;
    return false;
}

// Cameras of one make have the same path, so their names take in more of the URL until they differ.
static void derive_names(kg_input_list *list) {
    bool *is_vague = kg_arena_alloc(&list->arena, list->count, sizeof(bool));
    for (int i = 0; is_vague && i < list->count; i++) {
        kg_listed_input *each = &list->inputs[i];
        is_vague[i] = !each->name && each->kind != KG_INPUT_FILE;
        each->is_redundant = is_vague[i] && is_repeated(list, each);
    }
    for (int detail = 0; is_vague && detail < KG_NAME_DETAILS; detail++) {
        for (int i = 0; i < list->count; i++)
            if (is_vague[i])
                list->inputs[i].name = kg_name_of(list->inputs[i].input, detail, &list->arena);
        for (int i = 0; i < list->count; i++)
            is_vague[i] =
                is_vague[i] && !list->inputs[i].is_redundant && shares_name(list, &list->inputs[i]);
    }
}

static kg_status check_names(const kg_input_list *list, const kg_logger *log) {
    KG_FOR_EACH_INPUT(list, each) {
        if (each->is_name_given && kg_name_check(each->name, log))
            return KG_INVALID;
        bool must_differ = each->is_name_given || each->kind == KG_INPUT_CAMERA;
        if (must_differ && !each->is_redundant && shares_name(list, each))
            return kg_fail(log, KG_INVALID,
                           "two cameras are called '%s'; give each its own name, as in door=URL",
                           each->name);
    }
    return KG_OK;
}

static kg_status give_names(kg_input_list *list, kg_pipeline *pipeline) {
    const char *common = kg_pipeline_source_option(pipeline, "name");
    if (common && list->count > 1)
        return kg_fail(&pipeline->log, KG_INVALID,
                       "several inputs cannot all be called '%s'; name each, as in door=URL",
                       common);
    if (common && !list->inputs->name)
        *list->inputs = (kg_listed_input){list->inputs->input, common, .is_name_given = true};
    KG_FOR_EACH_INPUT(list, each) {
        each->kind = kind_of(each->input, pipeline);
    }
    derive_names(list);
    return list->arena.failed ? kg_out_of_memory(&pipeline->log)
                              : check_names(list, &pipeline->log);
}

// ---- Each camera's own stages ----

static kg_status check_edited_names(kg_input_list *list, const kg_pipeline *pipeline) {
    for (const kg_node *edits = pipeline->camera_edits->first; edits; edits = edits->next) {
        kg_guess guess = {.word = edits->key};
        KG_FOR_EACH_INPUT(list, each) {
            if (each->name)
                kg_guess_offer(&guess, each->name);
        }
        if (!guess.nearest || strcmp(guess.nearest, edits->key) != 0)
            return kg_fail(&pipeline->log, KG_INVALID, "--for: no camera is called '%s'; %s",
                           edits->key,
                           guess.nearest ? kg_guess_hint(&guess, &list->arena)
                                         : "name an input, as in door=URL");
    }
    return KG_OK;
}

kg_status kg_input_list_make(kg_input_list *list, kg_pipeline *pipeline, const char *const *words,
                             int word_count) {
    *list = (kg_input_list){0};
    size_t most = 1 + (size_t)kg_max(word_count, 0) + kg_node_count(pipeline->cameras);
    if (!(list->inputs = kg_arena_alloc(&list->arena, most, sizeof *list->inputs)))
        return kg_out_of_memory(&pipeline->log);
    read_inputs(list, pipeline, words, word_count);
    kg_status status = give_names(list, pipeline);
    if (!status)
        status = check_edited_names(list, pipeline);
    KG_FOR_EACH_INPUT(list, each) {
        if (!status && each->name)
            status = kg_pipeline_copy_camera(&each->own, pipeline, each->name);
        if (!status && each->own)
            each->kind = kind_of(each->input, each->own);
    }
    return status;
}

void kg_input_list_free(kg_input_list *list) {
    for (int i = 0; i < list->count; i++)
        kg_pipeline_close(&list->inputs[i].own);
    kg_arena_free(&list->arena);
}

kg_status kg_listed_input_apply(const kg_listed_input *listed, kg_pipeline *copy) {
    kg_status status = listed->input ? kg_pipeline_input(copy, listed->input) : KG_OK;
    // A file's receipt depends on its options, and should not on the inputs beside it.
    bool is_usual =
        !listed->name || !listed->input || !strcmp(listed->name, kg_pipeline_camera_name(copy));
    return status || is_usual ? status : kg_pipeline_flag(copy, "name", listed->name);
}
