/* kernspan's own traces as an input format. The importer itself is in native/.
 *
 * Only piped files come through here. Regular files are grouped by rank instead; see sources.c. */
#include "import/format.h"
#include "import/native/native.h"

static FormatMatch recognize(const ImportFile *file)
{
    return native_recognize(file->head, file->head_length) ? FORMAT_MATCH : FORMAT_NO_MATCH;
}

static ImportResult import(const ImportFile *file, TraceList *traces, Error *error)
{
    bool good = native_import_stream(file->display_name, native_read_input, file->input, file->options,
                                     traces, error);
    return good ? IMPORTED : IMPORT_FAILED;
}

const Importer native_importer = {
    .name = NATIVE_FORMAT_NAME,
    .extension = ".kspan",
    .recognize = recognize,
    .import = import,
};
