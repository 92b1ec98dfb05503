/* Generates the exported wrappers from the tables of calls. A call gets one wrapper for each runtime version
 * that has it, because a process may load both CUDA 12 and CUDA 13. */
#include "base/libraries.h"
#include "intercept/calls.h"
#include "intercept/rows.h"

/* The runtime calls the driver. In that case only the outer runtime call is recorded. */
static bool inside_cuda_call(const void *frame)
{
    const OpenCall *call = call_enclosing(this_thread, frame);
    return call && call->type != KSPAN_COLLECTIVE;
}

#define WRAPPER(function, symbol, exported_as, version, per_thread, row, ...)                                \
    WRAPS(symbol, exported_as) int function(PARAMETERS(__VA_ARGS__));                                        \
    int function(PARAMETERS(__VA_ARGS__))                                                                    \
    {                                                                                                        \
        static RealFunction wrapped = {symbol, version, NULL};                                               \
        __typeof__(&(function)) real = real_function(&wrapped, __builtin_return_address(0));                 \
        if (UNLIKELY(!real))                                                                                 \
            return cudaErrorInitializationError;                                                             \
        if (sizeof(version) == sizeof "" && inside_cuda_call(FRAME_LIMIT()))                                 \
            return real(ARGUMENTS(__VA_ARGS__));                                                             \
        PendingCall pending;                                                                                 \
        pending_call_init(&pending, ROW_##row, per_thread);                                                  \
        fill_##row(&pending __VA_OPT__(, ARGUMENTS(__VA_ARGS__)));                                           \
        OpenCall *call = call_begin(&pending, __builtin_frame_address(0));                                   \
        int result = real(ARGUMENTS(__VA_ARGS__));                                                           \
        call_end(call, result);                                                                              \
        return result;                                                                                       \
    }

#define IN_RUNTIME(major, name, suffix, per_thread, ...)                                                     \
    WRAPPER(wrap_##major##_##name##suffix, #name #suffix, "libcudart.so." #major, "libcudart.so." #major,    \
            per_thread, __VA_ARGS__)
#define WITH_PER_THREAD_VARIANT(major, name, suffix, ...)                                                    \
    IN_RUNTIME(major, name, , false, __VA_ARGS__) IN_RUNTIME(major, name, suffix, true, __VA_ARGS__)

#define WRAP_BOTH(name, suffix, ...)                                                                         \
    IN_RUNTIME(12, name, , false, __VA_ARGS__) IN_RUNTIME(13, name, , false, __VA_ARGS__)
#define WRAP_BOTH_PT(...) WITH_PER_THREAD_VARIANT(12, __VA_ARGS__) WITH_PER_THREAD_VARIANT(13, __VA_ARGS__)
#define WRAP_ONLY_12_PT(...) WITH_PER_THREAD_VARIANT(12, __VA_ARGS__)
#define WRAP_ONLY_13_PT(...) WITH_PER_THREAD_VARIANT(13, __VA_ARGS__)
#define WRAP_ONLY_12(name, suffix, ...) IN_RUNTIME(12, name, , false, __VA_ARGS__)
#define WRAP_ONLY_13(name, suffix, ...) IN_RUNTIME(13, name, , false, __VA_ARGS__)
#define WRAP_V2_IN_12(name, ...) WRAP_ONLY_12(name##_v2, __VA_ARGS__) WRAP_ONLY_13(name, __VA_ARGS__)
#define WRAP_V2_IN_12_PT(name, ...) WRAP_ONLY_12_PT(name##_v2, __VA_ARGS__) WRAP_ONLY_13_PT(name, __VA_ARGS__)
#define WRAP_NEWER WRAP_ONLY_13
#define WRAP_NEWER_PT WRAP_ONLY_13_PT
#define WRAP_UNVERSIONED(name, suffix, ...) WRAPPER(wrap_##name, #name, FIRST_VERSION, "", false, __VA_ARGS__)
#define WRAP_NEITHER(...)
#define WRAP_NEITHER_PT(...)

#define ROW(row, name, wrappers, suffix, domain, id, per_thread_id, keep, ...)                               \
    WRAP_##wrappers(name, suffix, row, __VA_ARGS__)
#include "intercept/rows.def"
