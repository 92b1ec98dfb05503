/* Collectives, sends and receives. The end of the outermost group launches one kernel per communicator. */
#include "nccl/nccl_double.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device/log.h"
#include "device/queue.h"
#include "device/settings.h"

#define SETUP_NS 12000
#define BYTES_PER_NS 100
#define MAX_GROUPED_CALLS 256

typedef struct {
    Task tasks[MAX_GROUPED_CALLS];
    size_t count;
} Group;

/* This rank's mailbox for one task, and the mailboxes of its partners, which are `stride` bytes apart. */
typedef struct {
    Mailbox *own;
    const char *partners;
    size_t partner_count, stride;
    uint64_t turn;
} Link;

typedef struct {
    bool replayed; /* a graph will replay it, so it is not freed */
    size_t count;
    Link links[];
} Rendezvous;

static _Thread_local Group open_group;
static _Thread_local int group_depth;

static int64_t poll_rendezvous(void *opaque, int64_t arrival_ns, uint64_t *ticket)
{
    Rendezvous *rendezvous = opaque;
    for (Link *link = rendezvous->links; !*ticket && link < rendezvous->links + rendezvous->count; link++) {
        link->turn = link->own->posted;
        link->own->arrivals_ns[link->turn % MAILBOX_DEPTH] = arrival_ns;
        link->own->posted++;
    }
    *ticket = 1;
    int64_t last_ns = arrival_ns;
    for (const Link *link = rendezvous->links; link < rendezvous->links + rendezvous->count; link++) {
        for (size_t i = 0; i < link->partner_count; i++) {
            const Mailbox *partner = (const Mailbox *)(link->partners + i * link->stride);
            if (partner->posted <= link->turn)
                return 0;
            int64_t partner_ns = partner->arrivals_ns[link->turn % MAILBOX_DEPTH];
            last_ns = partner_ns > last_ns ? partner_ns : last_ns;
        }
    }
    if (!rendezvous->replayed)
        free(rendezvous);
    return last_ns;
}

static bool is_point_to_point(Api api)
{
    return api == API_SEND || api == API_RECV;
}

static Link link_for(const Task *task)
{
    const struct ncclComm *communicator = task->communicator;
    RankSlot *ranks = communicator->shared->ranks;
    if (!is_point_to_point(task->api))
        return (Link){&ranks[communicator->rank].collectives, (char *)&ranks->collectives, communicator->size,
                      sizeof *ranks, 0};
    bool sending = task->api == API_SEND;
    Mailbox *pair = sending ? pair_mailboxes(communicator, communicator->rank, task->peer)
                            : pair_mailboxes(communicator, task->peer, communicator->rank);
    return (Link){&pair[!sending], (char *)&pair[sending], 1, 0, 0};
}

static CUfunction kernel_for(Api api)
{
    char name[64], mangled[128];
    if (is_point_to_point(api) || api == API_ALL_TO_ALL)
        strcpy(name, "ncclDevKernel_SendRecv");
    else
        (void)snprintf(name, sizeof name, "ncclDevKernel_%s_RING_LL", api_name(api) + strlen("nccl"));
    (void)snprintf(mangled, sizeof mangled, "_Z%zu%s24ncclDevKernelArgsStorageILm4096EE", strlen(name), name);
    return (CUfunction)sim_kernel_named(mangled);
}

/* Launches one kernel for all tasks that have the communicator of `first`, and marks them as done. */
static void launch_communicator(Group *group, Task first)
{
    Rendezvous *rendezvous = sim_new(sizeof *rendezvous + group->count * sizeof(Link));
    size_t bytes = 0;
    bool collective_linked = false;
    for (Task *task = group->tasks; task < group->tasks + group->count; task++) {
        if (task->communicator != first.communicator)
            continue;
        if (is_point_to_point(task->api) || !collective_linked)
            rendezvous->links[rendezvous->count++] = link_for(task);
        collective_linked |= !is_point_to_point(task->api);
        bytes += task->bytes;
        task->communicator = NULL;
    }
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    cudaSetDevice(first.communicator->device);
    cudaStreamIsCapturing(first.stream, &capture);
    rendezvous->replayed = capture != cudaStreamCaptureStatusNone;
    sim_rendezvous_next(poll_rendezvous, rendezvous, SETUP_NS + (int64_t)bytes / BYTES_PER_NS);
    if (cuLaunchKernelEx(&(CUlaunchConfig){2, 1, 1, 512, 1, 1, 0, first.stream, NULL, 0},
                         kernel_for(first.api), NULL, NULL))
        sim_misuse("%s on a stream that it cannot use", api_name(first.api));
    cudaEventRecord(first.communicator->last_launch, first.stream);
}

static void launch_group(Group *group)
{
    int device_before = 0;
    cudaGetDevice(&device_before);
    for (size_t i = 0; i < group->count; i++)
        if (group->tasks[i].communicator)
            launch_communicator(group, group->tasks[i]);
    cudaSetDevice(device_before);
    group->count = 0;
}

static void *launch_in_background(void *opaque)
{
    Group *group = opaque, copy = *group;
    launch_group(&copy);
    for (size_t i = 0; i < group->count; i++)
        group->tasks[i].communicator->launchers--;
    free(group);
    return NULL;
}

static ncclResult_t close_group(void)
{
    if (group_depth || !open_group.count)
        return ncclSuccess;
    exchange_all(open_group.tasks, open_group.count);
    if (open_group.tasks->communicator->blocking) {
        launch_group(&open_group);
        return ncclSuccess;
    }
    for (size_t i = 0; i < open_group.count; i++)
        open_group.tasks[i].communicator->launchers++;
    pthread_t launcher;
    if (pthread_create(&launcher, NULL, launch_in_background,
                       memcpy(sim_new(sizeof(Group)), &open_group, sizeof(Group))))
        abort();
    pthread_detach(launcher);
    open_group.count = 0;
    return ncclInProgress;
}

