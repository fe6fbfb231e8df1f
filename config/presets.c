#include "config/presets.h"

#include "config/option.h"

#include <string.h>

extern const unsigned char kg_preset_base[], kg_preset_fast[], kg_preset_balanced[],
    kg_preset_accurate[];

const char *const kg_preset_names[] = {"fast", "balanced", "accurate", NULL};
static const unsigned char *const TEXTS[] = {kg_preset_fast, kg_preset_balanced,
                                             kg_preset_accurate};

static kg_status parse(kg_node **root, const unsigned char *bytes, const char *origin,
                       kg_arena *arena, const kg_logger *log) {
    const char *text = (const char *)bytes;
    return kg_document_parse(root, text, strlen(text), origin, arena, log);
}

kg_status kg_base_read(kg_node **root, kg_arena *arena, const kg_logger *log) {
    return parse(root, kg_preset_base, "built-in pipeline", arena, log);
}

kg_status kg_preset_read(kg_node **root, const char *name, kg_arena *arena, const kg_logger *log) {
    const kg_option row = {.name = "preset", .type = KG_CHOICE, .choices = kg_preset_names};
    int index = 0;
    kg_status status = kg_option_parse(&row, &index, name, arena, log);
    return status ? status : parse(root, TEXTS[index], "preset", arena, log);
}
