#include "brief/profile.h"

#include "pipeline/present.h"

#include <math.h>
#include <stdlib.h>

/* With less, the host's tables say more about the run than the GPU's. */
#define LEAST_BUSY_SHARE 0.6
#define NEARLY_ALL 0.95

bool profile_has_rows(const RunProfile *profile, ViewId view)
{
    return profile->tables->of[view] && profile->tables->of[view]->row_count > 0;
}

static const FindingDefinition *first_of(Table *findings)
{
    present_table(VIEW_findings, findings, &(Presentation){0});
    return finding_definitions[cell_choice(table_cell(findings, 0, "kind"), finding_names,
                                           FINDING_KIND_COUNT)];
}

static void measure_steps(RunProfile *profile, const Table *run)
{
    ARRAY(int64_t) medians = {0};
    for (size_t row = 0; row < run->row_count; row++) {
        profile->steps = value_max(profile->steps, table_cell(run, row, "steps").integer);
        profile->span_ns = value_max(profile->span_ns, table_cell(run, row, "span_ns").integer);
        profile->slowest_step_ns =
            value_max(profile->slowest_step_ns, table_cell(run, row, "slowest_step_ns").integer);
        if (table_cell(run, row, "median_step_ns").integer != UNKNOWN)
            *array_push(&medians) = table_cell(run, row, "median_step_ns").integer;
    }
    if (medians.count > 0) {
        qsort(medians.items, medians.count, sizeof *medians.items, value_order);
        profile->median_step_ns = medians.items[medians.count / 2];
    }
    array_free(&medians);
}

static int64_t total(const Table *table, const char *column)
{
    int64_t sum = 0;
    for (size_t row = 0; row < table->row_count; row++)
        sum = value_add(sum, value_max(table_cell(table, row, column).integer, 0));
    return sum;
}

static void measure_devices(RunProfile *profile, const Table *utilization)
{
    profile->is_window_of_steps = total(utilization, "steps_ns") > 0;
    profile->window_ns = total(utilization, profile->is_window_of_steps ? "steps_ns" : "span_ns");
    profile->busy_ns = total(utilization, profile->is_window_of_steps ? "step_busy_ns" : "busy_ns");
    /* The time of computation is the whole run's, so it describes the steps only if they have nearly all
     * work. */
    double all_ns = (double)total(utilization, "busy_ns");
    profile->computing_share = (double)profile->busy_ns > NEARLY_ALL * all_ns
                                   ? (double)total(utilization, "compute_ns") / all_ns
                                   : NAN;
}

static RunKind kind_of(const RunProfile *profile)
{
    const Table *run = profile->tables->of[VIEW_run];
    if (run_is_about_memory(run))
        return RUN_OF_MEMORY;
    if (profile_has_rows(profile, VIEW_hangs) || !run_has_times(run))
        return RUN_STUCK;
    return (double)profile->busy_ns > LEAST_BUSY_SHARE * (double)profile->window_ns ? RUN_ON_DEVICE
                                                                                    : RUN_ON_HOST;
}

RunProfile run_profile(const Tables *tables)
{
    const Table *run = tables->of[VIEW_run];
    RunProfile profile = {tables, .ranks = run->row_count, .median_step_ns = UNKNOWN};
    measure_steps(&profile, run);
    if (tables->of[VIEW_utilization])
        measure_devices(&profile, tables->of[VIEW_utilization]);
    if (profile_has_rows(&profile, VIEW_findings))
        profile.first_finding = first_of(tables->of[VIEW_findings]);
    profile.kind = kind_of(&profile);
    return profile;
}
