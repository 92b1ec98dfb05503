/* Fuzzes the parser of the gate's rules file, and the matching of its patterns.
 *
 * Seeds: tests/fixtures/rules-1
 */
#include "fuzz.h"
#include "rules/rules_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ImportOptions options = fuzz_import_options();
    Error error;
    Rules rules = rules_new();
    Input *input = input_open_memory(data, size, &options, &error);
    if (input && rules_read(&rules, input, &error))
        ARRAY_FOR_EACH (rule, &rules.list)
            rule_matches(rule, "kernels", "void blas::(anonymous namespace)::gemm<float>(int)", true);
    input_close(input);
    rules_free(&rules);
    return 0;
}
