/* The other outputs of rocprofv3. They lack parts of the run, so this importer only says what to use instead.
 */
#include "import/format.h"

/* Each of its CSV files starts with one of these, in any version. */
static bool is_csv(const ImportFile *file)
{
    static const char *const HEADERS[] = {"\"Kind\",\"Agent_Id\",",
                                          "\"Kind\",\"Direction\",",
                                          "\"Kind\",\"Operation\",",
                                          "\"Domain\",\"Function\",",
                                          "\"Guid\",\"",
                                          "\"Correlation_Id\",\"Dispatch_Id\",",
                                          "\"Node_Id\",\"Logical_Node_Id\",",
                                          "\"Name\",\"Calls\",\"TotalDurationNs\","};
    for (size_t i = 0; i < COUNT_OF(HEADERS); i++)
        if (import_file_starts_with(file, HEADERS[i], strlen(HEADERS[i])))
            return true;
    return false;
}

/* Other tools write Perfetto's format and OTF2 too, so those are known by rocprofv3's names for them. */
static const char *format_of(const ImportFile *file)
{
    if (is_csv(file))
        return "CSV";
    if (import_file_has_extension(file, "_results.pftrace"))
        return "Perfetto";
    return import_file_has_extension(file, "_results.otf2") ? "OTF2" : NULL;
}

static FormatMatch recognize(const ImportFile *file)
{
    return file->head_length > 0 && format_of(file) ? FORMAT_FALLBACK : FORMAT_NO_MATCH;
}

static ImportResult explain(const ImportFile *file, TraceList *traces, Error *error)
{
    (void)traces;
    error_set(error,
              "not a trace that kernspan reads: it seems to be rocprofv3's %s output; use the run's "
              "*_results.db or "
              "*_results.json, which `rocprofv3 --output-format rocpd` or `--output-format json` writes",
              format_of(file));
    return NOT_A_TRACE;
}

const Importer rocm_other_importer = {.name = "rocprofv3-other", .recognize = recognize, .import = explain};
