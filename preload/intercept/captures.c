#include "intercept/captures.h"

#include "base/table.h"

#include <driver_types.h>

enum {
    MAX_CAPTURES = 256
};

uint32_t captures_open;

/* Each capture has a serial number. It is open while open_serials[serial % MAX_CAPTURES] holds that
 * number. */
static uint64_t last_serial, open_serials[MAX_CAPTURES];
/* Maps a stream or an event to the serial of its capture. Both kinds of handle are addresses, so they cannot
 * collide. */
static Table capture_of;

static uint64_t key_of(uint64_t stream)
{
    return stream == KSPAN_PER_THREAD_STREAM ? (uintptr_t)this_thread : stream;
}

static uint64_t open_capture_of(uint64_t key)
{
    uint64_t serial = table_get(&capture_of, key);
    return LOAD(open_serials[serial % MAX_CAPTURES]) == serial ? serial : 0;
}

uint64_t captures_begun(void)
{
    return LOAD(last_serial);
}

void captures_begin(uint64_t stream)
{
    for (int attempt = 0; attempt < MAX_CAPTURES; attempt++) {
        uint64_t serial = ADD(last_serial, 1), unused = 0;
        if (__atomic_compare_exchange_n(&open_serials[serial % MAX_CAPTURES], &unused, serial, false,
                                        __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
            table_put(&capture_of, key_of(stream), serial);
            ADD(captures_open, 1);
            return;
        }
    }
}

void captures_end(uint64_t stream, int result)
{
    /* After these errors the capture is still open. It must be ended by the thread and on the stream that
     * began it. */
    if (result == cudaErrorStreamCaptureWrongThread || result == cudaErrorStreamCaptureUnmatched)
        return;
    uint64_t serial = open_capture_of(key_of(stream));
    if (serial && EXCHANGE(open_serials[serial % MAX_CAPTURES], 0))
        ADD(captures_open, -1);
}

bool captures_track_call(const OpenCall *call)
{
    if (!call->stream || call->type == KSPAN_CALL || call->type == KSPAN_STREAM_SYNC)
        return false;
    uint64_t serial = open_capture_of(key_of(call->stream));
    if (call->type == KSPAN_EVENT_RECORD) {
        table_put(&capture_of, call->object, serial);
    } else if (call->type == KSPAN_STREAM_WAIT && !serial) {
        serial = open_capture_of(call->object);
        table_put(&capture_of, key_of(call->stream), serial);
    }
    return serial != 0;
}
