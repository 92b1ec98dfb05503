/* usage: xplane_read FILE
 * Reads a file into traces as every command does, and analyzes nothing. */
#include "import/import.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    memory_tune();
    ImportOptions options = import_default_options();
    SourceList sources = {0};
    TraceList traces = {0};
    Error error = {"usage: xplane_read FILE"};
    if (argc == 2 && import_find_sources(argv + 1, 1, &sources, &error) &&
        import_source(sources.items, &options, &traces, &error))
        return 0;
    fprintf(stderr, "%s\n", error.text);
    return 1;
}
