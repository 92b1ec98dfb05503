/* The readers of memory snapshots and Flight Recorder dumps. `python3 tests/stopped/pickles.py
 * tests/fuzz/pickle` writes the seeds.
 *
 * Seeds: tests/fuzz/pickle
 */
#include "fuzz.h"
#include "import/format.h"

static void import_as(const char *path, const uint8_t *data, size_t size, TraceList *traces)
{
    ImportOptions options = fuzz_import_options();
    Error error;
    ImportFile file = {
        .path = path, .input = input_open_memory(data, size, &options, &error), .options = &options};
    if (file.input) {
        file.head_length = input_peek(file.input, &file.head);
        if (snapshot_importer.recognize(&file) != FORMAT_NO_MATCH)
            snapshot_importer.import(&file, traces, &error);
    }
    input_close(file.input);
}

/* Both formats have one import function. A hang needs several ranks, so the input is read as two. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    TraceList traces = {0};
    import_as("rank_0", data, size, &traces);
    import_as(size % 2 ? "trace_1" : "-", data, size, &traces);
    ARRAY_FOR_EACH (trace, &traces)
        fuzz_require_valid(*trace);
    fuzz_analyze(&traces);
    return 0;
}
