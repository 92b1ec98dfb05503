/* kernspan report: a run's tables. */
#include "analysis/graph/what_if.h"
#include "cmd/command.h"
#include "cmd/formats.h"
#include "cmd/output.h"
#include "cmd/reading.h"
#include "page/report_page.h"
#include "pipeline/present.h"
#include "pipeline/run.h"
#include "render/render.h"

#include <stdlib.h>

static const char help[] =
    "usage: kernspan report TRACE... [OPTION]...\n"
    "\n"
    "Prints where a run's time went. A TRACE is a file or a folder, of kernspan or of another\n"
    "profiler; several are the processes of one run.\n"
    "\n"
    "  --view TABLE,...|all  the tables to print, whole; without it, text and Markdown give a\n"
    "                        short report, and the other formats give all\n"
    "  --format FORMAT       text, json, csv, markdown or html (a page with charts and a timeline,\n"
    "                        which -o NAME.html gives too)\n"
    "  --sort KEY            cpu-total, cpu-avg, cpu-max, cpu-min, gpu-total, gpu-avg, gpu-max,\n"
    "                        gpu-min, or a column's name\n"
    "  --by KEY,...          split rows by thread, rank, device, stream, step or shape\n"
    "  --detail              under each operator, its inner ranges and kernels\n"
    "  --unit UNIT           ns, us, ms or s (JSON always has ns)\n"
    "  --top N               the first N rows of each table\n"
    "  --steps FIRST:LAST    only these steps, both included\n" READING_HELP
    "  --what-if PATTERN=F   predict the step time if the matching kernels, calls, operators or\n"
    "                        ranges took F times as long; may be repeated\n"
    "  -o, --output FILE     write to FILE\n"
    "  --force               replace FILE if it exists\n"
    "\n"
    "Tables:\n";

enum {
    VIEW = 256,
    FORMAT,
    SORT,
    SPLIT,
    DETAIL,
    UNIT,
    TOP,
    STEPS,
    WHAT_IF,
    FORCE
};

static const struct option flags[] = {
    {"view", required_argument, NULL, VIEW},
    {"format", required_argument, NULL, FORMAT},
    {"sort", required_argument, NULL, SORT},
    {"by", required_argument, NULL, SPLIT},
    {"detail", no_argument, NULL, DETAIL},
    {"unit", required_argument, NULL, UNIT},
    {"top", required_argument, NULL, TOP},
    {"steps", required_argument, NULL, STEPS},
    {"what-if", required_argument, NULL, WHAT_IF},
    {"output", required_argument, NULL, 'o'},
    {"force", no_argument, NULL, FORCE},
    READING_OPTIONS,
    {0},
};

typedef struct {
    ReadOptions reading;
    TableRequest request;
    Presentation presentation;
    bool views_named, all_views, force, wants_help;
    int format, unit;
    const char *steps, *output;
} Report;

/* Reads a list of choices with commas between them, into a set. */
static bool parse_list(const char *flag, const char *text, const char *const choices[], int count,
                       uint64_t *chosen, Error *error)
{
    for (const char *item = text;; item += strcspn(item, ",") + 1) {
        item += strspn(item, " ");
        char *word = memory_copy_text(item, strcspn(item, ","));
        int index;
        bool known = command_parse_choice(flag, word, choices, count, &index, error);
        free(word);
        if (!known)
            return false;
        *chosen |= UINT64_C(1) << index;
        if (!strchr(item, ','))
            return true;
    }
}

static bool parse_views(Report *report, const char *text, Error *error)
{
    const char *names[VIEW_COUNT + 1];
    ViewId views[VIEW_COUNT];
    int count = 0;
    for (int view = 0; view < VIEW_COUNT; view++) {
        views[count] = view;
        names[count] = view_name(view);
        count += !view_get(view)->internal;
    }
    names[count] = "all";
    uint64_t chosen = 0;
    if (!parse_list("--view", text, names, count + 1, &chosen, error))
        return false;
    for (int i = 0; i < count; i++)
        report->request.views[views[i]] |= chosen >> i & 1;
    report->all_views |= chosen >> count;
    report->views_named = true;
    return true;
}

