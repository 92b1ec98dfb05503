// Four ranks reduce within their pair, and then all together. In the fourth step, rank 2 goes wrong. Each
// rank prints a line when it begins that step, and the job must be killed.
#include <nccl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../programs/kernels.cuh"

constexpr int RANKS = 4, FAULTY_RANK = 2, FAULTY_STEP = 3;

enum Fault {
    NONE,
    STALL,
    KERNEL
};

static void run_rank(int rank, ncclUniqueId id, Fault fault)
{
    ncclComm_t world, pair;
    char *data;
    MUST(cudaSetDevice(rank));
    cudaStream_t stream = new_stream();
    MUST(cudaMalloc(&data, 1024));
    MUST(ncclCommInitRank(&world, RANKS, id, rank));
    MUST(ncclCommSplit(world, rank / 2, rank, &pair, nullptr));
    for (int step = 0;; step++) {
        bool is_faulty = rank == FAULTY_RANK && step == FAULTY_STEP;
        if (step == FAULTY_STEP)
            MUST(write(1, "ready\n", 6) != 6);
        if (is_faulty && fault == STALL)
            sleep(600); // stalls
        keep_busy(is_faulty && fault == KERNEL ? 600000000 : 1000 * (1 + rank), stream);
        MUST(ncclAllReduce(data, data, 1024, ncclChar, ncclSum, pair, stream));
        MUST(ncclAllReduce(data, data, 1024, ncclChar, ncclSum, world, stream));
        MUST(cudaStreamSynchronize(stream));
    }
}

template <Fault fault> static void run_job(long)
{
    ncclUniqueId id;
    MUST(ncclGetUniqueId(&id));
    for (int rank = 0; rank < RANKS; rank++)
        if (fork() == 0)
            run_rank(rank, id, fault);
    while (wait(nullptr) > 0)
        continue;
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {
        {"none", run_job<NONE>},
        {"stall", run_job<STALL>},
        {"kernel", run_job<KERNEL>},
        {nullptr, nullptr},
    };
    return run_mode(modes, argc, argv);
}
