/* Reads the NVTX ranges that NCCL opens around its own calls. They are the only way to see the calls of a
 * statically linked NCCL. Their payloads also hold the hash that identifies a communicator on every rank. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The types of NVTX's payload extension, whose header is missing in CUDA 12. The structures below match
 * nvtxPayloadData_t, nvtxPayloadSchemaEntry_t and nvtxPayloadSchemaAttr_t. */
#define NVTX_PAYLOADS_TYPE ((int32_t)0xDFBD0009)

enum {
    PAYLOAD_SCHEMA_HAS_ID = 1 << 8
};

typedef struct {
    uint64_t schema;
    size_t size;
    const void *bytes;
} Payload;

typedef struct {
    uint64_t flags, type;
    const char *name, *description;
    uint64_t detail, offset;
    const void *semantics, *reserved;
} PayloadEntry;

typedef struct {
    uint64_t fields;
    const char *name;
    uint64_t type, flags;
    const PayloadEntry *entries;
    size_t entry_count, size, alignment;
    uint64_t id;
} PayloadSchema;

void nccl_register_schema(uint64_t id, const PayloadSchema *schema);
void nccl_range_push(const char *name, const Payload *payloads, size_t count);
void nccl_range_pop(const Payload *payloads, size_t count);
