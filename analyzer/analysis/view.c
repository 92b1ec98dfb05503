#include "analysis/view.h"

#include "analysis/rank_analysis.h"
#include "analysis/tally.h"
#include "base/text.h"
#include "table/joins.h"

#define VIEW(name) extern const View name##_view;
#include "analysis/views.def"
#undef VIEW

static const struct {
    const char *name;
    const View *view;
} views[VIEW_COUNT] = {
#define VIEW(name) {#name, &name##_view},
#include "analysis/views.def"
#undef VIEW
};

const char *const split_names[SPLIT_COUNT] = {"rank", "thread", "device", "stream", "step", "shape"};

const View *view_get(ViewId id)
{
    return views[id].view;
}

const char *view_name(ViewId id)
{
    return views[id].name;
}

ViewId view_named(const char *name)
{
    ViewId id = 0;
    while (id < VIEW_COUNT && !text_equal(views[id].name, name))
        id++;
    return id;
}

unsigned view_splits(ViewId id, unsigned wanted)
{
    const View *view = view_get(id);
    if (view->internal || view->conclude)
        return 0;
    /* Streams are numbered within their device. */
    if (wanted & view->splits & BY(STREAM))
        wanted |= BY(DEVICE);
    unsigned splits = wanted & (view->splits | BY(RANK));
    for (int split = 0; split < SPLIT_COUNT; split++)
        if (columns_find(view->columns, view->column_count, split_names[split]) >= 0)
            splits &= ~(1U << split);
    return splits;
}

Table *view_new_table(ViewId id, unsigned splits)
{
    const View *view = view_get(id);
    Column columns[MOST_COLUMNS];
    int count = 0;
    splits = view_splits(id, splits);
    for (int split = 0; split < SPLIT_COUNT; split++) {
        if (!(splits & 1U << split))
            continue;
        if (split == SPLIT_STEP)
            columns[count++] = (Column){"round", CELL_ID, MERGE_KEY, SHOW_NEVER};
        columns[count++] =
            (Column){split_names[split], split == SPLIT_SHAPE ? CELL_TEXT : CELL_ID, MERGE_KEY, SHOW_ALWAYS};
    }
    assert(count + view->column_count <= MOST_COLUMNS);
    for (int column = 0; column < view->column_count; column++)
        columns[count++] = view->columns[column];
    Table *table = table_new(view_name(id), columns, count);
    table->title = view->title;
    table->layout = view->layout;
    return table;
}

static int first_own_column(ViewId id, const Table *table)
{
    return table->column_count - view_get(id)->column_count;
}

Table *view_collect_slice(ViewId id, RankAnalysis *analysis, unsigned splits, NameSlice slice)
{
    Tally tally = {.analysis = analysis,
                   .model = analysis->model,
                   .work = analysis->work,
                   .table = view_new_table(id, splits),
                   .splits = view_splits(id, splits),
                   .slice = slice};
    tally.first_column = first_own_column(id, tally.table);
    if (view_get(id)->collect)
        view_get(id)->collect(&tally, analysis->model);
    tally_release(&tally);
    return tally.table;
}

Table *view_collect_from(ViewId id, RankAnalysis *analysis, unsigned splits)
{
    return view_collect_slice(id, analysis, splits, (NameSlice){0});
}

Cell *view_own_cells(ViewId id, const Table *table, size_t row)
{
    return table_row(table, row) + first_own_column(id, table);
}

static bool is_key_of_splits(const Column *column, unsigned splits)
{
    for (int split = 0; split < SPLIT_COUNT; split++)
        if (text_equal(column->name, split_names[split]))
            return splits >> split & 1;
    return splits & BY(STEP); /* "round" is a part of a step's key */
}

void view_sum_within(ViewId id, const Table *table, unsigned splits, int64_t values[])
{
    /* The first key is the same in all rows, so that there is a key when no split applies. */
    Column columns[MOST_COLUMNS] = {{"all", CELL_ID, MERGE_KEY, SHOW_NEVER}};
    int sources[MOST_COLUMNS], key_count = 1;
    for (int i = 0; i < first_own_column(id, table); i++)
        if (is_key_of_splits(&table->columns[i], splits)) {
            sources[key_count] = i;
            columns[key_count++] = table->columns[i];
        }
    columns[key_count] = (Column){"sum", CELL_COUNT, MERGE_SUM, SHOW_NEVER};
    Table *sums = table_new("sums", columns, key_count + 1);
    for (size_t row = 0; row < table->row_count; row++) {
        Cell keys[MOST_COLUMNS] = {{.integer = 0}};
        for (int i = 1; i < key_count; i++)
            keys[i] = table_row(table, row)[sources[i]];
        size_t group = table_find_or_add_keys(sums, keys, key_count);
        cell_add(&table_row(sums, group)[key_count], values[row]);
        values[row] = (int64_t)group;
    }
    for (size_t row = 0; row < table->row_count; row++)
        values[row] = table_row(sums, (size_t)values[row])[key_count].integer;
    table_free(sums);
}

void view_join(ViewId id, Table **whole, Table *part)
{
    const View *view = view_get(id);
    if (*whole && view->is_of_the_end) {
        table_free(*whole);
        *whole = NULL;
    }
    for (size_t i = 0; *whole && i < COUNT_OF(view->summed_over_time) && view->summed_over_time[i]; i++)
        table_carry_sums(*whole, part, table_column(part, view->summed_over_time[i]));
    if (*whole && view->merge_stretch)
        view->merge_stretch(id, whole, part);
    else
        table_merge(whole, part);
    table_limit_samples(*whole);
}

void view_join_peaks(ViewId id, Table **whole, Table *part)
{
    enum {
        RANK_AND_PLACE = 2
    };
    table_merge_groups(whole, part, first_own_column(id, part) + RANK_AND_PLACE, table_has_higher_peak);
}

void view_derive(ViewId id, Table *table, const RunTotals *totals)
{
    const View *view = view_get(id);
    for (size_t row = 0; view->derive && row < table->row_count; row++)
        view->derive(view_own_cells(id, table, row), totals);
    if (view->derive_from_all_rows)
        view->derive_from_all_rows(table);
}

Cell *view_row_of_run(Table *table, const char *key)
{
    Cell keys[MOST_COLUMNS];
    for (int i = 0; i < table->key_count; i++)
        keys[i] = cell_unknown(table->columns[i].kind);
    keys[table->key_count - 1].text = key;
    size_t row = table_find_or_add_keys(table, keys, table->key_count);
    return table_row(table, row);
}