static bool parse_flag(Report *report, int flag, const char *value, Error *error)
{
    uint64_t splits = 0;
    int64_t top = 0;
    bool ok = true;
    switch (flag) {
    case VIEW:
        return parse_views(report, value, error);
    case FORMAT:
        return command_parse_choice("--format", value, format_names, FORMAT_JUNIT, &report->format, error);
    case UNIT:
        return command_parse_choice("--unit", value, time_unit_names, UNIT_AUTO, &report->unit, error);
    case SPLIT:
        ok = parse_list("--by", value, split_names, SPLIT_COUNT, &splits, error);
        report->request.splits |= splits;
        break;
    case TOP:
        ok = command_parse_integer("--top", value, 1, &top, error);
        report->presentation.top = top;
        break;
    case STEPS:
        report->steps = value;
        return reading_parse_steps(value, &report->request.steps, error);
    case WHAT_IF:
        return scalings_parse(&report->request.what_if, value, error);
    case SORT:
        report->presentation.sort = value;
        break;
    case DETAIL:
        report->presentation.detail = true;
        break;
    case 'o':
        report->output = value;
        break;
    case FORCE:
        report->force = true;
        break;
    case 'h':
        report->wants_help = true;
        break;
    default:
        return reading_parse(&report->reading, flag, value, error);
    }
    return ok;
}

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
    report->all_views |= !report->views_named && !is_for_people(report);
    for (int view = 0; view < VIEW_COUNT; view++)
        views[view] |= (report->all_views && view != VIEW_operator_details && !view_get(view)->internal) ||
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
            applies = request->views[view] && table_column(table, split_names[split]) >= 0;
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
    if (run_totals(tables->of[VIEW_run]).steps > 0)
        return true;
    if (report->steps)
        return error_set(error, "%s: no step is within --steps %s; '--view steps' lists them%s", path,
                         report->steps, step_at ? "" : ", and --step-at makes some");
    return !step_at || error_set(error, "%s: no kernel, call or range matches --step-at '%s'", path, step_at);
}

/* A person is told of a trace's problems first, whichever tables they asked for. */
static size_t list_tables(const Report *report, const Tables *tables, Table *listed[])
{
    size_t count = 0;
    for (int view = 0; view < VIEW_COUNT; view++) {
        Table *table = tables->of[view];
        if (table &&
            (report->request.views[view] || (table->layout == LAYOUT_WARNINGS && table->row_count > 0)))
            listed[count++] = table;
    }
    return count;
}

/* `page` is NULL for the other formats. */
static bool write_report(const Report *report, const Tables *tables, ReportPage *page, Error *error)
{
    Output output;
    if (!output_open(&output, report->output, report->force, error))
        return false;
    RenderOptions options = render_options_for(output.stream);
    options.unit = report->unit;
    options.brief = report->presentation.brief;
    options.skip_empty = report->presentation.brief || report->all_views;
    Table *listed[VIEW_COUNT];
    size_t count = list_tables(report, tables, listed);
    if (page)
        report_page_write(page, output.stream, listed, count, report->unit);
    else
        format_renderers[report->format](output.stream, listed, count, &options);
    return output_finish(&output, error);
}

static bool make_report(Report *report, char *const paths[], size_t path_count, Error *error)
{
    if (path_count == 0)
        return error_set(error, "report needs a trace; see 'kernspan report --help'");
    if (!format_settle(&report->format, FORMAT_JUNIT, report->output, error))
        return false;
    bool is_page = report->format == FORMAT_HTML;
    choose_views(report);
    if (!present_check_sort(report->presentation.sort, &report->request, error) ||
        !check_splits(&report->request, error) || !output_check(report->output, report->force, error))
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
              what_if_check(tables.of[VIEW_what_if_matches], &request.what_if, error);
    if (ok) {
        if (is_page && report->all_views)
            report_page_add_charts(&page, &tables);
        present_tables(&tables, &report->presentation);
        ok = write_report(report, &tables, is_page ? &page : NULL, error);
    }
    if (is_page)
        report_page_free(&page);
    tables_free(&tables);
    return ok;
}

static void print_help(void)
{
    fputs(help, stdout);
    for (int view = 0; view < VIEW_COUNT; view++)
        if (!view_get(view)->internal)
            printf("  %-21s %s\n", view_name(view), view_get(view)->title);
}

static int run(int argc, char **argv)
{
    Report report = {.reading = reading_defaults(),
                     .request.steps = WHOLE_RUN,
                     .format = FORMAT_UNNAMED,
                     .unit = UNIT_AUTO};
    Error error;
    bool ok = true;
    for (int flag; ok && (flag = command_next_option(argc, argv, "o:", flags, &error)) != -1;)
        ok = parse_flag(&report, flag, optarg, &error);
    if (ok && report.wants_help)
        print_help();
    else if (ok)
        ok = make_report(&report, argv + optind, argc - optind, &error);
    reading_free(&report.reading);
    scalings_free(&report.request.what_if);
    return ok ? EXIT_DONE : command_fail("%s", error.text);
}

const Command report_command = {"report", "print where a run's time went", help, run};
