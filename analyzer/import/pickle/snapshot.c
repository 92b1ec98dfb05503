#include "import/pickle/snapshot.h"

#include "import/limits.h"

enum {
    MOST_DEVICES = 1024,
    BLOCK_ALIGNMENT = 512, /* The history has the size that was asked for, and the allocator rounds it up. */
    TICK_NS = 4,           /* between two entries of the same microsecond, which leaves room for ranges */
    FIRST_NS = 1000000000  /* the start of a history without times */
};

#define LARGEST_SIZE (INT64_C(1) << 50)

// clang-format off
#define SNAPSHOT_WORDS(X) \
    X(segments) X(device_traces) X(device) X(address) X(total_size) X(is_expandable) X(blocks) X(size) \
    X(state) X(frames) X(history) X(action) X(addr) X(time_us) X(device_free) X(active_allocated) \
    X(inactive) X(alloc) X(free) X(free_requested) X(free_completed) X(segment_alloc) X(segment_free) \
    X(segment_map) X(segment_unmap) X(oom)
// clang-format on

#define WORD_FIELD(word) PickleValue word;
#define WORD_VALUE(word) .word = pickle_key(pickle, #word),

typedef struct {
    SNAPSHOT_WORDS(WORD_FIELD)
} SnapshotWords;

/* The allocations of one pool that the history has made and not freed. */
typedef struct {
    IdMap
        alive; /* from an address to its memory event; NONE once it is freed, or is found in the last state */
    MemorySource source;
} PoolHistory;

typedef struct {
    Pickle *pickle;
    Trace *trace;
    SnapshotWords words;
    PickledStacks stacks;
    bool has_times;

    /* These are about the device that is being read. */
    NameId place;
    uint32_t thread;
    int64_t time_ns;
    PoolHistory blocks, segments;
    int64_t mapped_bytes; /* how much the history has added to expandable segments */
    ARRAY(MemoryEvent) older;
    PurposeRuns runs;
    PickleValue freeing; /* the action that counts as a free */
    bool has_python;     /* Some stacks have Python frames. */
} SnapshotReader;

static PickleValue get(const SnapshotReader *reader, PickleValue dict, PickleValue key)
{
    return pickle_get(reader->pickle, dict, key);
}

static int64_t integer_in(const SnapshotReader *reader, PickleValue dict, PickleValue key)
{
    return pickle_integer(reader->pickle, get(reader, dict, key));
}

/* Returns 0, and counts a skipped event, if the size is missing or absurd. */
static int64_t size_in(const SnapshotReader *reader, PickleValue dict, PickleValue key)
{
    int64_t size = integer_in(reader, dict, key);
    bool is_valid = size >= 0 && size < LARGEST_SIZE;
    reader->trace->health[HEALTH_SKIPPED_EVENTS] += !is_valid;
    return is_valid ? size : 0;
}

static MemoryEvent event_of(const SnapshotReader *reader, const PoolHistory *pool, uint64_t address,
                            int64_t bytes)
{
    return (MemoryEvent){reader->time_ns,       bytes,         address,
                         {UNKNOWN, UNKNOWN},    reader->place, reader->thread,
                         .source = pool->source};
}

static uint32_t label_of(SnapshotReader *reader, PickledStack *stack)
{
    if (!stack->label)
        stack->label = trace_memory_label(
            reader->trace,
            (MemoryLabel){.owner = stack->owner,
                          .call_site = stack->call_site,
                          .kind = stack->purpose == PURPOSE_WORKSPACE ? MEMORY_OTHER : MEMORY_KIND_UNKNOWN});
    return stack->label;
}

/* No phase surrounds an older allocation, so its stack alone gives its kind. */
static void add_older(SnapshotReader *reader, const PoolHistory *pool, uint64_t address, int64_t bytes,
                      PickleValue frames)
{
    static const MemoryKind KINDS[] = {
        [PURPOSE_UNKNOWN] = MEMORY_OTHER,       [PURPOSE_PARAMETERS] = MEMORY_PARAMETERS,
        [PURPOSE_FORWARD] = MEMORY_ACTIVATIONS, [PURPOSE_BACKWARD] = MEMORY_GRADIENTS,
        [PURPOSE_OPTIMIZER] = MEMORY_OPTIMIZER, [PURPOSE_WORKSPACE] = MEMORY_OTHER};
    const PickledStack *stack = pickled_stack_of(&reader->stacks, frames);
    MemoryEvent *event = array_push(&reader->older);
    *event = event_of(reader, pool, address, bytes);
    event->is_older = true;
    if (stack->owner != NO_NAME || stack->call_site != NONE)
        event->label = trace_memory_label(
            reader->trace, (MemoryLabel){stack->owner, NO_NAME, stack->call_site, KINDS[stack->purpose]});
}

