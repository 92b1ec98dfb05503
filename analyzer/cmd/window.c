#include "cmd/window.h"

#include "base/text.h"
#include "recording/window.h"

#include <stdio.h>

static void say_done(const char *folder, bool open, size_t processes)
{
    char *word = text_shell_word(folder);
    const char *plural = processes == 1 ? "" : "es";
    if (processes == 0)
        command_say("no process has answered yet; each %s as it gets the request", open ? "starts" : "stops");
    else if (open)
        command_say("recording %zu process%s; next: kernspan stop %s", processes, plural, word);
    else
        command_say("stopped recording %zu process%s; next: kernspan report %s", processes, plural, word);
    free(word);
}

int window_run(int argc, char **argv, const Command *command, bool open)
{
    static const struct option options[] = {{"timeout", required_argument, NULL, 't'}, {0}};
    uint64_t patience_ns = UINT64_C(30) * 1000000000;
    Error error;
    for (int option; (option = command_next_option(argc, argv, "", options, &error)) != -1;) {
        if (option == '?')
            return command_fail("%s", error.text);
        if (option == 'h') {
            fputs(command->help, stdout);
            return EXIT_DONE;
        }
        if (!kspan_parse_duration(optarg, &patience_ns))
            return command_fail("--timeout takes a time such as 30s or 500ms, not '%s'", optarg);
    }
    if (argc - optind > 1)
        return command_fail("%s takes one trace folder", command->name);
    const char *preset = getenv(KSPAN_ENV_OUTPUT);
    const char *folder = optind < argc ? argv[optind] : preset && *preset ? preset : KSPAN_DEFAULT_OUTPUT;
    size_t processes;
    if (!window_request(folder, open, patience_ns, &processes, &error))
        return command_fail("%s", error.text);
    say_done(folder, open, processes);
    return EXIT_DONE;
}
