#include "intercept/held_memory.h"

#include "base/table.h"
#include "interpreter/call_sites.h"
#include "process/window.h"
#include "trace/definitions.h"
#include "trace/ledger.h"
#include "trace/ring.h"

enum {
    BUCKETS = 1 << 15,
    /* A free is remembered only if the allocation lasted for this part of a turn of the ring. The records of
     * a shorter one are overwritten at about the same time. */
    LONG_LIFE_DIVISOR = 16
};

typedef enum {
    SPACE_DRIVER,
    SPACE_TENSOR,
    SPACE_MAPPING /* an address at which memory from cuMemCreate is mapped */
} Space;

typedef struct Entry {
    struct Entry *next;
    uint64_t address;
    Space space;
    uint32_t window;     /* window_serial when it was allocated */
    uint64_t ring_bytes; /* and ring_bytes_taken() */
    KspanHeld *record;   /* It stays with the entry when that is reused. A mapping needs none. */
    uint32_t references; /* to memory from cuMemCreate; see KspanMapping */
    uint64_t handle, mapped_bytes;
} Entry;

uint32_t held_memory_count;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    Entry **buckets;
    Entry *unused;
    Entry *first_freed, *last_freed; /* freed ones whose records are needed until the ring has passed them */
} memory;

static void after_fork(void)
{
    pthread_mutex_init(&lock, NULL);
    memory = (__typeof__(memory)){0};
    held_memory_count = 0;
}

__attribute__((constructor)) static void forget_after_fork(void)
{
    pthread_atfork(NULL, NULL, after_fork);
}

/* Returns the link that points to the entry, or the one at the end of its bucket. */
static Entry **link_to(Space space, uint64_t address)
{
    static Entry *none;
    if (!memory.buckets)
        return &none;
    Entry **link = &memory.buckets[hash_mix(address, space) % BUCKETS];
    while (*link && ((*link)->address != address || (*link)->space != space))
        link = &(*link)->next;
    return link;
}

static void recycle(Entry *entry)
{
    if (entry->record)
        STORE(entry->record->address, 0);
    entry->next = memory.unused;
    memory.unused = entry;
}

static Entry *take_entry(bool needs_record)
{
    Entry *entry = memory.first_freed;
    if (entry && entry->record->freed_ns <= LOAD(file_header->kept_from_ns)) {
        memory.first_freed = entry->next;
        recycle(entry);
    }
    if (!memory.buckets)
        memory.buckets = permanent_memory(BUCKETS * sizeof(Entry *));
    if (!memory.unused)
        memory.unused = permanent_memory(sizeof *entry);
    entry = memory.unused;
    if (entry && needs_record && !entry->record)
        entry->record = ledger_add(KSPAN_HELD, sizeof(KspanHeld), 1);
    if (!memory.buckets || !entry || (needs_record && !entry->record)) {
        SET_BITS(file_header->flags, KSPAN_FILE_LEDGER_FULL);
        return NULL;
    }
    memory.unused = entry->next;
    return entry;
}

static void write_record(KspanHeld *record, KspanHeld content)
{
    uint64_t address = content.address;
    content.head = record->head;
    content.address = 0;
    content.thread = this_thread ? this_thread->writer.thread : file_header->pid;
    ORDER_STORES();
    *record = content;
    STORE(record->address, address);
}

static Entry *add_entry(Space space, uint64_t address)
{
    Entry *entry = take_entry(space != SPACE_MAPPING);
    if (!entry)
        return NULL;
    *entry = (Entry){NULL,          address,        space, LOAD(window_serial), ring_bytes_taken(),
                     entry->record, .references = 1};
    *link_to(space, address) = entry;
    STORE(held_memory_count, held_memory_count + 1);
    return entry;
}

static Entry *remove_entry(Entry **link)
{
    Entry *entry = *link;
    *link = entry->next;
    STORE(held_memory_count, held_memory_count - 1);
    return entry;
}

/* Without a ring, the record is needed for good. */
static void keep_freed(Entry *entry)
{
    if (!file_header->keep_last_bytes) {
        entry->record = NULL;
        recycle(entry);
        return;
    }
    entry->next = NULL;
    *(memory.first_freed ? &memory.last_freed->next : &memory.first_freed) = entry;
    memory.last_freed = entry;
}

static void end_life(Entry **link, uint64_t time_ns, bool is_recorded)
{
    Entry *entry = remove_entry(link);
    uint64_t ring_bytes = file_header->keep_last_bytes;
    bool is_long = ring_bytes && ring_bytes_taken() - entry->ring_bytes > ring_bytes / LONG_LIFE_DIVISOR;
    if (entry->window == LOAD(window_serial) && !is_long) {
        recycle(entry);
        return;
    }
    /* A reader that has missed a mapping cannot tell when such memory is freed. */
    bool is_virtual = entry->space == SPACE_DRIVER && entry->record->memory == KSPAN_VIRTUAL_MEMORY;
    entry->record->traits |= is_recorded && !is_virtual ? 0 : KSPAN_HELD_UNSEEN_FREE;
    STORE(entry->record->freed_ns, time_ns);
    keep_freed(entry);
}