ncclResult_t ncclGroupStart(void)
{
    range_push(API_GROUP_START, NULL);
    group_depth++;
    range_pop(API_GROUP_START, NULL);
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void)
{
    if (!group_depth)
        return ncclInvalidUsage;
    range_push(API_GROUP_END, NULL);
    group_depth--;
    ncclResult_t result = close_group();
    range_pop(API_GROUP_END, NULL);
    return result;
}

static size_t element_bytes(ncclDataType_t type)
{
    switch (type) {
    case ncclFloat16:
    case ncclBfloat16:
        return 2;
    case ncclInt32:
    case ncclUint32:
    case ncclFloat32:
        return 4;
    case ncclInt64:
    case ncclUint64:
    case ncclFloat64:
        return 8;
    default:
        return 1;
    }
}

/* `peer` is the call's peer or root, or -1 if it has neither. */
static ncclResult_t enqueue(Api api, const void *from, void *to, size_t count, ncclDataType_t type, int peer,
                            ncclRedOp_t reduction, ncclComm_t communicator, cudaStream_t stream)
{
    if (!communicator || peer >= communicator->size || (peer < 0 && is_point_to_point(api)))
        return ncclInvalidArgument;
    if (open_group.count == MAX_GROUPED_CALLS)
        sim_misuse("a group of more than %d calls is not simulated", MAX_GROUPED_CALLS);
    size_t bytes = count * element_bytes(type);
    range_push(api, PAYLOAD(communicator->hash, bytes, peer < 0 ? reduction : (unsigned)peer, reduction));
    sim_log("collective", api_name(api),
            "\"thread\":%d,\"communicator\":\"%016" PRIx64
            "\",\"rank\":%d,\"size\":%d,\"peer\":%d,\"bytes\":%zu",
            gettid(), communicator->hash, communicator->rank, communicator->size, peer, bytes);
    Task task = {api, communicator, stream, bytes, peer, from, to, false, 0};
    task.moves = exchange_moves(&task, type);
    open_group.tasks[open_group.count++] = task;
    ncclResult_t result = close_group();
    range_pop(api, NULL);
    return result;
}

ncclResult_t ncclAllReduce(const void *sendbuff, void *recvbuff, size_t count, ncclDataType_t datatype,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream)
{
    return enqueue(API_ALL_REDUCE, sendbuff, recvbuff, count, datatype, -1, op, comm, stream);
}

ncclResult_t ncclReduceScatter(const void *sendbuff, void *recvbuff, size_t recvcount,
                               ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream)
{
    return enqueue(API_REDUCE_SCATTER, sendbuff, recvbuff, recvcount, datatype, -1, op, comm, stream);
}

ncclResult_t ncclAllGather(const void *sendbuff, void *recvbuff, size_t sendcount, ncclDataType_t datatype,
                           ncclComm_t comm, cudaStream_t stream)
{
    return enqueue(API_ALL_GATHER, sendbuff, recvbuff, sendcount, datatype, -1, ncclSum, comm, stream);
}

ncclResult_t ncclAlltoAll(const void *sendbuff, void *recvbuff, size_t count, ncclDataType_t datatype,
                          ncclComm_t comm, cudaStream_t stream)
{
    return enqueue(API_ALL_TO_ALL, sendbuff, recvbuff, count, datatype, -1, ncclSum, comm, stream);
}

ncclResult_t ncclBroadcast(const void *sendbuff, void *recvbuff, size_t count, ncclDataType_t datatype,
                           int root, ncclComm_t comm, cudaStream_t stream)
{
    return enqueue(API_BROADCAST, sendbuff, recvbuff, count, datatype, root, ncclSum, comm, stream);
}

ncclResult_t ncclBcast(void *buff, size_t count, ncclDataType_t datatype, int root, ncclComm_t comm,
                       cudaStream_t stream)
{
    return ncclBroadcast(buff, buff, count, datatype, root, comm, stream);
}

ncclResult_t ncclReduce(const void *sendbuff, void *recvbuff, size_t count, ncclDataType_t datatype,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream)
{
    return enqueue(API_REDUCE, sendbuff, recvbuff, count, datatype, root, op, comm, stream);
}

ncclResult_t ncclSend(const void *sendbuff, size_t count, ncclDataType_t datatype, int peer, ncclComm_t comm,
                      cudaStream_t stream)
{
    return enqueue(API_SEND, sendbuff, NULL, count, datatype, peer, ncclSum, comm, stream);
}

ncclResult_t ncclRecv(void *recvbuff, size_t count, ncclDataType_t datatype, int peer, ncclComm_t comm,
                      cudaStream_t stream)
{
    return enqueue(API_RECV, NULL, recvbuff, count, datatype, peer, ncclSum, comm, stream);
}

/* Later NCCL releases have a variant of each collective, with an extra parameter that only tunes it. */
#define WITH_CONFIG(name)                                                                                    \
    extern typeof(name) configured_##name __asm__(#name "Config") __attribute__((alias(#name)));
WITH_CONFIG(ncclAllReduce)
WITH_CONFIG(ncclReduceScatter)
WITH_CONFIG(ncclAllGather)
WITH_CONFIG(ncclAlltoAll)
WITH_CONFIG(ncclBroadcast)
WITH_CONFIG(ncclReduce)
