// getopt_long would accept abbreviations, which change their meaning whenever a stage gains a flag.
#include "pipeline/cli/arguments.h"

#include "common/numbers.h"
#include "config/text.h"
#include "pipeline/catalogue.h"
#include "pipeline/cli/terminal.h"
#include "pipeline/compute.h"

#include <stdio.h>
#include <string.h>

enum { MOST_FLAGS = 128 };

const kg_flag compute_flags[] = {
    {"threads", .value = "N",
     .help = "Threads for the analysis and each codec (default: all cores)"},
    {"cpu", .value = "LEVEL", .help = "The highest instruction set: c, avx2, avx512 or neon"},
    {0}};
const kg_flag writing_flags[] = {
    {"overwrite", 'y', .help = "Replace outputs that exist. An input is never replaced"},
    {"quiet", 'q', .help = "Print only warnings and errors"},
    {0}};
static const kg_flag help_flag = {"help", 'h', .help = "Print this help"};

typedef enum { MAIN_OUTPUT, OUTPUTS, INPUT, STAGES, OWN, SECTIONS } section;

typedef struct {
    given_flag flag;
    kg_option row; // For its help, and its choices.
    section section;
} listed_flag;

typedef struct {
    listed_flag entries[MOST_FLAGS];
    int count;
} flag_list;

static void list_flag(flag_list *list, const kg_flag *flag, kg_option row, section place) {
    row.help = flag->help ? flag->help : row.help;
    if (list->count < MOST_FLAGS)
        list->entries[list->count++] = (listed_flag){{flag, .edits = place != OWN}, row, place};
}

static section section_of(const kg_stage_type *type, const kg_flag *flag) {
    if (flag->letter == 'o' && !flag->accepts)
        return MAIN_OUTPUT;
    if (!type->product)
        return OUTPUTS;
    return kg_stage_type_is_source(type) ? INPUT : STAGES;
}

static void list_flags(flag_list *list, const command *self) {
    for (const kg_stage_type *const *type = kg_stage_types; self->takes_stage_flags && *type;
         type++) {
        for (const kg_flag *flag = (*type)->flags; flag && flag->name; flag++) {
            kg_option row = {.help = (*type)->help};
            if (flag->option)
                kg_option_find((*type)->options, flag->option, &row);
            list_flag(list, flag, row, section_of(*type, flag));
        }
    }
    for (int i = 0; i < KG_COUNT(self->flags); i++)
        for (const kg_flag *flag = self->flags[i]; flag && flag->name; flag++)
            list_flag(list, flag, (kg_option){0}, OWN);
    list_flag(list, &help_flag, (kg_option){0}, OWN);
}

// Breaks at spaces, to stay within the width of a line.
static void print_wrapped(const char *form, const char *text) {
    enum { FORM_WIDTH = 29, TEXT_WIDTH = 68 };
    for (; *text; form = "") {
        int size = (int)strnlen(text, TEXT_WIDTH);
        while (size > 1 && text[size] && text[size] != ' ')
            size--;
        printf("  %-*s %.*s\n", FORM_WIDTH, form, size, text);
        text += size + (text[size] == ' ');
    }
}

static void print_flag(const listed_flag *entry, kg_arena *arena) {
    const kg_flag *flag = entry->flag.flag;
    const kg_option *row = &entry->row;
    const char *letter = flag->letter ? kg_text_format(arena, "-%c,", flag->letter) : "";
    const char *help = row->help;
    if (row->choices)
        help = kg_text_format(arena, "%s: %s", help, kg_option_describe(row, arena));
    if (row->choices && row->fallback)
        help = kg_text_format(arena, "%s (default: %s)", help, row->fallback);
    print_wrapped(
        kg_text_format(arena, "%-3s --%s %s", letter, flag->name, flag->value ? flag->value : ""),
        help);
}

static void print_help(const command *self, const flag_list *list, kg_arena *arena) {
    static const char *const HEADINGS[SECTIONS] = {
        [MAIN_OUTPUT] = "\nOutputs (with none, NAME.motion.mp4, or a window for a camera):\n",
        [OUTPUTS] = "",
        [INPUT] = "\nInput:\n",
        [STAGES] = "\nAnalysis and drawing:\n",
        [OWN] = "\nOptions:\n"};
    printf("Usage: kinegate %s %s\n\n%s.\n", self->name, self->usage, self->help);
    for (section place = self->takes_stage_flags ? MAIN_OUTPUT : OWN; place < SECTIONS; place++) {
        fputs(HEADINGS[place], stdout);
        for (int i = 0; i < list->count; i++)
            if (list->entries[i].section == place)
                print_flag(&list->entries[i], arena);
    }
}

static const given_flag *find_flag(const flag_list *list, const char *name, char letter) {
    for (int i = 0; i < list->count; i++) {
        const kg_flag *flag = list->entries[i].flag.flag;
        if (name ? !strcmp(flag->name, name) : flag->letter == letter)
            return &list->entries[i].flag;
    }
    return NULL;
}

