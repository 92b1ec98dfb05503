#include "cupti/cupti_double.h"

#include <stdatomic.h>
#include <unistd.h>

#define MAX_EXTERNAL_IDS 32

static atomic_bool enabled[CUPTI_ACTIVITY_KIND_COUNT];
static atomic_bool counted[CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_COUNT];
static atomic_bool system_thread_ids, kernels_disabled, kernels_switched;
/* The calls whose records were turned off individually, by domain and callback id. */
static atomic_bool muted[CUPTI_CB_DOMAIN_RUNTIME_API + 1][MAX_CALLBACK_IDS];
static _Thread_local struct {
    uint64_t ids[MAX_EXTERNAL_IDS];
    int count;
} external[CUPTI_EXTERNAL_CORRELATION_KIND_SIZE];

bool activity_enabled(CUpti_ActivityKind kind)
{
    return enabled[kind];
}

bool activity_counts(CUpti_ActivityUnifiedMemoryCounterKind kind)
{
    return counted[kind];
}

CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *config,
                                                       uint32_t count)
{
    guard_entry(__func__);
    if (!sim_initialized())
        return CUPTI_ERROR_NOT_INITIALIZED;
    if (sim_quirk(QUIRK_NO_UNIFIED))
        return CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED;
    if (enabled[CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER])
        sim_misuse("the counters of unified memory must be configured before their activity is enabled");
    for (uint32_t i = 0; i < count; i++)
        counted[config[i].kind] = config[i].enable;
    return CUPTI_SUCCESS;
}

bool activity_any_enabled(void)
{
    for (int kind = 0; kind < CUPTI_ACTIVITY_KIND_COUNT; kind++)
        if (enabled[kind])
            return true;
    return false;
}

bool activity_records_call(const Call *call)
{
    bool runtime = call->domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    return enabled[runtime ? CUPTI_ACTIVITY_KIND_RUNTIME : CUPTI_ACTIVITY_KIND_DRIVER] &&
           !muted[call->domain][call->id];
}

bool activity_was_switched(void)
{
    return kernels_switched;
}

/* A kind that records.c does not simulate is accepted, but produces no records. */
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    guard_entry(__func__);
    if (kind == CUPTI_ACTIVITY_KIND_KERNEL)
        sim_misuse("CUPTI_ACTIVITY_KIND_KERNEL makes the program's kernels run one at a time");
    if (sim_quirk(QUIRK_REFUSED))
        return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
    if (kind == CUPTI_ACTIVITY_KIND_INVALID || kind >= CUPTI_ACTIVITY_KIND_COUNT)
        return CUPTI_ERROR_INVALID_KIND;
    timestamps_lock_clock();
    timestamps_calibrate();
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kernels_disabled)
        kernels_switched = true;
    if (!atomic_exchange(&enabled[kind], true) && kind == CUPTI_ACTIVITY_KIND_DEVICE)
        records_add_devices();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    guard_entry(__func__);
    if (kind == CUPTI_ACTIVITY_KIND_INVALID || kind >= CUPTI_ACTIVITY_KIND_COUNT)
        return CUPTI_ERROR_INVALID_KIND;
    if (atomic_exchange(&enabled[kind], false) && kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        kernels_disabled = true;
        if (sim_quirk(QUIRK_FRAGILE_SWITCH))
            buffers_drop_pending();
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void)
{
    guard_entry(__func__);
    kernels_disabled = kernels_switched = false;
    timestamps_detach();
    for (int kind = 0; kind < CUPTI_ACTIVITY_KIND_COUNT; kind++)
        enabled[kind] = false;
    callbacks_detach();
    buffers_detach();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attr, size_t *valueSize, void *value)
{
    (void)attr;
    guard_entry(__func__);
    return valueSize && value ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

static CUptiResult mute(CUpti_CallbackDomain domain, CUpti_CallbackId id, bool mutes)
{
    if (id >= MAX_CALLBACK_IDS)
        return CUPTI_ERROR_INVALID_PARAMETER;
    muted[domain][id] = mutes;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId cbid, uint8_t enable)
{
    guard_entry(__func__);
    return mute(CUPTI_CB_DOMAIN_RUNTIME_API, cbid, !enable);
}

CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId cbid, uint8_t enable)
{
    guard_entry(__func__);
    return mute(CUPTI_CB_DOMAIN_DRIVER_API, cbid, !enable);
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type)
{
    guard_entry(__func__);
    system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    return CUPTI_SUCCESS;
}

uint32_t activity_thread_id(void)
{
    return system_thread_ids ? (uint32_t)gettid() : (uint32_t)pthread_self();
}

CUptiResult cuptiActivityPushExternalCorrelationId(CUpti_ExternalCorrelationKind kind, uint64_t id)
{
    guard_entry(__func__);
    if (kind >= CUPTI_EXTERNAL_CORRELATION_KIND_SIZE || external[kind].count == MAX_EXTERNAL_IDS)
        return CUPTI_ERROR_INVALID_PARAMETER;
    external[kind].ids[external[kind].count++] = id;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityPopExternalCorrelationId(CUpti_ExternalCorrelationKind kind, uint64_t *lastId)
{
    guard_entry(__func__);
    if (kind >= CUPTI_EXTERNAL_CORRELATION_KIND_SIZE)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (!external[kind].count)
        return CUPTI_ERROR_QUEUE_EMPTY;
    uint64_t id = external[kind].ids[--external[kind].count];
    if (lastId)
        *lastId = id;
    return CUPTI_SUCCESS;
}

void activity_call_entered(const Call *call)
{
    if (call->outer || !enabled[CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION])
        return;
    for (int kind = 0; kind < CUPTI_EXTERNAL_CORRELATION_KIND_SIZE; kind++) {
        if (!external[kind].count)
            continue;
        CUpti_ActivityExternalCorrelation record = {.kind = CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
                                                    .externalKind = kind,
                                                    .externalId =
                                                        external[kind].ids[external[kind].count - 1],
                                                    .correlationId = call->correlation};
        buffers_add(&record, sizeof record, (Timing){0});
    }
}
