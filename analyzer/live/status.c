#include "live/status.h"

#include "base/clock.h"
#include "base/text.h"
#include "pipeline/present.h"
#include "table/joins.h"

#include <math.h>
#include <stdlib.h>

/* A rank is the slowest only if it is behind by at least this part of a step. */
#define LEAST_LAG 0.02

#define START_UP_NS (UINT64_C(300) * 1000000000)

static const RankStatus UNKNOWN_RANK = {UNKNOWN, 0, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, NAN};

JobStatus job_status_new(void)
{
    return (JobStatus){.last_step_end_ns = UNKNOWN, .last_step = UNKNOWN, .job = UNKNOWN_RANK, .mfu = NAN};
}

void job_status_free(JobStatus *status)
{
    array_free(&status->ranks);
    table_free(status->kernels);
    table_free(status->findings);
}

static bool is_of_rank(const Table *table, size_t row, const RankStatus *rank)
{
    return table_cell(table, row, "rank").integer == rank->rank;
}

/* With steps, it is the share of their time, because the news begins and ends in the middle of a step. */
static double busy_share_of(const News *news, size_t run_row, const RankStatus *rank)
{
    const Table *utilization = news->tables.of[VIEW_utilization];
    double sum = 0, devices = 0;
    for (size_t row = 0; row < utilization->row_count; row++) {
        double share = rank->steps > 0 ? table_cell(utilization, row, "step_busy_share").real : NAN;
        if (isnan(share))
            share =
                fmin((double)table_cell(utilization, row, "busy_ns").integer / (double)news->length_ns, 1);
        sum += is_of_rank(utilization, row, rank) ? share : 0;
        devices += is_of_rank(utilization, row, rank);
    }
    const char *timing = table_cell(news->tables.of[VIEW_run], run_row, "device_timing").text;
    return devices > 0 ? sum / devices : timing && !text_equal(timing, "none") ? 0 : NAN;
}

static int64_t memory_of(const Table *peaks, const RankStatus *rank)
{
    int64_t bytes = UNKNOWN;
    for (size_t row = 0; row < peaks->row_count; row++)
        if (is_of_rank(peaks, row, rank) && text_starts_with(table_cell(peaks, row, "place").text, "gpu"))
            bytes = value_max(bytes, table_cell(peaks, row, "peak_allocated_bytes").integer);
    return bytes;
}

static RankStatus read_rank(const News *news, size_t row)
{
    Table *const *tables = news->tables.of;
    const Table *run = tables[VIEW_run], *stragglers = tables[VIEW_stragglers];
    RankStatus rank = UNKNOWN_RANK;
    rank.rank = table_cell(run, row, "rank").integer;
    if (id_map_get(&news->stalled_ranks, rank.rank, 0) == NONE) {
        rank.steps = value_max(table_cell(run, row, "steps").integer, 0);
        rank.median_step_ns = table_cell(run, row, "median_step_ns").integer;
        rank.slowest_step_ns = table_cell(run, row, "slowest_step_ns").integer;
    }
    rank.busy_share = busy_share_of(news, row, &rank);
    rank.memory_bytes = memory_of(tables[VIEW_memory_peaks], &rank);
    for (size_t i = 0; i < stragglers->row_count; i++)
        if (is_of_rank(stragglers, i, &rank))
            rank.late_ns = value_max(rank.late_ns, table_cell(stragglers, i, "late_per_step_ns").integer);
    return rank;
}

/* Collectives make the ranks' steps equally long. The slow rank is then the one that the others wait for. */
static int slowest_first(const void *left, const void *right)
{
    const RankStatus *a = left, *b = right;
    return value_order(&b->late_ns, &a->late_ns) ?: value_order(&b->median_step_ns, &a->median_step_ns) ?: value_order(&a->rank, &b->rank);
}

