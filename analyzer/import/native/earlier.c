#include "import/native/earlier.h"

#include "base/id_map.h"
#include "import/native/record_times.h"
#include "kernspan_framework.h"
#include "kernspan_python.h"

#include <stdlib.h>
#include <string.h>

/* These limit what a checkpoint keeps. */
enum {
    MOST_FREES = 2048,
    MOST_FIRST_CALLS = 4096,
    MOST_CAPTURED_RECORDS = 1 << 20,
    MOST_OPEN_SEARCHED = 1024
};

/* A range that has ended may still get children from the next block, unless its thread has long been silent.
 */
#define MOST_THREAD_LAG_NS UINT64_C(10000000000)

/* A copy of a record. It is freed when nothing refers to it. */
typedef struct Node {
    struct Node *parent; /* the call or range around it */
    uint64_t order;
    RecordTime time;
    uint32_t references, call_site;
    int32_t thread;
    bool is_written, has_effect;
    uint64_t record[];
} Node;

typedef enum {
    SPACE_DRIVER,
    SPACE_TENSOR,
    SPACE_TENSOR_KIND,
    SPACE_RELEASE, /* of a handle from cuMemCreate, whose memory lives on while it is mapped */
    SPACE_MAPPING,
    SPACE_DETACHED,
    SPACE_STACK,
    SPACE_COMMUNICATOR,
    SPACE_EXIT
} Space;

/* The latest record about an address or an id. */
typedef struct {
    Node *node;
    uint64_t key, time_ns;
    Space space;
    bool is_alive;
} Slot;

typedef ARRAY(Node *) Nodes;

struct Earlier {
    uint64_t until_ns, latest_ns, order;
    int32_t thread;
    uint32_t top;       /* the thread's index in `tops` */
    uint32_t call_site; /* for the next record */
    Nodes tops;         /* each thread's innermost call or range that may be open, or NULL */
    Nodes captured, lasting;
    ARRAY(Slot) slots;
    size_t first_calls;
    IdMap top_index, slot_index;
};

static KspanHead *head_of(Node *node)
{
    return (KspanHead *)node->record;
}

static Node *hold(Node *node)
{
    if (node)
        node->references++;
    return node;
}

static void release(Node *node)
{
    while (node && --node->references == 0) {
        Node *parent = node->parent;
        free(node);
        node = parent;
    }
}

static void release_all(Nodes *nodes)
{
    ARRAY_FOR_EACH (node, nodes)
        release(*node);
    array_free(nodes);
}

Earlier *earlier_new(uint64_t until_ns)
{
    Earlier *earlier = memory_zeroed(1, sizeof *earlier);
    earlier->until_ns = until_ns;
    earlier_begin_thread(earlier, 0);
    return earlier;
}

void earlier_free(Earlier *earlier)
{
    if (!earlier)
        return;
    release_all(&earlier->tops);
    release_all(&earlier->captured);
    release_all(&earlier->lasting);
    ARRAY_FOR_EACH (slot, &earlier->slots)
        release(slot->node);
    array_free(&earlier->slots);
    id_map_free(&earlier->top_index);
    id_map_free(&earlier->slot_index);
    free(earlier);
}

void earlier_begin_thread(Earlier *earlier, int32_t thread)
{
    uint32_t *top = id_map_at(&earlier->top_index, (uint32_t)thread, 0);
    if (*top == NONE) {
        *top = earlier->tops.count;
        *array_push(&earlier->tops) = NULL;
    }
    earlier->top = *top;
    earlier->thread = thread;
}

/* The caller has the only reference. */
static Node *new_node(Earlier *earlier, const KspanHead *head, RecordTime time, Node *parent)
{
    Node *node = memory_new(1, sizeof *node + record_bytes(head));
    *node =
        (Node){hold(parent), earlier->order++, time, 1, earlier->call_site, earlier->thread, false, false};
    memcpy(node->record, head, record_bytes(head));
    return node;
}

static Slot *find_slot(const Earlier *earlier, Space space, uint64_t key)
{
    uint32_t index = id_map_get(&earlier->slot_index, space, key);
    return index == NONE ? NULL : &earlier->slots.items[index];
}

static void offer(Earlier *earlier, Slot offered)
{
    uint32_t *index = id_map_at(&earlier->slot_index, offered.space, offered.key);
    if (*index == NONE) {
        *index = earlier->slots.count;
        *array_push(&earlier->slots) = (Slot){0};
    }
    Slot *slot = &earlier->slots.items[*index];
    if (offered.time_ns < slot->time_ns)
        return;
    hold(offered.node);
    release(slot->node);
    *slot = offered;
}

static void offer_if_first(Earlier *earlier, Space space, uint64_t key, Node *node)
{
    if (earlier->first_calls < MOST_FIRST_CALLS && !find_slot(earlier, space, key)) {
        offer(earlier, (Slot){node, key, .space = space, .is_alive = true});
        earlier->first_calls++;
    }
}

