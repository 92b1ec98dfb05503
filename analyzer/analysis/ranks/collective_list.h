/* Lists one rank's collectives in the order in which it made them, each with the times of its kernels.
 *
 * What is known about one collective is spread over nested events. In a trace of PyTorch:
 *
 *     c10d::allreduce_                    an operator, whose name gives the operation
 *       record_param_comms                an operator, whose arguments give the group and the size
 *         nccl:all_reduce                 a communication event
 *           cudaLaunchKernel              launches ncclDevKernel_AllReduce..., which gives the times
 *
 * A collective begins at an outermost communication event, or at a communication kernel that was launched
 * outside any such event, as the kernels of a CUDA graph and of an inference engine are. */
#pragma once

#include "model/model.h"

typedef struct {
    int64_t made_ns;          /* when the host made the call */
    int64_t start_ns, end_ns; /* when the data moved, or UNKNOWN */
    int64_t bytes, id;        /* as in a HostDetail, or UNKNOWN */
    int64_t device;           /* UNKNOWN, unless several of the rank's GPUs communicate */
    int64_t exposed_ns; /* the part of its time that no computation overlaps, and no earlier collective */
    uint32_t event;     /* on the host, or NONE */
    uint32_t step;
    uint32_t previous; /* the previous collective of the same thread, or NONE */
    NameId communicator, members;
    int32_t group_rank, group_size, peer;
    Operation operation;
    bool awaits_group;  /* It is a send or a receive of PyTorch's that launched nothing itself. */
    bool shares_kernel; /* One kernel did it together with other collectives. */
    bool has_kernel;    /* The trace has a record of its kernel, with or without times. */
} Collective;

typedef ARRAY(Collective) CollectiveList;

/* The caller frees the array. */
CollectiveList collective_list_of(const Model *model);

/* Returns NULL unless the collective is a call of MPI. */
static inline const HostEvent *collective_mpi_call(const Model *model, const Collective *collective)
{
    const HostEvent *call = collective->event == NONE ? NULL : &model->trace->host.items[collective->event];
    return call && model_is_mpi_call(model, call) ? call : NULL;
}

/* mpi_calls.c. Gives the MPI calls in a list their times, and divides each MPI_Sendrecv in two. The list may
 * then be out of order. */
void mpi_calls_complete(const Model *model, CollectiveList *list);

/* A kernel that was launched at the end of a group of calls. */
typedef struct {
    uint32_t group_end; /* an index into the CollectiveList */
    uint32_t launch, kernel;
} GroupKernel;

/* grouped_calls.c. Gives the calls of each group the times of its kernels, and sorts `kernels`. */
void grouped_calls_time(const Model *model, CollectiveList *list, GroupKernel kernels[], size_t count);

/* Whether calls stand in the group that `end` closes. */
bool grouped_calls_exist(const Model *model, const CollectiveList *list, const Collective *end);

/* collective_devices.c. Settles each collective's `device`, and fills its `exposed_ns`. */
void collective_devices_measure(const Model *model, CollectiveList *list);

static inline void collective_add_kernel(Collective *collective, const Trace *trace,
                                         const DeviceEvent *kernel)
{
    if (collective->device == UNKNOWN)
        collective->device = trace->streams.items[kernel->stream].device;
    collective->has_kernel = true;
    if (kernel->flags & DEVICE_UNTIMED)
        return;
    if (collective->start_ns == UNKNOWN || kernel->start_ns < collective->start_ns)
        collective->start_ns = kernel->start_ns;
    collective->end_ns = value_max(collective->end_ns, kernel->end_ns);
}
