/* What a verb is, and what all verbs share: exit statuses and messages. */
#pragma once

#include "cmd/option.h"

enum {
    EXIT_DONE = 0,
    EXIT_GATE_FAILED = 1,
    EXIT_UNUSABLE = 2
};

typedef struct Command Command;

struct Command {
    const char *name;
    const char *summary; /* its line in `kernspan --help` */

    /* The parts of its help, which also go into the man page. In each text, a newline separates two usage
     * lines or two paragraphs. Paragraphs are wrapped when they are printed. */
    const char *usage;       /* what follows "kernspan NAME" */
    const char *description; /* comes before the options */
    const Option *options;   /* ends with a row of zeros; NULL if the verb has no options */
    const char *notes;       /* comes after the options; may be NULL */

    /* The first operand names a program, and all the words after it are that program's. */
    bool operand_is_program;
    bool has_no_operands; /* Each word must follow an option that takes operands. */

    /* The words after --help are ignored. Otherwise, an error among them is reported instead of the help. */
    bool help_ends_parsing;

    /* argv[0] is the verb. Returns the exit status. */
    int (*run)(const Command *command, int argc, char **argv);
};

/* Finds a verb in a list that ends with NULL. Returns NULL if no verb has that name. */
const Command *command_named(const Command *const commands[], const char *name);

/* Prints "kernspan: ..." as one line on standard error, with control characters escaped. */
__attribute__((format(printf, 1, 2))) void command_say(const char *format, ...);

/* Prints like command_say(), and returns EXIT_UNUSABLE. */
__attribute__((format(printf, 1, 2))) int command_fail(const char *format, ...);
