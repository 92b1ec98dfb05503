/* `report` prints a run's tables. */
#include "analysis/graph/what_if.h"
#include "analysis/topics.h"
#include "base/text.h"
#include "brief/next.h"
#include "brief/opening.h"
#include "brief/selection.h"
#include "cmd/arguments.h"
#include "cmd/inputs.h"
#include "cmd/output.h"
#include "cmd/read_options.h"
#include "cmd/table_formats.h"
#include "page/report_page.h"
#include "pipeline/present.h"
#include "pipeline/run.h"
#include "render/render.h"

#include <stdlib.h>
#include <sys/stat.h>

enum {
    TOPIC_ROWS = 8
};

typedef struct {
    ReadOptions reading;
    TableRequest request;
    Presentation presentation;
    OutputOptions output;
    bool views_named, all_views;
    uint64_t topic_views; /* those that only a topic asks for */
    int format, unit;
    int64_t top;
    const char *steps; /* as the user typed them */
    const Arguments *arguments;
} Report;

/* The choices of --view are the topics, the views that users may ask for, and then "all". */
static void add_views(OptionChoices *choices)
{
    for (int topic = 0; topic < TOPIC_COUNT; topic++)
        option_choices_add(choices, topics[topic].name, topics[topic].question);
    for (int view = 0; view < VIEW_COUNT; view++)
        if (!view_get(view)->internal)
            option_choices_add(choices, view_name(view), view_get(view)->title);
    option_choices_add(choices, "all", NULL);
}

static bool parse_views(const GivenOption *given, Error *error)
{
    Report *report = given->field;
    uint64_t chosen;
    if (!option_find_choices(given, &chosen, error))
        return false;
    int choice = 0;
    for (; choice < TOPIC_COUNT; choice++)
        report->topic_views |= chosen >> choice & 1 ? topics[choice].views : 0;
    for (int view = 0; view < VIEW_COUNT; view++)
        if (!view_get(view)->internal)
            report->request.views[view] |= chosen >> choice++ & 1;
    for (int view = 0; view < VIEW_COUNT; view++)
        report->request.unthinned_views |= (uint64_t)report->request.views[view] << view;
    report->all_views |= chosen >> choice;
    report->views_named = true;
    return true;
}

static bool parse_splits(const GivenOption *given, Error *error)
{
    TableRequest *request = given->field;
    uint64_t chosen;
    bool ok = option_find_choices(given, &chosen, error);
    request->splits |= chosen;
    return ok;
}

static bool parse_steps(const GivenOption *given, Error *error)
{
    Report *report = given->field;
    report->steps = given->text;
    return read_options_parse_steps(given, &report->request.steps, error);
}

static bool parse_what_if(const GivenOption *given, Error *error)
{
    return scalings_parse(given->field, given->text, error);
}

static const Option options[] = {
    {"--view", "NAME,...|all", .parse = parse_views, .add_choices = add_views,
     .choices_heading = "Topics and tables", .completion = COMPLETE_CHOICE_LIST,
     .help = "print these topics, or these tables in full; by default, text and Markdown give a short "
             "report, and the other "
             "formats give all tables"},
    {"--format", "FORMAT", OPTION_CHOICE(Report, format), CHOICES(format_names, FORMAT_COUNT_WITHOUT_JUNIT),
     .help = "{choices}; html is a page with charts and a timeline, and -o NAME.html selects it too"},
    {"--sort", "KEY", OPTION_TEXT(Report, presentation.sort), CHOICES(sort_keys, SORT_KEY_COUNT),
     .completion = COMPLETE_CHOICE, .help = "sort rows by a column's name, or by {choices}"},
    {"--by", "KEY,...", OPTION_PARSED(Report, request, parse_splits), CHOICES(split_names, SPLIT_COUNT),
     .completion = COMPLETE_CHOICE_LIST, .help = "split rows by {choices}"},
    {"--detail", OPTION_FLAG(Report, presentation.detail),
     .help = "list each operator's inner ranges and kernels under it"},
    {"--unit", "UNIT", OPTION_CHOICE(Report, unit), CHOICES(time_unit_names, UNIT_AUTO),
     .help = "the unit of times: {choices} (JSON always uses ns)"},
    {"--top", "N", OPTION_INTEGER(Report, top, 1), .help = "print only the first N rows of each table"},
    {"--steps", "FIRST:LAST", .parse = parse_steps, .is_repeated = true,
     .help = "report only these steps, both included"},
    {OPTION_GROUP(Report, reading, time_options), .is_repeated = true},
    {OPTION_GROUP(Report, reading, read_options), .is_repeated = true},
    {OPTION_GROUP(Report, reading, capture_options), .is_repeated = true},
    {"--what-if", "PATTERN=F", OPTION_PARSED(Report, request.what_if, parse_what_if),
     .help = "predict the step time if the matching kernels, calls, operators or ranges took F times as "
             "long; may be repeated"},
    {OPTION_GROUP(Report, output, output_options)},
    {0},
};

