#include "summary/version_1.h"

#include "analysis/health.h"
#include "analysis/launch_settings.h"
#include "base/text.h"
#include "compare/refusals.h"
#include "model/collective_names.h"
#include "model/exit_status.h"
#include "model/places.h"

#include <stdlib.h>

/* The measures had these two columns in place of `exemption`. They are read into columns after the others. */
enum {
    OLD_WAITS = MEASURE_COLUMN_COUNT, /* the time is that of a collective */
    OLD_LAUNCH,                       /* "grid 8x1x1, 4x1x1; block 32x1x1; registers 16; shared memory 0 B" */
    OLD_COLUMN_COUNT
};

static const MetricId released_metrics[] = {
    METRIC_steps_wall_ns,
    METRIC_steps_launches,
    METRIC_steps_synchronizations,
    METRIC_model_work_cpu_ns,
    METRIC_model_work_device_ns,
    METRIC_ranges_work_cpu_ns,
    METRIC_ranges_work_device_ns,
    METRIC_ranges_calls,
    METRIC_operators_self_cpu_ns,
    METRIC_operators_self_device_ns,
    METRIC_operators_calls,
    METRIC_kernels_total_ns,
    METRIC_kernels_calls,
    METRIC_api_total_ns,
    METRIC_api_calls,
    METRIC_errors_calls,
    METRIC_errors_setup_calls,
    METRIC_gaps_total_ns,
    METRIC_transfers_total_ns,
    METRIC_transfers_calls,
    METRIC_transfers_bytes,
    METRIC_memory_allocations,
    METRIC_memory_allocated_bytes,
    METRIC_memory_increase_bytes,
    METRIC_memory_owners_allocations,
    METRIC_memory_owners_allocated_bytes,
    METRIC_memory_owners_increase_bytes,
    METRIC_memory_peaks_peak_allocated_bytes,
    METRIC_memory_peaks_peak_reserved_bytes,
    METRIC_communication_computation_ns,
    METRIC_communication_device_ns,
    METRIC_communication_exposed_ns,
    METRIC_communication_host_ns,
    METRIC_communication_calls,
    METRIC_communication_bytes,
};

const char *version_1_table_name(const char *name)
{
    return text_equal(name, "suspects") ? view_name(VIEW_candidates) : name;
}

Table *version_1_new_measures(void)
{
    Table *current = measures_new_table();
    Column columns[OLD_COLUMN_COUNT] = {[OLD_WAITS] = {"waits", CELL_FLAG, MERGE_MAX, SHOW_ALWAYS},
                                        [OLD_LAUNCH] = {"launch", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS}};
    memcpy(columns, current->columns, MEASURE_COLUMN_COUNT * sizeof *columns);
    table_free(current);
    return table_new("measures", columns, OLD_COLUMN_COUNT);
}

SummaryWants version_1_wants(const SummaryWants *wants)
{
    SummaryWants more = *wants;
    more.views[VIEW_notes] |= wants->views[VIEW_health];
    more.measures |= wants->views[VIEW_launch_settings];
    more.views[VIEW_communication] |= wants->measures;
    more.views[VIEW_api] |= wants->measures || wants->views[VIEW_errors];
    return more;
}

static void mark_ranks(Table *run)
{
    for (size_t row = 0; row < run->row_count; row++) {
        table_row(run, row)[table_column(run, "from_version_1")].integer = true;
        table_row(run, row)[table_column(run, "failed")].integer =
            exit_status_is_failure(exit_status_parse(table_cell(run, row, "status").text));
    }
}

static void mark_gpu_places(Table *peaks)
{
    for (size_t row = 0; row < peaks->row_count; row++)
        table_row(peaks, row)[table_column(peaks, "on_gpu")].integer =
            place_parse(table_cell(peaks, row, "place").text).kind == PLACE_GPU;
}

static void count_empty_files(Table *health, const Table *notes)
{
    for (size_t row = 0; row < notes->row_count; row++) {
        const char *note = table_cell(notes, row, "note").text;
        int64_t count = note ? import_empty_files_in_note(note) : 0;
        if (count > 0)
            health_add(health, HEALTH_EMPTY_FILES, count);
    }
}

/* Parses "8x1x1, 4x1x1, 2x1x1, others", up to the next ";". */
static void parse_values(const char *text, SettingValues *values)
{
    for (;; text += strlen(", ")) {
        SettingValue value = {0}; /* "others" stays 0, which is smaller than the three values before it */
        char *end;
        for (size_t size = 0; size < COUNT_OF(value.sizes) && (size == 0 || *text == 'x'); size++, text = end)
            value.sizes[size] = strtoll(text + (size > 0), &end, 10);
        setting_values_add(values, value);
        text += strcspn(text, ",;");
        if (!text_starts_with(text, ", "))
            return;
    }
}

