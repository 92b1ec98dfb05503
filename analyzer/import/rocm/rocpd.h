/* The state of the import of one run in a rocpd database, which the readers of its tables share. */
#pragma once

#include "import/nsys/database.h"
#include "import/rocm/process.h"

#define ROCPD_PROCESS_TABLE "rocpd_info_process"

/* A row of rocpd_event, which holds what regions, dispatches and copies have in common. */
typedef struct {
    int64_t id;
    uint32_t correlation;
    NameId message;  /* of a ROCTx call */
    uint8_t library; /* ROCM_LIBRARY_COUNT if it is not a call of one of those */
} RocpdEvent;

/* The context of each read_row(). */
typedef struct {
    const ImportLimits *limits;
    RocmProcessList *processes;
    RocmCatalog catalog;
    IdMap process_index;
    IdMap thread_index; /* the id of a thread's row to an index in `threads` */
    ARRAY(int64_t) threads;
    ARRAY(RocpdEvent) events;
    bool events_out_of_order;
    int64_t repaired_strings;
    JsonText scratch, json;

    /* Rows come in long sequences with the same category, process and thread. */
    int64_t last_category, last_pid, last_tid, last_thread;
    uint8_t last_library;
    uint32_t last_process;

    Error *error;
    bool failed;
} RocpdRun;

/* The tables, without the suffix of their run, in the order in which they must be read. */
extern const TableReader ROCPD_TABLES[];
extern const size_t ROCPD_TABLE_COUNT;
