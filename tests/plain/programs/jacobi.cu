// jacobi EXCHANGE RANK none|slow|hang: solves the heat equation on a rod that is divided among the MPI ranks.
// exchange_halos() has the ways to exchange. The given rank is slow in each iteration, or stops in the
// fifteenth.
//
// The simulated device runs no code, so the host does the arithmetic too. Rank 0 prints every bit of the
// result.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <mpi.h>
#include <sched.h>
#include <unistd.h>
#include <vector>

enum {
    CELLS = 1024,
    HALO = 4,
    ITERATIONS = 40,
    CHECK_EVERY = 10
};

__global__ void sweep(double *)
{
}
__global__ void residual(double *)
{
}

static int rank, size;

static double cpu_seconds()
{
    timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static void compute_for(double seconds)
{
    for (double until = cpu_seconds() + seconds; cpu_seconds() < until;)
        continue;
}

static bool poll_for(double seconds, MPI_Request requests[4], MPI_Status statuses[4])
{
    int done = 0;
    for (double until = MPI_Wtime() + seconds; !done && MPI_Wtime() < until;)
        MPI_Testall(4, requests, &done, statuses);
    return done;
}

static void complete(MPI_Request requests[4], const char *how)
{
    MPI_Status statuses[4];
    int done = 0;
    for (int i = 0; strcmp(how, "working") == 0 && i < 4; i++) {
        compute_for(1e-3);
        MPI_Testall(4, requests, &done, statuses);
    }
    /* After a long wait, it computes for most of the time. */
    for (int i = 0; strcmp(how, "busy") == 0 && !done; i++) {
        done = poll_for(i == 0 ? 30e-3 : 2e-3, requests, statuses);
        compute_for(done ? 0 : 20e-3);
    }
    for (; strcmp(how, "chores") == 0 && !done; compute_for(1e-3))
        done = poll_for(30e-3, requests, statuses);
    if (strcmp(how, "nonblocking") == 0 || strcmp(how, "working") == 0)
        MPI_Waitall(4, requests, statuses);
    while (strcmp(how, "testall") == 0 && !done)
        MPI_Testall(4, requests, &done, statuses);
    while (strcmp(how, "test") == 0 && done < 4) {
        done = 0;
        for (int i = 0, found; i < 4; i++) {
            MPI_Test(&requests[i], &found, statuses);
            done += found;
            if (!found)
                usleep(200);
        }
    }
}

static void exchange_halos(double *cells, const char *how)
{
    int left = rank > 0 ? rank - 1 : MPI_PROC_NULL, right = rank + 1 < size ? rank + 1 : MPI_PROC_NULL;
    double *first = cells + HALO, *last = cells + CELLS, *after = last + HALO;
    if (strcmp(how, "probing") == 0 || strcmp(how, "iprobe") == 0) {
        MPI_Send(first, HALO, MPI_DOUBLE, left, 0, MPI_COMM_WORLD);
        MPI_Send(last, HALO, MPI_DOUBLE, right, 0, MPI_COMM_WORLD);
        for (int peer : {left, right}) {
            int found;
            if (strcmp(how, "probing") == 0)
                MPI_Probe(peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            else
                while (MPI_Iprobe(peer, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE) == 0 && !found)
                    sched_yield();
            MPI_Recv(peer == left ? cells : after, HALO, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        }
        return;
    }
    if (strcmp(how, "blocking") == 0) {
        MPI_Sendrecv(first, HALO, MPI_DOUBLE, left, 0, after, HALO, MPI_DOUBLE, right, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        MPI_Sendrecv(last, HALO, MPI_DOUBLE, right, 0, cells, HALO, MPI_DOUBLE, left, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        return;
    }
    MPI_Request requests[4];
    MPI_Irecv(cells, HALO, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(after, HALO, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(first, HALO, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(last, HALO, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[3]);
    complete(requests, how);
}

static double relax(std::vector<double> &cells, double *on_device)
{
    sweep<<<1024, 256>>>(on_device);
    std::vector<double> old = cells;
    double change = 0;
    for (int i = HALO; i < HALO + CELLS; i++) {
        cells[i] = (old[i - 1] + old[i + 1]) / 2;
        change += (cells[i] - old[i]) * (cells[i] - old[i]);
    }
    cudaDeviceSynchronize();
    return change;
}

static void write_log()
{
    usleep(15000);
}

/* The pause lets the other ranks get stuck. The launcher then ends the job. */
static void give_up(double *on_device)
{
    cudaMemset(on_device, 0, 8);
    sleep(1);
    _exit(3);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const char *fault = rank == atoi(argv[2]) ? argv[3] : "none";
    std::vector<double> cells(CELLS + 2 * HALO);
    for (size_t i = 0; i < cells.size(); i++)
        cells[i] = (double)((i * 7 + rank) % 13);
    double *on_device, change = 0;
    cudaMalloc(&on_device, cells.size() * sizeof(double));
    MPI_Bcast(&change, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    for (int i = 1; i <= ITERATIONS; i++) {
        change = relax(cells, on_device);
        if (strcmp(fault, "slow") == 0)
            write_log();
        if (strcmp(fault, "hang") == 0 && i == 15)
            give_up(on_device);
        exchange_halos(cells.data(), argv[1]);
        if (i % CHECK_EVERY == 0) {
            double on_host;
            residual<<<1024, 256>>>(on_device);
            cudaMemcpy(&on_host, on_device, sizeof on_host, cudaMemcpyDeviceToHost);
            MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        }
    }
    std::vector<double> rod((size_t)size * CELLS);
    MPI_Gather(&cells[HALO], CELLS, MPI_DOUBLE, rod.data(), CELLS, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    for (size_t i = 0; rank == 0 && i <= rod.size(); i++)
        printf("%a\n", i < rod.size() ? rod[i] : change);
    MPI_Finalize();
}
