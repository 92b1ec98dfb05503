#include "import/rocm/links.h"

#include "base/sorted.h"
#include "import/native/windows.h"

#include <stdlib.h>

static int compare_calls(const void *left, const void *right)
{
    const RocmHsaCall *a = left, *b = right;
    return a->thread != b->thread ? (a->thread < b->thread ? -1 : 1)
                                  : value_order(&a->start_ns, &b->start_ns);
}

/* Keeps only the HSA calls that have device work, sorted by thread and time. */
static void keep_launching_calls(RocmProcess *process)
{
    IdMap used = {0};
    ARRAY_FOR_EACH (event, &process->trace->device)
        *id_map_at(&used, event->correlation, 0) = 0;
    size_t kept = 0;
    ARRAY_FOR_EACH (call, &process->hsa_calls)
        if (call->correlation != 0 && id_map_get(&used, call->correlation, 0) != NONE)
            process->hsa_calls.items[kept++] = *call;
    process->hsa_calls.count = kept;
    qsort(process->hsa_calls.items, kept, sizeof(RocmHsaCall), compare_calls);
    id_map_free(&used);
}

/* Returns the index of the first call that is not before `wanted`. */
static size_t first_call_from(const RocmProcess *process, RocmHsaCall wanted)
{
    return PARTITION_POINT(at, 0, process->hsa_calls.count,
                           compare_calls(&process->hsa_calls.items[at], &wanted) < 0);
}

/* Maps the HSA calls inside a HIP call to its id. It stops at a call that is taken, so each is visited once.
 */
static void claim_calls(const RocmProcess *process, const HostEvent *event, IdMap *launches)
{
    const RocmHsaCall *calls = process->hsa_calls.items;
    size_t count = process->hsa_calls.count;
    for (size_t i = first_call_from(process, (RocmHsaCall){event->start_ns, event->thread, 0});
         i < count && calls[i].thread == event->thread && calls[i].start_ns < event->end_ns; i++) {
        uint32_t *launch = id_map_at(launches, calls[i].correlation, 0);
        if (*launch != NONE)
            return;
        *launch = event->correlation;
    }
}

void rocm_link_past_hsa(RocmProcess *process)
{
    if (process->hsa_calls.count == 0)
        return;
    keep_launching_calls(process);
    IdMap launches = {0};
    ARRAY_FOR_EACH (event, &process->trace->host)
        if (event->type == EVENT_RUNTIME)
            claim_calls(process, event, &launches);
    ARRAY_FOR_EACH (event, &process->trace->device) {
        uint32_t launch = id_map_get(&launches, event->correlation, 0);
        event->correlation = launch == NONE ? event->correlation : launch;
    }
    id_map_free(&launches);
}

static int compare_switches(const void *left, const void *right)
{
    const RocmSwitch *a = left, *b = right;
    return a->time_ns != b->time_ns ? value_order(&a->time_ns, &b->time_ns) : a->pauses - b->pauses;
}

static RangeSet paused_intervals(RocmSwitches *switches)
{
    qsort(switches->items, switches->count, sizeof(RocmSwitch), compare_switches);
    RangeSet pauses = {0};
    int64_t since_ns = UNKNOWN;
    ARRAY_FOR_EACH (call, switches) {
        if (!call->pauses && since_ns != UNKNOWN)
            range_set_add(&pauses, since_ns, call->time_ns);
        since_ns = !call->pauses ? UNKNOWN : since_ns == UNKNOWN ? call->time_ns : since_ns;
    }
    return pauses;
}

void rocm_add_pauses(Trace *trace, RocmSwitches *switches)
{
    if (switches->count == 0)
        return;
    RangeSet pauses = paused_intervals(switches);
    windows_add_pauses(trace, &pauses);
}
