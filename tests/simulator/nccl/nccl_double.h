/* The double of libnccl. The ranks of a communicator, in one process or several, share a mapped file. Each
 * rank writes there the time at which its kernel starts. A kernel ends only after all its partners have
 * started, so a late rank makes the others wait, and a missing rank makes them hang.
 *
 * For example, rank 0 starts an all-reduce of 1 MB at 1 ms, and rank 1 starts it at 20 ms. The transfer takes
 * 12 us plus 10 us for the bytes, so both kernels end at 20.022 ms. */
#pragma once

#include <nccl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* nccl.h declares these two without a prototype. */
ncclResult_t ncclGroupStart(void); /* NOLINT(readability-redundant-declaration) */
ncclResult_t ncclGroupEnd(void);   /* NOLINT(readability-redundant-declaration) */

#pragma GCC visibility push(hidden)

#define MAILBOX_DEPTH 512
#define MAX_EXCHANGED_BYTES (64 << 10)

/* The start times of one rank's most recent kernels in one series: its collectives, or its sends to or
 * receives from one peer. Only that rank writes them. */
typedef struct {
    _Atomic uint64_t posted;
    int64_t arrivals_ns[MAILBOX_DEPTH];
} Mailbox;

typedef struct {
    _Atomic uint64_t round;
    int color, key;
} SplitRequest;

typedef struct {
    _Atomic uint64_t round;
    char bytes[MAX_EXCHANGED_BYTES];
} ExchangeBuffer;

typedef struct {
    Mailbox collectives;
    ExchangeBuffer exchange_buffers[2];
    SplitRequest split_requests[2];
} RankSlot;

/* The layout of the shared file. After the ranks' own data come two mailboxes for each ordered pair of ranks:
 * first the sender's, then the receiver's. */
typedef struct {
    _Atomic int joined;
    RankSlot ranks[];
} SharedState;

struct ncclComm {
    uint64_t hash;
    int rank, size, device;
    bool blocking;
    SharedState *shared;
    uint64_t splits, exchanges;
    cudaEvent_t last_launch;
    _Atomic int launchers; /* how many background threads are launching its kernels */
};

Mailbox *pair_mailboxes(const struct ncclComm *communicator, int sender, int receiver);

/* The numbers of NCCL's NVTX schemas. */
typedef enum {
    API_INIT_RANK = 0,
    API_INIT_ALL = 1,
    API_DESTROY = 2,
    API_ABORT = 3,
    API_ALL_GATHER = 4,
    API_ALL_REDUCE = 5,
    API_BROADCAST = 6,
    API_REDUCE_SCATTER = 7,
    API_REDUCE = 8,
    API_SEND = 9,
    API_RECV = 10,
    API_INIT_RANK_CONFIG = 11,
    API_SPLIT = 13,
    API_FINALIZE = 14,
    API_SHRINK = 15,
    API_ALL_TO_ALL = 16,
    API_GROUP_START,
    API_GROUP_END,
    API_COUNT,
} Api;

/* A collective, send or receive that is waiting for the end of its group. */
typedef struct {
    Api api;
    ncclComm_t communicator;
    cudaStream_t stream;
    size_t bytes;
    int peer; /* the peer or the root; else -1 */
    const void *from;
    void *to;
    bool moves;     /* its data has not been exchanged yet */
    uint64_t round; /* the number of that exchange, once it has begun */
} Task;

bool exchange_moves(const Task *task, ncclDataType_t type);
void exchange_all(Task *tasks, size_t count);

/* The fields of an API's payload, in its schema's order. */
#define PAYLOAD(...) ((const uint64_t[7]){__VA_ARGS__})

const char *api_name(Api api);
/* Either the push or the pop may carry the payload. NULL means no payload. */
void range_push(Api api, const uint64_t *payload);
void range_pop(Api api, const uint64_t *payload);

#pragma GCC visibility pop