static void note_allocation(Space space, KspanHeld content, bool is_recorded)
{
    Entry **old = link_to(space, content.address);
    if (*old)
        end_life(old, content.allocated_ns - 1, false);
    bool is_virtual = space == SPACE_DRIVER && content.memory == KSPAN_VIRTUAL_MEMORY;
    if (is_recorded && !file_header->keep_last_bytes && !is_virtual)
        return;
    content.traits |= is_recorded ? 0 : KSPAN_HELD_UNSEEN_ALLOCATION;
    Entry *entry = add_entry(space, content.address);
    if (entry)
        write_record(entry->record, content);
}

/* An allocation without an entry was recorded in an earlier window, if there was one. */
static void note_free(Space space, KspanHeld content, bool is_recorded)
{
    Entry **link = link_to(space, content.address), *entry = *link;
    if (entry && --entry->references == 0) {
        end_life(link, content.freed_ns, is_recorded);
    } else if (!entry && !is_recorded && LOAD(window_serial) > 0 && (entry = take_entry(true))) {
        content.traits |= KSPAN_HELD_UNSEEN_FREE;
        write_record(entry->record, content);
        keep_freed(entry);
    }
}

static void add_reference(const KspanMapping *call, bool maps)
{
    Entry *physical = *link_to(SPACE_DRIVER, call->handle);
    Entry *mapping = physical && maps && !*link_to(SPACE_MAPPING, call->address)
                         ? add_entry(SPACE_MAPPING, call->address)
                         : NULL;
    if (physical && (mapping || !maps))
        physical->references++;
    if (mapping) {
        mapping->handle = call->handle;
        mapping->mapped_bytes = call->bytes;
    }
}

/* One call can remove several adjacent mappings. */
static void unmap(const KspanMapping *call, bool is_recorded)
{
    Entry **link;
    for (uint64_t address = call->address;
         address - call->address < call->bytes && *(link = link_to(SPACE_MAPPING, address));) {
        Entry mapping = **link;
        recycle(remove_entry(link));
        note_free(SPACE_DRIVER, (KspanHeld){.address = mapping.handle, .freed_ns = call->call.end_ns},
                  is_recorded);
        address += mapping.mapped_bytes;
    }
}

static KspanHeld content_of(const KspanMemory *call)
{
    return (KspanHeld){.address = call->address,
                       .bytes = call->bytes,
                       .allocated_ns = call->call.end_ns,
                       .device = (int16_t)call->device,
                       .memory = (uint16_t)call->memory,
                       .stack = call->call.stack,
                       .call_site = call_sites_own(),
                       .name = call->call.name};
}

void held_memory_follow_call(const OpenCall *call)
{
    const CallRecord *record = call->record;
    bool allocates = call->type == KSPAN_ALLOCATE;
    if (!held_memory_matters(call->in_window) &&
        !(allocates && record->memory.memory == KSPAN_VIRTUAL_MEMORY))
        return;
    PRESERVE_THREAD_STATE;
    KspanHeld allocation = allocates ? content_of(&record->memory) : (KspanHeld){0};
    LOCKED(&lock);
    if (allocation.address)
        note_allocation(SPACE_DRIVER, allocation, call->in_window);
    else if (call->type == KSPAN_FREE && record->memory.address)
        note_free(SPACE_DRIVER,
                  (KspanHeld){.address = record->memory.address, .freed_ns = record->call.end_ns},
                  call->in_window);
    else if (call->type == KSPAN_UNMAP)
        unmap(&record->mapping, call->in_window);
    else if (call->type == KSPAN_MAP || call->type == KSPAN_RETAIN)
        add_reference(&record->mapping, call->type == KSPAN_MAP);
}

void held_memory_follow_tensor(KspanHeld tensor, uint64_t recorded_ns)
{
    if (!tensor.address)
        return;
    PRESERVE_THREAD_STATE;
    bool allocates = (int64_t)tensor.bytes >= 0;
    *(allocates ? &tensor.allocated_ns : &tensor.freed_ns) = recorded_ns ?: now_ns();
    tensor.traits = KSPAN_HELD_TENSOR;
    LOCKED(&lock);
    (allocates ? note_allocation : note_free)(SPACE_TENSOR, tensor, recorded_ns != 0);
}

void held_memory_label_tensor(uint64_t address, uint32_t kind, const char *module)
{
    if (!LOAD(held_memory_count))
        return;
    PRESERVE_THREAD_STATE;
    uint32_t name = *module ? definitions_name(module) : 0;
    LOCKED(&lock);
    Entry *entry = *link_to(SPACE_TENSOR, address);
    if (entry) {
        entry->record->tensor_kind = (uint16_t)kind;
        entry->record->module = name;
    }
}
