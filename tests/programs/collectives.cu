// Uses NCCL in the ways that real jobs do. Most modes take the number of ranks, and fork a process for each.
#include <nccl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernels.cuh"

constexpr int STEPS = 4;

struct Rank {
    int number, count;
    ncclComm_t communicator;
    cudaStream_t compute, network;
    float *values, *received;
};

static void wait_until_done(ncclResult_t result, ncclComm_t communicator)
{
    while (result == ncclInProgress) {
        sleep_us(50);
        MUST(ncclCommGetAsyncError(communicator, &result));
    }
    MUST(result);
}

static Rank make_rank(int number, int count)
{
    int devices;
    MUST(cudaGetDeviceCount(&devices));
    MUST(cudaSetDevice(number % devices));
    return {number, count, nullptr, new_stream(), new_stream(), device_floats(), device_floats()};
}

// The last rank is forked first, so that the order of the processes differs from their ranks.
static void on_each_rank(long count, void (*work)(const Rank &), bool blocking = true)
{
    count = count ? count : 2;
    ncclUniqueId id;
    MUST(ncclGetUniqueId(&id));
    for (int number = count; number--;) {
        if (fork() != 0)
            continue;
        Rank rank = make_rank(number, count);
        ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
        config.blocking = 0;
        ncclResult_t result = blocking
                                  ? ncclCommInitRank(&rank.communicator, count, id, number)
                                  : ncclCommInitRankConfig(&rank.communicator, count, id, number, &config);
        wait_until_done(result, rank.communicator);
        work(rank);
        finish();
        MUST(ncclCommDestroy(rank.communicator));
        exit(0);
    }
    for (int status; wait(&status) > 0;)
        MUST(status);
}

static void all_reduce(const Rank &rank, cudaStream_t stream)
{
    wait_until_done(
        ncclAllReduce(rank.values, rank.values, ELEMENTS, ncclFloat, ncclSum, rank.communicator, stream),
        rank.communicator);
}

static void send_around_ring(const Rank &rank)
{
    MUST(ncclGroupStart());
    MUST(ncclSend(rank.values, 300, ncclFloat, (rank.number + 1) % rank.count, rank.communicator,
                  rank.network));
    MUST(ncclRecv(rank.received, 300, ncclFloat, (rank.number + rank.count - 1) % rank.count,
                  rank.communicator, rank.network));
    wait_until_done(ncclGroupEnd(), rank.communicator);
}

static void use_each_call(const Rank &rank)
{
    keep_busy(400, rank.compute);
    all_reduce(rank, rank.network);
    MUST(ncclBroadcast(rank.values, rank.values, 1000, ncclHalf, 0, rank.communicator, rank.network));
    MUST(
        ncclReduce(rank.values, rank.received, 500, ncclDouble, ncclMax, 0, rank.communicator, rank.network));
    MUST(ncclAllGather(rank.values, rank.received, 64, ncclChar, rank.communicator, rank.network));
    MUST(
        ncclReduceScatter(rank.values, rank.received, 32, ncclInt, ncclSum, rank.communicator, rank.network));
    send_around_ring(rank);

    Rank half = rank;
    MUST(ncclCommSplit(rank.communicator, rank.number % 2, -rank.number, &half.communicator, nullptr));
    all_reduce(half, rank.network);
    finish();
    MUST(ncclCommDestroy(half.communicator));
}

// Splits the ranks into two groups, as PyTorch's DeviceMesh does. Then all ranks but the first continue in a
// shrunk communicator.
static void use_groups(const Rank &rank)
{
    Rank half = rank;
    half.number = rank.number / 2;
    half.count = rank.count / 2;
    MUST(ncclCommSplit(rank.communicator, rank.number % 2, rank.number, &half.communicator, nullptr));
    all_reduce(half, rank.network);
    send_around_ring(half);
    finish();
    MUST(ncclCommDestroy(half.communicator));
#if NCCL_VERSION_CODE >= 22700
    int first = 0;
    if (rank.number == first)
        return;
    Rank rest = rank;
    MUST(ncclCommShrink(rank.communicator, &first, 1, &rest.communicator, nullptr, NCCL_SHRINK_DEFAULT));
    all_reduce(rest, rank.network);
    finish();
    MUST(ncclCommDestroy(rest.communicator));
#endif
}

static void train(const Rank &rank, long microseconds, int steps)
{
    for (int step = 0; step < steps; step++) {
        kernspan_step_begin(step);
        kernspan_operator_begin("gradients");
        keep_busy(microseconds, rank.compute);
        kernspan_end();
        all_reduce(rank, rank.compute);
        MUST(cudaStreamSynchronize(rank.compute));
        kernspan_end();
    }
}

static void replay_captured(const Rank &rank)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    MUST(cudaStreamBeginCapture(rank.compute, cudaStreamCaptureModeGlobal));
    keep_busy(200, rank.compute);
    all_reduce(rank, rank.compute);
    MUST(cudaStreamEndCapture(rank.compute, &graph));
    MUST(cudaGraphInstantiate(&executable, graph));
    for (int step = 0; step < STEPS; step++)
        MUST(cudaGraphLaunch(executable, rank.compute));
}

static void each_call(long count)
{
    on_each_rank(count, use_each_call);
}

// Rank 1 computes for 20 ms a step, and the others for 1 ms.
static void straggler(long count)
{
    on_each_rank(count, [](const Rank &rank) { train(rank, rank.number == 1 ? 20000 : 1000, STEPS); });
}

// Three ranks take this many steps, and rank 1 is late for each. It is very late for every hundredth.
static void long_straggler(long count)
{
    static long steps;
    steps = count;
    on_each_rank(3, [](const Rank &rank) {
        for (long step = 0; step < steps; step++) {
            kernspan_step_begin(step);
            keep_busy(rank.number != 1 ? 1000 : step % 100 == 99 ? 100000 : 4000, rank.compute);
            all_reduce(rank, rank.compute);
            MUST(cudaStreamSynchronize(rank.compute));
            kernspan_end();
        }
    });
}

// Rank 1 never enters the last all-reduce, so the job must be killed.
static void hang(long count)
{
    on_each_rank(count, [](const Rank &rank) {
        train(rank, 1000, STEPS - (rank.number == 1));
        puts("stuck");
        (void)fflush(stdout);
        pause();
    });
}

static void nonblocking(long count)
{
    auto work = [](const Rank &rank) {
        all_reduce(rank, rank.network);
        send_around_ring(rank);
    };
    on_each_rank(count, work, false);
}

static void captured(long count)
{
    on_each_rank(count, replay_captured);
}

// One thread drives two devices, so each collective must be in a group.
static void one_process(long)
{
    ncclComm_t communicators[2];
    Rank ranks[2] = {make_rank(0, 2), make_rank(1, 2)};
    MUST(ncclCommInitAll(communicators, 2, nullptr));
    for (int step = 0; step < STEPS; step++) {
        MUST(ncclGroupStart());
        for (Rank &rank : ranks) {
            rank.communicator = communicators[rank.number];
            all_reduce(rank, rank.network);
        }
        MUST(ncclGroupEnd());
    }
    for (const Rank &rank : ranks)
        MUST(cudaStreamSynchronize(rank.network));
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {
        {"each-call", each_call},     {"groups", [](long ranks) { on_each_rank(ranks, use_groups); }},
        {"straggler", straggler},     {"hang", hang},
        {"nonblocking", nonblocking}, {"captured", captured},
        {"one-process", one_process}, {"long-straggler", long_straggler},
        {nullptr, nullptr},
    };
    return run_mode(modes, argc, argv);
}
