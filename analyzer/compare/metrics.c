#include "compare/metrics.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static char *name_of_step(const Table *table, size_t row)
{
    (void)table, (void)row;
    return memory_format("step");
}

static char *name_of_host_code(const Table *table, size_t row)
{
    (void)table, (void)row;
    return memory_format("(no operator or phase)");
}

static char *name_of_key(const Table *table, size_t row)
{
    for (int key = 0; key < table->key_count; key++) {
        Cell cell = table_row(table, row)[key];
        if (cell_kind_is_text(table->columns[key].kind))
            return cell.text ? memory_format("%s", cell.text) : NULL;
    }
    return name_of_step(table, row);
}

static char *name_of_class(const Table *table, size_t row)
{
    return memory_format("%s %" PRId64, table_cell(table, row, "kind").text,
                         value_max(table_cell(table, row, "size").integer, 0));
}

static bool has_flag(const Table *table, size_t row, const char *column)
{
    return table_cell(table, row, column).integer > 0;
}

/* The host's time in a collective is spent waiting for the other ranks. */
static char *name_unless_collective(const Table *table, size_t row)
{
    return has_flag(table, row, "is_collective") ? NULL : name_of_key(table, row);
}

static char *name_of_place(const Table *table, size_t row)
{
    return has_flag(table, row, "is_allocated_pool") ? name_of_key(table, row) : NULL;
}

static char *name_of_owner(const Table *table, size_t row)
{
    if (!has_flag(table, row, "is_allocated_pool") || !has_flag(table, row, "has_owner"))
        return NULL;
    return memory_format("%s on %s", table_cell(table, row, "owner").text,
                         table_cell(table, row, "place").text);
}

/* A metric with any other unit does not compile. */
#define METRIC_UNIT_TIME CELL_TIME
#define METRIC_UNIT_BYTES CELL_BYTES
#define METRIC_UNIT_COUNT CELL_COUNT
#define METRIC_UNIT_FLOPS CELL_FLOPS
#define METRIC_UNIT_SHARE CELL_SHARE

const Metric all_metrics[METRIC_COUNT] = {
#define METRIC(table_name, column_name, unit_name, role_name, ...)                                           \
    {.table = #table_name,                                                                                   \
     .column = #column_name,                                                                                 \
     .unit = METRIC_UNIT_##unit_name,                                                                        \
     .role = ROLE_##role_name,                                                                               \
     __VA_ARGS__},
#include "compare/metrics.def"
#undef METRIC
};

const Metric *metric_find(const char *table, const char *column)
{
    for (const Metric *metric = all_metrics; metric < all_metrics + METRIC_COUNT; metric++)
        if (text_equal(metric->table, table) && text_equal(metric->column, column))
            return metric;
    return NULL;
}

/* An assertion that names the row of metrics.def. */
static void require(bool holds, const Metric *metric, const char *mistake)
{
    if (holds)
        return;
    fprintf(stderr, "kernspan: bug in metrics.def: METRIC(%s, %s): %s\n", metric->table, metric->column,
            mistake);
    abort();
}

ViewId metric_view(const Metric *metric)
{
    ViewId view = view_named(metric->view ? metric->view : metric->table);
    require(view != VIEW_COUNT, metric, "views.def has no such view");
    require(!view_get(view)->conclude, metric,
            "its view compares ranks, but a metric is measured in one rank");
    return view;
}

int metric_column(const Metric *metric, const Table *table)
{
    int column = table_find_column(table, metric->view_column ? metric->view_column : metric->column);
    require(column >= 0, metric, "its view has no such column");
    require(table->columns[column].kind == metric->unit, metric, "its unit is not that of the column");
    return column;
}

Exemption metric_exemption_of_row(const Metric *metric, const Table *table, size_t row)
{
    if (metric->view)
        return EXEMPT_NONE;
    int call_kind = table_find_column(table, "call_kind"),
        communicates = table_find_column(table, "communicates");
    if (call_kind >= 0)
        return exemption_of_call(table_row(table, row)[call_kind].integer, metric->unit);
    bool may_wait = communicates >= 0 && metric->unit == CELL_TIME && !metric->is_work;
    return may_wait && table_row(table, row)[communicates].integer > 0 ? EXEMPT_COLLECTIVE : EXEMPT_NONE;
}

MetricTable metric_table_of(const Metric *metric)
{
    MetricTable table = {0};
    for (const Metric *other = all_metrics; other < all_metrics + METRIC_COUNT; other++) {
        if (!text_equal(other->table, metric->table))
            continue;
        if (other->counts_occurrences)
            table.occurrences = other;
        table.has_times |= other->unit == CELL_TIME;
        table.names_kernels |= other->names_kernels;
        table.can_fail |= other->role != ROLE_EXPLAINS;
    }
    return table;
}

char *metric_name_of_row(const Metric *metric, const Table *table, size_t row)
{
    return (metric->name_of ? metric->name_of : name_of_key)(table, row);
}
