/* `pack`: does for a trace what `record` does when its program ends. */
#include "recording/pack.h"
#include "cmd/command.h"
#include "import/native/packed.h"
#include "recording/folder.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

extern const Command pack_command;

static int pack_one(const char *path)
{
    Error error;
    if (pack_file(path, &(PackOptions){.wait_status = PACKED_NO_STATUS}, &error))
        return EXIT_DONE;
    return command_fail("%s was not packed: %s", path, error.text);
}

static int pack_path(const char *path)
{
    struct stat status;
    Folder folder;
    Error error;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return pack_one(path);
    if (!folder_list(path, &folder, &error))
        return command_fail("%s", error.text);
    int result = folder.traces.count ? EXIT_DONE : command_fail("%s holds no kernspan trace", path);
    ARRAY_FOR_EACH (trace, &folder.traces)
        if (pack_one(trace->path) != EXIT_DONE)
            result = EXIT_UNUSABLE;
    folder_free(&folder);
    return result;
}

static int run(int argc, char **argv)
{
    Error error;
    int option = command_next_option(argc, argv, "", (struct option[]){{0}}, &error);
    if (option == '?')
        return command_fail("%s", error.text);
    if (option == 'h') {
        fputs(pack_command.help, stdout);
        return EXIT_DONE;
    }
    if (optind == argc)
        return command_fail("pack needs a trace; see 'kernspan pack --help'");
    signal(SIGXFSZ, SIG_IGN);
    int result = EXIT_DONE;
    for (int i = optind; i < argc; i++)
        if (pack_path(argv[i]) != EXIT_DONE)
            result = EXIT_UNUSABLE;
    return result;
}

const Command pack_command = {
    "pack", "compress a trace that was recorded without `record`",
    "usage: kernspan pack TRACE...\n\n"
    "Compresses raw trace files in place, and stores the names of the functions in their stacks, so that\n"
    "they can be read on another machine. `record` does this itself; plain LD_PRELOAD does not.\n",
    run};
