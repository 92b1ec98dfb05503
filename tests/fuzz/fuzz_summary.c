/* Fuzzes the reader of summaries, and the code that uses their values: the writer, the gate, the derived
 * columns and the renderers.
 *
 * Seeds: tests/fixtures/summary-1 tests/fixtures/summary-2 tests/fuzz/summary
 */
#include "compare/junit.h"
#include "fuzz.h"
#include "render/render.h"
#include "summary/summary.h"

static void render(FILE *out, Table *table)
{
    Renderer *const renderers[] = {render_text, render_markdown, render_json, render_csv};
    for (size_t i = 0; i < COUNT_OF(renderers); i++)
        renderers[i](out, &table, 1, &(RenderOptions){.unit = UNIT_AUTO, .width = 80});
}

/* Copies a table of measures or parts with some rows left out and others tripled, so that there is a change
 * to explain. The caller frees it. */
static Table *changed_copy(const Table *table)
{
    Table *copy = table ? table_new(table->name, table->columns, table->column_count) : NULL;
    for (size_t i = 0; table && i < table->row_count; i++) {
        Cell row[MOST_COLUMNS];
        memcpy(row, table_row(table, i), table->column_count * sizeof *row);
        for (int column = 0; i % 2 == 0 && column < table->column_count; column++)
            if (cell_kind_is_real(table->columns[column].kind))
                row[column].real *= 3;
        if (i % 5 != 4)
            table_merge_row(copy, row);
    }
    return copy;
}

static void gate_against_a_changed_copy(FILE *out, const Summary *summary)
{
    Rules rules = rules_new();
    rules.allowed = ~0U;
    Comparison comparison = {.rules = &rules, .gating = true, .unit = UNIT_AUTO};
    Summary changed = *summary;
    changed.measures = changed_copy(summary->measures);
    changed.breakdown = changed_copy(summary->breakdown);
    *array_push(&comparison.runs[BASELINE]) = summary_to_compare(&changed, "copy");
    *array_push(&comparison.runs[CANDIDATE]) = summary_to_compare(summary, "input");
    Error error;
    if (comparison_make(&comparison, &error)) {
        render(out, comparison.explanation);
        render(out, comparison.replaced_kernels);
        render(out, comparison.changes);
        junit_write(out, &comparison, UNIT_AUTO);
    }
    comparison_free(&comparison);
    table_free(changed.measures);
    table_free(changed.breakdown);
}

static void use_summary(Summary *summary)
{
    FILE *out = fopen("/dev/null", "w");
    summary_write(out, summary);
    gate_against_a_changed_copy(out, summary);
    Tables tables = {0};
    memcpy(tables.of, summary->tables, sizeof tables.of);
    tables_derive(&tables);
    memcpy(summary->tables, tables.of, sizeof tables.of);
    for (int view = 0; view < VIEW_COUNT; view++)
        if (tables.of[view])
            render(out, tables.of[view]);
    fclose(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ImportOptions options = fuzz_import_options();
    SummaryWants wants = {.measures = true};
    for (int view = 0; view < VIEW_COUNT; view++)
        wants.views[view] = true;
    Error error;
    Summary summary = {0};
    Input *input = input_open_memory(data, size, &options, &error);
    if (input && summary_read(input, &wants, &summary, &error) == IMPORTED)
        use_summary(&summary);
    input_close(input);
    summary_free(&summary);
    return 0;
}