static void allocate(SnapshotReader *reader, PoolHistory *pool, uint64_t address, int64_t bytes,
                     uint32_t label)
{
    *id_map_at(&pool->alive, address, 0) = reader->trace->memory.count;
    MemoryEvent *event = array_push(&reader->trace->memory);
    *event = event_of(reader, pool, address, bytes);
    event->label = label;
}

static void release(SnapshotReader *reader, PoolHistory *pool, uint64_t address, int64_t bytes)
{
    size_t known = pool->alive.count;
    uint32_t *allocation = id_map_at(&pool->alive, address, 0);
    if (pool->alive.count > known)
        add_older(reader, pool, address, bytes, PICKLE_NONE);
    else if (*allocation == NONE)
        return;
    MemoryEvent event = event_of(reader, pool, address, -bytes);
    if (*allocation != NONE) {
        event.bytes = -reader->trace->memory.items[*allocation].bytes;
        event.label = reader->trace->memory.items[*allocation].label;
    }
    *allocation = NONE;
    *array_push(&reader->trace->memory) = event;
}

/* Autograd's threads run no Python, so a stack without any is of the backward pass. */
static PickledStack *stack_of_entry(SnapshotReader *reader, PickleValue entry, bool allocates)
{
    PickledStack *stack = pickled_stack_of(&reader->stacks, get(reader, entry, reader->words.frames));
    reader->has_python |= stack->call_site != NONE;
    bool is_backward = stack->purpose == PURPOSE_UNKNOWN && stack->call_site == NONE && reader->has_python;
    purpose_runs_add(&reader->runs, reader->time_ns, is_backward ? PURPOSE_BACKWARD : stack->purpose,
                     allocates);
    return stack;
}

static void read_failure(SnapshotReader *reader, PickleValue entry)
{
    AllocatorState state = allocator_state_unknown(reader->time_ns, reader->place, reader->thread);
    int64_t free_bytes = integer_in(reader, entry, reader->words.device_free);
    state.requested_bytes = value_max(integer_in(reader, entry, reader->words.size), 0);
    state.device_free_bytes = free_bytes < 0 ? UNKNOWN : free_bytes;
    state.label = label_of(reader, stack_of_entry(reader, entry, true));
    *array_push(&reader->trace->allocator_states) = state;
}

static void advance_time(SnapshotReader *reader, PickleValue entry)
{
    int64_t time_ns = value_scaled(integer_in(reader, entry, reader->words.time_us), 1000);
    bool is_known = time_ns > 0 && time_ns < TIME_LIMIT_NS / 8 * 7;
    reader->has_times |= is_known;
    reader->time_ns = value_max(reader->time_ns + TICK_NS, is_known ? time_ns : 0);
}

static void read_entry(SnapshotReader *reader, PickleValue entry)
{
    const SnapshotWords *words = &reader->words;
    PickleValue action = get(reader, entry, words->action);
    bool is_block = action == words->alloc || action == reader->freeing;
    bool is_segment = action == words->segment_alloc || action == words->segment_free;
    bool is_mapping = action == words->segment_map || action == words->segment_unmap;
    if (!is_block && !is_segment && !is_mapping && action != words->oom)
        return;
    advance_time(reader, entry);
    if (action == words->oom) {
        read_failure(reader, entry);
        return;
    }
    uint64_t address = integer_in(reader, entry, words->addr);
    int64_t size =
        (size_in(reader, entry, words->size) + BLOCK_ALIGNMENT - 1) / BLOCK_ALIGNMENT * BLOCK_ALIGNMENT;
    if (size == 0)
        return;
    if (is_mapping) {
        size = action == words->segment_map ? size : -size;
        reader->mapped_bytes = value_add(reader->mapped_bytes, size);
        *array_push(&reader->trace->memory) = event_of(reader, &reader->segments, 0, size);
    } else if (action == words->alloc || action == words->segment_alloc) {
        allocate(reader, is_block ? &reader->blocks : &reader->segments, address, size,
                 label_of(reader, stack_of_entry(reader, entry, true)));
    } else {
        stack_of_entry(reader, entry, false);
        release(reader, is_block ? &reader->blocks : &reader->segments, address, size);
    }
}

/* PyTorch stops counting a block when its free is requested. A history may leave those entries out. */
static PickleValue freeing_action(const SnapshotReader *reader, PickleItems history)
{
    for (size_t i = 0; i < history.count; i++) {
        PickleValue action = get(reader, history.items[i], reader->words.action);
        if (action == reader->words.free_requested || action == reader->words.free)
            return action;
    }
    return reader->words.free_completed;
}

