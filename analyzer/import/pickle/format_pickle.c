/* PyTorch's two pickles as input formats: memory snapshots, and dumps of the Flight Recorder. */
#include "import/file_names.h"
#include "import/format.h"
#include "import/pickle/flight.h"
#include "import/pickle/snapshot.h"

#include <inttypes.h>

/* A pickle that the user names is read whatever its start, so that a refusal can say what is wrong with it.
 */
static FormatMatch recognize_snapshot(const ImportFile *file)
{
    if (!pickle_has_header(file->head, file->head_length))
        return FORMAT_NO_MATCH;
    bool is_likely =
        import_file_contains(file, "device_traces") ||
        (import_file_contains(file, "total_size") && import_file_contains(file, "allocated_size"));
    return is_likely ? FORMAT_MATCH : file->found_in_folder ? FORMAT_NO_MATCH : FORMAT_FALLBACK;
}

static FormatMatch recognize_dump(const ImportFile *file)
{
    return pickle_has_header(file->head, file->head_length) &&
                   (import_file_contains(file, "pg_config") ||
                    import_file_contains(file, "collective_seq_id"))
               ? FORMAT_MATCH
               : FORMAT_NO_MATCH;
}

/* A dump that is cut short still counts, as a rank that says nothing. The job was killed while it wrote. */
static bool read_content(const ImportFile *file, bool is_dump, Pickle *pickle, Trace *trace, Error *error)
{
    const ImportLimits *limits = &file->options->limits;
    trace->health[HEALTH_TRUNCATED_FILES] = pickle->is_cut_short;
    is_dump = flight_is_in(pickle) || (is_dump && pickle->is_cut_short);
    trace->run.format = names_add(&trace->names, is_dump ? FLIGHT_FORMAT_NAME : SNAPSHOT_FORMAT_NAME);
    if (is_dump)
        return flight_read(pickle, file->path, limits, trace, error);
    trace->rank = file_name_rank(file->path);
    if (snapshot_is_in(pickle))
        return snapshot_read(pickle, limits, trace, error);
    if (pickle->is_cut_short)
        return error_set(error, "byte %" PRId64 ": the pickle is cut short before any usable part",
                         pickle->bytes);
    return error_set(error,
                     "not a trace: it is a Python pickle, but neither a memory snapshot nor a dump of the "
                     "Flight Recorder");
}

static ImportResult import(const ImportFile *file, TraceList *traces, Error *error)
{
    bool is_dump = recognize_dump(file) == FORMAT_MATCH;
    bool is_expected = is_dump || recognize_snapshot(file) == FORMAT_MATCH;
    Pickle pickle;
    Trace *trace = trace_new();
    bool is_read = pickle_read(file->input, &file->options->limits, &pickle, error) &&
                   read_content(file, is_dump, &pickle, trace, error);
    pickle_free(&pickle);
    if (!is_read) {
        trace_free(trace);
        return is_expected ? IMPORT_FAILED : NOT_A_TRACE;
    }
    *array_push(traces) = trace;
    return IMPORTED;
}

const Importer snapshot_importer = {
    .name = SNAPSHOT_FORMAT_NAME, .recognize = recognize_snapshot, .import = import};
const Importer flight_importer = {.name = FLIGHT_FORMAT_NAME, .recognize = recognize_dump, .import = import};
