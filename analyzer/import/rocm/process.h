/* What rocprofv3 recorded of one process. The readers of its JSON and of its database both fill these
 * structs, so the two formats give the same trace.
 *
 * Records refer to kernels, agents and operations by number, and a file may explain a number after its first
 * use. So an event goes into the trace at once, with the number in place of its name, and
 * rocm_finish_process() replaces the numbers at the end. */
#pragma once

#include "import/json/members.h"
#include "model/trace.h"

#define ROCM_FORMAT_NAME "rocprofv3"

enum {
    ROCM_MOST_PROCESSES = 1 << 16,
    ROCM_LONGEST_CONSTANT = 100, /* a longer text is not the name of a category or of a direction */
    ROCM_MOST_AGENTS = 256       /* every process gets a copy of the GPUs, so their number needs a bound */
};

/* An agent is ROCm's word for a processor: a CPU socket or a GPU. */
typedef struct {
    int64_t id;
    bool is_gpu;
    Device device; /* only for a GPU */
} RocmAgent;

typedef struct {
    NameId mangled, shown; /* `shown` is the name as rocprofv3 prints it */
    int32_t registers;
} RocmSymbol;

/* Explains the numbers in the records. A zeroed catalog is empty. Every NameId in it is one of `strings`. */
typedef struct {
    Names strings;
    IdMap operations; /* RocmCall.operation to the name of the function */
    IdMap symbol_index;
    ARRAY(RocmSymbol) symbols;
    ARRAY(RocmAgent) agents;
} RocmCatalog;

/* A number that the record does not state is UNKNOWN, here and in the structs below. */
typedef struct {
    int64_t start_ns, end_ns, correlation;
} RocmInterval;

typedef enum {
    ROCM_HIP,
    ROCM_HSA, /* the runtime below HIP */
    ROCM_ROCTX,
    ROCM_RCCL,
    ROCM_LIBRARY_COUNT
} RocmLibrary;

typedef struct {
    RocmInterval interval;
    int64_t thread, result;
    uint32_t operation;
    RocmLibrary library;
} RocmCall;

/* The properties of a dispatch or a copy that repeat from one event to the next. */
typedef struct {
    int64_t agent, queue, stream; /* for a copy, `agent` is the destination */
    int64_t source_agent, kernel;
    int64_t work_items[3], workgroup[3], shared_bytes;
} RocmWork;

typedef struct {
    int64_t time_ns, thread, agent, address, bytes;
    bool is_free;
} RocmAllocation;

typedef struct {
    int64_t start_ns;
    uint32_t thread, correlation;
} RocmHsaCall;

typedef struct {
    Trace *trace;
    ARRAY(RocmWork) work; /* until the end, DeviceEvent.name is an index into this */
    RowIndex work_index;
    ARRAY(DeviceEvent) counted; /* the dispatches that counter collection describes */
    ARRAY(RocmAllocation) allocations;
    ARRAY(RocmHsaCall) hsa_calls;
    IdMap messages; /* the correlation id of a ROCTx call to its text, in RocmCatalog.strings */
    bool has_counters;
    bool is_active; /* it did something with a GPU, or marked a range; rocm_finish_process() sets it */
    int64_t last_thread_id;
    uint32_t last_thread;
} RocmProcess;

typedef ARRAY(RocmProcess) RocmProcessList;

/* catalog.c */

/* `properties` is the JSON object in which both formats describe an agent. It gives the name, the compute
 * units and the memory. `number` is the GPU's logical number; if it is UNKNOWN, GPUs are numbered in order.
 */
void rocm_add_agent(RocmCatalog *catalog, int64_t id, bool is_gpu, int64_t number, NameId name,
                    JsonMembers *properties);
void rocm_add_symbol(RocmCatalog *catalog, int64_t id, NameId mangled, NameId shown, int64_t vector_registers,
                     int64_t accumulation_registers);

/* Returns NULL for an unknown agent. */
const RocmAgent *rocm_agent_of(const RocmCatalog *catalog, int64_t id);
void rocm_catalog_free(RocmCatalog *catalog);

/* process.c */

/* Returns NULL, and sets the error, if there are too many. Adding a process may move the others. */
RocmProcess *rocm_add_process(RocmProcessList *processes, Error *error);
void rocm_add_call(RocmProcess *process, const RocmCall *call);
void rocm_add_dispatch(RocmProcess *process, RocmInterval interval, const RocmWork *work, bool is_counted);

/* `operation` is as in RocmCall. Its name states the direction. */
void rocm_add_copy(RocmProcess *process, RocmInterval interval, int64_t source_agent, int64_t target_agent,
                   int64_t stream, uint32_t operation, int64_t bytes);
void rocm_add_allocation(RocmProcess *process, const RocmAllocation *allocation);

/* Takes the rank and the number of ranks from a launcher's variables, and nothing else. */
void rocm_read_environment(RocmProcess *process, JsonMembers *environment);

/* Completes the trace, and frees everything else that the process holds. */
void rocm_finish_process(RocmProcess *process, const RocmCatalog *catalog);
void rocm_free_processes(RocmProcessList *processes);

/* The parts of rocm_finish_process(), in host_events.c, device_events.c and allocations.c. */
void rocm_finish_device_events(RocmProcess *process, const RocmCatalog *catalog);
void rocm_finish_host_events(RocmProcess *process, const RocmCatalog *catalog);
void rocm_finish_allocations(RocmProcess *process, const RocmCatalog *catalog);

/* ranks.c: moves the traces of the finished processes to `traces`, one for each rank. */
ImportResult rocm_move_ranks(RocmProcessList *processes, bool cut_short, bool found_in_folder,
                             TraceList *traces, Error *error);
