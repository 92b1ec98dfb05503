/* `pack` compresses raw traces, as `record` does when its program ends. */
#include "recording/pack.h"
#include "cmd/arguments.h"
#include "import/native/packed.h"
#include "recording/folder.h"

#include <signal.h>
#include <sys/stat.h>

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
        if (!trace->compressed && pack_one(trace->path) != EXIT_DONE)
            result = EXIT_UNUSABLE;
    folder_free(&folder);
    return result;
}

static int run(const Command *command, int argc, char **argv)
{
    Arguments arguments;
    Error error;
    if (!arguments_parse(command, argc, argv, NULL, &arguments, &error))
        return command_fail("%s", error.text);
    if (arguments.printed_help)
        return EXIT_DONE;
    if (arguments.operand_count == 0)
        return command_fail("pack needs a trace; see 'kernspan pack --help'");
    signal(SIGXFSZ, SIG_IGN);
    int result = EXIT_DONE;
    for (size_t i = 0; i < arguments.operand_count; i++)
        if (pack_path(arguments.operands[i]) != EXIT_DONE)
            result = EXIT_UNUSABLE;
    return result;
}

const Command pack_command = {
    .name = "pack",
    .summary = "compress a trace that was recorded without 'record'",
    .usage = "TRACE...",
    .description = "Compresses raw trace files in place, and stores the names of the functions in their "
                   "stacks, so that they can be read on another machine. 'record' does this itself, but a "
                   "recording through LD_PRELOAD alone does not.",
    .help_ends_parsing = true,
    .run = run,
};
