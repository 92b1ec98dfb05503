#include "cmd/usage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ITEM_INDENT = 2
};

static char *capture_help(const Command *command, CommandFlags *flags)
{
    char *help = NULL;
    size_t size;
    FILE *real = stdout, *memory = open_memstream(&help, &size);
    if (!memory)
        memory_exhausted();
    stdout = memory;
    command_observe_flags(flags);
    optind = 0;
    command->run(2, (char *[]){(char *)command->name, "--help", NULL});
    command_observe_flags(NULL);
    stdout = real;
    fclose(memory);
    return help;
}

static void add(Usage *usage, PieceKind kind, const char *text)
{
    const char *gap = kind == PIECE_ITEM ? strstr(text, "  ") : text;
    size_t term_length = gap ? (size_t)(gap - text) : strlen(text);
    const char *rest = text + term_length;
    *array_push(&usage->pieces) =
        (Piece){kind, memory_copy_text(text, term_length), memory_format("%s", rest + strspn(rest, " "))};
}

static void extend(Piece *piece, const char *text)
{
    char *longer = memory_format("%s%s%s", piece->text, *piece->text ? " " : "", text);
    free(piece->text);
    piece->text = longer;
}

/* `open` is the piece that the line before belongs to, or NULL after a blank line. */
static void take_line(Usage *usage, Piece *open, const char *line, const char *next_line)
{
    static const char SYNOPSIS[] = "usage: ";
    size_t indent = strspn(line, " ");
    const char *text = line + indent;
    if (strncmp(line, SYNOPSIS, strlen(SYNOPSIS)) == 0)
        add(usage, PIECE_SYNOPSIS, line + strlen(SYNOPSIS));
    else if (open && open->kind == PIECE_SYNOPSIS && indent == strlen(SYNOPSIS))
        add(usage, PIECE_SYNOPSIS, text);
    else if (indent == 0 && line[strlen(line) - 1] == ':' && !open && next_line && *next_line == ' ')
        add(usage, PIECE_HEADING, text);
    else if (open && (indent > ITEM_INDENT || (indent == 0 && open->kind == PIECE_PARAGRAPH)))
        extend(open, text);
    else
        add(usage, indent ? PIECE_ITEM : PIECE_PARAGRAPH, text);
}

Usage usage_of(const Command *command)
{
    Usage usage = {0};
    char *help = capture_help(command, &usage.flags);
    Piece *open = NULL;
    for (char *rest = help, *line; (line = strsep(&rest, "\n"));) {
        if (*line)
            take_line(&usage, open, line, rest);
        open = *line ? &usage.pieces.items[usage.pieces.count - 1] : NULL;
    }
    free(help);
    return usage;
}

void usage_free(Usage *usage)
{
    ARRAY_FOR_EACH (piece, &usage->pieces) {
        free(piece->term);
        free(piece->text);
    }
    array_free(&usage->pieces);
    array_free(&usage->flags.options);
}

const Piece *usage_item(const Usage *usage, const char *flag, const char **rest)
{
    size_t length = strlen(flag);
    ARRAY_FOR_EACH (piece, &usage->pieces)
        for (const char *name = piece->term; (name = strstr(name, "--"));) {
            name += strlen("--");
            if (strncmp(name, flag, length) == 0 && strchr(" ,", name[length])) {
                *rest = name + length + (name[length] == ' ');
                return piece;
            }
        }
    return NULL;
}
