/* A CUPTI client that requests the same callbacks and records for a launch as the recorder, and discards
 * them. The cost of a launch under this client is therefore CUPTI's work, not the recorder's. */
#include <cupti.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    BUFFER_BYTES = 64 * 1024
};

static uint8_t *_Atomic spare;

static void CUPTIAPI ignore(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)context, (void)domain, (void)id, (void)data;
}

static void CUPTIAPI lend(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = atomic_exchange(&spare, NULL) ?: malloc(BUFFER_BYTES);
    *size = BUFFER_BYTES;
    *max_records = 0;
}

static void CUPTIAPI discard(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)context, (void)stream, (void)size;
    CUpti_Activity *record = NULL;
    while (used && cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS)
        continue;
    free(atomic_exchange(&spare, buffer));
}

int InitializeInjection(void);
int InitializeInjection(void)
{
    CUpti_SubscriberHandle subscriber;
    if (cuptiSubscribe(&subscriber, ignore, NULL) ||
        cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API,
                            CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000) ||
        cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                            CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel) ||
        cuptiActivityRegisterCallbacks(lend, discard) ||
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL))
        abort();
    return 1;
}
