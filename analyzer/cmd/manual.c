#include "cmd/manual.h"

#include "cmd/usage.h"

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
    "kernspan records a CUDA or PyTorch program as it is, reports where its time goes and why,\n"
    "and tells whether a change made it slower.\n"
    "It also reads the traces of other profilers.\n"
    "Results go to standard output, and messages to standard error.\n"
    ".PP\n.RS\n.nf\n"
    "kernspan record \\-\\- python train.py\n"
    "kernspan report run.kspan\n"
    ".fi\n.RE\n";

static const char tail[] = ".SH EXIT STATUS\n"
                           "0 when done, 1 when a gate failed, and 2 for wrong usage or unusable input.\n"
                           "\\fBrecord\\fR ends as its command did.\n"
                           ".SH FILES\n"
                           ".TP\n\\fIlib/libkernspan.so\\fR\n"
                           "The recorder, beside the folder that holds the command.\n"
                           "It also works by itself, in \\fBLD_PRELOAD\\fR.\n"
                           ".SH SEE ALSO\n"
                           "The manual, which defines each table, is the folder \\fIdocs\\fR of the source,\n"
                           "and of \\fIshare/doc/kernspan\\fR in a package.\n";

static void print_plain(const char *text, size_t length)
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

/* What is typed as it stands is bold, and what stands for a value is italic. */
static void print_syntax(const char *text)
{
    while (*text) {
        size_t length = strcspn(text, " ,.[]|=:");
        if (length)
            fputs(isupper((unsigned char)*text) ? "\\fI" : "\\fB", stdout);
        print_plain(text, length ? length : 1);
        if (length)
            fputs("\\fR", stdout);
        text += length ? length : 1;
    }
    putchar('\n');
}

static void print_text(const char *text)
{
    fputs("\\&", stdout); /* so that a leading dot is no request */
    print_plain(text, strlen(text));
    putchar('\n');
}

static void print_piece(const Piece *piece)
{
    switch (piece->kind) {
    case PIECE_SYNOPSIS:
        print_syntax(piece->text);
        break;
    case PIECE_PARAGRAPH:
        puts(".PP");
        print_text(piece->text);
        break;
    case PIECE_HEADING:
        printf(".SS %.*s\n", (int)strlen(piece->text) - 1, piece->text);
        break;
    case PIECE_ITEM:
        puts(".TP");
        print_syntax(piece->term);
        print_text(piece->text);
        break;
    }
}

static void print_verb(const Command *command)
{
    fputs(".SH KERNSPAN ", stdout);
    for (const char *letter = command->name; *letter; letter++)
        putchar(toupper((unsigned char)*letter));
    putchar('\n');
    Usage usage = usage_of(command);
    ARRAY_FOR_EACH (piece, &usage.pieces) {
        if (piece->kind == PIECE_SYNOPSIS && piece != usage.pieces.items)
            puts(".br");
        print_piece(piece);
    }
    usage_free(&usage);
}

void manual_print(const Command *const commands[])
{
    fputs(head, stdout);
    for (const Command *const *command = commands; *command; command++)
        print_piece(&(Piece){PIECE_ITEM, (char *)(*command)->name, (char *)(*command)->summary});
    for (const Command *const *command = commands; *command; command++)
        print_verb(*command);
    fputs(tail, stdout);
}
