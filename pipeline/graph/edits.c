// Presets, flags and --set, each as an edit to the pipeline's document.
#include "pipeline/graph/catalogue.h"
#include "pipeline/graph/pipeline.h"

#include "config/assign.h"
#include "config/presets.h"
#include "config/text.h"

#include <string.h>

static kg_status checked(kg_pipeline *pipeline) {
    return pipeline->arena.failed ? kg_out_of_memory(&pipeline->log) : KG_OK;
}

static kg_node *put(kg_pipeline *pipeline, kg_node *map, const char *key, kg_node_kind kind,
                    const char *text, const char *origin) {
    kg_node *node = map ? kg_node_make(&pipeline->arena, kind, text) : NULL;
    if (!node)
        return NULL;
    node->key = kg_text_copy(&pipeline->arena, key, strlen(key));
    node->origin = origin;
    kg_node_put(map, node);
    return kg_node_find(map, key);
}

static kg_node *inner_map(kg_pipeline *pipeline, kg_node *map, const char *key,
                          const char *origin) {
    kg_node *inner = kg_node_find(map, key);
    return inner && inner->kind == KG_NODE_MAP ? inner
                                               : put(pipeline, map, key, KG_NODE_MAP, NULL, origin);
}

kg_status kg_pipeline_preset(kg_pipeline *pipeline, const char *name) {
    kg_node *preset;
    kg_status status = kg_preset_read(&preset, name, &pipeline->arena, &pipeline->log);
    if (status)
        return status;
    for (const kg_node *options = preset->first; options; options = options->next) {
        const kg_stage_type *type = kg_stage_type_named(options->key);
        if (type && !kg_entry_of_type(pipeline->stages, type))
            kg_entry_add(pipeline->stages, type, NULL, NULL, &pipeline->arena);
        for (kg_node *entry = pipeline->stages->first; type && entry; entry = entry->next) {
            if (kg_entry_type(entry) != type)
                continue;
            for (const kg_node *option = options->first; option; option = option->next) {
                kg_node *copy = kg_node_copy(&pipeline->arena, option);
                if (copy)
                    kg_node_put(entry, copy);
            }
        }
    }
    return checked(pipeline);
}

kg_status kg_pipeline_input(kg_pipeline *pipeline, const char *input) {
    const kg_stage_type *type = kg_stage_type_named("source");
    kg_node *entry = kg_entry_of_type(pipeline->stages, type);
    if (!entry)
        entry = kg_entry_add(pipeline->stages, type, NULL, NULL, &pipeline->arena);
    put(pipeline, entry, "input", KG_NODE_TEXT, input, "INPUT");
    return checked(pipeline);
}

static bool reads_type(kg_pipeline *pipeline, const kg_node *entry, const char *name) {
    const kg_node *from = kg_node_find(entry, "from");
    const char *usual = kg_usual_producer(kg_entry_type(entry));
    if (!from || from->kind == KG_NODE_NULL)
        return usual && !strcmp(usual, name);
    kg_node *items;
    if (kg_node_items(&items, from, true, &pipeline->arena, NULL))
        return false;
    for (const kg_node *item = items->first; item; item = item->next) {
        const kg_stage_type *type = kg_entry_type(kg_node_find(pipeline->stages, item->text));
        if (type && !strcmp(type->name, name))
            return true;
    }
    return false;
}

static bool is_target(kg_pipeline *pipeline, const kg_node *entry, const kg_stage_type *type,
                      const kg_flag *flag) {
    return kg_entry_type(entry) == type && (!flag->from || reads_type(pipeline, entry, flag->from));
}

static kg_node *add_for_flag(kg_pipeline *pipeline, const kg_stage_type *type, const kg_flag *flag,
                             const char *origin) {
    kg_arena *arena = &pipeline->arena;
    const kg_stage_type *producer_type = flag->from ? kg_stage_type_named(flag->from) : NULL;
    kg_node *producer = producer_type ? kg_entry_of_type(pipeline->stages, producer_type) : NULL;
    if (producer_type && !producer)
        producer = kg_entry_add(pipeline->stages, producer_type, NULL, NULL, arena);
    kg_node *entry = kg_entry_add(pipeline->stages, type, flag->stage, origin, arena);
    if (producer)
        kg_node_add(arena, entry, "from", KG_NODE_TEXT, producer->key);
    return entry;
}

