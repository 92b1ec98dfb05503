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
        *array_push(&sections->tables) = table;
}

Sections sections_of(Table *const tables[], size_t count, const RenderOptions *options)
{
    Sections sections = {0};
    for (size_t i = 0; i < count; i++) {
        if (lists_problems(tables[i]) && !sections.serious) {
            sections.serious = health_rows(tables[i], false);
            sections.minor = health_rows(tables[i], true);
            add_unless_empty(&sections, sections.serious);
        } else if (tables[i]->row_count > 0 || !options->skip_empty) {
            *array_push(&sections.tables) = tables[i];
        }
    }
    add_unless_empty(&sections, sections.minor);
    return sections;
}

void sections_free(Sections *sections)
{
    array_free(&sections->tables);
    table_free(sections->serious);
    table_free(sections->minor);
}
