/* Reads the records about Python, which kernspan_python.h defines. */
#pragma once

#include "kernspan_python.h"
#include "model/trace.h"

/* file_import.h includes this header. */
struct FileImport;

/* The state for one process. A zeroed PythonImport is empty. */
typedef struct {
    IdMap call_sites; /* from the file's ids to the trace's call sites */
    IdMap details;    /* (detail, call site) -> the same detail with that call site */
    ARRAY(HostEvent) collections;
} PythonImport;

/* Both return false if the record is malformed. python_read() skips records of other types. */
bool python_define(struct FileImport *import, const KspanHead *head);
bool python_read(struct FileImport *import, const KspanHead *head, uint32_t thread);

/* Returns a detail that is like `detail`, which may be NONE, but has the call site with this id in the file.
 */
uint32_t python_detail(struct FileImport *import, uint32_t detail, uint32_t call_site_id);

/* Call this once the process's other events are in the trace, from `first_event` on. It adds the garbage
 * collections, and frees the PythonImport. */
void python_finish(struct FileImport *import, size_t first_event);
