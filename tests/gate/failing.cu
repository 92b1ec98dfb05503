/* failing THREADS [LAST_THREADS [STEPS]]: a launch fails if it has over 1,024 threads. Like many programs,
 * this one checks no result, so it exits with 0 and only seems to be faster. */
#include "../programs/program.h"
#include "kernspan.h"

#include <cuda_runtime.h>

__global__ void work(float *)
{
}

int main(int argc, char **argv)
{
    long threads = strtol(argv[1], NULL, 10), last_threads = argc > 2 ? strtol(argv[2], NULL, 10) : 32;
    script_kernels("work=200us");
    work<<<1, 32>>>(NULL);
    for (int i = 0; i < (argc > 3 ? strtol(argv[3], NULL, 10) : 20); i++) {
        if (argc > 3)
            kernspan_begin(KERNSPAN_STEP, "step");
        work<<<1024, threads>>>(NULL); /* in the loop */
        if (getenv("FAIL_ONCE") && i == 3)
            work<<<1, 2048>>>(NULL);
        if (argc > 3)
            kernspan_end();
    }
    work<<<1, last_threads>>>(NULL); /* after the loop */
    cudaDeviceSynchronize();
    return 0;
}
