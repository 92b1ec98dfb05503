/* Generates the code that wrappers and callbacks share from the tables that rows.def lists. Each row
 * gets a name id (ROW_...), a function that prepares its record (fill_...), and the structure in which CUPTI
 * passes its parameters (Parameters_...).
 *
 * To generate more from the tables, define ROW(row, name, wrappers, suffix, domain, id, per_thread_id, keep,
 * parameters...) and include rows.def. `keep` is the row's call of a function in pending_call.h. */
#pragma once

#include "intercept/parameters.h"
#include "intercept/pending_call.h"

#define RUNTIME_ID(name) CUPTI_RUNTIME_TRACE_CBID_##name

#define RUNTIME(name, version, ...)                                                                          \
    ROW(name##_##version, name, BOTH, , RUNTIME, RUNTIME_ID(name##_##version), 0, __VA_ARGS__)
#define RUNTIME_IN(runtimes, name, version, ...)                                                             \
    ROW(name##_##version, name, runtimes, , RUNTIME, RUNTIME_ID(name##_##version), 0, __VA_ARGS__)
#define RUNTIME_PT(runtimes, name, version, suffix, per_thread_version, ...)                                 \
    ROW(name##_##version, name, runtimes##_PT, suffix, RUNTIME, RUNTIME_ID(name##_##version),                \
        RUNTIME_ID(name##suffix##_##per_thread_version), __VA_ARGS__)
/* cuda.h defines some names as macros, such as cuMemAlloc for cuMemAlloc_v2. So the row and the id are pasted
 * here, before the name can be expanded. */
#define DRIVER(name, ...)                                                                                    \
    ROW(driver_##name, name, NEITHER, , DRIVER, CUPTI_DRIVER_TRACE_CBID_##name, 0, __VA_ARGS__)
#define WRAPPED_DRIVER(name, ...)                                                                            \
    ROW(driver_##name, name, UNVERSIONED, , DRIVER, CUPTI_DRIVER_TRACE_CBID_##name, 0, __VA_ARGS__)
#define DRIVER_PT(name, suffix, ...)                                                                         \
    ROW(driver_##name, name, NEITHER, suffix, DRIVER, CUPTI_DRIVER_TRACE_CBID_##name,                        \
        CUPTI_DRIVER_TRACE_CBID_##name##suffix, __VA_ARGS__)

enum {
    NO_ROW,
#define ROW(row, ...) ROW_##row,
#include "intercept/rows.def"
    ROW_LIMIT
};

#define ROW(row, name, wrappers, suffix, domain, id, per_thread_id, keep, ...)                               \
    typedef struct {                                                                                         \
        FIELDS(__VA_ARGS__)                                                                                  \
    } Parameters_##row;                                                                                      \
    static inline void fill_##row(PendingCall *call __VA_OPT__(, UNUSED_PARAMETERS(__VA_ARGS__)))            \
    {                                                                                                        \
        keep;                                                                                                \
    }
#include "intercept/rows.def"