static bool is_for_people(const Report *report)
{
    return report->format == FORMAT_TEXT || report->format == FORMAT_MARKDOWN;
}

static void choose_views(Report *report)
{
    bool *views = report->request.views;
    views[VIEW_what_if] |= report->request.what_if.count > 0;
    report->views_named |= views[VIEW_what_if];
    report->presentation.brief = !report->views_named && is_for_people(report);
    report->request.is_brief = report->presentation.brief;
    report->all_views |= !report->views_named && !is_for_people(report);
    report->topic_views &= report->all_views ? 0 : ~report->request.unthinned_views;
    for (int view = 0; view < VIEW_COUNT; view++) {
        bool is_of_topic = report->topic_views >> view & 1;
        views[view] |= is_of_topic;
        report->presentation.rows[view] = report->presentation.brief             ? view_get(view)->brief_rows
                                          : is_of_topic && is_for_people(report) ? TOPIC_ROWS
                                                                                 : 0;
    }
    for (int view = 0; view < VIEW_COUNT; view++)
        views[view] |= (report->all_views && view != VIEW_operator_details && !view_get(view)->internal &&
                        !view_get(view)->only_if_named) ||
                       (report->presentation.brief && view_get(view)->brief_rows > 0);
    views[VIEW_run] |= report->format == FORMAT_HTML;
    if (report->presentation.detail)
        views[VIEW_operators] = views[VIEW_operator_details] = true;
}

static bool check_splits(const TableRequest *request, Error *error)
{
    for (int split = 0; split < SPLIT_COUNT; split++) {
        bool applies = !(request->splits & 1U << split);
        for (int view = 0; view < VIEW_COUNT && !applies; view++) {
            Table *table = view_new_table(view, 1U << split);
            applies = request->views[view] && table_find_column(table, split_names[split]) >= 0;
            table_free(table);
        }
        if (!applies)
            return error_set(error, "--by %s splits none of the chosen tables; it does split kernels",
                             split_names[split]);
    }
    return true;
}

static bool check_steps(const Report *report, const Tables *tables, const char *path, Error *error)
{
    const char *step_at = report->reading.model.step_at;
    const Table *run = tables->of[VIEW_run];
    int64_t events = 0;
    for (size_t row = 0; row < run->row_count; row++)
        events = value_add(events, table_cell(run, row, "events").integer);
    if (run_totals(run).steps > 0)
        return true;
    if (report->reading.has_time && events == 0)
        return error_set(
            error,
            "%s: no step or other event starts within --time; '--view run' shows how long the trace is",
            path);
    if (report->steps)
        return error_set(error, "%s: no step is within --steps %s; '--view steps' lists them%s", path,
                         report->steps, step_at ? "" : ", and --step-at makes some");
    return !step_at || error_set(error, "%s: no kernel, call or range matches --step-at '%s'", path, step_at);
}

static bool has_rows_of(const Tables *tables, uint64_t views)
{
    for (int view = 0; view < VIEW_COUNT; view++)
        if (views >> view & 1 && tables->of[view] && tables->of[view]->row_count > 0)
            return true;
    return false;
}

/* Warnings about the trace are listed too, even if the user asked only for other tables. People do not see
 * the empty tables of a topic. */
static size_t list_tables(const Report *report, const Tables *tables, Table *listed[])
{
    uint64_t optional = is_for_people(report) ? report->topic_views : 0;
    size_t count = 0;
    for (int view = 0; view < VIEW_COUNT; view++) {
        Table *table = tables->of[view];
        bool is_wanted = report->request.views[view];
        if (table && (table->row_count > 0 ? is_wanted || table->layout == LAYOUT_WARNINGS
                                           : is_wanted && !(optional >> view & 1)))
            listed[count++] = table;
    }
    return count;
}

/* Returns NULL if a trace is a pipe, which cannot be read again. The paths come first, because --captures
 * takes the words after it. The caller frees the result. */
static char *inputs_as_words(const Arguments *arguments)
{
    struct stat status;
    for (size_t i = 0; i < arguments->operand_count; i++)
        if (text_equal(arguments->operands[i], "-") ||
            (stat(arguments->operands[i], &status) == 0 && S_ISFIFO(status.st_mode)))
            return NULL;
    char *words = NULL;
    for (size_t i = 0; i < arguments->operand_count; i++) {
        char *path =
            memory_format("%s%s", arguments->operands[i][0] == '-' ? "./" : "", arguments->operands[i]);
        char *word = text_shell_word(path);
        text_append(&words, " ", word);
        free(word);
        free(path);
    }
    if (arguments->repeated)
        text_append(&words, " ", arguments->repeated);
    char *visible = text_visible(words ?: "");
    free(words);
    return visible;
}

