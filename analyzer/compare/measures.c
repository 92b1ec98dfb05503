#include "analysis/view.h"
#include "compare/sources.h"

#include <stdlib.h>

static void measure_memory(Ledger *ledger)
{
    const Model *model = ledger->model;
    IdMap owners = {0};
    for (size_t i = 0; i < model->trace->memory.count; i++) {
        const MemoryEvent *event = &model->trace->memory.items[i];
        const MemoryNode *node = &model->memory[i];
        if (!(node->pools & 1U << POOL_ALLOCATED) || event->bytes == UNKNOWN ||
            !ledger_counts(ledger, node->step))
            continue;
        Amounts amounts = {{event->bytes >= 0, value_max(event->bytes, 0), event->bytes}};
        ledger_add(ledger, ledger_entry(ledger, GROUP_PLACE, event->place), node->step, amounts);

        uint32_t owner = node->host_event == NONE ? NONE : model->host[node->host_event].owner;
        if (owner == NONE || model->trace->host.items[owner].type == EVENT_STEP)
            continue;
        NameId name = model->trace->host.items[owner].name;
        uint32_t *entry = id_map_at(&owners, event->place, name);
        if (*entry == NONE) {
            char *text = memory_format("%s on %s", model_name(model, name), model_name(model, event->place));
            *entry = ledger_entry_named(ledger, GROUP_OWNER, text);
            free(text);
        }
        ledger_add(ledger, *entry, node->step, amounts);
    }
    id_map_free(&owners);
}

/* Takes a view's columns, step by step, as the group's metrics. */
static void measure_view(Ledger *ledger, ViewId view, Group group, const char *name_column,
                         const char *const columns[MOST_METRICS])
{
    const Model *model = ledger->model;
    IdMap positions = {0};
    ARRAY_FOR_EACH (step, &model->steps)
        *id_map_at(&positions, step->number, 0) = step - model->steps.items;
    Table *table = view_collect(view, model, model->steps.count ? BY(STEP) : 0);
    for (size_t i = 0; i < table->row_count; i++) {
        const Cell *row = table_row(table, i);
        Amounts amounts = {0};
        for (int metric = 0; metric < MOST_METRICS && columns[metric]; metric++)
            amounts.of[metric] = row[table_column(table, columns[metric])].integer;
        const char *name = name_column ? row[table_column(table, name_column)].text : "step";
        uint32_t step =
            model->steps.count ? id_map_get(&positions, row[table_column(table, "step")].integer, 0) : NONE;
        ledger_add(ledger, ledger_entry_named(ledger, group, name), step, amounts);
    }
    table_free(table);
    id_map_free(&positions);
}

Table *measures_collect(Model *model, int64_t long_warmup_steps)
{
    if (!model->whole_run)
        model_select(model, WHOLE_RUN);
    Ledger ledger = {.model = model, .long_warmup_steps = long_warmup_steps};
    measure_host(&ledger);
    measure_gaps(&ledger);
    measure_device(&ledger);
    measure_memory(&ledger);
    measure_view(&ledger, VIEW_memory_peaks, GROUP_PEAK, "place",
                 (const char *[MOST_METRICS]){"peak_allocated_bytes", "peak_reserved_bytes"});
    measure_view(&ledger, VIEW_communication, GROUP_OVERLAP, NULL,
                 (const char *[MOST_METRICS]){"computation_ns", "device_ns", "exposed_ns", "host_ns"});
    return ledger_finish(&ledger);
}