static void parse_launch(Table *launch_settings, const char *kernel, const char *text)
{
    static const char *const labels[SETTING_COUNT] = {"grid ", "block ", "registers ", "shared memory "};
    KernelSettings settings = {0};
    for (int setting = 0; setting < SETTING_COUNT; setting++) {
        const char *label = strstr(text, labels[setting]);
        if (label)
            parse_values(label + strlen(labels[setting]), &settings.of[setting]);
    }
    launch_settings_write(launch_settings, kernel, &settings);
}

/* Version 1 took every call with "Memcpy" or "Free" in its name for waiting, such as cudaGraphAddMemcpyNode.
 * Its time cannot be put back, because a summary does not say in which range or phase the call was. */
static void check_waiting(Summary *summary, const char *name, CallKind kind)
{
    if (call_kind_may_block(kind))
        return;
    if (strstr(name, "Memcpy") || (strstr(name, "Free") && !strstr(name, "Async")))
        summary->lacks_metric[METRIC_model_work_cpu_ns] = summary->lacks_metric[METRIC_ranges_work_cpu_ns] =
            true;
}

/* Returns the exemption of a row of `api`. */
static Exemption migrate_call(Summary *summary, const Cell measure[])
{
    CallKind kind = call_kind_of(measure[MEASURE_NAME].text);
    check_waiting(summary, measure[MEASURE_NAME].text, kind);
    return exemption_of_call(kind,
                             text_equal(measure[MEASURE_METRIC].text, "total_ns") ? CELL_TIME : CELL_COUNT);
}

/* Version 1 added up one union for each step, so it counted time twice where two steps overlap. That shows as
 * a mean that is larger than the whole run's union allows. */
static void check_union(Summary *summary, const Cell measure[])
{
    const Metric *metric = metric_find(measure[MEASURE_TABLE].text, measure[MEASURE_METRIC].text);
    const Table *unions = summary->tables[VIEW_communication];
    if (!metric || !unions || metric_view(metric) != VIEW_communication)
        return;
    int column = table_find_column(unions, metric->column);
    int64_t steps = run_steps(&(ComparedRun){.run = summary->tables[VIEW_run]}), longest_ns = UNKNOWN;
    for (size_t row = 0; column >= 0 && row < unions->row_count; row++)
        longest_ns = value_max(longest_ns, table_row(unions, row)[column].integer);
    if (longest_ns != UNKNOWN && measure[MEASURE_PER_STEP].integer == 1 &&
        (measure[MEASURE_VALUES].real - 1) * (double)steps > 1.01 * (double)longest_ns)
        summary->lacks_metric[metric_id(metric)] = true;
}

static void leave_out_table(Summary *summary, const char *table)
{
    for (int id = 0; id < METRIC_COUNT; id++)
        summary->lacks_metric[id] |= text_equal(all_metrics[id].table, table);
}

/* Version 1 knew the direction of a copy only from CUDA's own names for it. */
static void check_direction(Summary *summary, const Cell measure[])
{
    if (text_equal(measure[MEASURE_NAME].text, "unknown"))
        leave_out_table(summary, "transfers");
}

/* Version 1 took every kernel that was launched under a collective's range for communication. */
static void check_kernel(Summary *summary, const Cell measure[])
{
    const char *name = measure[MEASURE_NAME].text;
    if (name && measure[OLD_WAITS].integer > 0 && kernel_category_of(name, false) != KERNEL_COMMUNICATION)
        summary->lacks_metric[METRIC_communication_computation_ns] = true;
}

/* Version 1 took the calls of other vendors' runtimes for ranges. That shows as kernels without any call. */
static void check_calls(Summary *summary)
{
    if (!measures_have_table(summary->measures, "kernels") || measures_have_table(summary->measures, "api"))
        return;
    leave_out_table(summary, "api");
    summary->lacks_metric[METRIC_steps_launches] = summary->lacks_metric[METRIC_steps_synchronizations] =
        true;
}

