#include "compare/run_peaks.h"

#include <math.h>

static bool is_on_gpu(const Table *peaks, size_t row)
{
    return table_cell(peaks, row, "on_gpu").integer > 0;
}

static bool uses_gpu(const ComparedRun *run)
{
    for (size_t row = 0; row < run->peaks->row_count; row++)
        if (is_on_gpu(run->peaks, row))
            return true;
    return measures_have_table(run->measures, all_metrics[METRIC_kernels_calls].table);
}

RunPeak run_peak_of(const ComparedRun *run, const Metric *metric)
{
    const char *is_partial = metric_id(metric) == METRIC_memory_peaks_peak_allocated_bytes
                                 ? "allocated_is_partial"
                                 : "reserved_is_partial";
    bool on_gpu = uses_gpu(run);
    RunPeak peak = {NAN, NULL};
    IdMap ranks = {0};
    for (size_t row = 0; row < run->peaks->row_count; row++) {
        int64_t bytes = table_cell(run->peaks, row, metric->column).integer;
        if (is_on_gpu(run->peaks, row) != on_gpu || bytes == UNKNOWN)
            continue;
        peak.bytes = fmax(peak.bytes, (double)bytes);
        id_map_at(&ranks, table_cell(run->peaks, row, "rank").integer, 0);
        if (table_cell(run->peaks, row, "misses_a_gpu").integer > 0)
            peak.doubt = "has no figure for the memory of some of its GPUs";
        if (table_cell(run->peaks, row, is_partial).integer > 0)
            peak.doubt = "lacks the allocations from before its recording began; record the whole run";
    }
    if (isnan(peak.bytes))
        peak.doubt = on_gpu ? "has no figure for the GPU's memory; record the whole run, with its memory"
                            : "has no figure for its memory";
    else if (ranks.count < run->run->row_count)
        peak.doubt = "has no figure for the memory of some of its ranks";
    id_map_free(&ranks);
    return peak;
}
