#include "intercept/nccl_ranges.h"

#include "intercept/collectives.h"
#include "internal_nccl_payloads.h"

#include <string.h>

typedef enum {
    FIELD_COMMUNICATOR,
    FIELD_BYTES,
    FIELD_SIZE,
    FIELD_RANK,
    FIELD_PEER,
    FIELD_COUNT
} Field;

#define ENTRY(name, field) {name, FIELD_##field},
static const struct {
    const char *name;
    Field field;
} entry_names[] = {KSPAN_NCCL_PAYLOAD_ENTRIES(ENTRY)};

/* Maps a schema id to its layout. A layout has one byte per Field: the field's offset in the payload plus 1,
 * or 0 if the schema lacks the field. */
static Table layouts;

/* These map a communicator's hash to the size and rank from the call that created it. */
static Table sizes, ranks;
#define SEVERAL_RANKS UINT64_MAX

/* When a call creates a communicator from a parent, its payload may describe the parent (NCCL 2.28.9,
 * src/init.cc). A split's payload has the new hash, but the parent's size and rank. A shrink's payload
 * describes only the parent. Each of these two schemas is recognized by an entry that no other has. Returns a
 * mask of the layout's bytes that describe the call's own communicator. */
static uint64_t own_fields(const char *entry_name)
{
    if (strcmp(entry_name, KSPAN_NCCL_SPLIT_ENTRY) == 0)
        return (uint64_t)UINT8_MAX << 8 * FIELD_COMMUNICATOR;
    return strcmp(entry_name, KSPAN_NCCL_SHRINK_ENTRY) == 0 ? 0 : UINT64_MAX;
}

void nccl_register_schema(uint64_t id, const PayloadSchema *schema)
{
    uint64_t layout = 0, own = UINT64_MAX;
    for (size_t i = 0; schema->entries && i < schema->entry_count; i++) {
        const PayloadEntry *entry = &schema->entries[i];
        /* In any entry but the first, an offset of 0 asks the tool to compute the offset. NCCL never does
         * that. */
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

/* A process that drives several devices has several ranks in one communicator. A collective's payload does
 * not say which of them made the call, so the rank is then stored as SEVERAL_RANKS. */
static void store_size_and_rank(uint64_t hash, int32_t rank, int32_t size)
{
    table_put(&sizes, hash, (uint64_t)size);
    uint64_t known = table_get(&ranks, hash), seen = rank < 0 ? SEVERAL_RANKS : (uint64_t)rank + 1;
    table_put(&ranks, hash, size == 1 ? 1 : known && known != seen ? SEVERAL_RANKS : seen);
}

static void read_payloads(KspanCollective *record, const Payload *payloads, size_t count)
{
    KspanCollective parsed = {.bytes = KSPAN_UNKNOWN_BYTES, .rank = -1, .size = -1, .peer = -1};
    for (size_t i = 0; payloads && i < count; i++) {
        read_field(&payloads[i], FIELD_COMMUNICATOR, &parsed.communicator, sizeof parsed.communicator);
        read_field(&payloads[i], FIELD_BYTES, &parsed.bytes, sizeof parsed.bytes);
        read_field(&payloads[i], FIELD_SIZE, &parsed.size, sizeof parsed.size);
        read_field(&payloads[i], FIELD_RANK, &parsed.rank, sizeof parsed.rank);
        read_field(&payloads[i], FIELD_PEER, &parsed.peer, sizeof parsed.peer);
    }
    if (parsed.size > 0)
        store_size_and_rank(parsed.communicator, parsed.rank, parsed.size);
    if (!record)
        return;
    uint64_t size = table_get(&sizes, parsed.communicator), rank = table_get(&ranks, parsed.communicator);
    if (parsed.communicator)
        record->communicator = parsed.communicator;
    if (record->bytes == KSPAN_UNKNOWN_BYTES)
        record->bytes = parsed.bytes;
    if (record->peer < 0)
        record->peer = parsed.peer;
    if (record->size < 0)
        record->size = size ? (int32_t)size : parsed.size;
    if (record->rank < 0)
        record->rank = rank && rank != SEVERAL_RANKS ? (int32_t)rank - 1 : parsed.rank;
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
    PendingCall pending;
    collective_start_record(&pending, name);
    read_payloads(&pending.record.collective, payloads, count);
    call_begin(&pending, NULL);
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
