/* Gives dispatches and copies their names, devices, streams and launch shapes. */
#include "base/text.h"
#include "import/rocm/process.h"
#include "import/spelling.h"

#include <stdlib.h>

typedef struct {
    RocmProcess *process;
    const RocmCatalog *catalog;
    bool by_stream;     /* events are placed by their HIP stream, and not by their hardware queue */
    int32_t first_gpu;  /* the device of the first kernel, which also gets the copies that touch no GPU */
    IdMap kernel_names; /* an index into RocmCatalog.symbols to a name in the trace */
    IdMap unknown_agents;
} Resolver;

/* What all events with the same RocmWork have in common. */
typedef struct {
    NameId name;
    uint32_t stream, launch_shape;
    uint8_t direction;
} Resolved;

/* ROCm 6 records no streams, which the database shows as stream 0 for everything. That looks like a program
 * that uses only the default stream, but such a program has one queue on each GPU. */
static bool has_streams(const RocmProcess *process)
{
    IdMap first_work = {0};
    bool stated = false, named = false, several_queues = false;
    ARRAY_FOR_EACH (work, &process->work) {
        stated |= work->stream != UNKNOWN;
        named |= work->stream > 0;
        if (work->queue == UNKNOWN)
            continue;
        uint32_t *first = id_map_at(&first_work, (uint64_t)work->agent, 0);
        *first = *first == NONE ? (uint32_t)(work - process->work.items) : *first;
        several_queues |= process->work.items[*first].queue != work->queue;
    }
    id_map_free(&first_work);
    return named || (stated && !several_queues);
}

/* Agents that the file does not describe are numbered after those that it does, so that they stay apart. */
static int32_t device_of(Resolver *resolver, int64_t id)
{
    const RocmAgent *agent = rocm_agent_of(resolver->catalog, id);
    if (agent)
        return agent->is_gpu ? agent->device.id : resolver->first_gpu;
    uint32_t *number = id_map_at(&resolver->unknown_agents, (uint64_t)id, 0);
    if (*number == NONE)
        *number = (uint32_t)(resolver->process->trace->devices.count + resolver->unknown_agents.count - 1);
    return (int32_t)*number;
}

static uint32_t stream_of(Resolver *resolver, const RocmWork *work, int64_t agent)
{
    int64_t id = value_max(resolver->by_stream ? work->stream : work->queue, 0);
    return trace_stream(resolver->process->trace, 0, device_of(resolver, agent), id);
}

/* A symbol is that of the kernel's descriptor, which is the kernel's own with ".kd" after it. */
static NameId demangled_name(Names *names, const char *symbol)
{
    size_t length = strlen(symbol), suffix = strlen(".kd");
    bool is_descriptor = length > suffix && strcmp(symbol + length - suffix, ".kd") == 0;
    return spelling_demangled(names, symbol, is_descriptor ? length - suffix : length);
}

/* Options of rocprofv3 shorten the name that it shows, so that name is used only if the symbol does not help.
 */
static NameId symbol_name(Names *names, const Names *strings, const RocmSymbol *symbol)
{
    NameId name = demangled_name(names, names_text(strings, symbol->mangled));
    if (symbol->shown != NO_NAME && (name == NO_NAME || text_starts_with(names_text(names, name), "_Z")))
        name = demangled_name(names, names_text(strings, symbol->shown));
    return name == NO_NAME ? names_add(names, UNNAMED) : name;
}

static NameId kernel_name(Resolver *resolver, uint32_t symbol)
{
    const RocmCatalog *catalog = resolver->catalog;
    uint32_t *name = id_map_at(&resolver->kernel_names, symbol, 0);
    if (*name == NONE)
        *name = symbol_name(&resolver->process->trace->names, &catalog->strings,
                            symbol == NONE ? &(RocmSymbol){0} : &catalog->symbols.items[symbol]);
    return *name;
}

static int32_t as_size(int64_t value)
{
    return value >= 0 && value <= INT32_MAX ? (int32_t)value : -1;
}

/* ROCm's grid counts work-items (threads), and ours counts blocks. The last block may be partial. */
static uint32_t launch_shape(Trace *trace, const RocmWork *work, int32_t registers)
{
    LaunchShape shape = {.registers = registers, .shared_bytes = as_size(work->shared_bytes)};
    for (int i = 0; i < 3; i++) {
        int64_t items = work->work_items[i], block = work->workgroup[i];
        shape.block[i] = as_size(block);
        shape.grid[i] = items >= 0 && block > 0 ? as_size(items / block + (items % block > 0)) : -1;
    }
    return trace_launch_shape(trace, &shape);
}

