/* The double of libcupti: callbacks.c has the subscriber, activity.c what is switched on, records.c the
 * layouts, buffers.c when records are handed over, and timestamps.c the client's clock. */
#pragma once

#include "device/settings.h"
#include "device/streams.h"

#pragma GCC visibility push(hidden)

#define MOST_CALLBACK_IDS 2048

/* Opens every CUPTI function: checks that it may be called now, and attaches to the device. */
void guard_entry(const char *function);
bool in_stream_destroy_callback(void);
void callbacks_detach(void);
/* Tells the subscriber of a fatal error, and finalizes. */
void callbacks_fail(void);

bool activity_enabled(CUpti_ActivityKind kind);
bool activity_any_enabled(void);
bool activity_records_call(const Call *call);
/* Whether kernels were switched off and on again. */
bool activity_was_switched(void);
uint32_t activity_thread_id(void);
void activity_call_entered(const Call *call);

void records_add_work(Op *op);
void records_add_call(const Call *call);
void records_add_wait(CUpti_ActivitySynchronizationType type, const Stream *stream, uint32_t event_id);
void records_add_devices(void);
/* How far the next record lies, or 0 for a kind that is not simulated. */
size_t records_stride(CUpti_ActivityKind kind);

/* When a record's work ran. With an op, that is known only later. */
typedef struct {
    Op *op;
    int64_t start_ns, end_ns;
    size_t start_offset; /* of the record's start, which its end follows; 0 if it has none */
} Timing;

void buffers_add(const void *record, size_t bytes, Timing timing);
/* Fails the test if a context ends with records that nobody asked for during this call. */
void buffers_check_flushed(const Call *call);
void buffers_detach(void);
/* Loses what has not been handed over. */
void buffers_drop_pending(void);

/* Brings the map from the device's time to the client's clock up to date. */
void timestamps_calibrate(void);
uint64_t timestamps_convert(int64_t device_ns);
/* From now until CUPTI is finalized, a new clock no longer applies. */
void timestamps_fix_clock(void);
void timestamps_detach(void);

#pragma GCC visibility pop