static void migrate_measure(Summary *summary, Cell measure[])
{
    const char *table = measure[MEASURE_TABLE].text;
    Exemption exemption =
        text_equal(table, "api") && measure[MEASURE_NAME].text ? migrate_call(summary, measure) : EXEMPT_NONE;
    measure[MEASURE_EXEMPTION] =
        exemption_to_cell(measure[OLD_WAITS].integer > 0 ? EXEMPT_COLLECTIVE : exemption);
    table_merge_row(summary->measures, measure);
    if (text_equal(table, "communication"))
        check_union(summary, measure);
    if (text_equal(table, "transfers"))
        check_direction(summary, measure);
    if (text_equal(table, "kernels"))
        check_kernel(summary, measure);
    /* An operator's self_device_ns left out its collectives, so it was what work_device_ns is. */
    if (text_equal(table, "operators") && text_equal(measure[MEASURE_METRIC].text, "self_device_ns")) {
        measure[MEASURE_METRIC].text = all_metrics[METRIC_operators_work_device_ns].column;
        table_merge_row(summary->measures, measure);
    }
}

static void migrate_measures(Summary *summary)
{
    Table *old = summary->measures;
    /* Version 1 kept only the first rank's launch settings. They are not migrated if there are several
     * ranks, because compared with the settings of all ranks they would seem to have changed. */
    Table *launch_settings = summary->traces == 1 ? summary->tables[VIEW_launch_settings] : NULL;
    summary->measures = measures_new_table();
    for (size_t row = 0; row < old->row_count; row++) {
        Cell *measure = table_row(old, row);
        migrate_measure(summary, measure);
        if (launch_settings && measure[OLD_LAUNCH].text)
            parse_launch(launch_settings, measure[MEASURE_NAME].text, measure[OLD_LAUNCH].text);
    }
    check_calls(summary);
    table_free(old);
}

/* Version 1 counted each call's failures over the whole run. That is the figure to compare if the run has no
 * steps. Otherwise it is not known in which steps they were, so only a call that never failed can fail a
 * gate. */
static void add_error_measure(Summary *summary, const Metric *metric, const char *call, int64_t failures)
{
    bool has_steps = run_steps(&(ComparedRun){.run = summary->tables[VIEW_run]}) > 0;
    Cell measure[MEASURE_COLUMN_COUNT] = {
        [MEASURE_TABLE].text = metric->table,
        [MEASURE_NAME].text = call,
        [MEASURE_METRIC].text = metric->column,
        [MEASURE_PER_STEP].integer = has_steps,
        [MEASURE_EXEMPTION] = exemption_to_cell(has_steps ? EXEMPT_OLDER_ERRORS : EXEMPT_NONE)};
    for (int warmup = 0; warmup < WARMUP_COUNT; warmup++)
        measure[MEASURE_VALUES + warmup].real = has_steps == metric->is_per_run ? (double)failures : 0;
    table_merge_row(summary->measures, measure);
}

static void migrate_errors(Summary *summary)
{
    const Table *api = summary->tables[VIEW_api];
    for (size_t row = 0; row < api->row_count; row++) {
        Cell call = table_cell(api, row, "name");
        int64_t failures = table_cell(api, row, "errors").integer;
        if (failures <= 0 || !call.text)
            continue;
        Table *errors = summary->tables[VIEW_errors];
        if (errors) {
            Cell keys[MOST_COLUMNS];
            for (int key = 0; key < errors->key_count; key++)
                keys[key] = cell_unknown(errors->columns[key].kind);
            keys[table_column(errors, "name")] = call;
            size_t added = table_find_or_add_keys(errors, keys, errors->key_count);
            cell_add(&table_row(errors, added)[table_column(errors, "calls")], failures);
        }
        if (summary->measures) {
            add_error_measure(summary, &all_metrics[METRIC_errors_calls], call.text, failures);
            add_error_measure(summary, &all_metrics[METRIC_errors_setup_calls], call.text, failures);
        }
    }
}

static void free_unless(bool wanted, Table **table)
{
    if (!wanted) {
        table_free(*table);
        *table = NULL;
    }
}

void version_1_migrate(Summary *summary, const SummaryWants *wants)
{
    Table **tables = summary->tables;
    for (size_t i = 0; i < COUNT_OF(released_metrics); i++)
        summary->lacks_metric[released_metrics[i]] = false;
    mark_ranks(tables[VIEW_run]);
    if (tables[VIEW_memory_peaks])
        mark_gpu_places(tables[VIEW_memory_peaks]);
    if (tables[VIEW_health])
        count_empty_files(tables[VIEW_health], tables[VIEW_notes]);
    if (summary->measures)
        migrate_measures(summary);
    if (tables[VIEW_api])
        migrate_errors(summary);
    free_unless(wants->views[VIEW_api], &tables[VIEW_api]);
    free_unless(wants->views[VIEW_notes], &tables[VIEW_notes]);
    free_unless(wants->views[VIEW_communication], &tables[VIEW_communication]);
    free_unless(wants->measures, &summary->measures);
}
