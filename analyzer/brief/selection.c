#include "brief/selection.h"

#include <stdlib.h>

enum {
    MOST_LINES_OF_ANSWER = 44, /* so that there is room for a table or two */
    PLAIN_PHASES = 2           /* A run without phases has the rows "step" and "other". */
};

/* A smaller finding only distracts from the first. */
#define LEAST_SHOWN_SHARE 0.01

/* Each list ends with VIEW_COUNT. These two are always shown, before and after the others. */
static const ViewId ANSWER[] = {VIEW_health,  VIEW_findings,     VIEW_notes,         VIEW_hangs,
                                VIEW_serving, VIEW_memory_kinds, VIEW_alive_at_peak, VIEW_fragmentation,
                                VIEW_threads, VIEW_COUNT};
static const ViewId CLOSING[] = {VIEW_run, VIEW_COUNT};

static const ViewId *const SUITED[] = {
    [RUN_OF_MEMORY] = (const ViewId[]){VIEW_memory_peaks, VIEW_COUNT},
    [RUN_STUCK] = (const ViewId[]){VIEW_COUNT},
    [RUN_ON_HOST] = (const ViewId[]){VIEW_stragglers, VIEW_model, VIEW_lines, VIEW_functions, VIEW_ranges,
                                     VIEW_communication, VIEW_kernels, VIEW_api, VIEW_operators, VIEW_mfu,
                                     VIEW_unified_memory, VIEW_transfers, VIEW_memory_peaks, VIEW_layers,
                                     VIEW_utilization, VIEW_COUNT},
    [RUN_ON_DEVICE] = (const ViewId[]){VIEW_stragglers, VIEW_model, VIEW_mfu, VIEW_categories, VIEW_functions,
                                       VIEW_kernels, VIEW_communication, VIEW_layers, VIEW_roofline,
                                       VIEW_ranges, VIEW_operators, VIEW_unified_memory, VIEW_transfers,
                                       VIEW_memory_peaks, VIEW_api, VIEW_utilization, VIEW_COUNT},
};

typedef struct {
    const RunProfile *profile;
    const RenderOptions *options;
    Table **listed;
    size_t count, closing; /* The last `closing` tables stay last. */
    uint64_t tried;
    bool fits;
} Selection;

static size_t count_lines(const Selection *selection)
{
    char *text = NULL;
    size_t bytes, lines = 0;
    FILE *out = open_memstream(&text, &bytes);
    if (!out)
        memory_exhausted();
    render_text(out, selection->listed, selection->count, selection->options);
    fclose(out);
    for (size_t i = 0; i < bytes; i++)
        lines += text[i] == '\n';
    free(text);
    return lines;
}

static bool has_phases(const RunProfile *profile)
{
    return profile_has_rows(profile, VIEW_model) && profile->tables->of[VIEW_model]->row_count > PLAIN_PHASES;
}

/* False for a table that only repeats the opening or another table. */
static bool adds_something(const Selection *selection, ViewId view)
{
    const RunProfile *profile = selection->profile;
    if (!profile_has_rows(profile, view))
        return false;
    if (view_get(view)->explains_memory)
        return profile->kind == RUN_OF_MEMORY;
    switch (view) {
    case VIEW_model:
        return has_phases(profile);
    case VIEW_utilization:
        return profile->tables->of[view]->row_count > 1;
    case VIEW_operators: /* In a program without marks, they are its functions again. */
        return !selection->fits || !profile_has_rows(profile, VIEW_functions) || has_phases(profile);
    case VIEW_serving:
        return profile->kind != RUN_OF_MEMORY;
    case VIEW_run:
        return run_has_times(profile->tables->of[view]);
    default:
        return view_get(view)->brief_rows > 0;
    }
}

/* Returns whether it added the table. */
static bool add(Selection *selection, ViewId view)
{
    bool is_new = !(selection->tried >> view & 1);
    selection->tried |= UINT64_C(1) << view;
    if (!is_new || !adds_something(selection, view))
        return false;
    Table **place = selection->listed + selection->count++ - selection->closing;
    memmove(place + 1, place, selection->closing * sizeof *place);
    *place = selection->profile->tables->of[view];
    return true;
}

