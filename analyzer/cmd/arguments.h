/* Parses a verb's command line according to its table of options. */
#pragma once

#include "cmd/command.h"

typedef struct {
    char **operands; /* the words that are not options; they point into argv, and end with NULL */
    size_t operand_count;
    bool printed_help; /* the user asked for help, so the verb has nothing more to do */
    /* The options with Option.is_repeated as a shell's words, or NULL if none was given. The caller frees it.
     */
    char *repeated;
} Arguments;

/* Fills `settings`, which is the struct that the verb's table refers to, and handles -h and --help. The
 * syntax is that of getopt_long(), so a long option may be abbreviated, and "--" ends the options. */
bool arguments_parse(const Command *command, int argc, char **argv, void *settings, Arguments *arguments,
                     Error *error);
