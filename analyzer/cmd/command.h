/* The verbs, and what they share: exit statuses, messages, and the reading of flags. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <getopt.h>
#include <stdint.h>

enum {
    EXIT_DONE = 0,
    EXIT_GATE_FAILED = 1,
    EXIT_UNUSABLE = 2
};

typedef struct {
    const char *name;
    const char *summary;               /* its line in `kernspan --help` */
    const char *help;                  /* all of `kernspan NAME --help` */
    int (*run)(int argc, char **argv); /* argv[0] is the verb */
} Command;

/* The verb of that name in a list that ends with NULL, or NULL. */
const Command *command_named(const Command *const commands[], const char *name);

/* Prints "kernspan: ..." as one line on standard error, with control characters made visible. */
__attribute__((format(printf, 1, 2))) void command_say(const char *format, ...);

/* Says it, and returns EXIT_UNUSABLE. */
__attribute__((format(printf, 1, 2))) int command_fail(const char *format, ...);

/* getopt_long() with our own messages. Gives the option's value, -1 at the end, or '?' with the error set.
 * `letters` are the short options; a leading '+' stops at the first word that is no option, and a leading '-'
 * gives each such word as option 1. -h and --help are always known, and give 'h'. */
int command_next_option(int argc, char **argv, const char *letters, const struct option *options,
                        Error *error);

typedef struct {
    ARRAY(struct option) options;
    bool end_at_program; /* the first word that is no option names a program */
} CommandFlags;

/* Until this is called with NULL, command_next_option() leaves in `flags` all that it would accept. */
void command_observe_flags(CommandFlags *flags);

/* Reads a flag's value as a whole number of at least `least`. */
bool command_parse_integer(const char *flag, const char *text, int64_t least, int64_t *value, Error *error);

/* Finds a flag's value among `count` choices, or lists them in the error. */
bool command_parse_choice(const char *flag, const char *text, const char *const choices[], int count,
                          int *index, Error *error);
