// Completion for bash. What it has no words for falls to bash's own, of file names.
#include "pipeline/cli/commands.h"
#include "pipeline/cli/help.h"

#include <string.h>

static const char OPENING[] =
    "# Written by 'kinegate help --bash'.\n"
    "_kinegate() {\n"
    "    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}\n"
    "    local words='' flags='' head=''\n"
    "    # Bash cuts --flag=value into three words.\n"
    "    if [[ $word == = ]]; then\n"
    "        word=\n"
    "    elif [[ $before == = ]]; then\n"
    "        before=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    fi\n"
    "    case $COMP_CWORD:${COMP_WORDS[1]} in\n";

static const char ENDING[] =
    "    esac\n"
    "    [[ $word == -* ]] && words=$flags\n"
    "    [[ $word == *,* ]] && head=${word%,*},\n"
    "    mapfile -t COMPREPLY < <(compgen -P \"$head\" -W \"$words\" -- \"${word##*,}\")\n"
    "}\n"
    "complete -o default -F _kinegate kinegate\n";

static const char *const *choices_of(const kg_flag_info *flag) {
    if (!strcmp(flag->name, "cpu"))
        return kg_cpu_levels();
    return strcmp(flag->name, "preset") ? flag->choices : kg_presets();
}

static void print_command(const command *self) {
    printf("    *:%s)\n        flags='", self->name);
    for (int i = 0; flag_at(self, i); i++)
        printf("--%s ", flag_at(self, i)->name);
    puts("'");
    for (int i = 0; flag_at(self, i); i++) {
        const char *const *choice = choices_of(flag_at(self, i));
        if (!choice)
            continue;
        printf("        [[ $before == --%s ]] && words='", flag_at(self, i)->name);
        for (; *choice; choice++)
            printf("%s ", *choice);
        puts("'");
    }
    puts("        ;;");
}

void print_completion(void) {
    printf("%s    1:* | 2:help)\n        flags='--help --version' words='help", OPENING);
    for (const command *const *each = COMMANDS; *each; each++)
        printf(" %s", (*each)->name);
    puts("'\n        ;;");
    for (const command *const *each = COMMANDS; *each; each++)
        print_command(*each);
    fputs(ENDING, stdout);
}
