#include "pipeline/cli/help.h"

#include "common/numbers.h"
#include "pipeline/cli/commands.h"

#include <string.h>

void print_overview(FILE *stream) {
    fprintf(stream, "kinegate %s.\n\nUsage: kinegate COMMAND [options]\n\n", PURPOSE);
    for (const command *const *each = COMMANDS; *each; each++)
        fprintf(stream, "  %-9s %s\n", (*each)->name, (*each)->help);
    fputs(
        "\nStart with 'kinegate run clip.mp4'. 'kinegate COMMAND --help' lists the options.\n"
        "'kinegate help --man' prints the manual page, and 'help --bash' the completion script.\n",
        stream);
}

static const char *heading_of(const kg_flag_info *flag) {
    static const char *const HEADINGS[][2] = {
        {"output", "Outputs (with none, NAME.motion.mp4, or a window for a camera)"},
        {"input", "Input"},
        {"analysis", "Analysis and drawing"}};
    for (int i = 0; flag->group && i < KG_COUNT(HEADINGS); i++)
        if (!strcmp(flag->group, HEADINGS[i][0]))
            return HEADINGS[i][1];
    return "Options";
}

const char *heading_at(const command *self, int index) {
    const char *heading = heading_of(flag_at(self, index));
    return index && !strcmp(heading, heading_of(flag_at(self, index - 1))) ? NULL : heading;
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

void print_help(const command *self) {
    printf("Usage: kinegate %s %s\n\n%s.\n", self->name, self->usage, self->help);
    for (int i = 0; flag_at(self, i); i++) {
        const kg_flag_info *flag = flag_at(self, i);
        if (heading_at(self, i))
            printf("\n%s:\n", heading_at(self, i));
        char letter[] = {'-', flag->letter, ',', 0}, form[100];
        snprintf(form, sizeof form, "%-3s --%s %s", flag->letter ? letter : "", flag->name,
                 flag->value ? flag->value : "");
        print_wrapped(form, flag->help);
    }
}
