#include "pipeline/analysis/sequence_file.h"

#include "common/numbers.h"
#include "config/option.h"

#include <string.h>

typedef struct {
    int kind, size;
    kg_pairing pairs;
    float saturation;
    bool normalise;
} usage;

// Shifts and rotations are patches of photos, at their own scale.
enum { SHIFTS, ROTATIONS, BALLS, CLIPS };
static const char *const KINDS[] = {"shifts", "rotations", "balls", "clips", NULL};
static const char *const PAIRINGS[] = {"frames", "changes", NULL};

static const struct {
    const char *group;
    kg_option row;
} SETTINGS[] = {{"data", {KG_OPTION(usage, kind, KG_CHOICE), .choices = KINDS}},
                {"data", {KG_OPTION(usage, size, KG_INT), .min = 2, .max = 256}},
                {"whitening", {KG_OPTION(usage, normalise, KG_BOOL)}},
                {NULL, {KG_OPTION(usage, pairs, KG_CHOICE), .choices = PAIRINGS}},
                {NULL, {KG_OPTION(usage, saturation, KG_FLOAT), .max = 100}}};

static kg_status read_usage(usage *use, const kg_model_file *file, kg_arena *arena,
                            const kg_logger *log) {
    const char *recipe = kg_model_file_recipe(file), *name = kg_model_file_name(file);
    kg_node *root = NULL;
    if (kg_document_parse(&root, recipe, strlen(recipe), name, arena, log))
        return KG_FAILED;
    for (int i = 0; i < KG_COUNT(SETTINGS); i++) {
        const kg_option *row = &SETTINGS[i].row;
        const kg_node *node = kg_node_find(
            SETTINGS[i].group ? kg_node_find(root, SETTINGS[i].group) : root, row->name);
        if (!node || node->kind != KG_NODE_TEXT ||
            kg_option_parse(row, (char *)use + row->offset, node->text, arena, NULL))
            return kg_fail(log, KG_FAILED, "%s: its recipe has no valid '%s'", name, row->name);
    }
    return KG_OK;
}

kg_status kg_sequence_file_read(kg_video_sequence_model *model, const kg_model_file *file,
                                kg_arena *arena, const kg_logger *log) {
    usage use = {0};
    kg_status status = read_usage(&use, file, arena, log);
    if (status)
        return status;
    if (!kg_multiply_reserve())
        return kg_out_of_memory(log);
    *model = (kg_video_sequence_model){{.pairs = use.pairs,
                                        .normalise = use.normalise,
                                        .saturation = use.saturation,
                                        .multiply = kg_multiply_exactly},
                                       use.kind >= BALLS ? use.size : 0};
    return kg_sequence_model_read(&model->model, file, arena, log);
}
