// The stages' flags as one list, for a program's parser and help.
#include "config/text.h"
#include "pipeline/graph/catalogue.h"
#include "pipeline/kinegate.h"

#include <pthread.h>
#include <string.h>

typedef enum { MAIN_OUTPUT, OUTPUTS, INPUT, ANALYSIS, PLACES } place;

static kg_flag_info *flags;
static int flag_count;
static kg_arena arena;

static place place_of(const kg_stage_type *type, const kg_flag *flag) {
    if (flag->letter == 'o' && !flag->accepts)
        return MAIN_OUTPUT;
    if (!type->product)
        return OUTPUTS;
    return kg_stage_type_is_source(type) ? INPUT : ANALYSIS;
}

// A long list needs spaces, or no line of help could be broken in it.
static const char *default_of(const kg_option *row) {
    enum { LONGEST_WORD = 40 };
    const char *text = "", *rest = row->fallback, *comma;
    for (; strlen(row->fallback) > LONGEST_WORD && (comma = strchr(rest, ',')); rest = comma + 1)
        text = kg_text_format(&arena, "%s%.*s, ", text, (int)(comma - rest), rest);
    return kg_text_format(&arena, "%s%s", text, rest);
}

static kg_flag_info describe(const kg_stage_type *type, const kg_flag *flag) {
    static const char *const GROUPS[PLACES] = {"output", "output", "input", "analysis"};
    kg_option row = {.help = type->help};
    if (flag->option)
        kg_option_find(type->options, flag->option, &row);
    const char *help = flag->help ? flag->help : row.help;
    row.choices = flag->value ? row.choices : NULL;
    if (row.choices)
        help = kg_text_format(&arena, "%s: %s", help, kg_option_describe(&row, &arena));
    if (row.choices && row.fallback)
        help = kg_text_format(&arena, "%s (default: %s)", help, default_of(&row));
    return (kg_flag_info){flag->name, flag->letter, flag->value,
                          help,       row.choices,  GROUPS[place_of(type, flag)]};
}

static void list_flags(void) {
    size_t count = 0;
    for (const kg_stage_type *const *type = kg_stage_types; *type; type++)
        for (const kg_flag *flag = (*type)->flags; flag && flag->name; flag++)
            count++;
    flags = kg_arena_alloc(&arena, count, sizeof *flags);
    for (place wanted = 0; flags && wanted < PLACES; wanted++)
        for (const kg_stage_type *const *type = kg_stage_types; *type; type++)
            for (const kg_flag *flag = (*type)->flags; flag && flag->name; flag++)
                if (place_of(*type, flag) == wanted)
                    flags[flag_count++] = describe(*type, flag);
}

const kg_flag_info *kg_flag_at(int index) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, list_flags);
    return index >= 0 && index < flag_count ? &flags[index] : NULL;
}