static kg_status refuse_flag(arguments *given, const command *self, const flag_list *list,
                             const char *word) {
    const char *typed = kg_text_copy(&given->arena, word, strcspn(word, "="));
    kg_guess guess = {.word = kg_text_format(&given->arena, "--%s", typed + strspn(typed, "-"))};
    for (int i = 0; i < list->count; i++)
        kg_guess_offer(&guess,
                       kg_text_format(&given->arena, "--%s", list->entries[i].flag.flag->name));
    if (strlen(typed) == 2)
        return kg_fail(&terminal, KG_INVALID, "unknown option %s; see 'kinegate %s --help'", typed,
                       self->name);
    return kg_fail(&terminal, KG_INVALID, "unknown option %s; %s", typed,
                   kg_guess_hint(&guess, &given->arena));
}

// `*rest` is the word with the flag, and moves on if the next word is its value.
static kg_status take_flag(arguments *given, const flag_list *list, const given_flag *found,
                           const char *attached, char ***rest) {
    const kg_flag *flag = found->flag;
    const char *next = (*rest)[1];
    bool next_is_flag = next && next[0] == '-' && next[1] &&
                        (next[1] == '-' || (!next[2] && find_flag(list, NULL, next[1])));
    if (!flag->value && attached)
        return kg_fail(&terminal, KG_INVALID, "--%s takes no value", flag->name);
    if (flag->value && !attached && (!next || next_is_flag))
        return kg_fail(&terminal, KG_INVALID, "%s needs %s after it", **rest, flag->value);
    given_flag *taken = &given->flags[given->flag_count++];
    *taken = *found;
    taken->value = flag->value && !attached ? *++*rest : attached;
    return KG_OK;
}

static kg_status parse_flag(arguments *given, const command *self, const flag_list *list,
                            char ***rest) {
    const char *word = **rest;
    if (word[1] == '-') {
        size_t size = strcspn(word, "=");
        const given_flag *found =
            find_flag(list, kg_text_copy(&given->arena, word + 2, size - 2), 0);
        return found ? take_flag(given, list, found, word[size] ? word + size + 1 : NULL, rest)
                     : refuse_flag(given, self, list, word);
    }
    // Letters may share a dash, as in -yo FILE. So that "-output" is no "-o utput", a value may
    // not.
    kg_status status = KG_OK;
    for (const char *letter = word + 1; *letter && !status; letter++) {
        const given_flag *found = find_flag(list, NULL, *letter);
        status = found && !(found->flag->value && letter[1])
                     ? take_flag(given, list, found, NULL, rest)
                     : refuse_flag(given, self, list, word);
    }
    return status;
}

static kg_status check_words(const arguments *given, const command *self) {
    if (given->word_count > self->most_words && self->takes_stage_flags)
        return kg_fail(&terminal, KG_INVALID,
                       "unexpected '%s'; a run takes one input, and an output follows -o",
                       given->words[self->most_words]);
    if (given->word_count > self->most_words)
        return kg_fail(&terminal, KG_INVALID, "unexpected '%s'; usage: kinegate %s %s",
                       given->words[self->most_words], self->name, self->usage);
    if (given->word_count < self->least_words || (self->needs_output && !has_flag(given, "output")))
        return kg_fail(&terminal, KG_INVALID, "usage: kinegate %s %s", self->name, self->usage);
    return KG_OK;
}

kg_status parse_arguments(arguments *given, const command *self, int count, char **words) {
    size_t letters = 1;
    for (int i = 0; i < count; i++)
        letters += strlen(words[i]);
    given->words = kg_arena_alloc(&given->arena, count + 1, sizeof *given->words);
    given->flags = kg_arena_alloc(&given->arena, letters, sizeof *given->flags);
    if (given->arena.failed)
        return kg_out_of_memory(&terminal);
    flag_list list = {0};
    list_flags(&list, self);
    kg_status status = KG_OK;
    for (bool flags_ended = false; *words && !status; words++) {
        if (flags_ended || (*words)[0] != '-' || !(*words)[1])
            given->words[given->word_count++] = *words;
        else if (!strcmp(*words, "--"))
            flags_ended = true;
        else
            status = parse_flag(given, self, &list, &words);
    }
    if (status || !has_flag(given, "help"))
        return status ? status : check_words(given, self);
    print_help(self, &list, &given->arena);
    return KG_END;
}

static const given_flag *last_flag(const arguments *given, const char *name) {
    for (int i = given->flag_count; i--;)
        if (!strcmp(given->flags[i].flag->name, name))
            return &given->flags[i];
    return NULL;
}

bool has_flag(const arguments *given, const char *name) {
    return last_flag(given, name);
}

const char *flag_value(const arguments *given, const char *name) {
    const given_flag *found = last_flag(given, name);
    return found ? found->value : NULL;
}

kg_status read_flag(arguments *given, const kg_option *row, void *field) {
    const char *value = flag_value(given, row->name);
    return value ? kg_option_parse(row, field, value, &given->arena, &terminal) : KG_OK;
}

kg_status read_threads(arguments *given, int *threads) {
    const kg_option row = {.name = "threads", .type = KG_INT, .min = 1, .max = KG_MOST_THREADS};
    *threads = 0;
    return read_flag(given, &row, threads);
}

kg_status open_compute(arguments *given, kg_compute *compute) {
    int threads;
    kg_status status = read_threads(given, &threads);
    return status ? status : kg_compute_open(compute, threads, flag_value(given, "cpu"), &terminal);
}
