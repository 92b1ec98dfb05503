/* Finds the verb and runs it. */
#include "base/memory.h"
#include "base/suggestion.h"
#include "cmd/cleanup.h"
#include "cmd/command.h"
#include "cmd/completion.h"
#include "cmd/help.h"
#include "cmd/man_page.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define VERB(name) extern const Command name##_command;
#include "cmd/verbs.def"
#undef VERB

static const Command *const commands[] = {
#define VERB(name) &name##_command,
#include "cmd/verbs.def"
#undef VERB
    NULL,
};

static void print_help(FILE *out)
{
    fputs("usage: kernspan VERB [OPTION]...\n\nA CUDA profiler: see where a program's time goes.\n\n", out);
    for (const Command *const *command = commands; *command; command++)
        fprintf(out, "  %-10s %s\n", (*command)->name, (*command)->summary);
    fputs("\nStart with 'kernspan record -- ./app'. For a verb's options, run 'kernspan VERB --help'.\n",
          out);
}

static void out_of_memory(void)
{
    fputs("kernspan: out of memory\n", stderr);
    cleanup_run();
    _exit(EXIT_UNUSABLE);
}

static int refuse_verb(const char *verb)
{
    static const char *const names[] = {
#define VERB(name) #name,
#include "cmd/verbs.def"
#undef VERB
    };
    char *meant = suggest(verb, names, NULL, COUNT_OF(names));
    int status = meant ? command_fail("unknown verb '%s'; did you mean %s?", verb, meant)
                       : command_fail("unknown verb '%s'; see 'kernspan --help'", verb);
    free(meant);
    return status;
}

static int run(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_UNUSABLE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("kernspan " KERNSPAN_VERSION);
        return EXIT_DONE;
    }
    if (strcmp(argv[1], "--man") == 0) {
        man_page_print(commands);
        return EXIT_DONE;
    }
    if (strcmp(argv[1], "--complete") == 0) {
        completion_print(commands, argc - 2, argv + 2);
        return EXIT_DONE;
    }
    bool wants_help =
        strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0;
    if (wants_help && argc == 2) {
        print_help(stdout);
        return EXIT_DONE;
    }
    const char *verb = argv[1 + wants_help];
    const Command *command = command_named(commands, verb);
    if (!command)
        return refuse_verb(verb);
    if (!wants_help)
        return command->run(command, argc - 1, argv + 1);
    help_print(command);
    return EXIT_DONE;
}

int main(int argc, char **argv)
{
    memory_tune();
    memory_on_exhaustion(out_of_memory);
    int status = run(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return command_fail("standard output: %s", strerror(errno));
    return status;
}
