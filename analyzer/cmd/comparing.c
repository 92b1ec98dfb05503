#include "cmd/comparing.h"

#include "cmd/command.h"
#include "cmd/output.h"
#include "cmd/paging.h"
#include "compare/measures.h"
#include "page/comparison_page.h"
#include "render/render.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    ROWS_FOR_PEOPLE = 30
};

typedef enum {
    AS_TEXT,
    AS_MARKDOWN,
    AS_JSON,
    AS_CSV,
    AS_HTML,
    AS_JUNIT,
    FORMAT_COUNT
} OutputFormat;

static const char *const format_names[FORMAT_COUNT] = {"text", "markdown", "json", "csv", "html", "junit"};
static Renderer *const renderers[FORMAT_COUNT] = {[AS_TEXT] = render_text,
                                                  [AS_MARKDOWN] = render_markdown,
                                                  [AS_JSON] = render_json,
                                                  [AS_CSV] = render_csv,
                                                  [AS_JUNIT] = render_junit};

void comparing_begin(Comparing *comparing, bool gating)
{
    *comparing = (Comparing){.reading = reading_defaults(), .rules = rules_new(), .unit = UNIT_AUTO};
    comparing->comparison = (Comparison){.rules = &comparing->rules, .gating = gating};
}

bool comparing_parse(Comparing *comparing, int option, const char *value, Error *error)
{
    Rules *rules = &comparing->rules;
    switch (option) {
    case OPTION_WARMUP:
        return command_parse_integer("--warmup", value, 0, &rules->warmup, error);
    case OPTION_THRESHOLD:
        return quantity_parse("--threshold", value, QUANTITY_SHARE, &rules->threshold, NULL, error);
    case OPTION_FLOOR:
        return quantity_parse("--floor", value, QUANTITY_TIME, &rules->floor_ns, NULL, error);
    case OPTION_FORMAT:
        comparing->format_named = true;
        return command_parse_choice("--format", value, format_names,
                                    comparing->comparison.gating ? FORMAT_COUNT : AS_JUNIT,
                                    &comparing->format, error);
    case OPTION_UNIT:
        return command_parse_choice("--unit", value, time_unit_names, UNIT_AUTO, &comparing->unit, error);
    case OPTION_TOP:
        return command_parse_integer("--top", value, 1, &comparing->top, error);
    case 'o':
        comparing->output = value;
        return true;
    case OPTION_FORCE:
        comparing->force = true;
        return true;
    case 'h':
        comparing->wants_help = true;
        return true;
    default:
        return reading_parse(&comparing->reading, option, value, error);
    }
}

bool comparing_check_output(Comparing *comparing, Error *error)
{
    if (!comparing->format_named && paging_is_asked_for(comparing->output))
        comparing->format = AS_HTML;
    return (comparing->format != AS_HTML || paging_check_output(comparing->output, error)) &&
           output_check(comparing->output, comparing->force, error);
}

/* Summaries of a run's ranks merge. Those of several runs would too, into one sample that hides their spread.
 */
static bool holds_several_runs(const Run *run)
{
    const Summary *summary = &run->summary;
    return run->whole_summaries > 1 &&
           (summary->placed_traces > 0 || (int64_t)summary->tables[VIEW_run]->row_count < summary->traces);
}

bool comparing_add_run(Comparing *comparing, Side side, char *path, const char *name, Error *error)
{
    RunRequest request = {
        .tables = {.views[VIEW_health] = true, .steps = WHOLE_RUN},
        .measures = true,
        .long_warmup_steps = comparing->rules.warmup >= LONG_WARMUP ? comparing->rules.warmup : 0,
    };
    Run run;
    bool ok = run_read(&path, 1, &comparing->reading, &request, &run, error);
    NamedRun *named = array_push(&comparing->runs);
    *named = (NamedRun){memory_format("%s", name), run.summary};
    if (!ok)
        return false;
    if (holds_several_runs(&run))
        return error_set(error,
                         "%s holds the summaries of %" PRId64 " runs, and must be one; name each, as in %s/*",
                         path, run.whole_summaries, path);
    *array_push(&comparing->comparison.runs[side]) =
        (ComparedRun){named->name, run.summary.tables[VIEW_run], run.summary.tables[VIEW_health],
                      run.summary.measures, run.summary.options};
    return true;
}

/* A person sees the totals and what changed, and in a page the rest after them. No failure is cut from JUnit,
 * which has no way to say so. */
static void choose_rows(const Comparing *comparing, Table *changes)
{
    bool for_people = comparing->format <= AS_MARKDOWN;
    bool is_page = comparing->format == AS_HTML;
    size_t most = comparing->top && comparing->format != AS_JUNIT ? (size_t)comparing->top
                  : for_people                                    ? ROWS_FOR_PEOPLE
                                                                  : SIZE_MAX;
    uint32_t *rows = memory_new(changes->row_count, sizeof *rows);
    size_t count = 0;
    for (int prominence = SHOWN_FIRST; prominence >= (is_page ? SHOWN_NOT : SHOWN); prominence--)
        for (size_t row = 0; row < changes->row_count; row++)
            if (prominence ==
                (for_people || is_page ? table_row(changes, row)[CHANGE_PROMINENCE].integer : SHOWN))
                rows[count++] = row;
    changes->rows_cut = count > most ? count - most : 0;
    table_arrange(changes, rows, count - changes->rows_cut);
    free(rows);
}

bool comparing_conclude(Comparing *comparing, Error *error)
{
    Comparison *comparison = &comparing->comparison;
    Output output;
    if (!comparison_make(comparison, error) ||
        !output_open(&output, comparing->output, comparing->force, error))
        return false;
    choose_rows(comparing, comparison->changes);
    Table *tables[] = {comparison->verdict, comparison->notes, comparison->changes};
    size_t first = comparing->format == AS_CSV ? 2 : !comparison->verdict;
    for (size_t row = 0; comparing->format == AS_CSV && row < comparison->notes->row_count; row++)
        command_say("%s", table_row(comparison->notes, row)[0].text);
    RenderOptions options = render_options_for(output.stream);
    options.unit = comparing->unit;
    options.skip_empty = true;
    if (comparing->format == AS_HTML)
        comparison_page_write(output.stream, comparison, comparing->unit);
    else
        renderers[comparing->format](output.stream, tables + first, COUNT_OF(tables) - first, &options);
    if (!output_finish(&output, error))
        return false;
    /* A job's log must tell why it failed, wherever the result went. */
    if (comparison->failures > 0 && comparing->output) {
        const Cell *row = table_row(comparison->changes, 0);
        command_say("the gate fails on %" PRId64 " of its checks, first on %s of %.200s; see %s",
                    comparison->failures, row[CHANGE_METRIC].text, row[CHANGE_NAME].text, comparing->output);
    }
    return true;
}

int comparing_end(Comparing *comparing, const Error *error)
{
    int status = error                            ? command_fail("%s", error->text)
                 : comparing->comparison.failures ? EXIT_GATE_FAILED
                                                  : EXIT_DONE;
    comparison_free(&comparing->comparison);
    ARRAY_FOR_EACH (run, &comparing->runs) {
        free(run->name);
        summary_free(&run->summary);
    }
    array_free(&comparing->runs);
    rules_free(&comparing->rules);
    reading_free(&comparing->reading);
    return status;
}
