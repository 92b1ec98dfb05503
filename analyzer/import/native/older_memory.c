/* Adds the allocations and frees that happened outside the recorded time, from the ledger's KspanHeld
 * records.
 *
 * An allocation is placed just before the next recorded interval, and a free just after the last one. In a
 * ring, each interval stands alone: whatever is alive at its end is freed there, and the ledger says what is
 * alive at the start of the next. */
#include "import/native/host_parser.h"
#include "import/pytorch_names.h"

#include <stdlib.h>

static MemoryLabel label_of(HostParser *parser, const KspanHeld *held)
{
    FileImport *import = parser->import;
    Trace *trace = import->trace;
    if (held->traits & KSPAN_HELD_TENSOR)
        return (MemoryLabel){.module = held->module ? file_import_name(import, held->module) : NO_NAME,
                             .call_site = NONE,
                             .kind = framework_memory_kind(held->tensor_kind)};
    RecordedCall call = {file_import_name(import, held->name), NO_NAME, true};
    CallPaths *paths = &parser->call_paths;
    uint32_t detail =
        held->stack ? call_path_detail(paths, call_paths_of(paths, import, held->stack, call)) : NONE;
    detail = held->call_site ? python_detail(import, detail, held->call_site) : detail;
    uint32_t call_site = detail == NONE ? NONE : trace->details.items[detail].call_site;
    const StackFrame *user = stack_tables_user_frame(&trace->stacks, call_site);
    return (MemoryLabel){.owner = user && !stack_frame_is_python(user) ? user->function : NO_NAME,
                         .call_site = call_site,
                         .kind = MEMORY_OTHER};
}

static void add_event(HostParser *parser, const KspanHeld *held, int64_t time_ns, bool allocates)
{
    Trace *trace = parser->import->trace;
    bool is_tensor = held->traits & KSPAN_HELD_TENSOR;
    MemoryEvent event = {.time_ns = time_ns,
                         .bytes = allocates ? (int64_t)held->bytes : UNKNOWN,
                         .address = held->address,
                         .totals = {UNKNOWN, UNKNOWN},
                         .place = is_tensor ? pytorch_place(trace, (int16_t)held->memory, held->device)
                                            : trace_place(trace, place_of_memory(held->memory, held->device)),
                         .thread = trace_thread(trace, parser->import->process, held->thread),
                         .source = is_tensor ? MEMORY_FRAMEWORK_ALLOCATED : MEMORY_DRIVER,
                         .is_older = true};
    MemoryLabel label = allocates ? label_of(parser, held) : (MemoryLabel){.call_site = NONE};
    event.label = label.kind ? trace_memory_label(trace, label) : 0;
    if (event.thread != NONE && (!allocates || held->bytes <= INT64_MAX))
        *array_push(&trace->memory) = event;
}

static Range life_of(const FileImport *import, const KspanHeld *held)
{
    return (Range){held->allocated_ns ? (int64_t)(held->allocated_ns + import->clock_offset_ns)
                                      : -TIME_LIMIT_NS,
                   held->freed_ns ? (int64_t)(held->freed_ns + import->clock_offset_ns) : TIME_LIMIT_NS};
}

/* A stretch has neither the allocation nor the free of memory that was freed before it. */
static bool is_freed_earlier(const HostParser *parser, const KspanHeld *held)
{
    const TraceStretch *stretch = &parser->import->trace->stretch;
    return stretch->is_part && !(held->traits & KSPAN_HELD_UNSEEN_FREE) &&
           life_of(parser->import, held).end_ns < stretch->loaded_from_ns;
}

static void add_around_windows(HostParser *parser, const KspanHeld *held, const RangeSet *windows)
{
    Range life = life_of(parser->import, held);
    size_t first = range_set_first_after(windows, life.start_ns);
    if (is_freed_earlier(parser, held) || first == windows->count ||
        life.end_ns <= windows->items[first].start_ns)
        return;
    if (held->traits & KSPAN_HELD_UNSEEN_ALLOCATION)
        add_event(parser, held, value_max(life.start_ns, windows->items[first].start_ns - 1), true);
    if (held->traits & KSPAN_HELD_UNSEEN_FREE && life.end_ns < windows->items[windows->count - 1].end_ns)
        add_event(parser, held, life.end_ns, false);
}

static void add_in_ring(HostParser *parser, const KspanHeld *held, const RangeSet *recorded)
{
    Range life = life_of(parser->import, held);
    for (size_t i = range_set_first_after(recorded, life.start_ns); held->allocated_ns && i < recorded->count;
         i++) {
        Range time = recorded->items[i];
        if (time.start_ns >= life.end_ns || is_freed_earlier(parser, held))
            break;
        if (life.start_ns > time.start_ns)
            continue;
        add_event(parser, held, time.start_ns - 1, true);
        if (held->traits & KSPAN_HELD_UNSEEN_FREE && life.end_ns < time.end_ns)
            add_event(parser, held, life.end_ns, false);
    }
}

static int by_time(const void *left, const void *right, void *events)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order =
        value_order(&((const MemoryEvent *)events)[a].time_ns, &((const MemoryEvent *)events)[b].time_ns);
    return order ? order : (a > b) - (a < b);
}

static void free_all(Trace *trace, IdMap *alive, int64_t time_ns)
{
    for (const IdMapSlot *slot = alive->slots; slot && slot < alive->slots + alive->slot_count; slot++) {
        if (!slot->used || slot->value == NONE)
            continue;
        MemoryEvent event = trace->memory.items[slot->value];
        *array_push(&trace->memory) = (MemoryEvent){
            time_ns, UNKNOWN, event.address, {UNKNOWN, UNKNOWN}, event.place, event.thread, event.source,
            true,    0};
    }
    id_map_free(alive);
}

static void free_at_ends(Trace *trace, size_t first_event, const RangeSet *recorded)
{
    size_t count = trace->memory.count - first_event, next = 0;
    uint32_t *order = memory_new(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = first_event + i;
    qsort_r(order, count, sizeof *order, by_time, trace->memory.items);
    for (const Range *time = recorded->items; time + 1 < recorded->items + recorded->count; time++) {
        IdMap alive = {0};
        for (; next < count && trace->memory.items[order[next]].time_ns < time[1].start_ns - 1; next++) {
            const MemoryEvent *event = &trace->memory.items[order[next]];
            *id_map_at(&alive, event->source, event->address) = event->bytes >= 0 ? order[next] : NONE;
        }
        free_all(trace, &alive, time[1].start_ns - 2);
    }
    free(order);
}

void host_parser_add_older_memory(HostParser *parser, const RangeSet *recorded)
{
    FileImport *import = parser->import;
    bool has_turned = import->kept_from_ns != 0;
    ARRAY_FOR_EACH (held, &import->held)
        (has_turned ? add_in_ring : add_around_windows)(parser, held, recorded);
    if (has_turned && recorded->count > 1)
        free_at_ends(import->trace, import->first_memory_event, recorded);
}
