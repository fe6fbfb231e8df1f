// getopt_long would accept abbreviations, which change their meaning whenever a stage gains a flag.
#include "pipeline/cli/arguments.h"

#include "common/numbers.h"
#include "config/text.h"
#include "pipeline/cli/terminal.h"

#include <string.h>
#include <unistd.h>

const kg_flag_info compute_flags[] = {
    {"threads", .value = "N",
     .help = "Threads for the analysis and each codec (default: all cores)"},
    {"cpu", .value = "LEVEL",
     .help = "The highest instruction set to use, such as avx2, or c for none"},
    {0}};
const kg_flag_info writing_flags[] = {
    {"overwrite", 'y', .help = "Replace outputs that exist. An input is never replaced"},
    {"quiet", 'q', .help = "Print only warnings and errors"},
    {0}};
const kg_flag_info help_flag = {"help", 'h', .help = "Print this help"};

const kg_flag_info *flag_at(const command *self, int index) {
    for (int i = 0; self->takes_stage_flags && kg_flag_at(i); i++)
        if (!index--)
            return kg_flag_at(i);
    for (int i = 0; i < KG_COUNT(self->flags); i++)
        for (const kg_flag_info *flag = self->flags[i]; flag && flag->name; flag++)
            if (!index--)
                return flag;
    return index ? NULL : &help_flag;
}

static const kg_flag_info *find_flag(const command *self, const char *name, char letter) {
    const kg_flag_info *flag;
    for (int i = 0; (flag = flag_at(self, i)); i++)
        if (name ? !strcmp(flag->name, name) : flag->letter == letter)
            break;
    return flag;
}

static kg_status refuse_flag(arguments *given, const command *self, const char *word) {
    const char *typed = kg_text_copy(&given->arena, word, strcspn(word, "="));
    kg_guess guess = {.word = kg_text_format(&given->arena, "--%s", typed + strspn(typed, "-"))};
    for (int i = 0; flag_at(self, i); i++)
        kg_guess_offer(&guess, kg_text_format(&given->arena, "--%s", flag_at(self, i)->name));
    if (strlen(typed) == 2)
        return kg_fail(&terminal, KG_INVALID, "unknown option %s; see 'kinegate %s --help'", typed,
                       self->name);
    return kg_fail(&terminal, KG_INVALID, "unknown option %s; %s", typed,
                   kg_guess_hint(&guess, &given->arena));
}

// `*rest` is the word with the flag, and moves on if the next word is its value.
static kg_status take_flag(arguments *given, const command *self, const kg_flag_info *flag,
                           const char *attached, char ***rest) {
    const char *next = (*rest)[1];
    bool next_is_flag = next && next[0] == '-' && next[1] &&
                        (next[1] == '-' || (!next[2] && find_flag(self, NULL, next[1])));
    if (!flag->value && attached)
        return kg_fail(&terminal, KG_INVALID, "--%s takes no value", flag->name);
    if (flag->value && !attached && (!next || next_is_flag))
        return kg_fail(&terminal, KG_INVALID, "%s needs %s after it", **rest, flag->value);
    given->flags[given->flag_count++] =
        (given_flag){flag, flag->value && !attached ? *++*rest : attached, .edits = flag->group};
    return KG_OK;
}

static kg_status parse_flag(arguments *given, const command *self, char ***rest) {
    const char *word = **rest;
    if (word[1] == '-') {
        size_t size = strcspn(word, "=");
        const kg_flag_info *found =
            find_flag(self, kg_text_copy(&given->arena, word + 2, size - 2), 0);
        return found ? take_flag(given, self, found, word[size] ? word + size + 1 : NULL, rest)
                     : refuse_flag(given, self, word);
    }
    // Letters may share a dash, as in -yo FILE. So that "-output" is no "-o utput", a value may
    // not.
    kg_status status = KG_OK;
    for (const char *letter = word + 1; *letter && !status; letter++) {
        const kg_flag_info *found = find_flag(self, NULL, *letter);
        status = found && !(found->value && letter[1]) ? take_flag(given, self, found, NULL, rest)
                                                       : refuse_flag(given, self, word);
    }
    return status;
}

static kg_status check_words(const arguments *given, const command *self) {
    if (given->word_count > self->most_words)
        return kg_fail(&terminal, KG_INVALID, "unexpected '%s'; usage: kinegate %s %s",
                       given->words[self->most_words], self->name, self->usage);
    if (given->word_count < self->least_words || (self->needs_output && !has_flag(given, "output")))
        return kg_fail(&terminal, KG_INVALID, "usage: kinegate %s %s", self->name, self->usage);
    return KG_OK;
}

// Word processors put one in the place of an option's hyphens.
static bool has_long_dash(const char *word) {
    bool has_it =
        !strncmp(word, "\u2013", strlen("\u2013")) || !strncmp(word, "\u2014", strlen("\u2014"));
    return has_it && access(word, F_OK) != 0;
}

kg_status parse_arguments(arguments *given, const command *self, int count, char **words) {
    size_t letters = 1;
    for (int i = 0; i < count; i++)
        letters += strlen(words[i]);
    given->words = kg_arena_alloc(&given->arena, count + 1, sizeof *given->words);
    given->flags = kg_arena_alloc(&given->arena, letters, sizeof *given->flags);
    if (given->arena.failed)
        return kg_out_of_memory(&terminal);
    kg_status status = KG_OK;
    for (bool flags_ended = false; *words && !status; words++) {
        if (!flags_ended && has_long_dash(*words))
            status = kg_fail(&terminal, KG_INVALID,
                             "%s begins with a long dash; an option begins with - or --", *words);
        else if (flags_ended || (*words)[0] != '-' || !(*words)[1])
            given->words[given->word_count++] = *words;
        else if (!strcmp(*words, "--"))
            flags_ended = true;
        else
            status = parse_flag(given, self, &words);
    }
    return status || has_flag(given, "help") ? status : check_words(given, self);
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
