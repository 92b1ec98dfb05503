/* Finds and opens CUPTI. Some versions crash in any call that is made before a driver has loaded. */
#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>
#include <stdbool.h>

// clang-format off
#define CUPTI_FUNCTIONS(X) \
    X(GetResultString) X(GetTimestamp) X(Subscribe) X(Unsubscribe) X(EnableCallback) X(GetDeviceId) \
    X(GetStreamIdEx) X(GetGraphNodeId) X(ActivityRegisterCallbacks) X(ActivityEnable) \
    X(ActivityDisable) X(ActivityFlushAll) X(ActivityGetNextRecord) X(ActivityGetNumDroppedRecords) \
    X(ActivityConfigureUnifiedMemoryCounter) X(GetVersion) X(Finalize)
// clang-format on

typedef struct {
#define CUPTI_FIELD(name) __typeof__ (&cupti##name)(name);
    CUPTI_FUNCTIONS(CUPTI_FIELD)
} Cupti;

extern Cupti cupti;

/* Fills in `cupti`. Returns NULL on success, or else the reason, such as "the driver is older than libcupti".
 */
const char *cupti_open(void);

const char *cupti_error(CUptiResult result);

/* Writes CUPTI's version to the trace. Call it only after CUPTI has accepted a subscriber, which shows that
 * it has started. */
void cupti_define_version(void);