/* One call can remove several adjacent mappings. */
static void unmap(Earlier *earlier, Node *node, const KspanMapping *call)
{
    for (uint64_t address = call->address, bytes = 1; bytes > 0 && address - call->address < call->bytes;
         address += bytes) {
        const Slot *slot = find_slot(earlier, SPACE_MAPPING, address);
        bytes = slot && slot->is_alive ? ((const KspanMapping *)slot->node->record)->bytes : 0;
        offer(earlier, (Slot){node, address, node->time.start_ns, SPACE_MAPPING, false});
    }
}

static void note_memory(Earlier *earlier, Node *node)
{
    const KspanHead *head = head_of(node);
    const KspanMemory *memory =
        head->type == KSPAN_ALLOCATE || head->type == KSPAN_FREE ? RECORD_AS(KspanMemory, head) : NULL;
    const KspanMapping *mapping = RECORD_AS(KspanMapping, head);
    if (memory && memory->address && head->type == KSPAN_ALLOCATE)
        offer(earlier, (Slot){node, memory->address, node->time.end_ns, SPACE_DRIVER, true});
    else if (memory && memory->address && memory->memory == KSPAN_VIRTUAL_MEMORY)
        offer(earlier, (Slot){node, memory->address, node->time.start_ns, SPACE_RELEASE, true});
    else if (memory && memory->address)
        offer(earlier, (Slot){node, memory->address, node->time.start_ns, SPACE_DRIVER, false});
    else if (mapping && mapping->handle && head->type == KSPAN_MAP)
        offer(earlier, (Slot){node, mapping->address, node->time.start_ns, SPACE_MAPPING, true});
    else if (mapping && head->type == KSPAN_UNMAP)
        unmap(earlier, node, mapping);
}

static void note_finished_call(Earlier *earlier, Node *node)
{
    const KspanCall *call = (const KspanCall *)node->record;
    const KspanCollective *collective =
        call->head.type == KSPAN_COLLECTIVE ? RECORD_AS(KspanCollective, &call->head) : NULL;
    if (call->head.flags & KSPAN_CAPTURED) {
        *array_push(&earlier->captured) = hold(node);
        return;
    }
    if (call->result != 0)
        return;
    if (call->stack)
        offer_if_first(earlier, SPACE_STACK, (uint64_t)node->thread << 32 | call->stack, node);
    if (collective && collective->size > 0)
        offer_if_first(earlier, SPACE_COMMUNICATOR, collective->communicator + (uint64_t)collective->rank,
                       node);
    note_memory(earlier, node);
}

static bool is_open_at(const Node *node, uint64_t time_ns)
{
    return node->time.end_ns == 0 || node->time.end_ns >= time_ns;
}

/* Returns the thread's innermost call or range at this time. */
static Node *advance(Earlier *earlier, uint64_t time_ns)
{
    Node **top = &earlier->tops.items[earlier->top];
    while (*top && !is_open_at(*top, time_ns + 1)) {
        Node *ended = *top;
        *top = hold(ended->parent);
        release(ended);
    }
    return *top;
}

static Node *find_carried(const Earlier *earlier, const KspanHead *head, RecordTime time)
{
    Node *node = earlier->tops.items[earlier->top];
    for (int searched = 0; node && searched < MOST_OPEN_SEARCHED; node = node->parent, searched++)
        if (node->time.start_ns == time.start_ns && head_of(node)->type == head->type &&
            head_of(node)->words == head->words)
            return node;
    return NULL;
}

/* Most calls are launches that have ended, and that nothing will refer to. */
static bool is_plain_call(const Earlier *earlier, const KspanCall *call)
{
    return call->head.type <= KSPAN_FILL && !(call->head.flags & (KSPAN_CAPTURED | KSPAN_CARRIED)) &&
           call->end_ns - 1 < earlier->until_ns - 1 &&
           (!call->stack || find_slot(earlier, SPACE_STACK, (uint64_t)earlier->thread << 32 | call->stack));
}

static void add_nesting(Earlier *earlier, const KspanHead *head, RecordTime time)
{
    if (record_is_call(head->type) && is_plain_call(earlier, (const KspanCall *)head))
        return;
    Node *node = head->flags & KSPAN_CARRIED ? find_carried(earlier, head, time) : NULL;
    if (node) {
        memcpy(node->record, head, record_bytes(head));
        node->time = time;
    } else {
        node = new_node(earlier, head, time, advance(earlier, time.start_ns));
        release(earlier->tops.items[earlier->top]);
        earlier->tops.items[earlier->top] = node;
    }
    if (record_is_call(head->type) && time.end_ns)
        note_finished_call(earlier, node);
}