static Resolved resolve_kernel(Resolver *resolver, const RocmWork *work)
{
    uint32_t symbol = id_map_get(&resolver->catalog->symbol_index, (uint64_t)work->kernel, 0);
    int32_t registers = symbol == NONE ? -1 : resolver->catalog->symbols.items[symbol].registers;
    Resolved resolved = {.name = kernel_name(resolver, symbol),
                         .stream = stream_of(resolver, work, work->agent)};
    resolved.launch_shape = launch_shape(resolver->process->trace, work, registers);
    return resolved;
}

static Direction stated_direction(const RocmCatalog *catalog, const RocmWork *work)
{
    uint32_t name = id_map_get(&catalog->operations, (uint64_t)work->kernel, 0);
    return name == NONE || names_length(&catalog->strings, name) > ROCM_LONGEST_CONSTANT
               ? DIRECTION_UNKNOWN
               : spelling_direction(names_text(&catalog->strings, name));
}

static Direction direction_of(const RocmCatalog *catalog, const RocmWork *work)
{
    static const Direction BETWEEN[2][2] = {{DIRECTION_H2H, DIRECTION_H2D}, {DIRECTION_D2H, DIRECTION_D2D}};
    const RocmAgent *source = rocm_agent_of(catalog, work->source_agent);
    const RocmAgent *target = rocm_agent_of(catalog, work->agent);
    Direction direction = stated_direction(catalog, work);
    if (!source || !target)
        return direction;
    if (direction == DIRECTION_UNKNOWN)
        direction = BETWEEN[source->is_gpu][target->is_gpu];
    return direction == DIRECTION_D2D && source != target ? DIRECTION_P2P : direction;
}

static Resolved resolve_copy(Resolver *resolver, const RocmWork *work)
{
    static const char *const ENDS[DIRECTION_COUNT] = {
        [DIRECTION_UNKNOWN] = "",  [DIRECTION_H2D] = " HtoD", [DIRECTION_D2H] = " DtoH",
        [DIRECTION_D2D] = " DtoD", [DIRECTION_P2P] = " PtoP", [DIRECTION_H2H] = " HtoH"};
    Direction direction = direction_of(resolver->catalog, work);
    char *name = memory_format("Memcpy%s", ENDS[direction]);
    Resolved resolved = {
        .name = names_add(&resolver->process->trace->names, name),
        .stream = stream_of(resolver, work, direction == DIRECTION_H2D ? work->agent : work->source_agent),
        .direction = direction};
    free(name);
    return resolved;
}

/* Counter collection describes the dispatches again. They count only in a run that did not trace kernels. */
static void add_counted_dispatches(RocmProcess *process)
{
    ARRAY_FOR_EACH (event, &process->trace->device)
        if (event->type == EVENT_KERNEL)
            return;
    ARRAY_FOR_EACH (event, &process->counted)
        *array_push(&process->trace->device) = *event;
}

static void add_devices(Trace *trace, const RocmCatalog *catalog)
{
    ARRAY_FOR_EACH (agent, &catalog->agents) {
        if (!agent->is_gpu)
            continue;
        Device device = agent->device;
        device.name = names_add(&trace->names, names_text(&catalog->strings, device.name));
        trace_add_device(trace, &device);
    }
}

static int32_t first_gpu(const RocmProcess *process, const RocmCatalog *catalog)
{
    ARRAY_FOR_EACH (work, &process->work) {
        const RocmAgent *agent = rocm_agent_of(catalog, work->agent);
        if (agent && agent->is_gpu)
            return agent->device.id;
    }
    return 0;
}

static void resolve_event(Resolver *resolver, DeviceEvent *event, Resolved *resolved)
{
    const RocmWork *work = &resolver->process->work.items[event->name];
    if (resolved->name == NO_NAME)
        *resolved =
            event->type == EVENT_KERNEL ? resolve_kernel(resolver, work) : resolve_copy(resolver, work);
    event->name = resolved->name;
    event->stream = resolved->stream;
    event->direction = resolved->direction;
    if (event->type == EVENT_KERNEL)
        event->launch_shape = resolved->launch_shape;
}

void rocm_finish_device_events(RocmProcess *process, const RocmCatalog *catalog)
{
    add_counted_dispatches(process);
    add_devices(process->trace, catalog);
    Resolver resolver = {process, catalog, has_streams(process), .first_gpu = first_gpu(process, catalog)};
    /* A kernel and a copy could have equal RocmWork, so each has its own entry. */
    Resolved(*resolved)[2] = memory_zeroed(process->work.count, sizeof *resolved);
    ARRAY_FOR_EACH (event, &process->trace->device)
        resolve_event(&resolver, event, &resolved[event->name][event->type == EVENT_KERNEL]);
    free(resolved);
    id_map_free(&resolver.kernel_names);
    id_map_free(&resolver.unknown_agents);
}
