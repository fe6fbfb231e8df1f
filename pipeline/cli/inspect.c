// kinegate inspect.
#include "pipeline/cli/commands.h"
#include "pipeline/cli/terminal.h"

#include <stdio.h>
#include <stdlib.h>

static kg_status inspect(arguments *given) {
    kg_inspect_settings settings = {.struct_size = sizeof settings,
                                    .overwrite = has_flag(given, "overwrite"),
                                    .model = given->words[0],
                                    .picture = flag_value(given, "output")};
    char *text = NULL;
    kg_status status = kg_inspect(&settings, &text, &terminal);
    if (!status)
        fputs(text, stdout);
    free(text);
    return status;
}

static const kg_flag_info flags[] = {{"output", 'o', "FILE.png", .help = "Draw the filter pairs"},
                                     {0}};

const command inspect_command = {
    .name = "inspect",
    .usage = "MODEL|builtin:cfgrbm|builtin:hgae [options]",
    .help = "Print a model's sizes and recipe, and draw its filters",
    .least_words = 1,
    .most_words = 1,
    .flags = {flags, writing_flags},
    .run = inspect,
};
