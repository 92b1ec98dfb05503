/* CUPTI's records of managed memory: migrations and page faults. They are turned on at the first managed
 * allocation, because CUPTI refuses them while the driver starts, and so that other programs do not pay for
 * them. */
#pragma once

#include "device/cupti.h"
#include "device/output.h"

/* Later versions of this record only add fields at the end. */
typedef CUpti_ActivityUnifiedMemoryCounter2 UnifiedMemoryActivity;

/* Only the first call does anything. If CUPTI refuses, the trace gets a note. */
void unified_memory_start(void);
void unified_memory_stop(void);

/* Fills in the record, except for its times. Returns false for a kind of activity that is not recorded. */
bool unified_memory_describe(const UnifiedMemoryActivity *activity, DeviceRecord *record);
