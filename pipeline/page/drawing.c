// The flags are applied to a pipeline as the command's are, and that is checked and printed. So the
// flags and the YAML agree, and neither is given unless a run would take it.
#include "pipeline/page/drawing.h"

#include "config/text.h"
#include "pipeline/draw/views.h"
#include "pipeline/graph/catalogue.h"
#include "pipeline/graph/pipeline.h"

#include <string.h>

enum { MOST_SHAPES = 256, MOST_POINTS = 256 }; // More than any stage takes.

// Each is called as its flag is.
static const struct {
    const char *kind;
    int input; // That leads to the stage with its option.
} NAMED[] = {{"zone", KG_DRAWN_ZONES}, {"line", KG_DRAWN_ZONES}, {"ignore", KG_DRAWN_OBJECTS}};

// ---- From the run ----

static const kg_vertex *producer_of(const kg_stage *stage, int input) {
    const kg_vertex *vertex = (const kg_vertex *)stage;
    return vertex->from[vertex->event_inputs + input];
}

static void add_named(json_t *shapes, const char *kind, const kg_vertex *holder) {
    const kg_stage_type *type;
    kg_option row;
    kg_option_find(holder->type->options, kg_flag_find(kind, NULL, &type)->option, &row);
    const kg_shapes *given = (const kg_shapes *)((char *)holder->stage.state + row.offset);
    for (const kg_shape *shape = given->values; shape < given->values + given->count; shape++) {
        json_t *points = json_array();
        const double *numbers = shape->numbers.values;
        for (int i = 0; i < shape->numbers.count; i += 2)
            json_array_append_new(points, json_pack("[ff]", numbers[i], numbers[i + 1]));
        json_array_append_new(
            shapes, json_pack("{ss ss so}", "kind", kind, "name", shape->name, "points", points));
    }
}

static json_t *ground_json(const kg_ground *ground) {
    json_t *points = json_array(), *places = json_array();
    for (const kg_mark *mark = ground->marks; mark < ground->marks + ground->count; mark++) {
        json_array_append_new(points, json_pack("[ff]", mark->pixel.x, mark->pixel.y));
        json_array_append_new(places, json_pack("[ff]", mark->place.x, mark->place.y));
    }
    return json_pack("{ss so so ss}", "kind", "ground", "points", points, "places", places, "unit",
                     ground->length);
}

void kg_drawing_describe(json_t *setup, const kg_stage *stage) {
    json_t *shapes = json_array();
    for (int i = 0; i < KG_COUNT(NAMED); i++)
        add_named(shapes, NAMED[i].kind, producer_of(stage, NAMED[i].input));
    if (stage->source->units.ground.count)
        json_array_append_new(shapes, ground_json(&stage->source->units.ground));
    json_object_set_new(setup, "shapes", shapes);
    const kg_input *inputs = stage->inputs;
    json_object_set_new(
        setup, "stages",
        json_sprintf("stages: {'%s': {type: source}, '%s': {type: objects}, '%s': {type: zones}}",
                     inputs[KG_DRAWN_FRAME].name, inputs[KG_DRAWN_OBJECTS].name,
                     inputs[KG_DRAWN_ZONES].name));
}

// ---- To flags ----

static const char *text_at(const json_t *shape, const char *key) {
    const char *text = json_string_value(json_object_get(shape, key));
    return text ? text : "";
}

// "X,Y", or null.
static const char *pair_text(const json_t *pairs, size_t index, kg_arena *arena) {
    double x, y;
    if (json_unpack(json_array_get(pairs, index), "[FF!]", &x, &y))
        return NULL;
    return kg_text_format(arena, "%s,%s", kg_text_of_number(arena, x, false),
                          kg_text_of_number(arena, y, false));
}

static kg_status flag_value_of(const char **value, const json_t *shape, bool is_ground,
                               kg_pipeline *pipeline) {
    kg_arena *arena = &pipeline->arena;
    const json_t *points = json_object_get(shape, "points");
    const char *name = text_at(shape, "name"), *unit = text_at(shape, "unit");
    if (!is_ground && !*name)
        return kg_fail(&pipeline->log, KG_INVALID, "every shape needs a name");
    *value = is_ground ? "" : kg_text_format(arena, "%s=", name);
    for (size_t i = 0; i < json_array_size(points); i++) {
        const char *pixel = i < MOST_POINTS ? pair_text(points, i, arena) : NULL;
        const char *place = pair_text(json_object_get(shape, "places"), i, arena);
        if (!pixel)
            return kg_fail(&pipeline->log, KG_INVALID, "a shape has too many points, or a bad one");
        if (is_ground && !place)
            return kg_fail(&pipeline->log, KG_INVALID,
                           "type where the ground's point %zu is, as x and y from any origin",
                           i + 1);
        *value = is_ground ? kg_text_format(arena, "%s%s%s=%s", *value, i ? " " : "", pixel, place)
                           : kg_text_format(arena, "%s%s%s", *value, i ? "," : "", pixel);
    }
    if (is_ground && *unit && strcmp(unit, "m") != 0)
        *value = kg_text_format(arena, "%s %s", *value, unit);
    return KG_OK;
}

