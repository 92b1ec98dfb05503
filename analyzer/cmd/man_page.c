#include "cmd/man_page.h"

#include "cmd/help.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const char head[] =
    ".TH KERNSPAN 1 \"\" \"kernspan " KERNSPAN_VERSION "\"\n"
    ".nh\n.ad l\n"
    ".SH NAME\n"
    "kernspan \\- see where a CUDA program's time goes\n"
    ".SH SYNOPSIS\n"
    "\\fBkernspan\\fR \\fIVERB\\fR [\\fIOPTION\\fR]...\n.br\n"
    "\\fBkernspan\\fR \\fB\\-\\-help\\fR | \\fB\\-\\-version\\fR\n"
    ".SH DESCRIPTION\n"
    "kernspan records a CUDA or PyTorch program without changes to it, reports where its time goes and why,\n"
    "and tells whether a change made it slower.\n"
    "It also reads the traces of other profilers.\n"
    "Results go to standard output, and messages to standard error.\n"
    ".PP\n.RS\n.nf\n"
    "kernspan record \\-\\- python train.py\n"
    "kernspan report run.kspan\n"
    ".fi\n.RE\n";

static const char tail[] =
    ".SH EXIT STATUS\n"
    "0 on success, 1 when a gate fails, and 2 for wrong usage or unusable input.\n"
    "\\fBrecord\\fR exits with the status of its command.\n"
    ".SH FILES\n"
    ".TP\n\\fIlib/libkernspan.so\\fR\n"
    "The recorder. Its folder is next to the \\fIbin\\fR folder that holds the command.\n"
    "It also works without the command, through \\fBLD_PRELOAD\\fR.\n"
    ".SH SEE ALSO\n"
    "The manual defines each table. It is in the folder \\fIdocs\\fR of the source,\n"
    "and under \\fIshare/doc/kernspan\\fR in a package.\n";

static void print_escaped(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        const char *escape = text[i] == '\\'   ? "\\e"
                             : text[i] == '-'  ? "\\-"
                             : text[i] == '\'' ? "\\(aq"
                             : text[i] == '`'  ? "\\(ga"
                                               : NULL;
        if (escape)
            fputs(escape, stdout);
        else
            putchar(text[i]);
    }
}

/* Prints literal words such as --output in bold, and placeholders such as FILE in italics. */
static void print_syntax(const char *text)
{
    while (*text) {
        size_t length = strcspn(text, " ,.[]|=:");
        if (length)
            fputs(isupper((unsigned char)*text) ? "\\fI" : "\\fB", stdout);
        print_escaped(text, length ? length : 1);
        if (length)
            fputs("\\fR", stdout);
        text += length ? length : 1;
    }
    putchar('\n');
}

static void print_text(const char *text)
{
    fputs("\\&", stdout); /* keeps roff from reading a leading dot as a request */
    print_escaped(text, strlen(text));
    putchar('\n');
}

static void print_usage(const char *line, bool is_first)
{
    if (!is_first)
        puts(".br");
    print_syntax(line);
}

static void print_paragraph(const char *text)
{
    puts(".PP");
    print_text(text);
}

static void print_list(const char *heading)
{
    if (heading)
        printf(".SS %s\n", heading);
}

static void print_item(const char *term, const char *text)
{
    puts(".TP");
    print_syntax(term);
    print_text(text);
}

static void print_verb(const Command *command)
{
    fputs(".SH KERNSPAN ", stdout);
    for (const char *letter = command->name; *letter; letter++)
        putchar(toupper((unsigned char)*letter));
    putchar('\n');
    help_print_with(command, &(HelpPrinter){print_usage, print_paragraph, print_list, print_item});
}

void man_page_print(const Command *const commands[])
{
    fputs(head, stdout);
    for (const Command *const *command = commands; *command; command++)
        print_item((*command)->name, (*command)->summary);
    for (const Command *const *command = commands; *command; command++)
        print_verb(*command);
    fputs(tail, stdout);
}
