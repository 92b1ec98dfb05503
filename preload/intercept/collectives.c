#include "intercept/collectives.h"

#include "process/process.h"
#include "trace/definitions.h"

void collective_start_record(PendingCall *pending, const char *name)
{
    /* thread_current() creates the trace file, which must exist before a name can be written. */
    uint32_t id = thread_current() ? definitions_name(name) : 0;
    pending_call_init(pending, id <= UINT16_MAX ? (uint16_t)id : 0, false);
    pending->type = KSPAN_COLLECTIVE;
    pending->bytes = sizeof(KspanCollective);
    pending->record.collective =
        (KspanCollective){pending->record.call, 0, KSPAN_UNKNOWN_BYTES, 0, -1, -1, -1, 0};
}

bool inside_collective(const void *frame)
{
    const OpenCall *call = call_enclosing(this_thread, frame);
    return call && call->type == KSPAN_COLLECTIVE;
}
