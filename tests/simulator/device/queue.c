#include "device/queue.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "device/clock.h"
#include "device/copy_engines.h"
#include "device/log.h"
#include "device/settings.h"
#include "device/streams.h"

#define POLL_NS 50000
#define TIMES                                                                                                \
    "\"device\":%d,\"stream\":%u,\"correlation\":%u,\"graph\":%u,\"start_ns\":%" PRId64 ",\"end_ns\":"       \
    "%" PRId64

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Op *blocked, **blocked_end = &blocked;
static bool polling;
static struct {
    int64_t last_end_ns;
    size_t blocked_ops;
} devices[SIM_MAX_DEVICES];
static _Atomic int64_t awaited_ns;
static _Thread_local int64_t scripted_ns = -1;
static _Thread_local Work next_rendezvous;

void sim_lock(void)
{
    pthread_mutex_lock(&lock);
}

void sim_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

Op *sim_op_retain(Op *op)
{
    if (op)
        op->references++;
    return op;
}

void sim_op_release(Op *op)
{
    if (op && --op->references == 0)
        free(op);
}

void sim_script_next(int64_t duration_ns)
{
    scripted_ns = duration_ns;
}

void sim_rendezvous_next(RendezvousPoll *poll_rendezvous, void *rendezvous, int64_t default_ns)
{
    next_rendezvous =
        (Work){.poll_rendezvous = poll_rendezvous, .rendezvous = rendezvous, .duration_ns = default_ns};
}

void sim_apply_script(Work *work)
{
    if (next_rendezvous.poll_rendezvous) {
        work->poll_rendezvous = next_rendezvous.poll_rendezvous;
        work->rendezvous = next_rendezvous.rendezvous;
        work->duration_ns = next_rendezvous.duration_ns;
    }
    if (scripted_ns >= 0) {
        work->duration_ns = scripted_ns;
        work->duration_is_fixed = true;
    }
    next_rendezvous.poll_rendezvous = NULL;
    scripted_ns = -1;
}

static int64_t duration_ns(const Work *work)
{
    if (work->kind != WORK_KERNEL || work->duration_is_fixed)
        return work->duration_ns;
    uint64_t blocks = (uint64_t)work->grid[0] * work->grid[1] * work->grid[2];
    return sim_kernel_duration_ns(work->kernel, blocks, work->duration_ns) + sim_fault_ns(work->bytes);
}

Op *sim_op_new(Stream *stream, const Work *work)
{
    const Call *call = sim_current_call();
    Op *op = sim_new(sizeof *op);
    op->references = 1;
    op->work = *work;
    op->work.duration_ns = duration_ns(work);
    op->stream = stream;
    op->device = stream->context->device;
    op->context_id = stream->context->id;
    op->stream_id = stream->id;
    op->correlation = call ? call->correlation : 0;
    op->earliest_ns = sim_now_ns() + sim_settings()->latency_ns;
    return op;
}

static void delay_until(Op *op, int64_t time_ns)
{
    if (op->earliest_ns < time_ns)
        op->earliest_ns = time_ns;
}

void sim_op_wait_for(Op *op, Op *earlier)
{
    if (!earlier)
        return;
    if (earlier->end_ns) {
        delay_until(op, earlier->end_ns);
        return;
    }
    op->waits_for = reallocarray(op->waits_for, op->wait_count + 1, sizeof(Op *));
    if (!op->waits_for)
        abort();
    op->waits_for[op->wait_count++] = sim_op_retain(earlier);
}

static const char *direction_name(CUpti_ActivityMemcpyKind direction)
{
    static const char *const names[] = {
        [CUPTI_ACTIVITY_MEMCPY_KIND_HTOD] = "h2d", [CUPTI_ACTIVITY_MEMCPY_KIND_DTOH] = "d2h",
        [CUPTI_ACTIVITY_MEMCPY_KIND_DTOD] = "d2d", [CUPTI_ACTIVITY_MEMCPY_KIND_HTOH] = "h2h",
        [CUPTI_ACTIVITY_MEMCPY_KIND_PTOP] = "p2p",
    };
    return names[direction];
}

