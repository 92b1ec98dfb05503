/* Takes the stack of a launch at its <<<>>>, which nvcc turns into __cudaPushCallConfiguration.
 *
 * The launch itself is made by a stub that all launches of a kernel share, and an optimizer often merges the
 * calls of that stub from several lines into one. So its stack may name the wrong line, or in a stripped
 * program only the stub. The push is made at the user's own line. A statically linked runtime has no push to
 * wrap. */
#include "base/libraries.h"
#include "intercept/calls.h"
#include "trace/stacks.h"

typedef unsigned PushConfiguration(dim3 grid, dim3 block, size_t shared_bytes, void *stream);

#define WRAP_PUSH(major)                                                                                     \
    WRAPS("__cudaPushCallConfiguration", "libcudart.so." #major)                                             \
    PushConfiguration push_configuration_##major;                                                            \
    unsigned push_configuration_##major(dim3 grid, dim3 block, size_t shared_bytes, void *stream)            \
    {                                                                                                        \
        static RealFunction wrapped = {"__cudaPushCallConfiguration", "libcudart.so." #major, NULL};         \
        PushConfiguration *real = real_function(&wrapped, __builtin_return_address(0));                      \
        unsigned result = real ? real(grid, block, shared_bytes, stream) : cudaErrorInitializationError;     \
        if (result == cudaSuccess && call_wants_launch_stack())                                              \
            this_thread->pushed_stack = stacks_take();                                                       \
        return result;                                                                                       \
    }
WRAP_PUSH(12)
WRAP_PUSH(13)

typedef int PopConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, void *stream);

/* A kernel's arguments may launch other kernels. The stub pops the configuration just before its own launch.
 */
#define WRAP_POP(major)                                                                                      \
    WRAPS("__cudaPopCallConfiguration", "libcudart.so." #major) PopConfiguration pop_configuration_##major;  \
    int pop_configuration_##major(dim3 *grid, dim3 *block, size_t *shared_bytes, void *stream)               \
    {                                                                                                        \
        static RealFunction wrapped = {"__cudaPopCallConfiguration", "libcudart.so." #major, NULL};          \
        PopConfiguration *real = real_function(&wrapped, __builtin_return_address(0));                       \
        if (this_thread) {                                                                                   \
            this_thread->launch_stack = this_thread->pushed_stack;                                           \
            this_thread->pushed_stack = 0;                                                                   \
        }                                                                                                    \
        return real ? real(grid, block, shared_bytes, stream) : cudaErrorInitializationError;                \
    }
WRAP_POP(12)
WRAP_POP(13)
