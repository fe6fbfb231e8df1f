#include "pipeline/graph/cameras.h"

#include "config/text.h"
#include "pipeline/graph/catalogue.h"

#include <string.h>

// ---- Reading ----

const char *kg_camera_input(const kg_node *camera) {
    const kg_node *input = camera->kind == KG_NODE_MAP ? kg_node_find(camera, "input") : camera;
    return input && input->kind == KG_NODE_TEXT && *input->text ? input->text : NULL;
}

static kg_status check_camera(const kg_node *camera, const kg_logger *log) {
    for (const kg_node *key = camera->kind == KG_NODE_MAP ? camera->first : NULL; key;
         key = key->next)
        if (strcmp(key->key, "input") != 0 &&
            (strcmp(key->key, "stages") != 0 || key->kind != KG_NODE_MAP))
            return kg_node_fail(key, log,
                                "a camera has an 'input', and may have 'stages' with lines of "
                                "'STAGE: {OPTION: VALUE}'; not this '%.200s'",
                                key->key);
    const kg_node *stages = kg_node_find(camera, "stages");
    for (const kg_node *entry = stages ? stages->first : NULL; entry; entry = entry->next)
        if (entry->kind != KG_NODE_MAP)
            return kg_node_fail(entry, log, "expected '%.200s: {OPTION: VALUE}'", entry->key);
    return kg_camera_input(camera)
               ? KG_OK
               : kg_node_fail(camera, log, "the camera '%.200s' has no input", camera->key);
}

kg_status kg_cameras_check(const kg_node *cameras, const kg_logger *log) {
    if (cameras->kind != KG_NODE_MAP || !cameras->first)
        return kg_node_fail(cameras, log, "expected lines of 'NAME: INPUT' under 'cameras:'");
    kg_status status = KG_OK;
    for (const kg_node *camera = cameras->first; camera && !status; camera = camera->next)
        status = check_camera(camera, log);
    return status;
}

// ---- One camera's pipeline ----

kg_status kg_pipeline_flag_for(kg_pipeline *pipeline, const char *camera, const char *name,
                               const char *value) {
    kg_arena *arena = &pipeline->arena;
    kg_node *edits = kg_node_find(pipeline->camera_edits, camera);
    if (!edits)
        edits = kg_node_add(arena, pipeline->camera_edits, camera, KG_NODE_LIST, NULL);
    return kg_node_add(arena, edits, name, value ? KG_NODE_TEXT : KG_NODE_NULL, value)
               ? KG_OK
               : kg_out_of_memory(&pipeline->log);
}

static kg_status apply_edit(kg_pipeline *copy, const kg_node *edit) {
    if (!strcmp(edit->key, "preset"))
        return kg_pipeline_preset(copy, edit->text);
    if (!strcmp(edit->key, "set"))
        return kg_pipeline_set(copy, edit->text);
    return kg_pipeline_flag(copy, edit->key, edit->kind == KG_NODE_TEXT ? edit->text : NULL);
}

// A stage that the others lack needs no `type` if it has that type's usual name.
static void lay_over(kg_pipeline *copy, const kg_node *own) {
    kg_node *entry = kg_node_find(copy->stages, own->key);
    if (entry && entry->kind == KG_NODE_MAP) {
        for (const kg_node *option = own->first; option; option = option->next) {
            kg_node *value = kg_node_copy(&copy->arena, option);
            if (value)
                kg_node_put(entry, value);
        }
        return;
    }
    if (!(entry = kg_node_copy(&copy->arena, own)))
        return;
    kg_node_put(copy->stages, entry);
    for (const kg_stage_type *const *type = kg_stage_types; *type; type++)
        if (!kg_node_find(entry, "type") && !strcmp(kg_usual_name(*type), own->key))
            kg_node_add(&copy->arena, entry, "type", KG_NODE_TEXT, (*type)->name);
}

kg_status kg_pipeline_copy_camera(kg_pipeline **handle, const kg_pipeline *pipeline,
                                  const char *name) {
    *handle = NULL;
    const kg_node *edits = kg_node_find(pipeline->camera_edits, name);
    if (!edits && !kg_node_find(kg_node_find(pipeline->cameras, name), "stages"))
        return KG_OK;
    kg_status status = kg_pipeline_copy(handle, pipeline);
    if (status)
        return status;
    kg_pipeline *copy = *handle;
    const kg_node *stages = kg_node_find(kg_node_find(copy->cameras, name), "stages");
    for (const kg_node *own = stages ? stages->first : NULL; own; own = own->next)
        lay_over(copy, own);
    status = copy->arena.failed ? kg_out_of_memory(&copy->log) : KG_OK;
    for (const kg_node *edit = edits ? edits->first : NULL; edit && !status; edit = edit->next)
        status = apply_edit(copy, edit);
    return status;
}

// ---- Printing ----

static bool is_same_text(const char *one, const char *other) {
    return !strcmp(one ? one : "", other ? other : "");
}

static bool is_same(const kg_node *one, const kg_node *other) {
    if (!one || !other || one->kind != other->kind || !is_same_text(one->key, other->key) ||
        !is_same_text(one->text, other->text))
        return false;
    for (one = one->first, other = other->first; is_same(one, other); one = one->next)
        other = other->next;
    return !one && !other;
}

static kg_node *entry_of(const kg_node *camera, const char *stage) {
    return kg_node_find(kg_node_find(camera, "stages"), stage);
}

static bool is_common(const kg_node *cameras, const char *stage, const kg_node *option) {
    for (const kg_node *camera = cameras->first; camera; camera = camera->next)
        if (!is_same(option, kg_node_find(entry_of(camera, stage), option->key)))
            return false;
    return true;
}

static void keep_own(kg_node *camera, const kg_node *common) {
    kg_node *stages = kg_node_find(camera, "stages");
    for (const kg_node *shared = common->first; shared; shared = shared->next) {
        kg_node *entry = kg_node_find(stages, shared->key);
        for (const kg_node *option = shared->first; option; option = option->next)
            kg_node_remove(entry, option->key);
        if (!entry->first)
            kg_node_remove(stages, shared->key);
    }
    if (stages->first)
        return;
    camera->text = kg_camera_input(camera);
    camera->kind = KG_NODE_TEXT;
    camera->first = camera->last = NULL;
}

void kg_cameras_factor(kg_node *cameras, kg_node *common, kg_arena *arena) {
    for (const kg_node *entry = kg_node_find(cameras->first, "stages")->first; entry;
         entry = entry->next) {
        if (!is_common(cameras, entry->key, kg_node_find(entry, "type")))
            continue;
        kg_node *shared = kg_node_add(arena, common, entry->key, KG_NODE_MAP, NULL);
        for (const kg_node *option = entry->first; shared && option; option = option->next) {
            kg_node *copy =
                is_common(cameras, entry->key, option) ? kg_node_copy(arena, option) : NULL;
            if (copy)
                kg_node_append(shared, copy);
        }
    }
    for (kg_node *camera = cameras->first; camera; camera = camera->next)
        keep_own(camera, common);
}
