/* The preview of Chrome-format JSON and of kernspan's own header, and the parser of files' names.
 *
 * Seeds: tests/fuzz/json tests/cases/field/two-cycles
 */
#include "fuzz.h"
#include "import/file_names.h"
#include "import/json/cursor.h"
#include "import/preview.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = memory_zeroed(size + JSON_PADDING, 1);
    if (size)
        memcpy(text, data, size);
    Preview preview = preview_unknown();
    Error error;
    preview_json(text, size, &preview);
    preview_json_end(text, size, &preview);
    native_read_head(text, size, &preview.native, &error);
    file_name_parse(text);
    file_name_is_like_trace(text);
    free(text);
    return 0;
}
