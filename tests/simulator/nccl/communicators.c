#include "nccl/nccl_double.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include "device/clock.h"
#include "device/settings.h"

#define POLL_NS 200000

ncclResult_t ncclGetVersion(int *version)
{
    *version = NCCL_VERSION_CODE;
    return ncclSuccess;
}

const char *ncclGetErrorString(ncclResult_t result)
{
    return result ? "an error of the simulated NCCL" : "no error";
}

const char *ncclGetLastError(ncclComm_t comm)
{
    (void)comm;
    return "";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId)
{
    *uniqueId = (ncclUniqueId){0};
    return getrandom(uniqueId, sizeof(uint64_t), 0) == sizeof(uint64_t) ? ncclSuccess : ncclSystemError;
}

static uint64_t mix(uint64_t number)
{
    return (number ^ number >> 31) * 0x9e3779b97f4a7c15U;
}

static uint64_t hash_of(const ncclUniqueId *id)
{
    uint64_t start;
    memcpy(&start, id, sizeof start);
    return mix(start);
}

Mailbox *pair_mailboxes(const struct ncclComm *communicator, int sender, int receiver)
{
    return (Mailbox *)&communicator->shared->ranks[communicator->size] +
           2 * (sender * communicator->size + receiver);
}

/* Maps the communicator's shared file. The last rank to do so removes the file. */
static SharedState *map_shared_state(uint64_t hash, int size)
{
    char path[PATH_MAX];
    const char *folder = getenv("TMPDIR");
    (void)snprintf(path, sizeof path, "%s/simulated-nccl-%016" PRIx64, folder && *folder ? folder : "/tmp",
                   hash);
    size_t bytes = sizeof(SharedState) + size * (sizeof(RankSlot) + 2 * size * sizeof(Mailbox));
    int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    SharedState *shared = MAP_FAILED;
    if (descriptor >= 0 && ftruncate(descriptor, (off_t)bytes) == 0)
        shared = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (shared == MAP_FAILED)
        sim_misuse("%s: %s", path, strerror(errno));
    close(descriptor);
    if (++shared->joined == size)
        unlink(path);
    return shared;
}

static ncclComm_t join(uint64_t hash, int size, int rank, const ncclConfig_t *config)
{
    ncclComm_t communicator = sim_new(sizeof *communicator);
    communicator->hash = hash;
    communicator->rank = rank;
    communicator->size = size;
    communicator->blocking = !config || config->blocking;
    communicator->shared = map_shared_state(hash, size);
    cudaGetDevice(&communicator->device);
    cudaEventCreateWithFlags(&communicator->last_launch, cudaEventDisableTiming);
    return communicator;
}

#define MEMBERSHIP(communicator) (communicator)->size, (communicator)->rank, (communicator)->device

/* This does not wait for the other ranks, so one thread can start several. */
static ncclResult_t start_rank(Api api, ncclComm_t *comm, int size, ncclUniqueId id, int rank,
                               const ncclConfig_t *config)
{
    if (!comm || rank < 0 || rank >= size)
        return ncclInvalidArgument;
    range_push(api, NULL);
    *comm = join(hash_of(&id), size, rank, config);
    range_pop(api, PAYLOAD((*comm)->hash, MEMBERSHIP(*comm)));
    return (*comm)->blocking ? ncclSuccess : ncclInProgress;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank)
{
    return start_rank(API_INIT_RANK, comm, nranks, commId, rank, NULL);
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank,
                                    ncclConfig_t *config)
{
    return start_rank(API_INIT_RANK_CONFIG, comm, nranks, commId, rank, config);
}

