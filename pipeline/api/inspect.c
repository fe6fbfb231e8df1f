// What a model file holds.
#include "common/numbers.h"
#include "io/data/destination.h"
#include "io/data/image.h"
#include "pipeline/api/boundary.h"
#include "pipeline/api/filter_sheet.h"
#include "pipeline/kinegate.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A model has each size whose tensor it has.
static const struct {
    const char *name, *tensor;
    bool is_columns;
} SIZES[] = {{"pixels", "whitening.basis", true}, {"pixels", "patches.basis", true},
             {"inputs", "x_filters", true},       {"factors", "x_filters", false},
             {"units", "pooling", false},         {"labels", "label_weights", false},
             {"inputs", "first.u", true},         {"factors", "first.u", false},
             {"units", "first.w", false},         {"second_factors", "second.u", false},
             {"second_units", "second.w", false}};

// A file's words must neither break the YAML nor reach a terminal as commands.
static bool print_word(FILE *out, const char *word) {
    if (*word && !word[strspn(word, "abcdefghijklmnopqrstuvwxyz0123456789._")])
        return fputs(word, out) >= 0;
    json_t *text = json_string(word);
    bool printed = !json_dumpf(text, out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    json_decref(text);
    return printed;
}

static void print_recipe(FILE *out, const unsigned char *text) {
    fputs("recipe: |2\n", out);
    for (; *text; text += *text == '\n') {
        fputs("  ", out);
        for (; *text && *text != '\n'; text++) {
            bool wide_control = text[0] == 0xc2 && text[1] < 0xa0;
            text += wide_control;
            fputc(wide_control || *text < ' ' || *text == 0x7f ? '?' : *text, out);
        }
        fputc('\n', out);
    }
}

static bool print_model(FILE *out, const kg_model_file *file) {
    fputs("kind: ", out);
    bool printed = print_word(out, kg_model_file_kind(file));
    fprintf(out, "\nformat: %d\nsizes:\n", kg_model_file_format(file));
    for (int i = 0; i < KG_COUNT(SIZES); i++) {
        const kg_tensor *tensor = kg_model_file_tensor(file, SIZES[i].tensor);
        if (tensor)
            fprintf(out, "  %s: %d\n", SIZES[i].name,
                    SIZES[i].is_columns ? tensor->columns : tensor->rows);
    }
    int count = 0;
    const kg_tensor *tensors = kg_model_file_tensors(file, &count);
    size_t values = 0;
    for (int i = 0; i < count; i++)
        values += (size_t)tensors[i].rows * tensors[i].columns;
    fprintf(out, "  values: %zu\ntensors:\n", values);
    for (int i = 0; i < count; i++) {
        fputs("  ", out);
        printed &= print_word(out, tensors[i].name);
        fprintf(out, ": [%d, %d]\n", tensors[i].rows, tensors[i].columns);
    }
    print_recipe(out, (const unsigned char *)kg_model_file_recipe(file));
    return printed && !ferror(out);
}

static kg_status describe(const kg_model_file *file, char **text, const kg_logger *log) {
    size_t size = 0;
    FILE *out = open_memstream(text, &size);
    if (!out)
        return kg_out_of_memory(log);
    bool printed = print_model(out, file);
    if (!fclose(out) && printed)
        return KG_OK;
    free(*text);
    *text = NULL;
    return kg_out_of_memory(log);
}

static kg_status draw(const kg_model_file *file, const kg_inspect_settings *settings,
                      const kg_logger *log) {
    if (kg_path_same(settings->picture, settings->model))
        return kg_fail(log, KG_INVALID, "%s is the model, and would be overwritten",
                       settings->picture);
    if (!kg_path_ends_with(settings->picture, ".png") || kg_path_is_url(settings->picture))
        return kg_fail(log, KG_INVALID, "the filters can only be drawn to a .png file");
    kg_arena arena = {0};
    kg_plane sheet;
    kg_destination to = {.path = settings->picture, .overwrite = settings->overwrite, .log = log};
    kg_status status = kg_destination_open(&to);
    if (!status)
        status = kg_filter_sheet(&sheet, file, &arena, log);
    if (!status)
        status = kg_png_write_grey(to.write_to, &sheet, log);
    kg_arena_free(&arena);
    return kg_destination_close_after(&to, status);
}

static kg_status inspect(const kg_inspect_settings *settings, char **text, const kg_logger *log) {
    if (!settings->model)
        return kg_fail(log, KG_INVALID, "no model to inspect");
    kg_model_file *file = NULL;
    kg_status status = kg_model_file_open(&file, settings->model, NULL, log);
    if (!status && settings->picture)
        status = draw(file, settings, log);
    if (!status)
        status = describe(file, text, log);
    kg_model_file_close(&file);
    return status;
}

kg_status kg_inspect(const kg_inspect_settings *given, char **text, const kg_logger *log) {
    *text = NULL;
    kg_call call;
    kg_inspect_settings settings;
    kg_status status = kg_call_begin(&call, &settings, sizeof settings, given, log);
    return kg_call_end(&call, status ? status : inspect(&settings, text, call.log));
}
