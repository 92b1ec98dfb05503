// Each mode runs out of memory on a GPU of 1 GiB. Its argument is 1 to fix that, and otherwise 0.
#include "../../programs/kernels.cuh"

constexpr size_t MIB = 1 << 20;

static void leak(long fixed)
{
    for (int i = 0; i < 100; i++) {
        char *buffer;
        MUST(cudaMalloc(&buffer, 32 * MIB)); // leaks
        keep_busy(100, nullptr);
        MUST(cudaDeviceSynchronize());
        if (fixed)
            MUST(cudaFree(buffer));
    }
}

static void peak(long fixed)
{
    char *input, *output;
    MUST(cudaMalloc(&input, 700 * MIB)); // input
    keep_busy(100, nullptr);
    MUST(cudaDeviceSynchronize());
    if (fixed)
        MUST(cudaFree(input));
    MUST(cudaMalloc(&output, 600 * MIB)); // output
}

static void probe(long)
{
    char *buffer;
    size_t bytes = 4096 * MIB;
    while (cudaMalloc(&buffer, bytes) != cudaSuccess)
        bytes /= 2;
    (void)cudaGetLastError();
    keep_busy(100, nullptr);
}

static void unchecked(long)
{
    char *buffer;
    for (int i = 0; i < 2; i++)
        (void)cudaMalloc(&buffer, 600 * MIB);
    (void)cudaGetLastError();
    keep_busy(100, nullptr);
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {
        {"leak", leak}, {"peak", peak}, {"probe", probe}, {"unchecked", unchecked}, {nullptr, nullptr},
    };
    return run_mode(modes, argc, argv);
}
