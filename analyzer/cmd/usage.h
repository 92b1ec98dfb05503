/* What a verb says of itself, for the manual page and for completion: its help in pieces, and the flags that
 * it really reads. */
#pragma once

#include "base/memory.h"
#include "cmd/command.h"

typedef enum {
    PIECE_SYNOPSIS,
    PIECE_PARAGRAPH,
    PIECE_HEADING, /* a line that ends with a colon, above items */
    PIECE_ITEM     /* an indented term, such as "-o, --output FILE", and its text */
} PieceKind;

typedef struct {
    PieceKind kind;
    char *term; /* of an item */
    char *text; /* on one line */
} Piece;

typedef struct {
    ARRAY(Piece) pieces;
    CommandFlags flags;
} Usage;

/* Runs `VERB --help`, and keeps what it prints. */
Usage usage_of(const Command *command);
void usage_free(Usage *usage);

/* The item that describes a flag, or NULL. `rest` gets what follows the flag in its term, such as "FILE". */
const Piece *usage_item(const Usage *usage, const char *flag, const char **rest);