ncclResult_t ncclCommInitAll(ncclComm_t *comm, int ndev, const int *devlist)
{
    ncclUniqueId id;
    int device_before;
    if (ndev < 1 || ndev > sim_settings()->devices || ncclGetUniqueId(&id) || cudaGetDevice(&device_before))
        return ncclInvalidArgument;
    range_push(API_INIT_ALL, NULL);
    for (int rank = 0; rank < ndev; rank++) {
        cudaSetDevice(devlist ? devlist[rank] : rank);
        comm[rank] = join(hash_of(&id), ndev, rank, NULL);
    }
    cudaSetDevice(device_before);
    range_pop(API_INIT_ALL, PAYLOAD(hash_of(&id), ndev));
    return ncclSuccess;
}

ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t *newcomm, ncclConfig_t *config)
{
    range_push(API_SPLIT, NULL);
    uint64_t round = ++comm->splits;
    SplitRequest *own = &comm->shared->ranks[comm->rank].split_requests[round % 2];
    own->color = color;
    own->key = key;
    own->round = round;
    int size = 0, rank = 0;
    for (int other = 0; other < comm->size; other++) {
        const SplitRequest *request = &comm->shared->ranks[other].split_requests[round % 2];
        while (request->round != round)
            sim_sleep(POLL_NS);
        size += request->color == color;
        rank +=
            request->color == color && (request->key < key || (request->key == key && other < comm->rank));
    }
    *newcomm = color == NCCL_SPLIT_NOCOLOR
                   ? NULL
                   : join(mix(comm->hash + (round << 32) + color), size, rank, config);
    /* As in NCCL, the size and the rank are the parent's. */
    range_pop(API_SPLIT,
              *newcomm ? PAYLOAD((*newcomm)->hash, comm->hash, MEMBERSHIP(comm), color, key) : NULL);
    return ncclSuccess;
}

#if NCCL_VERSION_CODE >= 22700
/* Only the remaining ranks call this. As in NCCL, its whole NVTX payload describes the parent. */
ncclResult_t ncclCommShrink(ncclComm_t comm, int *excludeRanksList, int excludeRanksCount,
                            ncclComm_t *newcomm, ncclConfig_t *config, int shrinkFlags)
{
    (void)shrinkFlags;
    range_push(API_SHRINK, NULL);
    int rank = comm->rank;
    uint64_t hash = comm->hash;
    for (int i = 0; i < excludeRanksCount; i++) {
        rank -= excludeRanksList[i] < comm->rank;
        hash += mix(excludeRanksList[i] + 1);
    }
    *newcomm = join(mix(hash), comm->size - excludeRanksCount, rank, config);
    range_pop(API_SHRINK, PAYLOAD(comm->hash, MEMBERSHIP(comm), excludeRanksCount));
    return ncclSuccess;
}
#endif

ncclResult_t ncclCommFinalize(ncclComm_t comm)
{
    range_push(API_FINALIZE, NULL);
    range_pop(API_FINALIZE, PAYLOAD(comm->hash));
    return ncclSuccess;
}

/* The shared file stays mapped, because queued kernels may still use it. The handle may be reused. */
static ncclResult_t end(Api api, ncclComm_t communicator)
{
    if (!communicator)
        return ncclSuccess;
    range_push(api, PAYLOAD(communicator->hash, MEMBERSHIP(communicator)));
    while (communicator->launchers)
        sim_sleep(POLL_NS);
    cudaEventDestroy(communicator->last_launch);
    free(communicator);
    range_pop(api, NULL);
    return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm)
{
    return end(API_DESTROY, comm);
}

ncclResult_t ncclCommAbort(ncclComm_t comm)
{
    return end(API_ABORT, comm);
}

#define OUTPUT(communicator, result, value)                                                                  \
    ((communicator) && (result) ? (*(result) = (value), ncclSuccess) : ncclInvalidArgument)

ncclResult_t ncclCommCount(ncclComm_t comm, int *count)
{
    return OUTPUT(comm, count, comm->size);
}

ncclResult_t ncclCommUserRank(ncclComm_t comm, int *rank)
{
    return OUTPUT(comm, rank, comm->rank);
}

ncclResult_t ncclCommCuDevice(ncclComm_t comm, int *device)
{
    return OUTPUT(comm, device, comm->device);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *asyncError)
{
    return OUTPUT(comm, asyncError, comm->launchers ? ncclInProgress : ncclSuccess);
}
