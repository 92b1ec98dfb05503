/* The entry points of the readers of rocprofv3's files, apart from their importers. */
#pragma once

#include "import/format.h"
#include "import/nsys/database.h"
#include "import/rocm/document.h"

ImportResult rocm_import_json(const ImportFile *file, RocmMethod method, TraceList *traces, Error *error);

/* The first bytes of an SQLite file do not show whose it is. So the importer that opens such a file asks
 * whether it has the tables of rocpd, and then hands it over. */
bool rocpd_has_tables(const Database *database);
ImportResult rocpd_read(Database *database, const ImportFile *file, TraceList *traces, Error *error);