static kg_status add_shape(kg_pipeline *pipeline, kg_node *entry, const kg_flag *flag,
                           const char *value, const char *origin) {
    const char *sign = strrchr(value, '='); // A name may have one too.
    size_t size = sign ? sign - value : 0;
    if (!size)
        return kg_fail(&pipeline->log, KG_INVALID, "%s takes %s, not '%s'", origin, flag->value,
                       value);
    const char *name = kg_text_copy(&pipeline->arena, value, size);
    kg_node *shapes = inner_map(pipeline, entry, flag->option, origin);
    const kg_node *earlier = kg_node_find(shapes, name);
    if (earlier && kg_node_is_edit(earlier))
        return kg_fail(&pipeline->log, KG_INVALID, "%s: '%s' is given twice", origin, name);
    put(pipeline, shapes, name, KG_NODE_TEXT, value + size + 1, origin);
    return KG_OK;
}

static const kg_node *given_by(const kg_node *entry, const kg_flag *flag, const char *origin) {
    const kg_node *option = flag->option ? kg_node_find(entry, flag->option) : NULL;
    return option && kg_node_is_edit(option) && !strcmp(option->origin, origin) ? option : NULL;
}

static kg_status apply_flag(kg_pipeline *pipeline, kg_node *entry, const kg_flag *flag,
                            const char *value, const char *origin) {
    kg_option row;
    if (!entry || !flag->option ||
        !kg_option_find(kg_entry_type(entry)->options, flag->option, &row))
        return KG_OK;
    if (row.type == KG_SHAPES)
        return add_shape(pipeline, entry, flag, value, origin);
    const kg_node *earlier = given_by(entry, flag, origin);
    if (row.type == KG_TEXTS) {
        kg_node *list = earlier ? kg_node_find(entry, row.name)
                                : put(pipeline, entry, row.name, KG_NODE_LIST, NULL, origin);
        kg_node_add(&pipeline->arena, list, NULL, KG_NODE_TEXT, value);
        return KG_OK;
    }
    if (earlier && row.type == KG_CHOICES)
        value = kg_text_format(&pipeline->arena, "%s,%s", earlier->text, value);
    put(pipeline, entry, row.name, KG_NODE_TEXT, value, origin);
    return KG_OK;
}

kg_status kg_pipeline_flag(kg_pipeline *pipeline, const char *name, const char *value) {
    const kg_stage_type *type;
    const kg_flag *flag = kg_flag_find(name, value, &type);
    if (!flag)
        return kg_fail(&pipeline->log, KG_INVALID, "unknown option --%s", name);
    if (flag->value && (!value || !*value))
        return kg_fail(&pipeline->log, KG_INVALID, "--%s needs %s", name, flag->value);
    const char *origin = kg_text_format(&pipeline->arena, "--%s", name);
    value = value ? value : flag->sets ? flag->sets : "true";
    bool applied = false, names_output = flag->option && (!strcmp(flag->option, "path") ||
                                                          !strcmp(flag->option, "url"));
    kg_status status = KG_OK;
    for (kg_node *entry = pipeline->stages->first; entry && !status; entry = entry->next) {
        // A path goes to one stage, so naming an output twice gives two outputs.
        if (!is_target(pipeline, entry, type, flag) ||
            (names_output && (applied || given_by(entry, flag, origin))))
            continue;
        status = apply_flag(pipeline, entry, flag, value, origin);
        applied = true;
    }
    if (!applied)
        status =
            apply_flag(pipeline, add_for_flag(pipeline, type, flag, origin), flag, value, origin);
    return status ? status : checked(pipeline);
}

void kg_pipeline_fill(kg_pipeline *pipeline, const char *name, const char *value) {
    const kg_stage_type *type;
    const kg_flag *flag = kg_flag_find(name, value, &type);
    for (kg_node *entry = pipeline->stages->first; flag && entry; entry = entry->next)
        if (is_target(pipeline, entry, type, flag) && !kg_node_find(entry, flag->option))
            put(pipeline, entry, flag->option, KG_NODE_TEXT, value, NULL);
}

