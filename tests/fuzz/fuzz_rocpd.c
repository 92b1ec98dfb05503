/* The importer of rocprofv3's database. fuzz_database.h describes the inputs.
 *
 * Seeds: tests/fuzz/rocpd
 */
#include "fuzz_database.h"
#include "import/rocm/rocpd.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_database(&(DatabaseFormat){&rocpd_importer, ROCPD_TABLES, ROCPD_TABLE_COUNT}, data, size);
    return 0;
}
