/* Imports the files of one rank at once. long_rank.h reads them a stretch at a time. */
#include "import/native/native.h"

#include "import/input.h"
#include "import/limits.h"
#include "import/native/rank_import.h"
#include "import/native/scheduler.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    COPY_BUFFER_BYTES = 1 << 20
};

bool native_check_limits(const NativeFile *file, const ImportOptions *options, Error *error)
{
    int64_t bytes = 0, events = 0;
    ARRAY_FOR_EACH (piece, &file->pieces) {
        bytes += piece->is_block ? piece->record_bytes : 0;
        events += piece_has_events(piece) ? piece->record_count : 0;
    }
    if (bytes > options->limits.unpacked_bytes)
        return limits_refuse(&options->limits, LIMIT_UNPACKED_BYTES, error);
    return events <= native_most_events(options) || limits_refuse(&options->limits, LIMIT_EVENTS, error);
}

static bool list_all_pieces(NativeFile *file, Error *error)
{
    bool good = native_file_list_pieces(file, error);
    ARRAY_FOR_EACH (segment, &file->segments)
        good = good && native_file_list_blocks(file, segment, &file->pieces, error);
    pieces_sort_for_reading(&file->pieces);
    return good;
}

static bool import_file(RankImport *rank, NativeFile *file, const ImportOptions *options, Error *error)
{
    return list_all_pieces(file, error) && native_check_limits(file, options, error) &&
           rank_import_add(rank, file, (WholeFile){0}, options, error);
}

static bool finish_rank(RankImport *rank, bool read, const char *name, TraceList *traces, Error *error)
{
    Trace *trace = rank_import_finish(rank, read);
    if (trace)
        *array_push(traces) = trace;
    return read || error_prefix(error, "%s", name);
}

/* Pieces are read out of order, so a stream is first copied to a file. Returns the file's descriptor, or
 * -1. */
static int copy_to_temporary_file(int64_t (*read)(void *context, void *buffer, size_t size, Error *),
                                  void *context, Error *error)
{
    FILE *copy = tmpfile();
    char *buffer = memory_new(COPY_BUFFER_BYTES, 1);
    int64_t count = 1;
    while (copy && (count = read(context, buffer, COPY_BUFFER_BYTES, error)) > 0)
        if (fwrite(buffer, count, 1, copy) != 1)
            break;
    int descriptor = count == 0 && fflush(copy) == 0 ? dup(fileno(copy)) : -1;
    if (descriptor < 0 && count >= 0)
        error_set(error, "cannot copy it to a temporary file: %s", strerror(errno));
    if (copy)
        fclose(copy);
    free(buffer);
    return descriptor;
}

static bool import_stream(RankImport *rank,
                          int64_t (*read)(void *context, void *buffer, size_t size, Error *), void *context,
                          const ImportOptions *options, Error *error)
{
    ImportOptions silent = {.limits = options->limits};
    NativeFile file;
    int descriptor = copy_to_temporary_file(read, context, error);
    if (descriptor < 0 || !native_file_adopt(&file, descriptor, error))
        return false;
    bool imported = import_file(rank, &file, &silent, error);
    native_file_close(&file);
    return imported;
}

int64_t native_read_input(void *input, void *buffer, size_t size, Error *error)
{
    return input_read(input, buffer, size, error);
}

/* A compressed file can end early at a place where the trace itself shows no damage. */
static bool import_compressed(RankImport *rank, const char *path, const ImportOptions *options, Error *error)
{
    int64_t *truncated = &rank->trace->health[HEALTH_TRUNCATED_FILES], before = *truncated;
    Input *input = input_open(path, options, error);
    bool imported = input && import_stream(rank, native_read_input, input, options, error);
    *truncated += imported && input_cut_short(input) && *truncated == before;
    input_close(input);
    return imported;
}

static bool import_path(RankImport *rank, const char *path, const ImportOptions *options, Error *error)
{
    NativeFile file;
    if (!native_file_open(&file, path, error))
        return import_compressed(rank, path, options, error);
    int lock = native_file_needs_lock(&file) ? native_folder_lock(path, LOCK_SH) : -1;
    bool imported =
        (lock < 0 || native_file_refresh(&file, error)) && import_file(rank, &file, options, error);
    native_file_close(&file);
    if (lock >= 0)
        close(lock);
    return imported;
}

bool native_import(const Source *source, const ImportOptions *options, TraceList *traces, Error *error)
{
    RankImport rank = {.trace = trace_new()};
    const char *path = "";
    bool read = true;
    for (size_t i = 0; read && i < source->paths.count; i++)
        read = import_path(&rank, path = source->paths.items[i], options, error);
    return finish_rank(&rank, read, path, traces, error);
}

bool native_import_stream(const char *name,
                          int64_t (*read)(void *context, void *buffer, size_t size, Error *), void *context,
                          const ImportOptions *options, TraceList *traces, Error *error)
{
    RankImport rank = {.trace = trace_new()};
    return finish_rank(&rank, import_stream(&rank, read, context, options, error), name, traces, error);
}