static void log_op(const Op *op)
{
    const Work *work = &op->work;
    int64_t end_ns = op->end_ns;
    if (work->kind == WORK_KERNEL)
        sim_log("kernel", work->kernel->name,
                TIMES ",\"grid\":[%u,%u,%u],\"block\":[%u,%u,%u],\"registers\":%d,\"shared_bytes\":%u",
                op->device, op->stream_id, op->correlation, op->graph_id, op->start_ns, end_ns, work->grid[0],
                work->grid[1], work->grid[2], work->block[0], work->block[1], work->block[2],
                work->kernel->registers, work->kernel->static_shared_bytes + work->shared_bytes);
    else if (work->kind == WORK_COPY || work->kind == WORK_MEMSET)
        sim_log("transfer", work->kind == WORK_COPY ? direction_name(work->direction) : "memset",
                TIMES ",\"bytes\":%" PRIu64, op->device, op->stream_id, op->correlation, op->graph_id,
                op->start_ns, end_ns, work->bytes);
}

static bool try_to_schedule(Op *op)
{
    for (; op->wait_count; op->wait_count--) {
        Op *earlier = op->waits_for[op->wait_count - 1];
        if (!earlier->end_ns)
            return false;
        delay_until(op, earlier->end_ns);
        sim_op_release(earlier);
    }
    delay_until(op, sim_reserve_copy_engine(op));
    int64_t last_arrival_ns = op->earliest_ns;
    if (op->work.poll_rendezvous &&
        !(last_arrival_ns = op->work.poll_rendezvous(op->work.rendezvous, op->earliest_ns, &op->ticket)))
        return false;
    free(op->waits_for);
    if (!op->start_ns)
        op->start_ns = op->earliest_ns;
    op->end_ns = last_arrival_ns + op->work.duration_ns;
    if (devices[op->device].last_end_ns < op->end_ns)
        devices[op->device].last_end_ns = op->end_ns;
    if (!op->node_id)
        op->stream->recent_ends_ns[op->stream->scheduled++ % SIM_QUEUE_DEPTH] = op->end_ns;
    log_op(op);
    return true;
}

static void schedule_blocked(void)
{
    for (blocked_end = &blocked; *blocked_end;) {
        Op *op = *blocked_end;
        if (try_to_schedule(op)) {
            *blocked_end = op->next_blocked;
            devices[op->device].blocked_ops--;
            sim_op_release(op);
        } else {
            blocked_end = &op->next_blocked;
        }
    }
}

/* A background thread schedules blocked ops, because other ranks must see this rank reach a collective even
 * while its host thread is busy. */
static void *poll_blocked(void *unused)
{
    for (bool more = true; more;) {
        sim_sleep(POLL_NS);
        sim_lock();
        schedule_blocked();
        more = polling = blocked;
        sim_unlock();
    }
    return unused;
}

void sim_op_commit(Op *op)
{
    if (try_to_schedule(op))
        return;
    *blocked_end = sim_op_retain(op);
    blocked_end = &op->next_blocked;
    devices[op->device].blocked_ops++;
    if (!polling)
        sim_start_thread(poll_blocked);
    polling = true;
}

bool sim_op_complete(const Op *op)
{
    return !op || (op->end_ns && op->end_ns <= sim_now_ns());
}

static void await_time(int64_t end_ns)
{
    sim_wait_until(end_ns);
    if (awaited_ns < end_ns)
        awaited_ns = end_ns;
}

void sim_op_await(const Op *op)
{
    if (!op)
        return;
    while (!op->end_ns)
        sim_sleep(POLL_NS);
    await_time(op->end_ns);
}

void sim_device_await(int device)
{
    sim_lock();
    while (devices[device].blocked_ops) {
        sim_unlock();
        sim_sleep(POLL_NS);
        sim_lock();
    }
    int64_t end_ns = devices[device].last_end_ns;
    sim_unlock();
    await_time(end_ns);
}

int64_t sim_awaited_ns(void)
{
    return awaited_ns;
}
