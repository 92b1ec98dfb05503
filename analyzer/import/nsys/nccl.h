/* What NCCL says about its calls in the payloads of its NVTX ranges. An export has a payload as JSON, or as
 * bytes whose layout is in the table of schema entries. */
#pragma once

#include "model/trace.h"

typedef struct {
    int32_t size, rank; /* -1 if not known; the rank is -1 too if the process has several */
    NameId name;
    uint64_t hash;
} NcclCommunicator;

/* The communicators that one process uses. */
typedef struct {
    ARRAY(NcclCommunicator) list;
    IdMap by_name;
} NcclCommunicators;

typedef struct {
    const char *json;     /* or NULL */
    const uint8_t *bytes; /* or NULL */
    size_t size;
    int64_t domain;
} NcclPayload;

/* Stores where a schema has an entry, if it is one that we read. */
void nccl_add_schema_entry(IdMap *offsets, int64_t domain, int64_t schema, const char *name, int64_t offset);

/* Notes the payload's communicator, and gives a collective, a send or a receive its detail. */
void nccl_describe_call(Trace *trace, NcclCommunicators *communicators, const IdMap *offsets,
                        const NcclPayload *payload, HostEvent *call);

/* Only the calls that create or destroy a communicator state its size and rank. This copies them to its other
 * calls. */
void nccl_complete_details(Trace *trace, const NcclCommunicators *communicators);

void nccl_free_communicators(NcclCommunicators *communicators);
