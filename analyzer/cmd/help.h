/* A verb's help. `VERB --help` and the man page have the same content, and each has its own printer. */
#pragma once

#include "cmd/command.h"

typedef struct {
    void (*usage)(const char *line, bool is_first);
    void (*paragraph)(const char *text);
    void (*list)(const char *heading);                /* starts a list of items; the heading may be NULL */
    void (*item)(const char *term, const char *text); /* the term is, for example, "-o, --output FILE" */
} HelpPrinter;

void help_print_with(const Command *command, const HelpPrinter *printer);

/* Prints the help as plain text on standard output. */
void help_print(const Command *command);
