/* The readers of memory snapshots and Flight Recorder dumps. `python3 tests/stopped/pickles.py
 * tests/fuzz/pickle` writes the seeds.
 *
 * Seeds: tests/fuzz/pickle
 */
#include "fuzz.h"

/* Both formats have one import function. A hang needs several ranks, so the input is read as two. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    TraceList traces = {0};
    fuzz_import(&snapshot_importer, "rank_0", data, size, &traces);
    fuzz_import(&snapshot_importer, size % 2 ? "trace_1" : "-", data, size, &traces);
    ARRAY_FOR_EACH (trace, &traces)
        fuzz_require_valid(*trace);
    fuzz_analyze(&traces);
    return 0;
}
