/* Turns the calls of HIP, RCCL and ROCTx into host events. */
#include "base/text.h"
#include "import/nsys/export.h"
#include "import/rocm/links.h"
#include "import/spelling.h"
#include "model/call_kinds.h"
#include "model/collective.h"

enum {
    RECENT_OPERATIONS = 256
};

typedef enum {
    ROLE_UNKNOWN,
    ROLE_CALL,
    ROLE_RANGE,      /* it stands for the whole range from a push to its pop */
    ROLE_FREE_RANGE, /* the same from a start to its stop; such ranges need not nest */
    ROLE_PAUSE,
    ROLE_RESUME,
    ROLE_UNUSED
} Role;

typedef struct {
    uint32_t operation;
    NameId name;
    uint8_t role, type;
    bool returns_error;
} Meaning;

typedef struct {
    RocmProcess *process;
    const RocmCatalog *catalog;
    Meaning recent[ROCM_LIBRARY_COUNT][RECENT_OPERATIONS];
    IdMap meaning_index; /* (library, operation) to an index in `meanings` */
    ARRAY(Meaning) meanings;
    IdMap range_index; /* a message to an index in `ranges` */
    ARRAY(HostEvent) ranges;
    RocmSwitches switches;
} Namer;

/* The result of these functions is a value, and not an error code. */
static bool returns_value(const char *name)
{
    return text_starts_with(name, "__hipRegister") || text_starts_with(name, "__hipUnregister") ||
           strcmp(name, "hipGetStreamDeviceId") == 0 || strcmp(name, "hipCreateChannelDesc") == 0;
}

static Meaning hip_meaning(Namer *namer, const char *name)
{
    CallKind kind = call_kind_of(name);
    namer->process->is_active |= call_kind_launches(kind) || kind == CALL_COPY || kind == CALL_ASYNC_COPY;
    return (Meaning){.name = spelling_api_name(&namer->process->trace->names, name, strlen(name)),
                     .role = ROLE_CALL,
                     .type = EVENT_RUNTIME,
                     .returns_error = !returns_value(name)};
}

static Meaning rccl_meaning(Namer *namer, const char *name)
{
    bool communicates = operation_of(name) != OPERATION_OTHER || strcmp(name, "ncclGroupEnd") == 0;
    namer->process->is_active = true;
    return (Meaning){.name = names_add(&namer->process->trace->names, name),
                     .role = ROLE_CALL,
                     .type = communicates ? EVENT_COMMUNICATION : EVENT_INTERNAL};
}

/* ROCm 6 names a range after the call that opens it, and ROCm 7 has an operation for each kind of range. */
static Role roctx_role(const char *name)
{
    static const struct {
        const char *start;
        Role role;
    } ROLES[] = {{"roctxRangePush", ROLE_RANGE},
                 {"roctxThreadRange", ROLE_RANGE},
                 {"roctxRangeStart", ROLE_FREE_RANGE},
                 {"roctxProcessRange", ROLE_FREE_RANGE},
                 {"roctxProfilerPause", ROLE_PAUSE},
                 {"roctxProfilerResume", ROLE_RESUME},
                 {"roctx", ROLE_UNUSED}};
    for (size_t i = 0; i < COUNT_OF(ROLES); i++)
        if (text_starts_with(name, ROLES[i].start))
            return ROLES[i].role;
    return ROLE_RANGE;
}

static Meaning find_meaning(Namer *namer, RocmLibrary library, uint32_t operation)
{
    uint32_t id = id_map_get(&namer->catalog->operations, operation, 0);
    const char *name = id == NONE || id == NO_NAME ? UNNAMED : names_text(&namer->catalog->strings, id);
    Meaning meaning = library == ROCM_HIP    ? hip_meaning(namer, name)
                      : library == ROCM_RCCL ? rccl_meaning(namer, name)
                                             : (Meaning){.role = roctx_role(name)};
    meaning.operation = operation;
    return meaning;
}

static const Meaning *meaning_of(Namer *namer, const HostEvent *event)
{
    Meaning *recent = &namer->recent[event->type][event->name % RECENT_OPERATIONS];
    if (recent->role != ROLE_UNKNOWN && recent->operation == event->name)
        return recent;
    uint32_t *index = id_map_at(&namer->meaning_index, event->type, event->name);
    if (*index == NONE) {
        *index = (uint32_t)namer->meanings.count;
        *array_push(&namer->meanings) = find_meaning(namer, event->type, event->name);
    }
    *recent = namer->meanings.items[*index];
    return recent;
}

/* PyTorch's emit_nvtx() writes the same texts to ROCTx as to NVTX. */
static void name_range(Namer *namer, HostEvent *event, Role role)
{
    uint32_t message = id_map_get(&namer->process->messages, event->correlation, 0);
    uint32_t *index = id_map_at(&namer->range_index, message, 0);
    if (*index == NONE) {
        *index = (uint32_t)namer->ranges.count;
        HostEvent *range = array_push(&namer->ranges);
        *range = (HostEvent){.detail = NONE};
        nvtx_classify(namer->process->trace,
                      message == NONE ? "" : names_text(&namer->catalog->strings, message), true, range);
    }
    const HostEvent *range = &namer->ranges.items[*index];
    event->name = range->name;
    event->type = range->type;
    event->detail = range->detail;
    event->flags = role == ROLE_FREE_RANGE ? HOST_MAY_CROSS : 0;
    namer->process->is_active = true;
}

/* Returns whether the event stays in the trace. */
static bool name_event(Namer *namer, HostEvent *event)
{
    const Meaning *meaning = meaning_of(namer, event);
    if (meaning->role == ROLE_CALL) {
        event->name = meaning->name;
        event->type = meaning->type;
        event->flags = meaning->returns_error ? event->flags : 0;
        return true;
    }
    if (meaning->role == ROLE_PAUSE || meaning->role == ROLE_RESUME)
        *array_push(&namer->switches) = (RocmSwitch){event->end_ns, meaning->role == ROLE_PAUSE};
    if ((meaning->role != ROLE_RANGE && meaning->role != ROLE_FREE_RANGE) || event->start_ns == event->end_ns)
        return false;
    name_range(namer, event, meaning->role);
    return true;
}

void rocm_finish_host_events(RocmProcess *process, const RocmCatalog *catalog)
{
    Trace *trace = process->trace;
    Namer namer = {.process = process, .catalog = catalog};
    size_t kept = 0;
    ARRAY_FOR_EACH (event, &trace->host)
        if (name_event(&namer, event))
            trace->host.items[kept++] = *event;
    trace->host.count = kept;
    rocm_link_past_hsa(process);
    rocm_add_pauses(trace, &namer.switches);
    id_map_free(&namer.meaning_index);
    array_free(&namer.meanings);
    id_map_free(&namer.range_index);
    array_free(&namer.ranges);
    array_free(&namer.switches);
}
