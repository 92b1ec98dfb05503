/* kernspan's own traces as an input format. The importer itself is in native/.
 *
 * Only compressed and piped files come through here. Regular files are mapped into memory and grouped by rank
 * instead; see sources.c. */
#include "import/format.h"
#include "import/native/native.h"

static FormatMatch recognize(const ImportFile *file)
{
    return native_recognize(file->head, file->head_length) ? FORMAT_MATCH : FORMAT_NO_MATCH;
}

static int64_t read_input(void *input, void *buffer, size_t size, Error *error)
{
    return input_read(input, buffer, size, error);
}

static ImportResult import(const ImportFile *file, TraceList *traces, Error *error)
{
    bool good =
        native_import_stream(file->display_name, read_input, file->input, file->options, traces, error);
    return good ? IMPORTED : IMPORT_FAILED;
}

const Importer native_importer = {
    .name = NATIVE_FORMAT_NAME,
    .extension = ".kspan",
    .recognize = recognize,
    .import = import,
};
