#include "cmd/command.h"

#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static CommandFlags *observed;

const Command *command_named(const Command *const commands[], const char *name)
{
    while (*commands && strcmp((*commands)->name, name) != 0)
        commands++;
    return *commands;
}

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list arguments)
{
    char line[4096];
    vsnprintf(line, sizeof line, format, arguments);
    char *visible = text_visible(line);
    fprintf(stderr, "kernspan: %s\n", visible);
    free(visible);
}

void command_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

int command_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    return EXIT_UNUSABLE;
}

void command_observe_flags(CommandFlags *flags)
{
    observed = flags;
}

int command_next_option(int argc, char **argv, const char *letters, const struct option *options,
                        Error *error)
{
    ARRAY(struct option) known = {0};
    for (; options->name; options++)
        *array_push(&known) = *options;
    *array_push(&known) = (struct option){"help", no_argument, NULL, 'h'};
    if (observed) {
        observed->end_at_program = letters[0] == '+';
        array_resize(&observed->options, known.count);
        memcpy(observed->options.items, known.items, known.count * sizeof *known.items);
    }
    *array_push(&known) = (struct option){0};
    int mode_length = strspn(letters, "+-");
    char *known_letters = memory_format("%.*s:h%s", mode_length, letters, letters + mode_length);
    opterr = 0;
    int before = optind;
    int option = getopt_long(argc, argv, known_letters, known.items, NULL);
    free(known_letters);
    array_free(&known);

    const char *word = argv[optind - 1];
    bool is_long = optind > before && strncmp(word, "--", 2) == 0;
    if (option == ':')
        error_set(error, "%s needs a value", word);
    else if (option == '?' && is_long && optopt)
        error_set(error, "%.*s takes no value", (int)strcspn(word, "="), word);
    else if (option == '?' && is_long)
        error_set(error, "unknown option %s; see 'kernspan %s --help'", word, argv[0]);
    else if (option == '?')
        error_set(error, "unknown option -%c; see 'kernspan %s --help'", optopt, argv[0]);
    return option == ':' ? '?' : option;
}

bool command_parse_integer(const char *flag, const char *text, int64_t least, int64_t *value, Error *error)
{
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (end == text || *end || errno || *value < least)
        return error_set(error, "%s takes a whole number from %lld up, not '%s'", flag, (long long)least,
                         text);
    return true;
}

bool command_parse_choice(const char *flag, const char *text, const char *const choices[], int count,
                          int *index, Error *error)
{
    *index = text_index(text, choices, count);
    return *index >= 0 || error_set_choices(error, flag, choices, count, text);
}
