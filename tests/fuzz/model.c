// Model files. Random bytes would seldom get past the header, so an input that starts with { is a
// header alone, and is tried over the data of each built-in model.
#include "models/prediction/model.h"
#include "models/core/model_file.h"
#include "models/velocity/model.h"

#include <stdint.h>
#include <string.h>

extern const unsigned char kg_builtin_cfgrbm[], kg_builtin_hgae[];
extern const size_t kg_builtin_cfgrbm_size, kg_builtin_hgae_size;

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void load(const void *bytes, size_t size) {
    kg_model_file *file;
    if (kg_model_file_parse(&file, bytes, size, "fuzz", NULL))
        return;
    kg_velocity_model velocity = {0};
    kg_velocity_model_read(&velocity, file, NULL);
    kg_velocity_model_free(&velocity);
    kg_arena arena = {0};
    kg_predictor_model predictor;
    kg_predictor_model_read(&predictor, file, &arena, NULL);
    kg_arena_free(&arena);
    kg_model_file_close(&file);
}

static void load_over(const uint8_t *header, uint64_t size, const uint8_t *model,
                      size_t model_size) {
    uint64_t old_size;
    memcpy(&old_size, model, sizeof old_size);
    size_t data_size = model_size - sizeof size - old_size;
    kg_arena arena = {0};
    uint8_t *file = kg_arena_alloc(&arena, sizeof size + size + data_size, 1);
    if (file) {
        memcpy(file, &size, sizeof size);
        memcpy(file + sizeof size, header, size);
        memcpy(file + sizeof size + size, model + model_size - data_size, data_size);
        load(file, sizeof size + size + data_size);
    }
    kg_arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    load(bytes, size);
    if (size && *bytes == '{') {
        load_over(bytes, size, kg_builtin_cfgrbm, kg_builtin_cfgrbm_size);
        load_over(bytes, size, kg_builtin_hgae, kg_builtin_hgae_size);
    }
    return 0;
}
