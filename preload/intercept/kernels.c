#include "intercept/kernels.h"

#include "base/libraries.h"
#include "process/process.h"
#include "trace/definitions.h"

#include <driver_types.h>

Table kernel_name_ids;

/* Maps a host function or kernel handle to its name. The names are not copied, because a framework registers
 * tens of thousands. This is safe: a name is in the same binary as its function, so it exists as long as the
 * kernel can be launched. */
static Table registered;

uint32_t kernel_define_name(const void *function)
{
    uint32_t id = definitions_name(table_get_pointer(&registered, (uintptr_t)function));
    table_put(&kernel_name_ids, (uintptr_t)function, id);
    return id;
}

static void register_name(const void *function, const char *name)
{
    table_put(&registered, (uintptr_t)function, (uintptr_t)name);
    table_put(&kernel_name_ids, (uintptr_t)function, 0);
}

void kernels_clear_name_ids(void)
{
    table_clear(&kernel_name_ids);
}

typedef void RegisterFunction(void **module, const char *host_function, char *device_function,
                              const char *name, int thread_limit, void *thread, void *block, void *block_size,
                              void *grid_size, int *warp_size);
typedef int GetKernel(const void **handle, const void *host_function);

/* This wrapper runs in a library's constructor. That may run before the recorder's constructor, and may then
 * start CUDA, so the wrapper calls process_prepare(). */
#define WRAP_REGISTER_FUNCTION(major)                                                                        \
    WRAPS("__cudaRegisterFunction", "libcudart.so." #major) RegisterFunction register_function_##major;      \
    void register_function_##major(void **module, const char *host_function, char *device_function,          \
                                   const char *name, int thread_limit, void *thread, void *block,            \
                                   void *block_size, void *grid_size, int *warp_size)                        \
    {                                                                                                        \
        static RealFunction wrapped = {"__cudaRegisterFunction", "libcudart.so." #major, NULL};              \
        RegisterFunction *real = real_function(&wrapped, __builtin_return_address(0));                       \
        process_prepare();                                                                                   \
        register_name(host_function, name);                                                                  \
        if (real)                                                                                            \
            real(module, host_function, device_function, name, thread_limit, thread, block, block_size,      \
                 grid_size, warp_size);                                                                      \
    }
WRAP_REGISTER_FUNCTION(12)
WRAP_REGISTER_FUNCTION(13)

#define WRAP_GET_KERNEL(function, symbol, major)                                                             \
    WRAPS(symbol, "libcudart.so." #major) GetKernel function;                                                \
    int function(const void **handle, const void *host_function)                                             \
    {                                                                                                        \
        static RealFunction wrapped = {symbol, "libcudart.so." #major, NULL};                                \
        GetKernel *real = real_function(&wrapped, __builtin_return_address(0));                              \
        int result = real ? real(handle, host_function) : cudaErrorInitializationError;                      \
        if (result == cudaSuccess && handle)                                                                 \
            register_name(*handle, table_get_pointer(&registered, (uintptr_t)host_function));                \
        return result;                                                                                       \
    }
WRAP_GET_KERNEL(get_kernel_12, "cudaGetKernel", 12)
WRAP_GET_KERNEL(get_kernel_13, "cudaGetKernel", 13)
WRAP_GET_KERNEL(get_kernel_for_launch_12, "__cudaGetKernel", 12)
WRAP_GET_KERNEL(get_kernel_for_launch_13, "__cudaGetKernel", 13)
