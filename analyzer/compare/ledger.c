#include "compare/ledger.h"

#include <math.h>
#include <stdlib.h>

/* Shorter gaps are many, and explain nothing. */
enum {
    SHORTEST_GAP_NS = 5000
};

static const struct {
    const char *table;
    const char *metrics[MOST_METRICS];
} groups[GROUP_COUNT] = {
    [GROUP_STEP] = {"steps", {"wall_ns", "launches", "synchronizations"}},
    [GROUP_PHASE] = {"model", {"work_cpu_ns", "work_device_ns"}},
    [GROUP_RANGE] = {"ranges", {"work_cpu_ns", "work_device_ns", "calls"}},
    [GROUP_OPERATOR] = {"operators", {"self_cpu_ns", "self_device_ns", "calls"}},
    [GROUP_KERNEL] = {"kernels", {"total_ns", "calls"}},
    [GROUP_CALL] = {"api", {"total_ns", "calls"}},
    [GROUP_GAP] = {"gaps", {"total_ns"}},
    [GROUP_TRANSFER] = {"transfers", {"total_ns", "calls", "bytes"}},
    [GROUP_PLACE] = {"memory", {"allocations", "allocated_bytes", "increase_bytes"}},
    [GROUP_OWNER] = {"memory_owners", {"allocations", "allocated_bytes", "increase_bytes"}},
    [GROUP_PEAK] = {"memory_peaks", {"peak_allocated_bytes", "peak_reserved_bytes"}},
    [GROUP_OVERLAP] = {"communication", {"computation_ns", "device_ns", "exposed_ns", "host_ns"}},
    [GROUP_COLLECTIVE] = {"communication", {"calls", "bytes"}},
};

Table *measures_new_table(void)
{
    static const Column columns[MEASURE_COLUMN_COUNT] = {
        {"table", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},   {"name", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
        {"metric", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},  {"per_step", CELL_FLAG, MERGE_KEY, SHOW_ALWAYS},
        {"waits", CELL_FLAG, MERGE_MAX, SHOW_ALWAYS},   {"launch", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
        {"after_0", CELL_REAL, MERGE_MAX, SHOW_ALWAYS}, {"after_1", CELL_REAL, MERGE_MAX, SHOW_ALWAYS},
        {"after_2", CELL_REAL, MERGE_MAX, SHOW_ALWAYS}, {"after_3", CELL_REAL, MERGE_MAX, SHOW_ALWAYS},
        {"after_4", CELL_REAL, MERGE_MAX, SHOW_ALWAYS}, {"after_long", CELL_REAL, MERGE_MAX, SHOW_ALWAYS},
    };
    return table_new("measures", columns, COUNT_OF(columns));
}

uint32_t ledger_entry_named(Ledger *ledger, Group group, const char *name)
{
    NameId text = names_add(&ledger->texts, name);
    uint32_t *index = id_map_at(&ledger->by_text, group, text);
    if (*index == NONE) {
        *index = ledger->entries.count;
        Entry *entry = array_push(&ledger->entries);
        *entry = (Entry){.group = group, .name = names_text(&ledger->texts, text)};
        for (int stretch = 0; stretch < WARMUP_COUNT; stretch++)
            for (int metric = 0; metric < MOST_METRICS; metric++)
                entry->sums[stretch][metric] = UNKNOWN;
    }
    return *index;
}

uint32_t ledger_entry(Ledger *ledger, Group group, NameId name)
{
    uint32_t *index = id_map_at(&ledger->by_name_id, group, name);
    if (*index == NONE)
        *index = ledger_entry_named(ledger, group, model_name(ledger->model, name));
    return *index;
}

static int64_t combined(Group group, int64_t sum, int64_t amount)
{
    if (group == GROUP_PEAK || sum == UNKNOWN || amount == UNKNOWN)
        return value_max(sum, amount);
    return value_add(sum, amount);
}

void ledger_add(Ledger *ledger, uint32_t index, uint32_t step, Amounts amounts)
{
    if (!ledger_counts(ledger, step))
        return;
    Entry *entry = &ledger->entries.items[index];
    int stretch =
        step == NONE || step >= ledger->long_warmup_steps ? LONG_WARMUP : value_min(step, LONG_WARMUP - 1);
    for (int metric = 0; metric < MOST_METRICS; metric++)
        entry->sums[stretch][metric] =
            combined(entry->group, entry->sums[stretch][metric], amounts.of[metric]);
}

static double per_step(const Ledger *ledger, const Entry *entry, int64_t sum, int warmup)
{
    if (entry->group == GROUP_PEAK || ledger->model->steps.count == 0)
        return sum;
    return (double)sum /
           (ledger->model->steps.count - (warmup == LONG_WARMUP ? ledger->long_warmup_steps : warmup));
}

static void add_row(const Ledger *ledger, Table *table, const Entry *entry, int metric)
{
    const char *name = groups[entry->group].metrics[metric];
    bool is_time = strstr(name, "_ns");
    Cell row[MEASURE_COLUMN_COUNT] = {
        [MEASURE_TABLE].text = groups[entry->group].table,
        [MEASURE_NAME].text = entry->name,
        [MEASURE_METRIC].text = name,
        [MEASURE_PER_STEP].integer = ledger->model->steps.count > 0,
        [MEASURE_WAITS].integer = entry->waits && is_time,
        [MEASURE_LAUNCH].text = metric == 0 ? entry->launch : NULL,
    };
    int64_t sum = UNKNOWN;
    bool worth_keeping = false;
    for (int warmup = LONG_WARMUP; warmup >= 0; warmup--) {
        sum = combined(entry->group, sum, entry->sums[warmup][metric]);
        double value = sum == UNKNOWN ? NAN : per_step(ledger, entry, sum, warmup);
        row[MEASURE_VALUES + warmup].real = is_time ? round(value) : value;
        worth_keeping |= entry->group == GROUP_GAP ? value >= SHORTEST_GAP_NS : sum != UNKNOWN;
    }
    if (worth_keeping)
        table_merge_row(table, row);
}

Table *ledger_finish(Ledger *ledger)
{
    Table *table = measures_new_table();
    ARRAY_FOR_EACH (entry, &ledger->entries) {
        for (int metric = 0; metric < MOST_METRICS && groups[entry->group].metrics[metric]; metric++)
            add_row(ledger, table, entry, metric);
        free(entry->launch);
    }
    array_free(&ledger->entries);
    id_map_free(&ledger->by_name_id);
    id_map_free(&ledger->by_text);
    names_free(&ledger->texts);
    return table;
}
