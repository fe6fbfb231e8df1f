// A command's words and flags.
#pragma once

#include "config/option.h"
#include "pipeline/kinegate.h"

typedef struct {
    const kg_flag_info *flag;
    const char *value; // Null for a switch.
    bool edits;        // It is a stage's flag, and not the command's own.
} given_flag;

typedef struct {
    kg_arena arena;
    const char **words;
    given_flag *flags;
    int word_count, flag_count;
} arguments;

typedef struct {
    const char *name, *usage, *help;
    int least_words, most_words;
    const kg_flag_info *flags[4]; // Its own, in lists that end in a null name. They have no group.
    bool takes_stage_flags, needs_output;
    kg_status (*run)(arguments *given);
} command;

extern const kg_flag_info help_flag;
extern const kg_flag_info compute_flags[]; // --threads and --cpu.
extern const kg_flag_info writing_flags[]; // -y and -q.

// All that the command takes, in the order of its help, and then null.
const kg_flag_info *flag_at(const command *self, int index);

// With --help, the words are not checked. Free `given->arena` in any case.
kg_status parse_arguments(arguments *given, const command *self, int count, char **words);

bool has_flag(const arguments *given, const char *name);
const char *flag_value(const arguments *given, const char *name); // The last one, or null.
// Reads the value of the flag that `row` names, if it was given.
kg_status read_flag(arguments *given, const kg_option *row, void *field);
kg_status read_threads(arguments *given, int *threads); // 0 if not given.