// For a POSIX shell.
static const char *quoted(const char *word, kg_arena *arena) {
    static const char PLAIN[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.,=";
    static const char QUOTE[] = "'\\''";
    if (!word[strspn(word, PLAIN)] && *word != '=')
        return word;
    char *text = kg_arena_alloc(arena, strlen(word) + 1, strlen(QUOTE)), *end = text;
    if (!text)
        return "";
    for (*end++ = '\''; *word; word++)
        end = *word == '\'' ? stpcpy(end, QUOTE) : mempcpy(end, word, 1);
    *end = '\'';
    return text;
}

// A value that starts with a dash would be taken for the next flag.
static const char *with_flag(const char *flags, const char *name, const char *value,
                             kg_arena *arena) {
    return kg_text_format(arena, "%s%s--%s%c%s", flags, *flags ? " " : "", name,
                          *value == '-' ? '=' : ' ', quoted(value, arena));
}

static kg_status apply_shape(kg_pipeline *pipeline, const json_t *shape, const char **flags) {
    const char *kind = text_at(shape, "kind"), *value;
    bool is_ground = !strcmp(kind, "ground"), is_known = is_ground;
    for (int i = 0; i < KG_COUNT(NAMED); i++)
        is_known |= !strcmp(kind, NAMED[i].kind);
    if (!is_known)
        return kg_fail(&pipeline->log, KG_INVALID, "there is no such kind of shape");
    kg_status status = flag_value_of(&value, shape, is_ground, pipeline);
    if (status)
        return status;
    *flags = with_flag(*flags, kind, value, &pipeline->arena);
    return kg_pipeline_flag(pipeline, kind, value);
}

// ---- To YAML ----

// The numbers of a shape become a list, as people write them.
static void list_numbers(kg_node *stages, kg_arena *arena) {
    for (const kg_node *entry = stages->first; entry; entry = entry->next) {
        for (const kg_node *option = entry->first; option; option = option->next) {
            kg_node *list, *shape = option->kind == KG_NODE_MAP ? option->first : NULL;
            for (; shape && !kg_node_items(&list, shape, true, arena, NULL); shape = shape->next) {
                shape->kind = KG_NODE_LIST;
                shape->first = list->first;
            }
        }
    }
}

static const char *yaml_of(kg_pipeline *pipeline, const char *camera) {
    kg_arena *arena = &pipeline->arena;
    kg_node *root = kg_node_make(arena, KG_NODE_MAP, NULL), *parent = root;
    if (camera)
        parent = kg_node_add(arena, kg_node_add(arena, root, "cameras", KG_NODE_MAP, NULL), camera,
                             KG_NODE_MAP, NULL);
    list_numbers(pipeline->stages, arena);
    if (parent)
        kg_node_append(parent, pipeline->stages);
    return kg_document_print(root, arena);
}

// Planning reads every shape, and opens nothing.
static kg_status check(kg_pipeline *pipeline) {
    const char *whole;
    return kg_pipeline_print(pipeline, &whole);
}

static void keep_error(void *user, kg_log_level level, const char *message) {
    if (level == KG_LOG_ERROR)
        json_object_set_new(user, "problem", json_string(message));
}

json_t *kg_drawing_texts(const json_t *shapes, const char *stages, const char *camera) {
    if (!stages || !json_is_array(shapes) || json_array_size(shapes) > MOST_SHAPES)
        return NULL;
    json_t *texts = json_object();
    kg_pipeline *pipeline;
    if (kg_pipeline_parse(&pipeline, stages, strlen(stages), NULL, &(kg_logger){keep_error, texts}))
        return texts;
    const char *flags =
        camera && json_array_size(shapes) ? with_flag("", "for", camera, &pipeline->arena) : "";
    kg_status status = KG_OK;
    for (size_t i = 0; i < json_array_size(shapes) && !status; i++)
        status = apply_shape(pipeline, json_array_get(shapes, i), &flags);
    const char *yaml = status || check(pipeline) ? NULL : yaml_of(pipeline, camera);
    if (yaml)
        json_object_update_new(texts, json_pack("{ss ss}", "flags", flags, "yaml", yaml));
    kg_pipeline_close(&pipeline);
    return texts;
}
