/* A program for ThreadSanitizer. Groups of threads open ranges and make calls, while the main thread opens
 * and closes the window. */
#include <cuda_runtime_api.h>
#include <kernspan.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

void __cudaRegisterFunction(void **module, const void *function, const char *device_function,
                            const char *name, int thread_limit, void *, void *, void *, void *, void *);

enum {
    WAVES = 3,
    THREADS = 4,
    KERNELS = 200,
    LAUNCHES = 3000
};

static char names[KERNELS][4];

static void *work(void *unused)
{
    kernspan_range_begin("thread");
    for (int i = 0; i < LAUNCHES; i++) {
        kernspan_range_begin("launch");
        if (cudaLaunchKernel(names[i % KERNELS], (dim3){1, 1, 1}, (dim3){1, 1, 1}, NULL, 0, NULL))
            abort();
        kernspan_end();
    }
    kernspan_end();
    cudaDeviceSynchronize();
    return unused;
}

int main(void)
{
    for (int i = 0; i < KERNELS; i++) {
        names[i][0] = (char)('a' + i % 26);
        names[i][1] = (char)('a' + i / 26);
        __cudaRegisterFunction(NULL, names[i], names[i], names[i], -1, NULL, NULL, NULL, NULL, NULL);
    }
    for (int wave = 0; wave < WAVES; wave++) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            pthread_create(&threads[i], NULL, work, NULL);
        for (int i = 0; wave == 1 && i < 10; i++) {
            kernspan_set_recording(i % 2);
            usleep(10000);
        }
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    }
    return 0;
}
