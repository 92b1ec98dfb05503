// Each mode plants one fault in a job of three ranks, and can also run with that fault fixed.
#include <nccl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "loop.cuh"

constexpr int RANKS = 3;
constexpr long MODEL_US = 60000;

struct Rank {
    int number;
    ncclComm_t communicator;
    cudaStream_t compute, network;
    char *gradients;

    void all_reduce(size_t bytes, cudaStream_t stream) const
    {
        MUST(ncclAllReduce(gradients, gradients, bytes, ncclChar, ncclSum, communicator, stream));
    }
};

template <typename Body> static void run_job(size_t gradient_bytes, Body body)
{
    ncclUniqueId id;
    MUST(ncclGetUniqueId(&id));
    for (int number = 0; number < RANKS; number++) {
        if (fork() != 0)
            continue;
        MUST(cudaSetDevice(number));
        Rank rank = {number, nullptr, new_stream(), new_stream(), device_bytes(gradient_bytes)};
        MUST(ncclCommInitRank(&rank.communicator, RANKS, id, number));
        rank.all_reduce(1, rank.compute);
        finish();
        run_steps([&](int) { body(rank); });
        MUST(ncclCommDestroy(rank.communicator));
        exit(0);
    }
    for (int status; wait(&status) > 0;)
        MUST(status);
}

static void exposed_communication(long fixed)
{
    constexpr size_t GRADIENT_BYTES = 1500000000;
    run_job(GRADIENT_BYTES, [&](const Rank &rank) {
        rank.all_reduce(GRADIENT_BYTES, fixed ? rank.network : rank.compute);
        keep_busy(MODEL_US, rank.compute);
    });
}

static void tiny_collectives(long fixed)
{
    constexpr int TENSORS = 50;
    run_job(TENSORS * 256, [&](const Rank &rank) {
        repeat_in_operator("share", fixed ? 1 : TENSORS, 300,
                           [&] { rank.all_reduce(fixed ? TENSORS * 256 : 256, rank.compute); });
        keep_busy(MODEL_US, rank.compute);
    });
}

static void straggler(long fixed)
{
    run_job(1 << 20, [&](const Rank &rank) {
        kernspan_operator_begin("gradients");
        keep_busy(rank.number == 1 && !fixed ? MODEL_US * 3 / 2 : MODEL_US, rank.compute);
        kernspan_end();
        rank.all_reduce(1 << 20, rank.compute);
    });
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {
        {"exposed_communication", exposed_communication},
        {"tiny_collectives", tiny_collectives},
        {"straggler", straggler},
        {nullptr, nullptr},
    };
    return run_mode(modes, argc, argv);
}