/* For the records that hold nothing: tensors, their kinds, the two ends of a detached range, and Python's
 * exit. */
static bool slot_for(const KspanHead *head, Slot *slot)
{
    const KspanTensor *tensor = head->type == KSPAN_TENSOR ? RECORD_AS(KspanTensor, head) : NULL;
    const KspanTensorKind *kind = head->type == KSPAN_TENSOR_KIND ? RECORD_AS(KspanTensorKind, head) : NULL;
    if (tensor)
        *slot = (Slot){.key = tensor->address, .space = SPACE_TENSOR, .is_alive = tensor->bytes >= 0};
    else if (kind)
        *slot = (Slot){.key = kind->address, .space = SPACE_TENSOR_KIND, .is_alive = true};
    else if (head->type == KSPAN_RANGE)
        *slot = (Slot){.key = ((const KspanRange *)head)->id, .space = SPACE_DETACHED, .is_alive = true};
    else if (head->type == KSPAN_RANGE_STOP)
        *slot = (Slot){.key = ((const KspanRangeStop *)head)->id, .space = SPACE_DETACHED};
    else if (head->type == KSPAN_PYTHON_EXIT)
        *slot = (Slot){.space = SPACE_EXIT, .is_alive = true};
    else
        return false;
    return true;
}

static void add_timed(Earlier *earlier, const KspanHead *head, RecordTime time)
{
    Slot slot;
    earlier->latest_ns = time.start_ns > earlier->latest_ns ? time.start_ns : earlier->latest_ns;
    if (record_nests(head) && !(head->type == KSPAN_RANGE && head->flags & KSPAN_DETACHED)) {
        add_nesting(earlier, head, time);
    } else if (slot_for(head, &slot)) {
        bool has_owner = slot.space == SPACE_TENSOR && slot.is_alive;
        slot.node = new_node(earlier, head, time, has_owner ? advance(earlier, time.start_ns - 1) : NULL);
        slot.time_ns = time.start_ns;
        offer(earlier, slot);
        release(slot.node);
    } else if (time.end_ns >= earlier->until_ns) {
        *array_push(&earlier->lasting) = new_node(earlier, head, time, NULL);
    }
}

void earlier_add(Earlier *earlier, const KspanHead *head)
{
    RecordTime time;
    if (record_time(head, &time))
        add_timed(earlier, head, time);
    else if (head->type == KSPAN_GRAPH_NODE)
        *array_push(&earlier->captured) = new_node(earlier, head, (RecordTime){1, 1}, NULL);
    else if (head->type == PACKED_THREAD)
        earlier_begin_thread(earlier, ((const PackedThread *)head)->thread);
    earlier->call_site = head->type == KSPAN_CALLER ? ((const KspanCaller *)head)->call_site : 0;
}

void earlier_add_all(Earlier *earlier, int32_t thread, Records records)
{
    earlier_begin_thread(earlier, thread);
    for (const KspanHead *head; (head = records_next(&records));)
        earlier_add(earlier, head);
}

uint64_t earlier_detached_start_ns(const Earlier *earlier, uint64_t id)
{
    const Slot *slot = find_slot(earlier, SPACE_DETACHED, id);
    return slot && slot->is_alive ? slot->time_ns : 0;
}

static void choose(Nodes *chosen, Node *node, bool has_effect)
{
    node->has_effect |= has_effect;
    for (; node && !node->is_written; node = node->parent) {
        node->is_written = true;
        *array_push(chosen) = node;
    }
}

static bool is_followed_by(const Earlier *earlier, const Slot *slot, Space space)
{
    const Slot *other = find_slot(earlier, space, slot->key);
    return other && other->is_alive && other->time_ns >= slot->time_ns;
}

/* `mapped` has the handles that are mapped. */
static bool still_matters(const Earlier *earlier, const Slot *slot, const IdMap *mapped)
{
    const Slot *allocation =
        find_slot(earlier, slot->space == SPACE_RELEASE ? SPACE_DRIVER : SPACE_TENSOR, slot->key);
    bool is_mapped = id_map_get(mapped, slot->key, 0) != NONE;
    if (slot->space == SPACE_TENSOR_KIND || slot->space == SPACE_RELEASE)
        return allocation && allocation->is_alive && allocation->time_ns <= slot->time_ns &&
               (is_mapped || slot->space == SPACE_TENSOR_KIND);
    return slot->space != SPACE_DRIVER || is_mapped || !is_followed_by(earlier, slot, SPACE_RELEASE);
}

static void choose_alive(const Earlier *earlier, Nodes *chosen)
{
    IdMap mapped = {0};
    ARRAY_FOR_EACH (slot, &earlier->slots)
        if (slot->space == SPACE_MAPPING && slot->is_alive)
            *id_map_at(&mapped, ((const KspanMapping *)slot->node->record)->handle, 0) = 0;
    ARRAY_FOR_EACH (slot, &earlier->slots)
        if (slot->is_alive && still_matters(earlier, slot, &mapped))
            choose(chosen, slot->node, slot->space != SPACE_STACK);
    id_map_free(&mapped);
}

