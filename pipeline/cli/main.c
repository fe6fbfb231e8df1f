#include "config/text.h"
#include "pipeline/cli/commands.h"
#include "pipeline/cli/help.h"
#include "pipeline/cli/terminal.h"
#include "pipeline/kinegate.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static kg_status refuse_command(const char *name, kg_arena *arena) {
    if (!access(name, F_OK) || strpbrk(name, "./"))
        return kg_fail(&terminal, KG_INVALID, "no command given; did you mean 'kinegate run %s'?",
                       name);
    kg_guess guess = {.word = name};
    for (const command *const *each = COMMANDS; *each; each++)
        kg_guess_offer(&guess, (*each)->name);
    return kg_fail(&terminal, KG_INVALID, "unknown command '%s'; %s", name,
                   kg_guess_hint(&guess, arena));
}

static kg_status run_named(arguments *given, const char *name, int count, char **words) {
    const command *const *found = COMMANDS;
    while (*found && strcmp((*found)->name, name) != 0)
        found++;
    if (!*found)
        return refuse_command(name, &given->arena);
    kg_status status = parse_arguments(given, *found, count, words);
    if (status)
        return status;
    if (has_flag(given, "help")) {
        print_help(*found);
        return KG_OK;
    }
    if (has_flag(given, "quiet"))
        be_quiet();
    return (*found)->run(given);
}

static kg_status help_with(arguments *given, const char *topic) {
    if (!strcmp(topic, "--man"))
        print_manual();
    else if (!strcmp(topic, "--bash"))
        print_completion();
    else
        return run_named(given, topic, 1, (char *[]){(char[]){"--help"}, NULL});
    return KG_OK;
}

static kg_status dispatch(arguments *given, int count, char **words) {
    if (count < 1) {
        print_overview(stderr);
        return KG_INVALID;
    }
    if (!strcmp(words[0], "help") && count > 1)
        return help_with(given, words[1]);
    if (!strcmp(words[0], "help") || !strcmp(words[0], "--help") || !strcmp(words[0], "-h"))
        print_overview(stdout);
    else if (!strcmp(words[0], "--version"))
        printf("kinegate %s\n", kg_version());
    else
        return run_named(given, words[0], count - 1, words + 1);
    return KG_OK;
}

int main(int count, char **words) {
    prepare_process();
    arguments given = {0};
    kg_status status = dispatch(&given, count - 1, words + 1);
    kg_arena_free(&given.arena);
    clear_progress();
    if ((fflush(stdout) || ferror(stdout)) && (status >= 0 || status == KG_INCOMPLETE))
        status =
            kg_fail(&terminal, KG_FAILED, "cannot write to standard output: %s", strerror(errno));
    switch (status) {
    case KG_FAILED:
        return 1;
    case KG_INVALID:
        return 2;
    case KG_INCOMPLETE:
        return 3;
    case KG_INTERRUPTED:
        return 130;
    default:
        return 0;
    }
}
