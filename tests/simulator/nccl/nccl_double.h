/* The double of libnccl. A communicator's ranks, in one process or many, share a mapped file in which each
 * posts when its kernel starts. A kernel ends after the last of its partners has arrived, so a late rank
 * makes the others wait, and a missing one hangs them. */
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
#define MOST_EXCHANGED_BYTES (64 << 10)

/* One rank's latest arrivals at one series of meetings. Only that rank writes it. */
typedef struct {
    _Atomic uint64_t posted;
    int64_t arrivals_ns[MAILBOX_DEPTH];
} Mailbox;

typedef struct {
    _Atomic uint64_t round;
    int color, key;
} SplitWish;

typedef struct {
    _Atomic uint64_t round;
    char bytes[MOST_EXCHANGED_BYTES];
} Parcel;

typedef struct {
    Mailbox collectives;
    Parcel parcels[2];
    SplitWish wishes[2];
} Seat;

/* After the seats come two mailboxes for each ordered pair of ranks: the sender's, then the receiver's. */
typedef struct {
    _Atomic int joined;
    Seat seats[];
} Room;

struct ncclComm {
    uint64_t hash;
    int rank, size, device;
    bool blocking;
    Room *room;
    uint64_t splits, exchanges;
    cudaEvent_t last_launch;
    _Atomic int launchers; /* threads that are launching for it */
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

/* A collective, a send or a receive that waits for the end of its group. */
typedef struct {
    Api api;
    ncclComm_t communicator;
    cudaStream_t stream;
    size_t bytes;
    int peer; /* or the root; else -1 */
    const void *from;
    void *to;
    bool moves;     /* its data is still to be exchanged */
    uint64_t round; /* of that exchange, once it has begun */
} Task;

bool exchange_moves(const Task *task, ncclDataType_t type);
void exchange_all(Task *tasks, size_t count);

/* The fields of an API's payload, in its schema's order. */
#define PAYLOAD(...) ((const uint64_t[7]){__VA_ARGS__})

const char *api_name(Api api);
/* Either end of a range may carry the payload; NULL is none. */
void range_push(Api api, const uint64_t *payload);
void range_pop(Api api, const uint64_t *payload);

#pragma GCC visibility pop
