/* The `failed_allocations` table: how often each place ran out of memory, and the diagnosis of the last time.
 */
#include "analysis/memory/diagnosis.h"
#include "analysis/tally.h"
#include "table/joins.h"

#define FIELD(field, name, kind, show)                                                                       \
    [offsetof(Diagnosis, field) / sizeof(Cell)] = {name, kind, MERGE_FIRST, show}
#define SHOWN(field, kind) FIELD(field, #field, kind, SHOW_ALWAYS)
#define IN_DATA(field, kind) FIELD(field, #field, kind, SHOW_IN_DATA)
#define HIDDEN(field, kind) FIELD(field, #field, kind, SHOW_NEVER)

enum {
    RANK,
    PLACE,
    FAILURES,
    COLUMN_COUNT = sizeof(Diagnosis) / sizeof(Cell)
};

static const Column columns[COLUMN_COUNT] = {
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [PLACE] = {"place", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [FAILURES] = {"failures", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    SHOWN(outcome, CELL_TEXT),
    SHOWN(cause, CELL_TEXT),
    SHOWN(requested_bytes, CELL_BYTES),
    FIELD(step, "last_step", CELL_ID, SHOW_IN_DATA),
    HIDDEN(is_in_step, CELL_FLAG),
    IN_DATA(phase, CELL_TEXT),
    SHOWN(module, CELL_TEXT),
    SHOWN(owner, CELL_NAME),
    SHOWN(source, CELL_TEXT),
    IN_DATA(device_bytes, CELL_BYTES),
    IN_DATA(free_bytes, CELL_BYTES),
    IN_DATA(limit_bytes, CELL_BYTES),
    HIDDEN(usable_bytes, CELL_BYTES),
    IN_DATA(reserved_bytes, CELL_BYTES),
    IN_DATA(allocated_bytes, CELL_BYTES),
    HIDDEN(largest_free_bytes, CELL_BYTES),
    IN_DATA(outside_bytes, CELL_BYTES),
    HIDDEN(own_outside_bytes, CELL_BYTES),
    FIELD(of_kinds[MEMORY_KIND_UNKNOWN], "unknown_bytes", CELL_BYTES, SHOW_NEVER),
    FIELD(of_kinds[MEMORY_PARAMETERS], "parameters_bytes", CELL_BYTES, SHOW_NEVER),
    FIELD(of_kinds[MEMORY_GRADIENTS], "gradients_bytes", CELL_BYTES, SHOW_NEVER),
    FIELD(of_kinds[MEMORY_OPTIMIZER], "optimizer_bytes", CELL_BYTES, SHOW_NEVER),
    FIELD(of_kinds[MEMORY_ACTIVATIONS], "activations_bytes", CELL_BYTES, SHOW_NEVER),
    FIELD(of_kinds[MEMORY_OTHER], "other_bytes", CELL_BYTES, SHOW_NEVER),
    HIDDEN(holder_owner, CELL_NAME),
    HIDDEN(holder_source, CELL_TEXT),
    HIDDEN(holder_bytes, CELL_BYTES),
    HIDDEN(holder_allocations, CELL_COUNT),
    HIDDEN(all_holders_bytes, CELL_BYTES),
    HIDDEN(leaked_bytes, CELL_BYTES),
    HIDDEN(leak_step_bytes, CELL_BYTES),
    HIDDEN(leak_last_source, CELL_TEXT),
    HIDDEN(leak_calls, CELL_COUNT),
    HIDDEN(leaks_parameters, CELL_FLAG),
    HIDDEN(concatenates, CELL_FLAG),
    HIDDEN(tensors_grow, CELL_FLAG),
    HIDDEN(holder_is_optimizer, CELL_FLAG),
    HIDDEN(knows_ending, CELL_FLAG),
    HIDDEN(bypasses_cache, CELL_FLAG),
    HIDDEN(is_wrong_call, CELL_FLAG),
    HIDDEN(has_backward, CELL_FLAG),
    HIDDEN(knows_needs, CELL_FLAG),
    HIDDEN(language, CELL_TEXT),
    HIDDEN(engine, CELL_TEXT),
};

Diagnosis diagnosis_read(const Table *table, size_t row)
{
    Diagnosis diagnosis;
    memcpy(&diagnosis, view_own_cells(VIEW_failed_allocations, table, row), sizeof diagnosis);
    return diagnosis;
}

static void collect(Tally *tally, const Model *model)
{
    AllocationFailures failures = allocation_failures_find(model);
    ARRAY_FOR_EACH (place, &failures) {
        Diagnosis diagnosis = diagnosis_of(tally->analysis, place);
        Cell *row =
            tally_keyed(tally, NOWHERE, (Cell[]){{.integer = diagnosis.rank}, {.text = diagnosis.place}});
        memcpy(row, &diagnosis, sizeof diagnosis);
        for (int column = 0; column < COLUMN_COUNT; column++)
            if (cell_kind_is_text(columns[column].kind))
                row[column].text = table_text(tally->table, row[column].text);
    }
    array_free(&failures);
}

static bool is_later(const Table *table, const Cell old[], const Cell later[])
{
    (void)table, (void)old, (void)later;
    return true;
}

/* The last failure is the one that is explained. */
static void merge_stretch(ViewId id, Table **whole, Table *part)
{
    (void)id;
    table_merge_groups(whole, part, part->key_count, is_later);
}

const View failed_allocations_view = {
    .title = "Failed allocations",
    VIEW_COLUMNS(columns),
    .summed_over_time = {"failures"},
    .merge_stretch = merge_stretch,
    .collect = collect,
};