static int latest_first(const void *left, const void *right)
{
    uint64_t a = (*(Node *const *)left)->time.start_ns, b = (*(Node *const *)right)->time.start_ns;
    return (a < b) - (a > b);
}

static void choose_frees(const Earlier *earlier, Nodes *chosen)
{
    Nodes frees = {0};
    ARRAY_FOR_EACH (slot, &earlier->slots)
        if (!slot->is_alive)
            *array_push(&frees) = slot->node;
    if (frees.count > MOST_FREES)
        qsort((void *)frees.items, frees.count, sizeof(Node *), latest_first);
    for (size_t i = 0; i < frees.count && i < MOST_FREES; i++)
        choose(chosen, frees.items[i], true);
    array_free(&frees);
}

static Nodes choose_nodes(const Earlier *earlier, uint64_t open_at_ns)
{
    Nodes chosen = {0};
    ARRAY_FOR_EACH (top, &earlier->tops)
        for (Node *node = *top; node && !node->is_written; node = node->parent)
            if (is_open_at(node, open_at_ns))
                choose(&chosen, node, false);
    choose_alive(earlier, &chosen);
    size_t skipped =
        earlier->captured.count > MOST_CAPTURED_RECORDS ? earlier->captured.count - MOST_CAPTURED_RECORDS : 0;
    for (size_t i = skipped; i < earlier->captured.count; i++)
        choose(&chosen, earlier->captured.items[i], true);
    ARRAY_FOR_EACH (node, &earlier->lasting)
        choose(&chosen, *node, true);
    return chosen;
}

static int by_thread_and_order(const void *left, const void *right)
{
    const Node *a = *(Node *const *)left, *b = *(Node *const *)right;
    return a->thread != b->thread ? (a->thread > b->thread) - (a->thread < b->thread)
                                  : (a->order > b->order) - (a->order < b->order);
}

/* A call that is there only for its stack must not allocate or free anything. */
static void remove_effect(KspanHead *head)
{
    bool changes_memory = head->type == KSPAN_ALLOCATE || head->type == KSPAN_FREE ||
                          (head->type >= KSPAN_MAP && head->type <= KSPAN_RETAIN);
    if (changes_memory)
        memset((KspanCall *)head + 1, 0, record_bytes(head) - sizeof(KspanCall));
}

static void write_node(const Earlier *earlier, Node *node, Bytes *records)
{
    if (node->call_site)
        bytes_append(records, &(KspanCaller){{KSPAN_CALLER, 0, 1}, node->call_site}, sizeof(KspanCaller));
    KspanHead *head =
        memcpy(bytes_extend(records, record_bytes(head_of(node))), node->record, record_bytes(head_of(node)));
    if (!record_nests(head))
        return;
    head->flags &= ~KSPAN_CARRIED;
    if (is_open_at(node, earlier->until_ns))
        return;
    if (!node->has_effect)
        remove_effect(head);
    if (earlier->until_ns != NO_END_NS)
        head->flags |= KSPAN_BACKGROUND;
    if (record_is_call(head->type))
        ((KspanCall *)head)->correlation = 0;
}

static size_t write_nodes(const Earlier *earlier, Nodes *chosen, Bytes *records)
{
    size_t count = chosen->count;
    if (count > 0)
        qsort((void *)chosen->items, count, sizeof(Node *), by_thread_and_order);
    ARRAY_FOR_EACH (node, chosen) {
        if (node == chosen->items || node[-1]->thread != node[0]->thread)
            bytes_append(records, &(PackedThread){{PACKED_THREAD, 0, 1}, node[0]->thread},
                         sizeof(PackedThread));
        write_node(earlier, *node, records);
    }
    array_free(chosen);
    return count;
}

size_t earlier_write(Earlier *earlier, Bytes *records)
{
    Nodes chosen = choose_nodes(earlier, earlier->until_ns);
    return write_nodes(earlier, &chosen, records);
}

size_t earlier_write_checkpoint(Earlier **earlier, Bytes *records)
{
    uint64_t latest_ns = (*earlier)->latest_ns;
    Nodes chosen =
        choose_nodes(*earlier, latest_ns > MOST_THREAD_LAG_NS ? latest_ns - MOST_THREAD_LAG_NS : 0);
    choose_frees(*earlier, &chosen);
    size_t count = write_nodes(*earlier, &chosen, records);
    earlier_free(*earlier);
    *earlier = earlier_new(NO_END_NS);
    earlier_add_all(*earlier, 0, records_in(records));
    return count;
}
