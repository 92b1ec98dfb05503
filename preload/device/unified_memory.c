#include "device/unified_memory.h"

#include "device/shape.h"
#include "trace/definitions.h"

#define COUNTER(name) CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_##name

static bool attempted, enabled;

/* The first two counters are the only ones that GPUs before Pascal have. */
static CUptiResult configure(void)
{
    enum {
        OLDEST_COUNTERS = 2
    };
    static const CUpti_ActivityUnifiedMemoryCounterKind kinds[] = {
        COUNTER(BYTES_TRANSFER_HTOD), COUNTER(BYTES_TRANSFER_DTOH), COUNTER(BYTES_TRANSFER_DTOD),
        COUNTER(GPU_PAGE_FAULT), COUNTER(CPU_PAGE_FAULT_COUNT)};
    CUpti_ActivityUnifiedMemoryCounterConfig counters[COUNT_OF(kinds)];
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        counters[i] = (CUpti_ActivityUnifiedMemoryCounterConfig){
            .scope = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,
            .kind = kinds[i],
            .enable = 1};
    CUptiResult result = cupti.ActivityConfigureUnifiedMemoryCounter(counters, COUNT_OF(counters));
    return result == CUPTI_SUCCESS ? result
                                   : cupti.ActivityConfigureUnifiedMemoryCounter(counters, OLDEST_COUNTERS);
}

void unified_memory_start(void)
{
    if (EXCHANGE(attempted, true))
        return;
    CUptiResult result = configure();
    if (result == CUPTI_SUCCESS)
        result = cupti.ActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
    STORE(enabled, result == CUPTI_SUCCESS);
    if (result != CUPTI_SUCCESS)
        note("Migrations and page faults of managed memory are missing, because CUPTI answers %s.",
             cupti_error(result));
}

void unified_memory_stop(void)
{
    if (EXCHANGE(enabled, false))
        cupti.ActivityDisable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
}

static KspanTransfer migration(const UnifiedMemoryActivity *activity, KspanDirection direction)
{
    bool asked_for = activity->flags == CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_USER;
    uint32_t device = direction == KSPAN_H2D ? activity->dstId : activity->srcId;
    return (KspanTransfer){
        .work = {.head = {KSPAN_MEMCPY, KSPAN_MIGRATION | (asked_for ? KSPAN_PREFETCH : 0), 0},
                 .device = at_most_16_bits(device)},
        .bytes = activity->value,
        .direction = direction,
        .peer_device = direction == KSPAN_P2P ? (int32_t)activity->dstId : -1};
}

bool unified_memory_describe(const UnifiedMemoryActivity *activity, DeviceRecord *record)
{
    KspanWork faulted = {.head.type = KSPAN_PAGE_FAULTS};
    switch (activity->counterKind) {
    case COUNTER(BYTES_TRANSFER_HTOD):
        record->transfer = migration(activity, KSPAN_H2D);
        return true;
    case COUNTER(BYTES_TRANSFER_DTOH):
        record->transfer = migration(activity, KSPAN_D2H);
        return true;
    case COUNTER(BYTES_TRANSFER_DTOD):
        record->transfer = migration(activity, KSPAN_P2P);
        return true;
    case COUNTER(GPU_PAGE_FAULT):
        faulted.device = at_most_16_bits(activity->srcId);
        record->faults = (KspanPageFaults){faulted, .count = (uint32_t)activity->value};
        return true;
    case COUNTER(CPU_PAGE_FAULT_COUNT): /* Its value is the address of the instruction, and not a count. */
        record->faults = (KspanPageFaults){faulted, .count = 1, .on_cpu = true};
        return true;
    default:
        return false;
    }
}
