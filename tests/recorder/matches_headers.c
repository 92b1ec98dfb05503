/* This file compiles only if the declarations that the recorder makes for itself match NVIDIA's headers. */
#include "intercept/nccl_ranges.h"
#include "intercept/rows.h"

#include <cupti.h>
#include <nvtx3/nvToolsExtPayload.h>

#include "intercept/callback_ids.h"

#define SAME_PLACE(ours, our_field, theirs, their_field)                                                     \
    _Static_assert(offsetof(ours, our_field) == offsetof(theirs, their_field) &&                             \
                       sizeof(((ours *)0)->our_field) == sizeof(((theirs *)0)->their_field),                 \
                   #theirs "." #their_field);

/* These headers lack the calls that only CUDA 12 has, and the launch function that only nvcc's generated code
 * uses. */
#define UNCHECKED(name) typedef Parameters_##name name##_params;
UNCHECKED(cudaMemcpyBatchAsync_v12080)
UNCHECKED(cudaMemcpy3DBatchAsync_v12080)
UNCHECKED(cudaMemPrefetchAsync_v8000)
UNCHECKED(cudaMemAdvise_v8000)
UNCHECKED(cudaGraphAddDependencies_v10000)
UNCHECKED(cudaGraphRemoveDependencies_v10000)
UNCHECKED(cudaGraphAddNode_v12020)
typedef cudaLaunchKernel_v7000_params __cudaLaunchKernel_v13000_params;

/* The build also compiles this file against the newest wheels, which have these. */
#if CUPTI_API_VERSION < 130200
#define UNCHECKED_DRIVER(name) typedef Parameters_driver_##name name##_params, name##_ptsz_params;
UNCHECKED(cudaLaunchHostFunc_v2_v13020)
UNCHECKED(cudaMemcpyWithAttributesAsync_v13020)
UNCHECKED(cudaMemcpy3DWithAttributesAsync_v13020)
UNCHECKED_DRIVER(cuMemcpyWithAttributesAsync)
UNCHECKED_DRIVER(cuMemcpy3DWithAttributesAsync)
#endif
#if CUPTI_API_VERSION < 130100
UNCHECKED(cudaExecutionCtxSynchronize_v13010)
UNCHECKED(cudaExecutionCtxRecordEvent_v13010)
UNCHECKED(cudaExecutionCtxWaitEvent_v13010)
#endif

/* This is the only per-thread variant that gives a parameter another name. */
#define cuGraphLaunch_ptsz_params cuGraphLaunch_params

#define SAME_PARAMETER(type, name) SAME_PLACE(Ours, name, Theirs, name)
#define SAME_PARAMETERS(row, theirs, ...)                                                                    \
    __VA_OPT__({                                                                                             \
        typedef Parameters_##row Ours;                                                                       \
        typedef theirs Theirs;                                                                               \
        _Static_assert(sizeof(Ours) == sizeof(Theirs), #theirs);                                             \
        EACH(SAME_PARAMETER, NOTHING, __VA_ARGS__)                                                           \
    })

#undef RUNTIME
#undef RUNTIME_PT
#undef RUNTIME_IN
#undef DRIVER
#undef DRIVER_PT
#undef WRAPPED_DRIVER
#define RUNTIME(name, version, keep, ...)                                                                    \
    SAME_PARAMETERS(name##_##version, name##_##version##_params, __VA_ARGS__)
#define RUNTIME_PT(runtimes, name, version, suffix, per_thread_version, ...)                                 \
    RUNTIME(name, version, __VA_ARGS__)
#define DRIVER(name, keep, ...) SAME_PARAMETERS(driver_##name, name##_params, __VA_ARGS__)
#define DRIVER_PT(name, suffix, keep, ...)                                                                   \
    SAME_PARAMETERS(driver_##name, name##_params, __VA_ARGS__)                                               \
    SAME_PARAMETERS(driver_##name, name##suffix##_params, __VA_ARGS__)
#define WRAPPED_DRIVER DRIVER
#define RUNTIME_IN(runtimes, ...) RUNTIME(__VA_ARGS__)

void rows_match(void);
void rows_match(void) // NOLINT(readability-function-size): a few statements for each row
{
#include "intercept/rows.def"
}

#define STILL_THERE(old, new, field) SAME_PLACE(CUpti_Activity##old, field, CUpti_Activity##new, field)
#define WORK_STILL_THERE(old, new)                                                                           \
    STILL_THERE(old, new, start)                                                                             \
    STILL_THERE(old, new, end)                                                                               \
    STILL_THERE(old, new, deviceId)                                                                          \
    STILL_THERE(old, new, streamId) STILL_THERE(old, new, correlationId) STILL_THERE(old, new, graphNodeId)
/* clang-format off */
WORK_STILL_THERE(Kernel9, Kernel10)
STILL_THERE(Kernel9, Kernel10, name)
STILL_THERE(Kernel9, Kernel10, registersPerThread)
STILL_THERE(Kernel9, Kernel10, gridX)
STILL_THERE(Kernel9, Kernel10, blockZ)
STILL_THERE(Kernel9, Kernel10, dynamicSharedMemory)
WORK_STILL_THERE(Memcpy5, Memcpy6)
STILL_THERE(Memcpy5, Memcpy6, bytes)
STILL_THERE(Memcpy5, Memcpy6, copyKind)
STILL_THERE(Memcpy5, Memcpy6, dstKind)
STILL_THERE(UnifiedMemoryCounter2, UnifiedMemoryCounter3, value)
STILL_THERE(UnifiedMemoryCounter2, UnifiedMemoryCounter3, end)
STILL_THERE(UnifiedMemoryCounter2, UnifiedMemoryCounter3, dstId)
STILL_THERE(UnifiedMemoryCounter2, UnifiedMemoryCounter3, flags)

SAME_PLACE(Payload, schema, nvtxPayloadData_t, schemaId)
SAME_PLACE(Payload, bytes, nvtxPayloadData_t, payload)
SAME_PLACE(PayloadEntry, name, nvtxPayloadSchemaEntry_t, name)
SAME_PLACE(PayloadEntry, offset, nvtxPayloadSchemaEntry_t, offset)
SAME_PLACE(PayloadSchema, entry_count, nvtxPayloadSchemaAttr_t, numEntries)
SAME_PLACE(PayloadSchema, id, nvtxPayloadSchemaAttr_t, schemaId)
SAME_PLACE(StateNotice, message, CUpti_StateData, notification.message)
/* clang-format on */
_Static_assert(STATE_DOMAIN == (int)CUPTI_CB_DOMAIN_STATE &&
                   STATE_FATAL_ERROR == (int)CUPTI_CBID_STATE_FATAL_ERROR,
               "the notice of a fatal error");
_Static_assert(sizeof(PayloadEntry) == sizeof(nvtxPayloadSchemaEntry_t), "entries are an array");
// NOLINTNEXTLINE(misc-redundant-expression)
_Static_assert(NVTX_PAYLOADS_TYPE == NVTX_PAYLOAD_TYPE_EXT, "the mark of a payload");
_Static_assert(PAYLOAD_SCHEMA_HAS_ID == NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID,
               "the mark of a schema's own id");

#if __has_include(<nccl.h>)
#include <nccl.h>

_Static_assert(ncclInProgress == (int)KSPAN_NCCL_IN_PROGRESS && sizeof(ncclUniqueId) == 128,
               "NCCL's constants");
typedef ncclUniqueId UniqueId;

/* These calls are never made. Compiling them checks the number and the kinds of the parameters. */
#pragma GCC diagnostic ignored "-Wincompatible-pointer-types"
#define NCCL(name, before, after, ...)                                                                       \
    static inline int call_##name(PARAMETERS(__VA_ARGS__))                                                   \
    {                                                                                                        \
        return name(ARGUMENTS(__VA_ARGS__));                                                                 \
    }
#if NCCL_VERSION_CODE < 23200
#define CONFIGURED(...)
#endif
#if NCCL_VERSION_CODE >= 22800
#include "intercept/nccl_calls.def"
#endif
#endif
