/* A gap is known by the calls on its two sides, and a launch among those by its kernel too. */
#include "base/cpp_names.h"
#include "compare/sources.h"

#include <stdlib.h>

typedef struct {
    uint64_t id; /* its name, and its kernel's */
    int64_t end_ns;
    uint32_t step;
    bool counts;
} Call;

typedef struct {
    Call last;
    uint64_t opening_id; /* of the first call in its latest step */
} ThreadCalls;

/* To be freed. */
static char *call_text(const Model *model, uint64_t id)
{
    const char *call = model_name(model, (NameId)id);
    size_t length;
    const char *kernel = name_of_function(model_name(model, id >> 32), &length);
    return memory_format("%s%s%.*s", call, length ? " of " : "", (int)length, kernel);
}

static uint32_t gap_entry(Ledger *ledger, IdMap *entries, uint64_t before, uint64_t after)
{
    uint32_t *entry = id_map_at(entries, before, after);
    if (*entry == NONE) {
        char *first = call_text(ledger->model, before);
        char *second = call_text(ledger->model, after);
        char *name = memory_format("after %s, before %s", first, second);
        *entry = ledger_entry_named(ledger, GROUP_GAP, name);
        free(name);
        free(second);
        free(first);
    }
    return *entry;
}

/* A gap across steps is shared between them, so that a warm-up's last stretch stays in the warm-up. */
static void add_gap(Ledger *ledger, uint32_t entry, const Call *before, int64_t until_ns, uint32_t step)
{
    int64_t border_ns = before->end_ns;
    if (step != before->step)
        border_ns = value_min(value_max(ledger->model->steps.items[step].start_ns, border_ns), until_ns);
    ledger_add(ledger, entry, before->step, (Amounts){{border_ns - before->end_ns}});
    ledger_add(ledger, entry, step, (Amounts){{until_ns - border_ns}});
}

/* The last step ends in the gap that would have led to another. */
static void close_last_step(Ledger *ledger, IdMap *entries, const ThreadCalls *calls)
{
    const Call *last = &calls->last;
    if (!last->counts || last->step == NONE || last->step + 1 != ledger->model->steps.count)
        return;
    int64_t end_ns = ledger->model->steps.items[last->step].end_ns;
    add_gap(ledger, gap_entry(ledger, entries, last->id, calls->opening_id), last,
            value_max(end_ns, last->end_ns), last->step);
}

void measure_gaps(Ledger *ledger)
{
    const Model *model = ledger->model;
    const Trace *trace = model->trace;
    NameId *kernels = memory_zeroed(trace->host.count, sizeof *kernels);
    for (size_t i = trace->device.count; i-- > 0;)
        if (trace->device.items[i].type == EVENT_KERNEL && model->device[i].launch != NONE)
            kernels[model->device[i].launch] = trace->device.items[i].name;

    ThreadCalls *threads = memory_zeroed(trace->threads.count, sizeof *threads);
    IdMap entries = {0};
    for (size_t i = 0; i < trace->host.count; i++) {
        const HostEvent *event = &trace->host.items[i];
        uint32_t step = model->host[i].step;
        Call *last = &threads[event->thread].last;
        if (event->type != EVENT_RUNTIME || model_call_kind(model, event) == CALL_POLL ||
            (last->counts && event->start_ns < last->end_ns))
            continue;
        Call call = {(uint64_t)kernels[i] << 32 | event->name, event->end_ns, step,
                     ledger_counts(ledger, step)};
        if (last->counts && call.counts)
            add_gap(ledger, gap_entry(ledger, &entries, last->id, call.id), last, event->start_ns, step);
        else
            close_last_step(ledger, &entries, &threads[event->thread]);
        if (!last->counts || last->step != step)
            threads[event->thread].opening_id = call.id;
        *last = call;
    }
    for (size_t i = 0; i < trace->threads.count; i++)
        close_last_step(ledger, &entries, &threads[i]);
    id_map_free(&entries);
    free(threads);
    free(kernels);
}
