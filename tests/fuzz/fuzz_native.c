/* The importer of kernspan's own format, raw and packed.
 *
 * Seeds: tests/fixtures
 */
#include "fuzz.h"
#include "import/input.h"
#include "import/native/native.h"

static int64_t read_input(void *input, void *buffer, size_t size, Error *error)
{
    return input_read(input, buffer, size, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!native_recognize(data, size))
        return 0;
    ImportOptions options = fuzz_import_options();
    Error error;
    TraceList traces = {0};
    Input *input = input_open_memory(data, size, &options, &error);
    if (input)
        native_import_stream("input", read_input, input, &options, &traces, &error);
    input_close(input);
    fuzz_analyze(&traces);
    return 0;
}
