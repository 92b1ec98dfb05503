#include "render/sections.h"

static Table *health_rows(const Table *health, bool minor)
{
    Table *part = table_new(health->name, health->columns, health->column_count);
    part->title = minor ? "Minor problems" : health->title;
    part->layout = health->layout;
    for (size_t row = 0; row < health->row_count; row++)
        if ((table_cell(health, row, "is_minor").integer > 0) == minor)
            table_merge_row(part, table_row(health, row));
    return part;
}

static bool lists_problems(const Table *table)
{
    return table->row_count > 0 && table_find_column(table, "is_minor") >= 0;
}

static void add_unless_empty(Sections *sections, const Table *table)
{
    if (table && table->row_count > 0)
        *array_push(&sections->list) = (Section){.table = table};
}

Sections sections_of(Table *const tables[], size_t count, const RenderOptions *options)
{
    Sections sections = {0};
    size_t first = count > 0 && lists_problems(tables[0]);
    if (first) {
        sections.serious = health_rows(tables[0], false);
        sections.minor = health_rows(tables[0], true);
    }
    add_unless_empty(&sections, sections.serious);
    if (options->opening)
        *array_push(&sections.list) = (Section){.text = options->opening};
    for (size_t i = first; i < count; i++)
        if (tables[i]->row_count > 0 || !options->skip_empty)
            *array_push(&sections.list) = (Section){.table = tables[i]};
    add_unless_empty(&sections, sections.minor);
    if (options->next_command)
        *array_push(&sections.list) =
            (Section){.text = options->next_purpose, .command = options->next_command};
    return sections;
}

void sections_free(Sections *sections)
{
    array_free(&sections->list);
    table_free(sections->serious);
    table_free(sections->minor);
}