static RankStatus sum_ranks(const JobStatus *status)
{
    RankStatus job = UNKNOWN_RANK;
    int64_t fastest_ns = INT64_MAX;
    double busy = 0, timed = 0;
    ARRAY_FOR_EACH (rank, &status->ranks) {
        job.steps = value_max(job.steps, rank->steps);
        job.median_step_ns = value_max(job.median_step_ns, rank->median_step_ns);
        job.slowest_step_ns = value_max(job.slowest_step_ns, rank->slowest_step_ns);
        job.memory_bytes = value_max(job.memory_bytes, rank->memory_bytes);
        fastest_ns = rank->steps > 0 ? value_min(fastest_ns, rank->median_step_ns) : fastest_ns;
        busy += isnan(rank->busy_share) ? 0 : rank->busy_share;
        timed += !isnan(rank->busy_share);
    }
    job.busy_share = timed > 0 ? busy / timed : NAN;
    const RankStatus *slowest = status->ranks.items;
    if (status->ranks.count > 1 && slowest->steps > 0) {
        int64_t lag_ns =
            slowest->late_ns != UNKNOWN ? slowest->late_ns : slowest->median_step_ns - fastest_ns;
        bool is_behind = (double)lag_ns >= LEAST_LAG * (double)job.median_step_ns;
        job.rank = is_behind ? slowest->rank : UNKNOWN;
        job.late_ns = is_behind ? lag_ns : UNKNOWN;
    }
    return job;
}

static void add_steps(JobStatus *status, const Table *steps)
{
    const RankStatus *counted = status->ranks.items;
    /* Two ranks may see one delay in different steps, so each update should count the same rank. */
    ARRAY_FOR_EACH (rank, &status->ranks)
        if (rank->steps > counted->steps || (rank->steps == counted->steps && rank->rank < counted->rank))
            counted = rank;
    for (size_t row = 0; counted->steps > 0 && row < steps->row_count; row++)
        if (is_of_rank(steps, row, counted)) {
            status->total_steps++;
            status->total_step_ns += value_max(table_cell(steps, row, "wall_ns").integer, 0);
        }
}

static void take_table(Table **kept, Table **table)
{
    table_free(*kept);
    *kept = *table;
    *table = NULL;
}

static void read_news(JobStatus *status, News *news)
{
    Table **tables = news->tables.of;
    status->length_ns = news->length_ns;
    status->ranks.count = 0;
    for (size_t row = 0; row < tables[VIEW_run]->row_count; row++)
        *array_push(&status->ranks) = read_rank(news, row);
    qsort(status->ranks.items, status->ranks.count, sizeof(RankStatus), slowest_first);
    status->job = sum_ranks(status);
    add_steps(status, tables[VIEW_steps]);
    status->last_step = news->last_step;
    present_tables(&news->tables, &(Presentation){0});
    status->mfu = tables[VIEW_mfu]->row_count ? table_cell(tables[VIEW_mfu], 0, "mfu").real : NAN;
    take_table(&status->kernels, &tables[VIEW_kernels]);
    take_table(&status->findings, &tables[VIEW_findings]);
}

static bool is_starting(const FollowedRanks *ranks)
{
    ARRAY_FOR_EACH (followed, ranks) {
        const NativeFile *file = &followed->rank.files.items[0].file;
        if (file->running && file->header.alive_ns - file->header.start_ns < START_UP_NS)
            return true;
    }
    return false;
}

static bool has_no_saving(const void *saving_column, const Cell row[])
{
    return row[*(const int *)saving_column].integer == UNKNOWN;
}

void job_status_update(JobStatus *status, const FollowedRanks *ranks, News *news)
{
    status->updated_ns = (int64_t)clock_now_ns(CLOCK_REALTIME);
    status->rank_count = ranks->count;
    status->running_count = status->dropped_events = 0;
    status->is_stalled = false;
    int64_t earliest_ns = INT64_MAX;
    ARRAY_FOR_EACH (followed, ranks) {
        bool runs = long_rank_runs(&followed->rank);
        status->running_count += runs;
        status->is_stalled |= runs && followed->last_step_end_ns != UNKNOWN &&
                              id_map_get(&news->stalled_ranks, followed->number, 0) != NONE;
        if (followed->last_step_end_ns != UNKNOWN && runs)
            earliest_ns = value_min(earliest_ns, followed->last_step_end_ns);
        status->last_step_end_ns = value_max(status->last_step_end_ns, followed->last_step_end_ns);
        ARRAY_FOR_EACH (file, &followed->rank.files)
            status->dropped_events = value_add(
                status->dropped_events,
                (int64_t)((file->file.header.dropped_host + file->file.header.dropped_device) & INT64_MAX));
    }
    status->last_step_end_ns = earliest_ns == INT64_MAX ? status->last_step_end_ns : earliest_ns;
    status->has_news = news->tables.of[VIEW_run] && news->tables.of[VIEW_run]->row_count > 0;
    if (status->has_news)
        read_news(status, news);
    /* A job's set-up is no sign of how it will run, unless something fails in it. */
    if (status->has_news && status->total_steps == 0 && is_starting(ranks))
        table_filter(status->findings, has_no_saving, &(int){table_column(status->findings, "saving_ns")});
}
