/* The importer of Nsight Systems' SQLite exports. fuzz_database.h describes the inputs.
 *
 * Seeds: tests/fuzz/nsys
 */
#include "fuzz_database.h"
#include "import/nsys/export.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_database(&(DatabaseFormat){&nsys_importer, NSYS_TABLES, NSYS_TABLE_COUNT}, data, size);
    return 0;
}