/* Something of the last state is either the history's, which now gets its exact size, or older. */
static void settle(SnapshotReader *reader, PoolHistory *pool, uint64_t address, int64_t bytes,
                   PickleValue frames)
{
    uint32_t *allocation = id_map_at(&pool->alive, address, 0);
    if (*allocation != NONE)
        reader->trace->memory.items[*allocation].bytes = bytes;
    else if (bytes > 0)
        add_older(reader, pool, address, bytes, frames);
    *allocation = NONE;
}

/* Before PyTorch 2.1, a block had no address, and kept its frames in a history of its own. */
static void read_blocks(SnapshotReader *reader, PickleValue segment, uint64_t address, AllocatorState *last)
{
    const SnapshotWords *words = &reader->words;
    PickleItems blocks = pickle_list(reader->pickle, get(reader, segment, words->blocks));
    for (size_t i = 0; i < blocks.count; i++) {
        PickleValue block = blocks.items[i], state = get(reader, block, words->state);
        PickleItems history = pickle_list(reader->pickle, get(reader, block, words->history));
        int64_t size = size_in(reader, block, words->size);
        if (state == words->active_allocated)
            settle(reader, &reader->blocks, address, size,
                   get(reader, history.count ? history.items[0] : block, words->frames));
        else if (state == words->inactive)
            last->largest_free_bytes = value_max(last->largest_free_bytes, size);
        address += size;
    }
}

static int64_t device_of(const SnapshotReader *reader, PickleValue segment)
{
    int64_t device = integer_in(reader, segment, reader->words.device);
    return device >= 0 && device < MOST_DEVICES ? device : 0;
}

static void read_last_state(SnapshotReader *reader, PickleItems segments, int64_t device,
                            AllocatorState *last)
{
    int64_t expandable_bytes = 0;
    for (size_t i = 0; i < segments.count; i++) {
        PickleValue segment = segments.items[i];
        if (device_of(reader, segment) != device)
            continue;
        uint64_t address = integer_in(reader, segment, reader->words.address);
        int64_t size = size_in(reader, segment, reader->words.total_size);
        if (get(reader, segment, reader->words.is_expandable) == PICKLE_TRUE)
            expandable_bytes = value_add(expandable_bytes, size);
        else
            settle(reader, &reader->segments, address, size, get(reader, segment, reader->words.frames));
        read_blocks(reader, segment, address, last);
    }
    if (expandable_bytes > reader->mapped_bytes)
        add_older(reader, &reader->segments, 0, value_add(expandable_bytes, -reader->mapped_bytes),
                  PICKLE_NONE);
}

/* The history may have ended before the snapshot was taken. */
static void free_the_rest(SnapshotReader *reader, size_t first_event)
{
    for (size_t i = first_event, end = reader->trace->memory.count; i < end; i++) {
        MemoryEvent event = reader->trace->memory.items[i];
        PoolHistory *pool = event.source == reader->blocks.source ? &reader->blocks : &reader->segments;
        if (event.bytes > 0 && event.address && id_map_get(&pool->alive, event.address, 0) == i)
            release(reader, pool, event.address, event.bytes);
    }
}

static void put_older_first(SnapshotReader *reader, size_t first_event)
{
    Trace *trace = reader->trace;
    size_t count = reader->older.count, later = trace->memory.count - first_event;
    if (count == 0)
        return;
    int64_t start_ns = later ? trace->memory.items[first_event].time_ns : reader->time_ns;
    ARRAY_FOR_EACH (state, &trace->allocator_states)
        start_ns = state->place == reader->place ? value_min(start_ns, state->time_ns) : start_ns;
    ARRAY_FOR_EACH (event, &reader->older)
        event->time_ns = start_ns - TICK_NS;
    array_resize(&trace->memory, trace->memory.count + count);
    MemoryEvent *first = trace->memory.items + first_event;
    memmove(first + count, first, later * sizeof *first);
    memcpy(first, reader->older.items, count * sizeof *first);
}

static void read_device(SnapshotReader *reader, int64_t device, PickleItems segments, PickleItems history,
                        bool with_steps)
{
    Trace *trace = reader->trace;
    size_t first_event = trace->memory.count;
    reader->place = trace_place(trace, place_on_gpu(device));
    reader->thread = trace_thread(trace, 0, device);
    reader->time_ns = FIRST_NS;
    reader->mapped_bytes = 0;
    reader->older.count = reader->runs.count = 0;
    reader->freeing = freeing_action(reader, history);
    for (size_t i = 0; i < history.count; i++)
        read_entry(reader, history.items[i]);
    reader->time_ns += TICK_NS;
    AllocatorState last = allocator_state_unknown(reader->time_ns + TICK_NS, reader->place, reader->thread);
    last.largest_free_bytes = 0;
    read_last_state(reader, segments, device, &last);
    free_the_rest(reader, first_event);
    put_older_first(reader, first_event);
    *array_push(&trace->allocator_states) = last;
    purpose_runs_write(&reader->runs, reader->time_ns, with_steps, trace, reader->thread);
    id_map_free(&reader->blocks.alive);
    id_map_free(&reader->segments.alive);
}

