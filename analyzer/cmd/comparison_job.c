/* Reads the runs of `diff` and `gate`, compares them, and writes the result. */
#include "cmd/diff_and_gate.h"

#include "cmd/command.h"
#include "cmd/output.h"
#include "cmd/table_formats.h"
#include "compare/junit.h"
#include "page/comparison_page.h"
#include "render/render.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    ROWS_FOR_PEOPLE = 30
};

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

/* Text and Markdown show the totals and the rows that changed. The HTML page adds the other rows after
 * those. JUnit always has every row, because it has no way to say that some were left out. */
static void choose_rows(const ComparisonJob *job, Table *changes)
{
    bool for_people = job->format <= FORMAT_MARKDOWN;
    bool is_page = job->format == FORMAT_HTML;
    size_t most = job->top && job->format != FORMAT_JUNIT ? (size_t)job->top
                  : for_people                            ? ROWS_FOR_PEOPLE
                                                          : SIZE_MAX;
    uint32_t *rows = memory_new(changes->row_count, sizeof *rows);
    size_t count = 0;
    for (int prominence = SHOWN_FIRST; prominence >= (is_page ? SHOWN_NEVER : SHOWN); prominence--)
        for (size_t row = 0; row < changes->row_count; row++)
            if (prominence ==
                (for_people || is_page ? table_row(changes, row)[CHANGE_PROMINENCE].integer : SHOWN))
                rows[count++] = row;
    changes->rows_cut = count > most ? count - most : 0;
    table_arrange(changes, rows, count - changes->rows_cut);
    free(rows);
}

bool comparison_job_write(ComparisonJob *job, Error *error)
{
    Comparison *comparison = &job->comparison;
    Output output;
    if (!comparison_make(comparison, error) ||
        !output_open(&output, job->destination.path, job->destination.force, error))
        return false;
    choose_rows(job, comparison->changes);
    Table *tables[] = {comparison->verdict, comparison->notes, comparison->changes};
    size_t first = job->format == FORMAT_CSV ? 2 : !comparison->verdict;
    for (size_t row = 0; job->format == FORMAT_CSV && row < comparison->notes->row_count; row++)
        command_say("%s", table_row(comparison->notes, row)[0].text);
    RenderOptions options = render_options_for(output.stream);
    options.unit = job->unit;
    options.skip_empty = true;
    if (job->format == FORMAT_HTML)
        comparison_page_write(output.stream, comparison, job->unit);
    else if (job->format == FORMAT_JUNIT)
        junit_write(output.stream, comparison, job->unit);
    else
        format_renderers[job->format](output.stream, tables + first, COUNT_OF(tables) - first, &options);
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
