#include "pipeline/captures.h"

static bool read_source(const Source *source, const ImportOptions *options, GraphCaptures *captures,
                        Error *error)
{
    TraceList traces = {0};
    bool ok = import_source(source, options, &traces, error);
    ARRAY_FOR_EACH (trace, &traces)
        graph_captures_add(captures, *trace);
    array_free(&traces);
    return ok;
}

static bool read_path(char *path, const ImportOptions *options, GraphCaptures *captures, Error *error)
{
    SourceList sources = {0};
    size_t before = captures->list.count;
    bool ok = import_find_sources(&path, 1, &sources, error);
    for (size_t i = 0; ok && i < sources.count; i++)
        ok = read_source(&sources.items[i], options, captures, error);
    import_free_sources(&sources);
    return ok && (captures->list.count > before ||
                  error_set(error,
                            "%s: holds no capture of a graph; --captures needs a trace of the time from "
                            "cudaStreamBeginCapture to cudaStreamEndCapture",
                            path));
}

bool captures_read(char *const paths[], size_t count, const ImportOptions *options, GraphCaptures *captures,
                   Error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = read_path(paths[i], options, captures, error);
    return ok;
}
