#include "import/nsys/nccl.h"

#include "import/json/number.h"
#include "internal_nccl_payloads.h"

#include <inttypes.h>
#include <stdio.h>

typedef enum {
    NCCL_COMMUNICATOR,
    NCCL_BYTES,
    NCCL_SIZE,
    NCCL_RANK,
    NCCL_PEER,
    NCCL_PARENT,   /* Only a split has it. Its size and rank may be those of the parent. */
    NCCL_EXCLUDED, /* Only a shrink has it. Its payload may describe only the parent. */
    NCCL_FIELD_COUNT
} NcclField;

#define ENTRY(name, field) {name, NCCL_##field},
static const struct {
    const char *name;
    NcclField field;
} ENTRIES[] = {{KSPAN_NCCL_SPLIT_ENTRY, NCCL_PARENT},
               {KSPAN_NCCL_SHRINK_ENTRY, NCCL_EXCLUDED},
               KSPAN_NCCL_PAYLOAD_ENTRIES(ENTRY)};

/* A range has a block of bytes for the payload of its start, and may have another for that of its end. Each
 * block begins with this header. */
typedef struct {
    uint64_t domain;
    uint32_t schema, unused;
    uint64_t payload_bytes, block_bytes;
} BlockHeader;

static uint64_t entry_key(uint32_t schema, NcclField field)
{
    return (uint64_t)schema << 32 | field;
}

void nccl_add_schema_entry(IdMap *offsets, int64_t domain, int64_t schema, const char *name, int64_t offset)
{
    for (size_t i = 0; offset >= 0 && offset <= INT32_MAX && i < COUNT_OF(ENTRIES); i++)
        if (strcmp(name, ENTRIES[i].name) == 0)
            *id_map_at(offsets, domain, entry_key(schema, ENTRIES[i].field)) = offset;
}

static void read_block(const IdMap *offsets, int64_t domain, const BlockHeader *header, const uint8_t *bytes,
                       int64_t values[])
{
    for (NcclField field = 0; field < NCCL_FIELD_COUNT; field++) {
        uint32_t offset = id_map_get(offsets, domain, entry_key(header->schema, field));
        size_t width = field == NCCL_COMMUNICATOR || field == NCCL_BYTES ? sizeof(int64_t) : sizeof(int32_t);
        if (offset == NONE || offset + width > header->payload_bytes)
            continue;
        values[field] = 0;
        memcpy(&values[field], bytes + offset, width);
    }
}

static void read_bytes(const IdMap *offsets, const NcclPayload *payload, int64_t values[])
{
    BlockHeader header;
    for (size_t left = payload->size; left >= sizeof header; left -= header.block_bytes) {
        const uint8_t *block = payload->bytes + payload->size - left;
        memcpy(&header, block, sizeof header);
        if (header.block_bytes < sizeof header || header.block_bytes > left ||
            header.payload_bytes > header.block_bytes - sizeof header)
            return;
        read_block(offsets, payload->domain, &header, block + sizeof header, values);
    }
}

/* Returns the text after the member's name and colon, at any depth, or NULL. */
static const char *find_member(const char *json, const char *name)
{
    for (const char *at = json; (at = strstr(at, name)); at++)
        if (at > json && at[-1] == '"' && at[strlen(name)] == '"')
            return at + strlen(name) + strspn(at + strlen(name), "\": \t\r\n");
    return NULL;
}

static void read_json(const char *json, int64_t values[])
{
    const char *end = json + strlen(json);
    for (size_t i = 0; i < COUNT_OF(ENTRIES); i++) {
        const char *value = find_member(json, ENTRIES[i].name);
        int64_t number;
        if (value && json_parse_number(value, end, 0, &number))
            values[ENTRIES[i].field] = number;
    }
}

static int32_t index_or_unknown(int64_t value)
{
    return value >= 0 && value <= INT32_MAX ? (int32_t)value : -1;
}

static NcclCommunicator *communicator_of(Trace *trace, NcclCommunicators *communicators, uint64_t hash)
{
    char text[sizeof "0x" + 2 * sizeof hash];
    snprintf(text, sizeof text, "0x%" PRIx64, hash);
    NameId name = names_add(&trace->names, text);
    uint32_t *index = id_map_at(&communicators->by_name, name, 0);
    if (*index == NONE) {
        *index = communicators->list.count;
        *array_push(&communicators->list) = (NcclCommunicator){-1, -1, name, hash};
    }
    return &communicators->list.items[*index];
}

static void note_membership(NcclCommunicator *communicator, const int64_t values[])
{
    int32_t size = index_or_unknown(values[NCCL_SIZE]), rank = index_or_unknown(values[NCCL_RANK]);
    if (size <= 0 || rank >= size || values[NCCL_PARENT] != UNKNOWN)
        return;
    bool has_several_ranks = communicator->size > 0 && communicator->rank != rank;
    communicator->rank = size == 1 ? 0 : has_several_ranks ? -1 : rank;
    communicator->size = size;
}

void nccl_describe_call(Trace *trace, NcclCommunicators *communicators, const IdMap *offsets,
                        const NcclPayload *payload, HostEvent *call)
{
    int64_t values[NCCL_FIELD_COUNT];
    for (NcclField field = 0; field < NCCL_FIELD_COUNT; field++)
        values[field] = UNKNOWN;
    read_bytes(offsets, payload, values);
    if (payload->json)
        read_json(payload->json, values);
    HostDetail detail = host_detail_empty();
    if (values[NCCL_COMMUNICATOR] != UNKNOWN && values[NCCL_COMMUNICATOR] != 0 &&
        values[NCCL_EXCLUDED] == UNKNOWN) {
        NcclCommunicator *communicator = communicator_of(trace, communicators, values[NCCL_COMMUNICATOR]);
        note_membership(communicator, values);
        detail.communicator = communicator->name;
    }
    detail.peer = index_or_unknown(values[NCCL_PEER]);
    detail.bytes = values[NCCL_BYTES] >= 0 ? values[NCCL_BYTES] : UNKNOWN;
    if (call->type == EVENT_COMMUNICATION && (detail.communicator != NO_NAME || detail.bytes != UNKNOWN))
        call->detail = trace_shared_detail(trace, &detail);
}

void nccl_complete_details(Trace *trace, const NcclCommunicators *communicators)
{
    if (communicators->list.count == 0)
        return;
    trace_stop_sharing_details(trace);
    ARRAY_FOR_EACH (detail, &trace->details) {
        uint32_t index = id_map_get(&communicators->by_name, detail->communicator, 0);
        if (index == NONE)
            continue;
        detail->group_size = communicators->list.items[index].size;
        detail->group_rank = communicators->list.items[index].rank;
    }
}

void nccl_free_communicators(NcclCommunicators *communicators)
{
    array_free(&communicators->list);
    id_map_free(&communicators->by_name);
}
