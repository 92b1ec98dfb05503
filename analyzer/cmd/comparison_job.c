/* Reads the runs of `diff` and `gate`, compares them, and writes the result. */
#include "cmd/diff_and_gate.h"

#include "cmd/command.h"
#include "cmd/output.h"
#include "cmd/table_formats.h"
#include "compare/junit.h"
#include "compare/shown_rows.h"
#include "page/comparison_page.h"
#include "render/render.h"

#include <inttypes.h>
#include <stdlib.h>

/* Whether a path holds the summaries of several runs. They would merge as the ranks of one run do, into a
 * single sample that hides how much the runs vary. */
static bool holds_several_runs(const Run *run)
{
    const Summary *summary = &run->summary;
    return run->whole_summaries > 1 &&
           (summary->unranked_traces > 0 || (int64_t)summary->tables[VIEW_run]->row_count < summary->traces);
}

bool comparison_job_add_run(ComparisonJob *job, Side side, char *path, const char *name, Error *error)
{
    RunRequest request = run_request_for_comparison(job->rules.warmup, job->comparison.runs[side].count == 0);
    Run run;
    bool ok = run_read(&path, 1, &job->reading, &request, &run, error);
    NamedRun *named = array_push(&job->runs);
    *named = (NamedRun){memory_format("%s", name), run.summary};
    if (!ok)
        return false;
    if (holds_several_runs(&run))
        return error_set(
            error, "%s holds the summaries of %" PRId64 " runs; pass each run as a separate path, as in %s/*",
            path, run.whole_summaries, path);
    ComparedRun *compared = array_push(&job->comparison.runs[side]);
    *compared = summary_to_compare(&run.summary, named->name);
    /* In a summary of the first release, each profiler cycle is a trace, so a summary may repeat its ranks.
     */
    bool is_summary = run.summarized_traces > 0;
    compared->repeated_traces = is_summary ? 0 : run.summary.traces - (int64_t)compared->run->row_count;
    compared->joined_cycles = is_summary ? UNKNOWN : run.later_cycles;
    return true;
}

/* JUnit always has every row, because it has no way to say that some were left out. */
static void choose_rows(ComparisonJob *job)
{
    if (job->format <= FORMAT_MARKDOWN)
        shown_rows_for_text(&job->comparison, job->top);
    else if (job->format == FORMAT_HTML)
        shown_rows_for_page(&job->comparison, job->top);
    else if (job->format != FORMAT_JUNIT)
        shown_rows_for_data(&job->comparison, job->top);
}

static void write_tables(const ComparisonJob *job, FILE *out)
{
    const Comparison *comparison = &job->comparison;
    Table *tables[] = {comparison->verdict, comparison->explanation, comparison->notes,
                       comparison->replaced_kernels, comparison->changes};
    size_t first = job->format == FORMAT_CSV ? COUNT_OF(tables) - 1 : !comparison->verdict;
    for (size_t row = 0; job->format == FORMAT_CSV && row < comparison->notes->row_count; row++)
        command_say("%s", table_row(comparison->notes, row)[0].text);
    RenderOptions options = render_options_for(out);
    options.unit = job->unit;
    options.skip_empty = true;
    format_renderers[job->format](out, tables + first, COUNT_OF(tables) - first, &options);
}

bool comparison_job_compare(ComparisonJob *job, Error *error)
{
    job->comparison.unit = job->unit;
    return comparison_make(&job->comparison, error);
}

bool comparison_job_write(ComparisonJob *job, Error *error)
{
    Comparison *comparison = &job->comparison;
    Output output;
    if (!output_open(&output, job->destination.path, job->destination.force, error))
        return false;
    choose_rows(job);
    if (job->format == FORMAT_HTML)
        comparison_page_write(output.stream, comparison, job->unit);
    else if (job->format == FORMAT_JUNIT)
        junit_write(output.stream, comparison, job->unit);
    else
        write_tables(job, output.stream);
    if (!output_finish(&output, error))
        return false;
    /* If the result went to a file, the log of a CI job must still say why the gate failed. */
    if (comparison->failures > 0 && job->destination.path) {
        const Cell *row = table_row(comparison->changes, 0);
        command_say("the gate fails on %" PRId64 " of its checks; the first is %s of %.200s; see %s",
                    comparison->failures, row[CHANGE_METRIC].text, row[CHANGE_NAME].text,
                    job->destination.path);
    }
    return true;
}