// Text is taken as it is typed. Any other value may be a YAML list or map.
static kg_status assign(kg_pipeline *pipeline, kg_node *entry, const char *assignment) {
    size_t skipped = strcspn(assignment, ".") + 1;
    const char *key =
        kg_text_copy(&pipeline->arena, assignment + skipped, strcspn(assignment + skipped, "="));
    const kg_stage_type *type = kg_entry_type(entry);
    kg_option row;
    bool is_text = type && kg_option_find(type->options, key, &row) && row.type == KG_TEXT;
    return entry ? kg_node_assign(entry, assignment, skipped, is_text, &pipeline->arena,
                                  &pipeline->log)
                 : kg_out_of_memory(&pipeline->log);
}

static const char *stage_named_in(kg_pipeline *pipeline, const char *assignment) {
    return kg_text_copy(&pipeline->arena, assignment, strcspn(assignment, "."));
}

// The type that is usually called `name`, if the pipeline has no stage of it.
static const kg_stage_type *absent_type(const kg_pipeline *pipeline, const char *name) {
    const kg_stage_type *const *type = kg_stage_types;
    while (*type && strcmp(kg_usual_name(*type), name) != 0)
        type++;
    return *type && !kg_entry_of_type(pipeline->stages, *type) ? *type : NULL;
}

static bool has_flag_for(const kg_stage_type *type, const char *option, size_t size) {
    for (const kg_flag *flag = type->flags; flag && flag->name; flag++)
        if (flag->option && strlen(flag->option) == size && !strncmp(flag->option, option, size))
            return true;
    return false;
}

kg_status kg_pipeline_set(kg_pipeline *pipeline, const char *assignment) {
    size_t size = strcspn(assignment, ".=");
    if (!size || assignment[size] != '.' || !strchr(assignment, '='))
        return kg_fail(&pipeline->log, KG_INVALID, "--set takes STAGE.OPTION=VALUE, not '%s'",
                       assignment);
    const char *name = stage_named_in(pipeline, assignment), *option = assignment + size + 1;
    if (kg_node_find(pipeline->stages, name) || !strncmp(option, "type=", 5))
        return assign(pipeline, inner_map(pipeline, pipeline->stages, name, "--set"), assignment);
    // Setting what a flag sets adds the stage, as the flag does.
    const kg_stage_type *type = absent_type(pipeline, name);
    if (type && has_flag_for(type, option, strcspn(option, ".=")))
        return assign(pipeline,
                      kg_entry_add(pipeline->stages, type, NULL, "--set", &pipeline->arena),
                      assignment);
    kg_node_add(&pipeline->arena, pipeline->waiting, NULL, KG_NODE_TEXT, assignment);
    return checked(pipeline);
}

static kg_status refuse_stage(kg_pipeline *pipeline, const char *name) {
    const kg_stage_type *type = kg_stage_type_named(name);
    const kg_node *meant = type ? kg_entry_of_type(pipeline->stages, type) : NULL;
    kg_guess guess = {.word = name, .nearest = meant ? meant->key : NULL};
    for (const kg_node *entry = pipeline->stages->first; entry; entry = entry->next)
        kg_guess_offer(&guess, entry->key);
    return kg_fail(&pipeline->log, KG_INVALID, "--set: no stage is named '%s'; %s", name,
                   kg_guess_hint(&guess, &pipeline->arena));
}

static kg_status set_late(kg_pipeline *pipeline, const char *assignment) {
    const char *name = stage_named_in(pipeline, assignment);
    kg_node *entry = kg_node_find(pipeline->stages, name);
    const kg_stage_type *type = absent_type(pipeline, name);
    if (!entry && !type)
        return refuse_stage(pipeline, name);
    if (!entry && !type->product)
        return kg_fail(&pipeline->log, KG_INVALID, "--set: this run has no output '%s' to change",
                       name);
    if (!entry)
        entry = kg_entry_add(pipeline->stages, type, NULL, "--set", &pipeline->arena);
    return assign(pipeline, entry, assignment);
}

kg_status kg_pipeline_set_waiting(kg_pipeline *pipeline) {
    kg_status status = KG_OK;
    for (const kg_node *item = pipeline->waiting->first; item && !status; item = item->next)
        status = set_late(pipeline, item->text);
    *pipeline->waiting = (kg_node){.kind = KG_NODE_LIST};
    return status;
}
