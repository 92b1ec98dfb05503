#include "intercept/nccl_ranges.h"

#include "intercept/nccl.h"

#include <string.h>

typedef enum {
    FIELD_COMMUNICATOR,
    FIELD_BYTES,
    FIELD_SIZE,
    FIELD_RANK,
    FIELD_PEER,
    FIELD_COUNT
} Field;

/* NCCL's names for its payloads' entries, which have kept their meaning while the layouts changed. */
static const struct {
    const char *name;
    Field field;
} entry_names[] = {{"NCCL communicator ID", FIELD_COMMUNICATOR},
                   {"Message size [bytes]", FIELD_BYTES},
                   {"Block size [bytes]", FIELD_BYTES},
                   {"Bytes", FIELD_BYTES},
                   {"No. of ranks", FIELD_SIZE},
                   {"No. of devices", FIELD_SIZE},
                   {"Rank", FIELD_RANK},
                   {"Root", FIELD_PEER},
                   {"Peer rank", FIELD_PEER}};

/* By schema id: a byte for each Field, which is 1 more than its offset, or 0. */
static Table layouts;

/* By hash: what the calls that make a communicator have told. */
static Table sizes, ranks;
#define SEVERAL_RANKS UINT64_MAX

/* Some calls that make a communicator out of another tell of that other one (NCCL 2.28.9, src/init.cc). A
 * split's payload has the new hash with the parent's size and rank, and a shrink's is all the parent's. They
 * are known by an entry that only they have. Gives the bytes of a layout that are about the call's own
 * communicator. */
static uint64_t own_fields(const char *entry_name)
{
    if (strcmp(entry_name, "Parent NCCL communicator ID") == 0)
        return (uint64_t)UINT8_MAX << 8 * FIELD_COMMUNICATOR;
    return strcmp(entry_name, "num_exclude") == 0 ? 0 : UINT64_MAX;
}

void nccl_register_schema(uint64_t id, const PayloadSchema *schema)
{
    uint64_t layout = 0, own = UINT64_MAX;
    for (size_t i = 0; schema->entries && i < schema->entry_count; i++) {
        const PayloadEntry *entry = &schema->entries[i];
        /* After the first entry, an offset of 0 leaves the place to be worked out, which NCCL never does. */
        if (!entry->name || entry->offset >= UINT8_MAX || (i && !entry->offset))
            continue;
        own &= own_fields(entry->name);
        for (size_t j = 0; j < COUNT_OF(entry_names); j++)
            if (strcmp(entry->name, entry_names[j].name) == 0)
                layout |= (entry->offset + 1) << 8 * entry_names[j].field;
    }
    table_put(&layouts, id, layout & own);
}

static void read_field(const Payload *payload, Field field, void *value, size_t size)
{
    size_t place = table_get(&layouts, payload->schema) >> 8 * field & UINT8_MAX;
    if (place && payload->bytes && place - 1 + size <= payload->size)
        memcpy(value, (const char *)payload->bytes + place - 1, size);
}

/* A process that drives several devices is several ranks of one communicator, and a payload does not say
 * which. */
static void remember(uint64_t hash, int32_t rank, int32_t size)
{
    table_put(&sizes, hash, (uint64_t)size);
    uint64_t known = table_get(&ranks, hash), seen = rank < 0 ? SEVERAL_RANKS : (uint64_t)rank + 1;
    table_put(&ranks, hash, size == 1 ? 1 : known && known != seen ? SEVERAL_RANKS : seen);
}

static void read_payloads(KspanCollective *record, const Payload *payloads, size_t count)
{
    KspanCollective told = {.bytes = KSPAN_UNKNOWN_BYTES, .rank = -1, .size = -1, .peer = -1};
    for (size_t i = 0; payloads && i < count; i++) {
        read_field(&payloads[i], FIELD_COMMUNICATOR, &told.communicator, sizeof told.communicator);
        read_field(&payloads[i], FIELD_BYTES, &told.bytes, sizeof told.bytes);
        read_field(&payloads[i], FIELD_SIZE, &told.size, sizeof told.size);
        read_field(&payloads[i], FIELD_RANK, &told.rank, sizeof told.rank);
        read_field(&payloads[i], FIELD_PEER, &told.peer, sizeof told.peer);
    }
    if (told.size > 0)
        remember(told.communicator, told.rank, told.size);
    if (!record)
        return;
    uint64_t size = table_get(&sizes, told.communicator), rank = table_get(&ranks, told.communicator);
    if (told.communicator)
        record->communicator = told.communicator;
    if (record->bytes == KSPAN_UNKNOWN_BYTES)
        record->bytes = told.bytes;
    if (record->peer < 0)
        record->peer = told.peer;
    if (record->size < 0)
        record->size = size ? (int32_t)size : told.size;
    if (record->rank < 0)
        record->rank = rank && rank != SEVERAL_RANKS ? (int32_t)rank - 1 : told.rank;
}

static OpenCall *open_collective(void)
{
    OpenCall *call = call_innermost(this_thread);
    return call && call->type == KSPAN_COLLECTIVE ? call : NULL;
}

void nccl_range_push(const char *name, const Payload *payloads, size_t count)
{
    OpenCall *call = open_collective();
    if (call) {
        call->nested++;
        read_payloads(call->record ? &call->record->collective : NULL, payloads, count);
        return;
    }
    Draft draft;
    nccl_draft(&draft, name);
    read_payloads(&draft.record.collective, payloads, count);
    call_begin(&draft, NULL);
}

void nccl_range_pop(const Payload *payloads, size_t count)
{
    OpenCall *call = open_collective();
    if (!call)
        return;
    read_payloads(call->record ? &call->record->collective : NULL, payloads, count);
    if (call->nested)
        call->nested--;
    else if (!call->frame)
        call_end(call, 0);
}
