/* The importer of XLA's xplane.pb. `python3 tests/xspace.py tests/fuzz/xplane` writes the seeds.
 *
 * Seeds: tests/fuzz/xplane
 */
#include "fuzz.h"
#include "import/format.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ImportOptions options = fuzz_import_options();
    Error error;
    TraceList traces = {0};
    ImportFile file = {.path = size % 2 ? "node.xplane.pb" : "-",
                       .input = input_open_memory(data, size, &options, &error),
                       .options = &options};
    if (file.input) {
        file.head_length = input_peek(file.input, &file.head);
        if (xplane_importer.recognize(&file) != FORMAT_NO_MATCH)
            xplane_importer.import(&file, &traces, &error);
    }
    input_close(file.input);
    ARRAY_FOR_EACH (trace, &traces)
        fuzz_require_valid(*trace);
    fuzz_analyze(&traces);
    return 0;
}
