/* The importer of rocprofv3's JSON. Each input is parsed twice: in one piece with the general parser, and in
 * small chunks with layouts. Both must give the same traces.
 *
 * Seeds: tests/fuzz/rocm
 */
#include "../unit/json_outcome.h"
#include "fuzz.h"
#include "import/rocm/rocm.h"

static JsonOutcome import_json(const uint8_t *data, size_t size, RocmMethod method)
{
    ImportOptions options = fuzz_import_options();
    JsonOutcome outcome = {.result = IMPORT_FAILED};
    ImportFile file = {
        .path = "-", .input = input_open_memory(data, size, &options, &outcome.error), .options = &options};
    if (file.input && input_decode_text(file.input, &outcome.error))
        outcome.result = rocm_import_json(&file, method, &outcome.traces, &outcome.error);
    input_close(file.input);
    return outcome;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    JsonOutcome careful = import_json(data, size, (RocmMethod){size + 1, .careful = true});
    JsonOutcome fast = import_json(data, size, (RocmMethod){.chunk_bytes = 16 + size * 7919 % 2039});
    fuzz_require(outcome_digest(&careful) == outcome_digest(&fast));
    outcome_free(&careful);
    ARRAY_FOR_EACH (trace, &fast.traces)
        fuzz_require_valid(*trace);
    fuzz_analyze(&fast.traces);
    return 0;
}
