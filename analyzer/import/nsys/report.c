/* Nsight Systems' own report files (.nsys-rep). NVIDIA does not document the format, so this importer only
 * tells the user how to export one. */
#include "base/text.h"
#include "import/format.h"

#include <stdlib.h>

/* The first bytes may change between versions, so the extension counts too. */
static FormatMatch recognize(const ImportFile *file)
{
    static const char MAGIC[] = "NVIDIA Tegra Profiler Report";
    if (import_file_starts_with(file, MAGIC, strlen(MAGIC)))
        return FORMAT_MATCH;
    bool named = import_file_has_extension(file, ".nsys-rep") || import_file_has_extension(file, ".qdrep");
    return named && file->head_length > 0 ? FORMAT_FALLBACK : FORMAT_NO_MATCH;
}

static ImportResult explain(const ImportFile *file, TraceList *traces, Error *error)
{
    (void)traces;
    char *word = text_shell_word(file->path);
    error_set(
        error,
        "only Nsight Systems can read its reports; run `nsys export --type sqlite %s`, and give kernspan the "
        ".sqlite file that it writes",
        word);
    free(word);
    return NOT_A_TRACE;
}

const Importer nsys_report_importer = {.name = "nsys-rep", .recognize = recognize, .import = explain};
