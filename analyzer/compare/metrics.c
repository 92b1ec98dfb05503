#include "compare/metrics.h"

#include "base/text.h"

static char *name_of_step(const Table *table, size_t row)
{
    (void)table, (void)row;
    return memory_format("step");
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

static bool has_flag(const Table *table, size_t row, const char *column)
{
    return table_cell(table, row, column).integer > 0;
}

/* The host's time in a collective is spent waiting for the other ranks. */
static char *name_unless_collective(const Table *table, size_t row)
{
    return has_flag(table, row, "is_collective") ? NULL : name_of_key(table, row);
}

/* The self_device_ns of an operator that launches a collective is exempt. So if it also launches other
 * work, that work gets a row of its own, which can fail. */
static char *name_if_it_also_computes(const Table *table, size_t row)
{
    bool computes = table_cell(table, row, "work_device_ns").integer > 0;
    return computes && has_flag(table, row, "communicates") ? name_of_key(table, row) : NULL;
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

static Exemption exempt_if_communicates(const Metric *metric, const Table *table, size_t row)
{
    (void)metric;
    return has_flag(table, row, "communicates") ? EXEMPT_COLLECTIVE : EXEMPT_NONE;
}

static Exemption exempt_by_call_kind(const Metric *metric, const Table *table, size_t row)
{
    return exemption_of_call(table_cell(table, row, "call_kind").integer, metric->unit);
}

const Metric all_metrics[METRIC_COUNT] = {
#define METRIC(table_name, column_name, unit_name, role_name, ...)                                           \
    {.table = #table_name,                                                                                   \
     .column = #column_name,                                                                                 \
     .unit = CELL_##unit_name,                                                                               \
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

ViewId metric_view(const Metric *metric)
{
    ViewId view = view_named(metric->view ? metric->view : metric->table);
    assert(view != VIEW_COUNT && "a row of metrics.def must name a view of views.def");
    assert(!view_get(view)->conclude && "a metric must come from a view that collects one rank");
    return view;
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