static void add_if_room(Selection *selection, ViewId view)
{
    if (!add(selection, view) || !selection->fits || count_lines(selection) <= BRIEF_MOST_LINES)
        return;
    Table **place = selection->listed + --selection->count - selection->closing;
    memmove(place, place + 1, selection->closing * sizeof *place);
}

static bool differs_by_rank(const Table *run, int column)
{
    for (size_t row = 1; row < run->row_count; row++)
        if (table_row(run, row)[column].integer != table_row(run, 0)[column].integer)
            return true;
    return false;
}

/* The opening has the steps' times. If the ranks have the rest in common, one row says it. */
static void trim_run(Table *run, bool serves)
{
    bool differs = false;
    for (int i = run->key_count; i < run->column_count; i++) {
        Column *column = &run->columns[i];
        bool is_shown = column->show == SHOW_ALWAYS || column->show == SHOW_IF_NONZERO;
        if (column->show == SHOW_IF_ROOM ||
            (is_shown && column->kind == CELL_TIME && (run->row_count > 1 || serves)))
            column->show = SHOW_IN_DATA;
        else if (is_shown)
            differs |= differs_by_rank(run, i);
    }
    if (!differs && run->row_count > 1) {
        run->columns[table_column(run, "rank")].show = SHOW_IN_DATA;
        table_arrange(run, (uint32_t[]){0}, 1);
    }
}

/* The speed of a run that has failed can wait. */
static void drop_savings(Table *findings)
{
    ARRAY(uint32_t) kept = {0};
    for (size_t row = 0; row < findings->row_count; row++)
        if (table_cell(findings, row, "saving_ns").integer == UNKNOWN)
            *array_push(&kept) = row;
    if (kept.count > 0) {
        findings->title = "Findings";
        findings->rows_cut += findings->row_count - kept.count;
        table_arrange(findings, kept.items, kept.count);
    }
    array_free(&kept);
}

void brief_trim(const RunProfile *profile)
{
    trim_run(profile->tables->of[VIEW_run], profile_has_rows(profile, VIEW_serving));
    if ((profile->kind == RUN_OF_MEMORY || profile->kind == RUN_STUCK) &&
        profile_has_rows(profile, VIEW_findings))
        drop_savings(profile->tables->of[VIEW_findings]);
}

static void cut_findings(const Selection *selection, Table *findings)
{
    for (; findings->row_count > 1; findings->row_count--, findings->rows_cut++) {
        size_t last = findings->row_count - 1;
        if (!(table_cell(findings, last, "share").real < LEAST_SHOWN_SHARE) &&
            (table_cell(findings, last, "urgent").integer > 0 ||
             count_lines(selection) <= MOST_LINES_OF_ANSWER))
            return;
    }
}

size_t brief_select(const RunProfile *profile, const RenderOptions *options, bool fits,
                    Table *listed[VIEW_COUNT])
{
    Selection selection = {profile, options, listed, .fits = fits};
    for (const ViewId *view = CLOSING; *view != VIEW_COUNT; view++)
        add(&selection, *view);
    selection.closing = selection.count;
    for (const ViewId *view = ANSWER; *view != VIEW_COUNT; view++)
        add(&selection, *view);
    if (profile->first_finding) {
        if (fits)
            cut_findings(&selection, profile->tables->of[VIEW_findings]);
        ViewId evidence = finding_evidence_table(profile->first_finding, profile->tables->of);
        if (evidence != VIEW_COUNT)
            add_if_room(&selection, evidence);
    }
    for (const ViewId *view = SUITED[profile->kind]; *view != VIEW_COUNT; view++)
        add_if_room(&selection, *view);
    for (ViewId view = 0; !fits && run_has_times(profile->tables->of[VIEW_run]) && view < VIEW_COUNT; view++)
        add(&selection, view);
    return selection.count;
}
