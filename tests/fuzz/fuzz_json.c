/* Decompression, the JSON scanner and the Chrome-format importer. Each input is parsed twice: in one chunk
 * with the general parser, and in small chunks with layouts. Both must give the same traces.
 *
 * Seeds: tests/cases/field tests/cases/odd tests/cases/paddle tests/fuzz/json
 */
#include "../unit/json_outcome.h"
#include "fuzz.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ImportOptions options = fuzz_import_options();
    JsonOutcome careful = outcome_of(data, size, &options, SCAN_CAREFUL, size + 1);
    JsonOutcome fast =
        outcome_of(data, size, &options, size % 2 ? SCAN_BEST : SCAN_PORTABLE, 1 + size * 7919 % 1021);
    if (outcome_digest(&careful) != outcome_digest(&fast))
        abort();
    outcome_free(&careful);
    fuzz_analyze(&fast.traces);
    return 0;
}
