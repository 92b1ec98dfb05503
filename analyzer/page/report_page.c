#include "page/report_page.h"

#include "analysis/findings/definition.h"
#include "import/import.h"
#include "model/places.h"
#include "page/document.h"
#include "page/serving_points.h"
#include "page/step_grid.h"
#include "page/tables.h"

enum {
    MOST_NAMED_PATHS = 3,
    MOST_TABLE_BYTES = 2 * 1000 * 1000,
    MOST_LEADER_BYTES = 50 * 1000
};

/* Ignores errors, because reading the run reports them later. */
static size_t count_sources(char *const paths[], size_t path_count)
{
    SourceList sources = {0};
    Error error;
    size_t count = import_find_sources(paths, path_count, &sources, &error) ? sources.count : 0;
    import_free_sources(&sources);
    return count;
}

void report_page_begin(ReportPage *page, char *const paths[], size_t path_count, bool charts,
                       TableRequest *request)
{
    drawings_begin(&page->drawings, charts ? count_sources(paths, path_count) : 0);
    request->observe = charts ? drawings_observe : NULL;
    request->observer = &page->drawings;
    draft_begin(&page->data);
    FILE *out = page->data.stream;
    fprintf(out, "{\"pathCount\":%zu,\"paths\":[", path_count);
    for (size_t i = 0; i < path_count && i < MOST_NAMED_PATHS; i++) {
        json_put_comma(out, i);
        json_put_text(out, paths[i]);
    }
    fputs("],\n", out);
}

void report_page_add_charts(ReportPage *page, const Tables *tables)
{
    FILE *out = page->data.stream;
    drawings_choose(&page->drawings, tables);
    fputs("\"hasCharts\":true,\"grid\":", out);
    step_grid_write(out, tables->of[VIEW_steps], tables->of[VIEW_critical_path]);
    fputs(",\n\"serving\":", out);
    serving_points_write(out, tables->of[VIEW_steps]);
    fputs(",\n\"pathLeaders\":", out);
    Table *leaders = step_grid_path_leaders(tables->of[VIEW_critical_path]);
    page_tables_write(out, &leaders, 1, MOST_LEADER_BYTES);
    table_free(leaders);
    fputs(",\n", out);
}

/* For each kind of finding, writes the name of the table that shows its evidence, if the page has one. */
static void write_evidence_tables(FILE *out, Table *const tables[], size_t count)
{
    Table *by_view[VIEW_COUNT + 1] = {0};
    for (size_t i = 0; i < count; i++)
        by_view[view_named(tables[i]->name)] = tables[i];
    fputs("\"evidenceTables\":{", out);
    for (int kind = 0; kind < FINDING_KIND_COUNT; kind++) {
        ViewId view = finding_evidence_table(finding_definitions[kind], by_view);
        fprintf(out, "%s\"%s\":", kind ? "," : "", finding_names[kind]);
        json_put_text(out, view == VIEW_COUNT ? NULL : view_name(view));
    }
    fputs("},\n", out);
}

void report_page_write(ReportPage *page, FILE *out, Table *const tables[], size_t count, TimeUnit unit)
{
    FILE *data = page->data.stream;
    write_evidence_tables(data, tables, count);
    fputs("\"tables\":", data);
    page_tables_write(data, tables, count,
                      page->drawings.list.count ? MOST_TABLE_BYTES : MOST_LONE_TABLE_BYTES);
    fputs(",\n\"drawings\":", data);
    drawings_write(data, &page->drawings, value_max(0, MOST_DATA_BYTES - (int64_t)draft_length(&page->data)));
    document_write(out, "report", &page->data, unit);
}

void report_page_free(ReportPage *page)
{
    draft_free(&page->data);
    drawings_free(&page->drawings);
}
