// Option values, as a flag gives them. Whatever is accepted must print, and read back the same.
#include "config/option.h"
#include "config/text.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const char *const CHOICES[] = {"arrows", "flow", "hud", NULL};
    kg_arena arena = {0};
    for (kg_option_type type = KG_BOOL; type <= KG_TEXTS; type++) {
        const kg_option table[] = {{"value", type, .choices = CHOICES}, {0}};
        kg_numbers first = {0}, second = {0}; // The largest type of field.
        const char *text = kg_text_copy(&arena, (const char *)bytes, size);
        if (kg_option_parse(table, &first, text, &arena, NULL))
            continue;
        const char *yaml = kg_options_print(table, &first, &arena);
        kg_node *root;
        if (yaml && (kg_document_parse(&root, yaml, strlen(yaml), "", &arena, NULL) ||
                     kg_options_read(table, &second, root, &arena, NULL) ||
                     strcmp(yaml, kg_options_print(table, &second, &arena)) != 0))
            abort();
    }
    kg_arena_free(&arena);
    return 0;
}