/* torch.cuda.memory_snapshot() gives only the list of segments. */
static PickleValue segments_in(Pickle *pickle)
{
    PickleItems list = pickle_list(pickle, pickle->root);
    bool is_bare = list.count > 0 && pickle_member(pickle, list.items[0], "total_size") != PICKLE_NONE;
    return is_bare ? pickle->root : pickle_member(pickle, pickle->root, "segments");
}

bool snapshot_is_in(Pickle *pickle)
{
    PickleItems segments = pickle_list(pickle, segments_in(pickle));
    return segments.count > 0 ? pickle_member(pickle, segments.items[0], "blocks") != PICKLE_NONE
                              : pickle_member(pickle, pickle->root, "device_traces") != PICKLE_NONE;
}

/* Each real entry and block takes several bytes, so more of them than bytes can only be repeats. */
static bool check_count(const SnapshotReader *reader, PickleItems segments, PickleItems histories,
                        const ImportLimits *limits, Error *error)
{
    const Pickle *pickle = reader->pickle;
    int64_t count = (int64_t)segments.count;
    for (size_t i = 0; i < segments.count; i++)
        count += (int64_t)pickle_list(pickle, get(reader, segments.items[i], reader->words.blocks)).count;
    for (size_t i = 0; i < histories.count; i++)
        count += (int64_t)pickle_list(pickle, histories.items[i]).count;
    if (count > limits->events)
        return limits_refuse(limits, LIMIT_EVENTS, error);
    return count <= pickle->bytes ||
           error_set(error, "the snapshot's shared references stand for more entries than it has bytes");
}

static void read_devices(SnapshotReader *reader, PickleItems segments, PickleItems histories)
{
    bool has_segments[MOST_DEVICES] = {0};
    for (size_t i = 0; i < segments.count; i++)
        has_segments[device_of(reader, segments.items[i])] = true;
    size_t busiest = 0, most_entries = 0;
    for (size_t i = 0; i < histories.count && i < MOST_DEVICES; i++) {
        size_t entries = pickle_list(reader->pickle, histories.items[i]).count;
        busiest = entries > most_entries ? i : busiest;
        most_entries = value_max(most_entries, entries);
    }
    for (size_t i = 0; i < MOST_DEVICES; i++) {
        PickleItems history =
            pickle_list(reader->pickle, i < histories.count ? histories.items[i] : PICKLE_NONE);
        if (has_segments[i] || history.count > 0)
            read_device(reader, (int64_t)i, segments, history, i == busiest);
    }
}

static void add_notes(const SnapshotReader *reader)
{
    Trace *trace = reader->trace;
    bool has_history = false, has_unknown = false;
    ARRAY_FOR_EACH (event, &trace->memory) {
        has_history |= !event->is_older;
        has_unknown |= event->is_older && !event->label && event->source == MEMORY_FRAMEWORK_ALLOCATED;
    }
    if (has_history && has_unknown)
        trace_add_note(trace,
                       "The snapshot's history begins after the program did. So steps are counted from "
                       "there, and some older memory has no kind or line. Call _record_memory_history() "
                       "before the model is made, with room for more entries.");
    if (!has_history && !reader->pickle->is_cut_short)
        trace_add_note(
            trace, "The snapshot has no history, so it shows only the allocator's last state. To get one, "
                   "call torch.cuda.memory._record_memory_history() at the start of the program.");
    else if (has_history && !reader->has_times)
        trace_add_note(
            trace, "The snapshot has no times, so those in the report only give the order of its entries.");
}

bool snapshot_read(Pickle *pickle, const ImportLimits *limits, Trace *trace, Error *error)
{
    SnapshotReader reader = {.pickle = pickle,
                             .trace = trace,
                             .words = {SNAPSHOT_WORDS(WORD_VALUE)},
                             .blocks.source = MEMORY_FRAMEWORK_ALLOCATED,
                             .segments.source = MEMORY_FRAMEWORK_RESERVED};
    PickleItems segments = pickle_list(pickle, segments_in(pickle));
    PickleItems histories = pickle_list(pickle, get(&reader, pickle->root, reader.words.device_traces));
    if (!check_count(&reader, segments, histories, limits, error))
        return false;
    reader.stacks = pickled_stacks_new(pickle, trace);
    read_devices(&reader, segments, histories);
    add_notes(&reader);
    pickled_stacks_free(&reader.stacks);
    array_free(&reader.older);
    array_free(&reader.runs);
    return true;
}
