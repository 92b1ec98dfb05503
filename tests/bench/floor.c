/* The floor, or the minimum that any recorder must do for a launch: read the clock twice, and append 48 bytes
 * to a file that the thread has mapped. The files are created in the working folder, and unlinked at once. */
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define FILE_BYTES (INT64_C(1) << 32)

typedef struct {
    uint64_t start_ns, end_ns;
    const void *function, *stream;
    uint32_t grid, block, shared_bytes, result;
} Record;
_Static_assert(sizeof(Record) == 48, "the floor is defined so");

static __thread __attribute__((tls_model("initial-exec"))) Record *next;
static __typeof__(&cudaLaunchKernel) real;

__attribute__((constructor)) static void find_real(void)
{
    real = dlsym(RTLD_NEXT, "cudaLaunchKernel");
}

static uint64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static Record *map_file(void)
{
    char name[] = "floor-XXXXXX";
    int file = mkstemp(name);
    if (file < 0 || unlink(name) != 0 || ftruncate(file, FILE_BYTES) != 0)
        abort();
    return mmap(NULL, FILE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args, size_t sharedMem,
                             cudaStream_t stream)
{
    if (!next)
        next = map_file();
    uint64_t start_ns = now_ns();
    cudaError_t result = real(func, gridDim, blockDim, args, sharedMem, stream);
    *next++ = (Record){start_ns, now_ns(), func, stream, gridDim.x, blockDim.x, (uint32_t)sharedMem, result};
    return result;
}
