/* The double of libcupti. callbacks.c has the subscriber, activity.c tracks which records are enabled,
 * records.c builds the records, buffers.c decides when they are delivered, and timestamps.c converts to the
 * client's clock. */
#pragma once

#include "device/settings.h"
#include "device/streams.h"

#pragma GCC visibility push(hidden)

#define MAX_CALLBACK_IDS 2048

/* Every CUPTI function calls this first. It checks that the call is allowed at this point, and attaches to
 * the device. */
void guard_entry(const char *function);
bool in_stream_destroy_callback(void);
void callbacks_detach(void);
/* Reports a fatal error to the subscriber, and finalizes CUPTI. */
void callbacks_fail(void);

bool activity_enabled(CUpti_ActivityKind kind);
bool activity_counts(CUpti_ActivityUnifiedMemoryCounterKind kind);
bool activity_any_enabled(void);
bool activity_records_call(const Call *call);
/* Returns whether kernel records were turned off and on again. */
bool activity_was_switched(void);
uint32_t activity_thread_id(void);
void activity_call_entered(const Call *call);

void records_add_work(Op *op);
void records_add_call(const Call *call);
void records_add_wait(CUpti_ActivitySynchronizationType type, const Stream *stream, uint32_t event_id);
void records_add_devices(void);
/* Returns the distance from a record of this kind to the next, or 0 if the kind is not simulated. */
size_t records_stride(CUpti_ActivityKind kind);

/* The times of a record. If `op` is set, they are not known yet and will come from it. */
typedef struct {
    Op *op;
    int64_t start_ns, end_ns;
    size_t start_offset; /* the offset of `start` in the record, with `end` right after it; 0 if none */
} Timing;

void buffers_add(const void *record, size_t bytes, Timing timing);
/* Reports a misuse if `call` destroys a context while records are pending, and there was no flush during the
 * call. */
void buffers_check_flushed(const Call *call);
void buffers_detach(void);
/* Discards the records that have not been delivered. */
void buffers_drop_pending(void);

/* Updates the conversion from the device's clock to the client's. */
void timestamps_calibrate(void);
uint64_t timestamps_convert(int64_t device_ns);
/* Locks in the current clock. Until CUPTI is finalized, registering another has no effect. */
void timestamps_lock_clock(void);
void timestamps_detach(void);

#pragma GCC visibility pop
