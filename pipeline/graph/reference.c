// The option tables, as text or as the manual's reference page.
#include "config/text.h"
#include "pipeline/api/boundary.h"
#include "pipeline/graph/catalogue.h"
#include "pipeline/kinegate.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *describe_wiring(const kg_stage_type *type, kg_arena *arena) {
    const char *inputs = type->reads_records  ? "any stages that report on a frame"
                         : type->reads_events ? "the stages whose events it wants"
                                              : "";
    for (int i = 0; i < KG_MOST_INPUTS && type->inputs[i].type; i++)
        inputs = kg_text_format(arena, "%s%s%s%s", inputs, *inputs ? ", " : "",
                                type->inputs[i].type->name,
                                type->inputs[i].optional ? " (optional)" : "");
    const char *events = "";
    for (int i = 0; i < KG_MOST_EVENT_TYPES && type->events[i]; i++)
        events =
            kg_text_format(arena, "%s%s%s", events, i ? ", " : ". Emits ", type->events[i]->name);
    return kg_text_format(
        arena, "Reads %s. Gives %s%s. Usual name: %s.", *inputs ? inputs : "the input",
        type->product ? type->product->name : "an output", events, kg_usual_name(type));
}

static const char *flags_of(const kg_stage_type *type, const char *option, kg_arena *arena) {
    const char *names = "";
    for (const kg_flag *flag = type->flags; flag && flag->name; flag++)
        if (flag->option && !strcmp(flag->option, option))
            names = kg_text_format(arena, "%s%s--%s", names, *names ? ", " : "", flag->name);
    return names;
}

static void print_options(FILE *out, const kg_stage_type *type, const kg_option *table,
                          const char *prefix, bool markdown, kg_arena *arena) {
    kg_option row;
    for (int i = 0; kg_option_at(table, i, &row); i++) {
        if (row.retired)
            continue;
        const char *name = kg_text_format(arena, "%s%s", prefix, row.name);
        const char *takes = kg_option_describe(&row, arena), *flags = flags_of(type, name, arena);
        const char *fallback = row.required ? "required" : row.fallback ? row.fallback : "";
        if (row.type == KG_GROUP)
            print_options(out, type, row.table, kg_text_format(arena, "%s.", name), markdown,
                          arena);
        else if (markdown)
            fprintf(out, "| `%s` | %s | %s | %s | %s |\n", name, row.help, takes, fallback, flags);
        else
            fprintf(out, "  %-14s %s\n  %-14s (%s%s%s%s%s)\n", name, row.help, "", takes,
                    !*fallback     ? ""
                    : row.required ? "; "
                                   : "; default ",
                    fallback, *flags ? "; " : "", flags);
    }
}

static void print_type(FILE *out, const kg_stage_type *type, bool markdown, kg_arena *arena) {
    fprintf(out, markdown ? "\n## %s\n\n%s. %s\n" : "%s: %s\n  %s\n", type->name, type->help,
            describe_wiring(type, arena));
    if (markdown && type->options && type->options->name && !type->options->retired)
        fputs("\n| Option | Meaning | Takes | Default | Flag |\n|---|---|---|---|---|\n", out);
    print_options(out, type, type->options, "", markdown, arena);
    if (!markdown)
        fputc('\n', out);
}

// The longest chain of inputs behind a type, so that the list reads in the order that data flows.
static int depth_of(const kg_stage_type *type, int limit) {
    if (!type->product || !limit)
        return limit;
    int depth = 0;
    for (int i = 0; i < KG_MOST_INPUTS && type->inputs[i].type; i++) {
        for (const kg_stage_type *const *other = kg_stage_types; *other; other++) {
            int behind =
                (*other)->product == type->inputs[i].type ? depth_of(*other, limit - 1) : 0;
            depth = behind >= depth ? behind + 1 : depth;
        }
    }
    return depth;
}

static kg_status print_types(FILE *out, const char *name, bool markdown, kg_arena *arena,
                             const kg_logger *log) {
    enum { DEEPEST = 10 };
    kg_guess guess = {.word = name};
    if (markdown)
        fputs("# Stages\n\nWritten by `kinegate stages --markdown`. "
              "[Pipelines](pipeline.md) says how stages are joined.\n",
              out);
    int shown = 0;
    for (int depth = 0; depth <= DEEPEST; depth++) {
        for (const kg_stage_type *const *each = kg_stage_types; *each; each++) {
            const kg_stage_type *type = *each;
            kg_guess_offer(&guess, type->name);
            bool asked = !*name || !strcmp(name, type->name) || !strcmp(name, kg_usual_name(type));
            if (asked && depth_of(type, DEEPEST) == depth) {
                print_type(out, type, markdown, arena);
                shown++;
            }
        }
    }
    return shown ? KG_OK
                 : kg_fail(log, KG_INVALID, "unknown type of stage '%s'; %s", name,
                           kg_guess_hint(&guess, arena));
}

kg_status kg_stages_describe(const char *type, bool markdown, char **text,
                             const kg_logger *caller) {
    kg_redactor redactor;
    const kg_logger *log = kg_redactor_open(&redactor, caller);
    *text = NULL;
    size_t size;
    FILE *out = open_memstream(text, &size);
    if (!out)
        return kg_out_of_memory(log);
    kg_arena arena = {0};
    kg_status status = print_types(out, type ? type : "", markdown, &arena, log);
    if ((fclose(out) || arena.failed) && !status)
        status = kg_out_of_memory(log);
    kg_arena_free(&arena);
    if (status) {
        free(*text);
        *text = NULL;
    }
    return status;
}
