#include "cmd/comparing.h"

#include "cmd/command.h"
#include "cmd/formats.h"
#include "cmd/output.h"
#include "compare/measures.h"
#include "page/comparison_page.h"
#include "render/render.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    ROWS_FOR_PEOPLE = 30
};

static int format_count(const Comparing *comparing)
{
    return comparing->comparison.gating ? FORMAT_COUNT : FORMAT_JUNIT;
}

void comparing_begin(Comparing *comparing, bool gating)
{
    *comparing = (Comparing){
        .reading = reading_defaults(), .rules = rules_new(), .format = FORMAT_UNNAMED, .unit = UNIT_AUTO};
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
        return command_parse_choice("--format", value, format_names, format_count(comparing),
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
    return format_settle(&comparing->format, format_count(comparing), comparing->output, error) &&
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
        .tables = {.views = {[VIEW_health] = true, [VIEW_notes] = true, [VIEW_memory_peaks] = true},
                   .steps = WHOLE_RUN},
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
    Table **tables = run.summary.tables;
    *array_push(&comparing->comparison.runs[side]) =
        (ComparedRun){.name = named->name,
                      .run = tables[VIEW_run],
                      .health = tables[VIEW_health],
                      .notes = tables[VIEW_notes],
                      .peaks = tables[VIEW_memory_peaks],
                      .measures = run.summary.measures,
                      .options = run.summary.options,
                      .unranked_traces = run.summary.placed_traces};
    return true;
}

/* A person sees the totals and what changed, and in a page the rest after them. No failure is cut from JUnit,
 * which has no way to say so. */
static void choose_rows(const Comparing *comparing, Table *changes)
{
    bool for_people = comparing->format <= FORMAT_MARKDOWN;
    bool is_page = comparing->format == FORMAT_HTML;
    size_t most = comparing->top && comparing->format != FORMAT_JUNIT ? (size_t)comparing->top
                  : for_people                                        ? ROWS_FOR_PEOPLE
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
    size_t first = comparing->format == FORMAT_CSV ? 2 : !comparison->verdict;
    for (size_t row = 0; comparing->format == FORMAT_CSV && row < comparison->notes->row_count; row++)
        command_say("%s", table_row(comparison->notes, row)[0].text);
    RenderOptions options = render_options_for(output.stream);
    options.unit = comparing->unit;
    options.skip_empty = true;
    if (comparing->format == FORMAT_HTML)
        comparison_page_write(output.stream, comparison, comparing->unit);
    else
        format_renderers[comparing->format](output.stream, tables + first, COUNT_OF(tables) - first,
                                            &options);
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
