// kinegate stages.
#include "pipeline/cli/commands.h"
#include "pipeline/cli/terminal.h"
#include "pipeline/kinegate.h"

#include <stdio.h>
#include <stdlib.h>

static kg_status list_stages(arguments *given) {
    char *text;
    kg_status status =
        kg_stages_describe(given->words[0], has_flag(given, "markdown"), &text, &terminal);
    if (!status)
        fputs(text, stdout);
    free(text);
    return status;
}

static const kg_flag_info flags[] = {{"markdown", .help = "As Markdown tables"}, {0}};

const command stages_command = {
    .name = "stages",
    .usage = "[TYPE] [options]",
    .help = "List the types of stage, with their options",
    .most_words = 1,
    .flags = {flags},
    .run = list_stages,
};
