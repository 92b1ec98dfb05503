/* The importer of XLA's xplane.pb. `python3 tests/xspace.py tests/fuzz/xplane` writes the seeds.
 *
 * Seeds: tests/fuzz/xplane
 */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    TraceList traces = {0};
    fuzz_import(&xplane_importer, size % 2 ? "node.xplane.pb" : "-", data, size, &traces);
    ARRAY_FOR_EACH (trace, &traces)
        fuzz_require_valid(*trace);
    fuzz_analyze(&traces);
    return 0;
}
