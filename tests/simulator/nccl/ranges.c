/* The NVTX ranges of NCCL 2.28: its own domain, registered names, and payloads under static schemas. */
#include "nccl/nccl_double.h"

#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <string.h>

#define MAX_FIELDS 7

typedef struct {
    const char *name;
    uint64_t type;
} Field;

#define COMMUNICATOR                                                                                         \
    {                                                                                                        \
        "NCCL communicator ID", NVTX_PAYLOAD_ENTRY_TYPE_UINT64                                               \
    }
#define MESSAGE                                                                                              \
    COMMUNICATOR,                                                                                            \
    {                                                                                                        \
        "Message size [bytes]", NVTX_PAYLOAD_ENTRY_TYPE_SIZE                                                 \
    }
#define INTEGER(name)                                                                                        \
    {                                                                                                        \
        name, NVTX_PAYLOAD_ENTRY_TYPE_INT                                                                    \
    }
#define MEMBERSHIP INTEGER("No. of ranks"), INTEGER("Rank"), INTEGER("CUDA device")
/* Its type is the id of an enumeration's schema. */
#define REDUCTION                                                                                            \
    {                                                                                                        \
        "Reduction operation", NVTX_PAYLOAD_SCHEMA_ID_STATIC_START + 24                                      \
    }

static const struct {
    const char *name;
    Field fields[MAX_FIELDS + 1];
} apis[API_COUNT] = {
    [API_INIT_RANK] = {"ncclCommInitRank", {COMMUNICATOR, MEMBERSHIP}},
    [API_INIT_RANK_CONFIG] = {"ncclCommInitRankConfig", {COMMUNICATOR, MEMBERSHIP}},
    [API_INIT_ALL] = {"ncclCommInitAll", {COMMUNICATOR, INTEGER("No. of devices")}},
    [API_DESTROY] = {"ncclCommDestroy", {COMMUNICATOR, MEMBERSHIP}},
    [API_ABORT] = {"ncclCommAbort", {COMMUNICATOR, MEMBERSHIP}},
    [API_FINALIZE] = {"ncclCommFinalize", {COMMUNICATOR}},
    [API_SHRINK] = {"ncclCommShrink", {COMMUNICATOR, MEMBERSHIP, INTEGER("num_exclude")}},
    [API_SPLIT] = {"ncclCommSplit",
                   {COMMUNICATOR,
                    {"Parent NCCL communicator ID", NVTX_PAYLOAD_ENTRY_TYPE_UINT64},
                    MEMBERSHIP,
                    INTEGER("Color"),
                    INTEGER("Key")}},
    [API_ALL_GATHER] = {"ncclAllGather", {MESSAGE}},
    [API_ALL_TO_ALL] = {"ncclAlltoAll", {MESSAGE}},
    [API_ALL_REDUCE] = {"ncclAllReduce", {MESSAGE, REDUCTION}},
    [API_REDUCE_SCATTER] = {"ncclReduceScatter", {MESSAGE, REDUCTION}},
    [API_BROADCAST] = {"ncclBroadcast", {MESSAGE, INTEGER("Root")}},
    [API_REDUCE] = {"ncclReduce", {MESSAGE, INTEGER("Root"), REDUCTION}},
    [API_SEND] = {"ncclSend", {MESSAGE, INTEGER("Peer rank")}},
    [API_RECV] = {"ncclRecv", {MESSAGE, INTEGER("Peer rank")}},
    [API_GROUP_START] = {.name = "ncclGroupStart"},
    [API_GROUP_END] = {.name = "ncclGroupEnd"},
};

static nvtxDomainHandle_t domain;
static struct {
    nvtxStringHandle_t name;
    nvtxPayloadSchemaEntry_t entries[MAX_FIELDS];
    size_t count, bytes;
} schemas[API_COUNT];

const char *api_name(Api api)
{
    return apis[api].name;
}

static size_t field_bytes(uint64_t type)
{
    return type == NVTX_PAYLOAD_ENTRY_TYPE_UINT64 || type == NVTX_PAYLOAD_ENTRY_TYPE_SIZE ? 8 : 4;
}

static uint64_t schema_id(Api api)
{
    return NVTX_PAYLOAD_SCHEMA_ID_STATIC_START + api;
}

static void register_schema(Api api)
{
    size_t offset = 0;
    for (const Field *field = apis[api].fields; field->name; field++) {
        schemas[api].entries[schemas[api].count++] =
            (nvtxPayloadSchemaEntry_t){.type = field->type, .name = field->name, .offset = offset};
        offset += field_bytes(field->type);
    }
    schemas[api].bytes = (offset + 7) / 8 * 8;
    nvtxPayloadSchemaAttr_t attributes = {
        .fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                     NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_STATIC_SIZE |
                     NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID,
        .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
        .entries = schemas[api].entries,
        .numEntries = schemas[api].count,
        .payloadStaticSize = schemas[api].bytes,
        .schemaId = schema_id(api)};
    if (offset)
        nvtxPayloadSchemaRegister(domain, &attributes);
}

static void register_all(void)
{
    domain = nvtxDomainCreateA("NCCL");
    for (Api api = 0; api < API_COUNT; api++) {
        if (apis[api].name) {
            schemas[api].name = nvtxDomainRegisterStringA(domain, apis[api].name);
            register_schema(api);
        }
    }
}

static nvtxPayloadData_t pack(Api api, const uint64_t *payload, uint64_t packed[MAX_FIELDS])
{
    for (size_t i = 0; i < schemas[api].count; i++) {
        const nvtxPayloadSchemaEntry_t *entry = &schemas[api].entries[i];
        memcpy((char *)packed + entry->offset, &payload[i], field_bytes(entry->type));
    }
    return (nvtxPayloadData_t){schema_id(api), schemas[api].bytes, packed};
}

void range_push(Api api, const uint64_t *payload)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_all);
    nvtxEventAttributes_t attributes = {.version = NVTX_VERSION,
                                        .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                        .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                        .message.registered = schemas[api].name};
    uint64_t packed[MAX_FIELDS] = {0};
    nvtxPayloadData_t data;
    if (payload) {
        data = pack(api, payload, packed);
        attributes.payloadType = NVTX_PAYLOAD_TYPE_EXT;
        attributes.reserved0 = 1;
        attributes.payload.ullValue = (uintptr_t)&data;
    }
    nvtxDomainRangePushEx(domain, &attributes);
}

void range_pop(Api api, const uint64_t *payload)
{
    if (!payload) {
        nvtxDomainRangePop(domain);
        return;
    }
    uint64_t packed[MAX_FIELDS] = {0};
    nvtxPayloadData_t data = pack(api, payload, packed);
    nvtxRangePopPayload(domain, &data, 1);
}
