/* In each place, the kernels that only the baseline has are paired with those that only the candidate has, in
 * the order of their times. If one side has more, the others are paired with nothing. */
#include "compare/explain/replaced_kernels.h"

#include "table/order.h"

#include <math.h>
#include <stdlib.h>

static const Column columns[REPLACED_COLUMN_COUNT] = {
    [REPLACED_OPERATOR] = {"operator", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [REPLACED_BEFORE] = {"baseline_kernel", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [REPLACED_AFTER] = {"candidate_kernel", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [REPLACED_BASELINE] = {"baseline_ns", CELL_TIME, MERGE_SUM, SHOW_IF_ROOM},
    [REPLACED_CANDIDATE] = {"candidate_ns", CELL_TIME, MERGE_SUM, SHOW_IF_ROOM},
    [REPLACED_CHANGE] = {"change_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [REPLACED_SIZE] = {"size_ns", CELL_TIME, MERGE_DERIVED, SHOW_NEVER},
};

typedef struct {
    const ComparedPart *part;
    Side side; /* the only one that has it */
} LoneKernel;

static int64_t time_of(const LoneKernel *kernel)
{
    return kernel ? llround(kernel->part->figures[kernel->side][FIGURE_OWN_NS]) : 0;
}

static int by_place_side_and_time(const void *left, const void *right)
{
    const LoneKernel *a = left, *b = right;
    if (a->part->place != b->part->place)
        return a->part->place < b->part->place ? -1 : 1;
    if (a->side != b->side)
        return a->side < b->side ? -1 : 1;
    return time_of(a) != time_of(b) ? (time_of(a) < time_of(b) ? 1 : -1)
                                    : (a->part > b->part) - (a->part < b->part);
}

static void add_pair(Table *table, const ComparedParts *parts, const PartAddress *at,
                     const LoneKernel *before, const LoneKernel *after)
{
    table_merge_row(table,
                    (Cell[REPLACED_COLUMN_COUNT]){
                        [REPLACED_OPERATOR].text =
                            parts_text(parts, at->operator_name != NO_NAME ? at->operator_name : at->scope),
                        [REPLACED_BEFORE].text = before ? parts_text(parts, before->part->at.name) : NULL,
                        [REPLACED_AFTER].text = after ? parts_text(parts, after->part->at.name) : NULL,
                        [REPLACED_BASELINE].integer = time_of(before),
                        [REPLACED_CANDIDATE].integer = time_of(after),
                        [REPLACED_CHANGE].integer = value_add(time_of(after), -time_of(before)),
                    });
}

static void pair_in_place(Table *table, const ComparedParts *parts, const LoneKernel kernels[], size_t count)
{
    size_t gone = 0;
    while (gone < count && kernels[gone].side == BASELINE)
        gone++;
    for (size_t i = 0; gone > 0 && gone < count && (i < gone || gone + i < count); i++)
        add_pair(table, parts, &kernels->part->at, i < gone ? &kernels[i] : NULL,
                 gone + i < count ? &kernels[gone + i] : NULL);
}

Table *replaced_kernels_of(const ComparedParts *parts)
{
    Table *table = table_new("replaced_kernels", columns, REPLACED_COLUMN_COUNT);
    table->title = "Kernels that replace each other";
    table->signed_columns = 1U << REPLACED_CHANGE;
    ARRAY(LoneKernel) kernels = {0};
    ARRAY_FOR_EACH (part, &parts->list) {
        bool is_placed = part->at.operator_name != NO_NAME || part->at.scope != NO_NAME;
        for (int side = 0; side < SIDE_COUNT && is_placed && part->kind == STEP_PART_KERNEL; side++)
            if (part->at.name != NO_NAME && part->figures[side][FIGURE_CALLS] > 0 &&
                part->figures[!side][FIGURE_CALLS] == 0)
                *array_push(&kernels) = (LoneKernel){part, side};
    }
    if (kernels.count > 0)
        qsort(kernels.items, kernels.count, sizeof *kernels.items, by_place_side_and_time);
    for (size_t first = 0, end = 0; first < kernels.count; first = end) {
        while (end < kernels.count && kernels.items[end].part->place == kernels.items[first].part->place)
            end++;
        pair_in_place(table, parts, kernels.items + first, end - first);
    }
    array_free(&kernels);
    for (size_t row = 0; row < table->row_count; row++)
        table_row(table, row)[REPLACED_SIZE].integer =
            llabs(value_max(table_row(table, row)[REPLACED_CHANGE].integer, -INT64_MAX));
    table_sort(table, (int[]){REPLACED_SIZE}, 1, 0);
    return table;
}
