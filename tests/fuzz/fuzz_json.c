/* The JSON scanner with its unpacking, and the Chrome-format importer. Whatever the input, the careful reader
 * on the whole of it and a fast reader on pieces of it must give the same traces.
 *
 * Seeds: tests/cases/odd tests/cases/paddle tests/fuzz/json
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
