/* Moves the data of small all-gathers and broadcasts of integers, which is the only data that the double
 * moves. PyTorch uses them to check that its ranks have the same model, and to send Python objects. Unlike a
 * kernel, this exchange blocks the host until every rank has arrived. */
#include "nccl/nccl_double.h"

#include <string.h>

#include "device/clock.h"

#define POLL_NS 50000

bool exchange_moves(const Task *task, ncclDataType_t type)
{
    return (task->api == API_ALL_GATHER || task->api == API_BROADCAST) && type <= ncclUint64 &&
           task->bytes <= MAX_EXCHANGED_BYTES && task->from && task->to;
}

static ExchangeBuffer *buffer_of(const Task *task, int rank)
{
    return &task->communicator->shared->ranks[rank].exchange_buffers[task->round % 2];
}

static void post(Task *task)
{
    task->round = ++task->communicator->exchanges;
    ExchangeBuffer *own = buffer_of(task, task->communicator->rank);
    memcpy(own->bytes, task->from, task->bytes);
    own->round = task->round;
}

/* This waits for every rank, even in a broadcast, so that the root cannot overwrite data that another rank
 * has not read yet. */
static void collect(const Task *task)
{
    for (int rank = 0; rank < task->communicator->size; rank++) {
        const ExchangeBuffer *buffer = buffer_of(task, rank);
        while (buffer->round < task->round)
            sim_sleep(POLL_NS);
        if (task->api == API_ALL_GATHER)
            memcpy((char *)task->to + rank * task->bytes, buffer->bytes, task->bytes);
        else if (rank == task->peer)
            memcpy(task->to, buffer->bytes, task->bytes);
    }
}

static bool has_posted(const Task *tasks, size_t count, ncclComm_t communicator)
{
    for (size_t i = 0; i < count; i++)
        if (tasks[i].moves && tasks[i].communicator == communicator)
            return true;
    return false;
}

/* One thread may drive several ranks, so in each pass all of them post their data before any collects. */
void exchange_all(Task *tasks, size_t count)
{
    for (bool more = true; more;) {
        more = false;
        for (size_t i = 0; i < count; i++)
            if (tasks[i].moves && !has_posted(tasks, i, tasks[i].communicator))
                post(&tasks[i]);
        for (Task *task = tasks; task < tasks + count; task++) {
            if (task->moves && task->round) {
                collect(task);
                task->moves = false;
            }
            more |= task->moves;
        }
    }
}
