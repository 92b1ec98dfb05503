/* A gap is known by the calls on its two sides, and a launch among those by its kernel too. */
#include "compare/sources.h"
#include "model/meanings.h"
#include "model/name_test.h"

typedef struct {
    uint64_t id; /* its name, and its kernel's */
    int64_t end_ns;
    bool seen;
} Call;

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

void measure_gaps(Ledger *ledger)
{
    const Model *model = ledger->model;
    const Trace *trace = model->trace;
    NameId *kernels = memory_zeroed(trace->host.count, sizeof *kernels);
    for (size_t i = trace->device.count; i-- > 0;)
        if (trace->device.items[i].type == EVENT_KERNEL && model->device[i].launch != NONE)
            kernels[model->device[i].launch] = trace->device.items[i].name;

    Call *last_calls = memory_zeroed(trace->threads.count, sizeof *last_calls);
    NameTest polls = name_test_new(&trace->names, name_is_polling_call);
    IdMap entries = {0};
    for (size_t i = 0; i < trace->host.count; i++) {
        const HostEvent *event = &trace->host.items[i];
        Call *last = &last_calls[event->thread];
        if (event->type != EVENT_RUNTIME || name_test(&polls, event->name) ||
            (last->seen && event->start_ns < last->end_ns))
            continue;
        uint32_t step = model->host[i].step;
        Call call = {(uint64_t)kernels[i] << 32 | event->name, event->end_ns, ledger_counts(ledger, step)};
        if (last->seen && call.seen)
            ledger_add(ledger, gap_entry(ledger, &entries, last->id, call.id), step,
                       (Amounts){{event->start_ns - last->end_ns}});
        *last = call;
    }
    id_map_free(&entries);
    name_test_free(&polls);
    free(last_calls);
    free(kernels);
}