static void write_brief(const Report *report, Tables *tables, FILE *out, RenderOptions render)
{
    RunProfile profile = run_profile(tables);
    char *opening = brief_opening(&profile, report->unit);
    /* These options ask for rows or tables, which must then not be left out for lack of room. */
    bool fits =
        !report->top && !report->request.splits && !report->presentation.detail && !report->presentation.sort;
    if (fits)
        brief_trim(&profile);
    present_tables(tables, &report->presentation);
    char *inputs = inputs_as_words(report->arguments);
    NextCommand next = inputs ? brief_next(&profile, inputs) : (NextCommand){0};
    free(inputs);
    render.opening = opening;
    render.next_purpose = next.purpose;
    render.next_command = next.command;
    Table *listed[VIEW_COUNT];
    size_t count = brief_select(&profile, &render, fits, listed);
    format_renderers[report->format](out, listed, count, &render);
    free(opening);
    free(next.purpose);
    free(next.command);
}

/* `page` is NULL unless the format is HTML. */
static void write_chosen(const Report *report, Tables *tables, ReportPage *page, FILE *out,
                         RenderOptions render)
{
    if (page && report->all_views)
        report_page_add_charts(page, tables);
    present_tables(tables, &report->presentation);
    Table *listed[VIEW_COUNT];
    size_t count = list_tables(report, tables, listed);
    if (report->topic_views && !has_rows_of(tables, report->topic_views))
        render.opening = "The trace has nothing on that topic.";
    if (page)
        report_page_write(page, out, listed, count, report->unit);
    else
        format_renderers[report->format](out, listed, count, &render);
}

static bool write_report(const Report *report, Tables *tables, ReportPage *page, Error *error)
{
    Output output;
    if (!output_open(&output, report->output.path, report->output.force, error))
        return false;
    RenderOptions render = render_options_for(output.stream);
    render.unit = report->unit;
    render.brief = report->presentation.brief;
    render.names_views = report->presentation.brief || report->topic_views;
    render.skip_empty = report->presentation.brief || report->all_views;
    if (report->presentation.brief)
        write_brief(report, tables, output.stream, render);
    else
        write_chosen(report, tables, page, output.stream, render);
    return output_finish(&output, error);
}

static bool make_report(Report *report, char *const paths[], size_t path_count, Error *error)
{
    if (!read_options_check_captures(&report->reading, path_count, error))
        return false;
    if (path_count == 0)
        return error_set(error, "report needs a trace; see 'kernspan report --help'");
    inputs_add(paths, path_count);
    if (!format_choose(&report->format, FORMAT_COUNT_WITHOUT_JUNIT, report->output.path, error))
        return false;
    bool is_page = report->format == FORMAT_HTML;
    report->presentation.top = report->top;
    choose_views(report);
    if (!present_check_sort(report->presentation.sort, &report->request, error) ||
        !check_splits(&report->request, error) ||
        !output_check(report->output.path, report->output.force, error))
        return false;

    TableRequest request = report->request;
    request.views[VIEW_health] |= is_for_people(report) || is_page;
    request.views[VIEW_notes] |= is_for_people(report) || is_page;
    ReportPage page;
    if (is_page)
        report_page_begin(&page, paths, path_count, report->all_views, &request);
    else
        present_limit_rows(&report->presentation, &request);
    Tables tables;
    bool ok = tables_of_run(paths, path_count, &report->reading, &request, &tables, error) &&
              check_steps(report, &tables, paths[0], error) &&
              what_if_check(tables.of[VIEW_what_if_matches], &request.what_if, error) &&
              write_report(report, &tables, is_page ? &page : NULL, error);
    if (is_page)
        report_page_free(&page);
    tables_free(&tables);
    return ok;
}

static int run(const Command *command, int argc, char **argv)
{
    Report report = {.reading = read_options_new(),
                     .request.steps = WHOLE_RUN,
                     .format = FORMAT_UNNAMED,
                     .unit = UNIT_AUTO};
    Arguments arguments;
    Error error;
    report.arguments = &arguments;
    bool ok =
        arguments_parse(command, argc, argv, &report, &arguments, &error) &&
        (arguments.printed_help || make_report(&report, arguments.operands, arguments.operand_count, &error));
    free(arguments.repeated);
    read_options_free(&report.reading);
    scalings_free(&report.request.what_if);
    return ok ? EXIT_DONE : command_fail("%s", error.text);
}

const Command report_command = {
    .name = "report",
    .summary = "print where a run's time went",
    .usage = "TRACE... [OPTION]...",
    .description = "Prints where a run's time went. A TRACE is a file or a folder from kernspan or from "
                   "another profiler. Several traces are read as the processes of one run.",
    .options = options,
    .run = run,
};
