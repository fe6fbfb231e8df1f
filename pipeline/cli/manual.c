// The manual page, in roff.
#include "pipeline/cli/commands.h"
#include "pipeline/cli/help.h"

static const char ENDING[] =
    ".SH EXIT STATUS\n"
    ".TP\n0\nDone, or a live input was stopped.\n"
    ".TP\n1\nFailed.\n"
    ".TP\n2\nWrong usage or configuration, which includes an output that exists.\n"
    ".TP\n3\nThe input could be read only in part. The outputs hold that part.\n"
    ".TP\n130\nA file was interrupted.\n"
    ".SH EXAMPLES\n"
    ".EX\n"
    "kinegate run clip.mp4\n"
    "kinegate run clip.mp4 \\-\\-vectors v.npy \\-\\-frames frames.csv\n"
    "kinegate run rtsp://door/stream \\-\\-line gate=320,0,320,480 \\-\\-events \\-\n"
    "kinegate flow first.png second.png \\-o flow.flo\n"
    ".EE\n"
    ".SH SEE ALSO\n"
    "The full manual starts at\n.I share/doc/kinegate/README.md\n"
    "under the prefix that kinegate is installed in, beside the samples.\n";

// Only `text` is escaped.
static void print_text(const char *before, const char *text, const char *after) {
    printf("%s\\&", before);
    for (; *text; text++) {
        if (*text == '-' || *text == '\\')
            putchar('\\');
        if (*text == '\'')
            fputs("\\(aq", stdout);
        else
            putchar(*text);
        if (*text == ',') // A long list may be broken there.
            fputs("\\:", stdout);
    }
    fputs(after, stdout);
}

static void print_flag(const kg_flag_info *flag) {
    puts(".TP");
    if (flag->letter)
        printf("\\fB\\-%c\\fR, ", flag->letter);
    print_text("\\fB\\-\\-", flag->name, "\\fR");
    if (flag->value)
        print_text(" \\fI", flag->value, "\\fR");
    print_text("\n", flag->help, ".\n");
}

static void print_command(const command *self) {
    printf(".SS kinegate %s", self->name);
    print_text(" ", self->usage, "\n");
    print_text("", self->help, ".\n");
    if (self == &config_command) // Its flags are those of run.
        return;
    for (int i = 0; flag_at(self, i); i++) {
        if (self->takes_stage_flags && heading_at(self, i))
            print_text(".PP\n", heading_at(self, i), ":\n");
        if (flag_at(self, i) != &help_flag)
            print_flag(flag_at(self, i));
    }
}

void print_manual(void) {
    printf(".TH KINEGATE 1 \"\" \"kinegate %s\"\n.nh\n.ad l\n.SH NAME\nkinegate \\- %s\n.SH "
           "SYNOPSIS\n",
           kg_version(), PURPOSE);
    for (const command *const *each = COMMANDS; *each; each++) {
        printf(".B kinegate %s\n", (*each)->name);
        print_text("", (*each)->usage, "\n.br\n");
    }
    printf(
        ".SH DESCRIPTION\nkinegate %s.\n"
        "Data goes to standard output only when an output is \\-, and all else to standard error.\n"
        "Every command takes \\fB\\-\\-help\\fR.\n.SH COMMANDS\n",
        PURPOSE);
    for (const command *const *each = COMMANDS; *each; each++)
        print_command(*each);
    fputs(ENDING, stdout);
}
