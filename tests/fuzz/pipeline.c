// A pipeline's YAML, then edits to it, each after a zero byte: "a.b=c" or "-flag=value". Nothing is
// run. A refusal must be one message, and whatever is printed must be accepted again.
#include "pipeline/graph/pipeline.h"

#include "config/text.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void count_error(void *user, kg_log_level level, const char *message) {
    (void)message;
    *(int *)user += level == KG_LOG_ERROR;
}

static kg_status edit(kg_pipeline *pipeline, const char *text, kg_arena *arena) {
    if (*text != '-')
        return kg_pipeline_set(pipeline, text);
    size_t size = strcspn(++text, "=");
    return kg_pipeline_flag(pipeline, kg_text_copy(arena, text, size),
                            text[size] ? text + size + 1 : NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    int errors = 0;
    const kg_logger log = {count_error, &errors};
    kg_arena arena = {0};
    const char *text = kg_text_copy(&arena, (const char *)bytes, size), *yaml = "";
    kg_pipeline *pipeline, *again = NULL;
    kg_status status = kg_pipeline_parse(&pipeline, text, strlen(text), "fuzz", &log);
    for (size_t at = strlen(text) + 1; at < size && !status; at += strlen(text + at) + 1)
        status = edit(pipeline, text + at, &arena);
    if (!status)
        status = kg_pipeline_print(pipeline, &yaml);
    if (errors != (status != KG_OK))
        abort();
    if (!status && (kg_pipeline_parse(&again, yaml, strlen(yaml), "printed", NULL) ||
                    kg_pipeline_print(again, &yaml)))
        abort();
    kg_pipeline_close(&again);
    kg_pipeline_close(&pipeline);
    kg_arena_free(&arena);
    return 0;
}
