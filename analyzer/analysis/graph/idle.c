/* Each device's idle time: by cause in the idle view, and by operator and source line in the idle_blame view.
 */
#include "analysis/graph/idle.h"
#include "analysis/graph/idle_causes.h"
#include "analysis/graph/path.h"
#include "analysis/rank_analysis.h"
#include "analysis/tally.h"
#include "base/text.h"

#include <stdlib.h>

enum {
    RANK,
    DEVICE,
    CAUSE,
    KEY_COUNT
};
enum {
    IDLE = KEY_COUNT,
    SHARE,
    BLAME,
    BLAMED,
    DEVICE_IDLE
};
enum {
    NAME = KEY_COUNT,
    SOURCE,
    NAMED_IDLE
};

#define KEY_COLUMNS                                                                                          \
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},                                                      \
    [DEVICE] = {"device", CELL_ID, MERGE_KEY, SHOW_ALWAYS},                                                  \
    [CAUSE] = {"cause", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS}

static const Column cause_columns[] = {
    KEY_COLUMNS,
    [IDLE] = {"idle_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [SHARE] = {"share", CELL_SHARE, MERGE_DERIVED, SHOW_ALWAYS},
    [BLAME] = {"most_blamed", CELL_NAME, MERGE_FIRST, SHOW_ALWAYS},
    [BLAMED] = {"blamed_ns", CELL_TIME, MERGE_FIRST, SHOW_IF_ROOM},
    [DEVICE_IDLE] = {"device_idle_ns", CELL_TIME, MERGE_SUM, SHOW_NEVER},
};

static const Column blame_columns[] = {
    KEY_COLUMNS,
    [NAME] = {"name", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [SOURCE] = {"source", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [NAMED_IDLE] = {"idle_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
};

static bool blames_host(const Blame *blame)
{
    return blame->cause != IDLE_STREAM_WAIT && blame->cause != IDLE_UNKNOWN;
}

static Cell *row_of(Tally *tally, const Blame *blame)
{
    const Model *model = tally->model;
    Cell keys[] = {
        [RANK].integer = model->trace->rank,
        [DEVICE].integer = blame->device,
        [CAUSE].text = idle_cause_names[blame->cause],
        [NAME].text = path_label(model, blames_host(blame) ? PART_HOST : PART_WAIT, blame->name),
        [SOURCE].text = model_name_or_null(model, blame->source),
    };
    /* `idle` has only the first three of these keys. */
    return tally_find_keys(tally, keys, tally->table->key_count - tally->first_column, NOWHERE);
}

static void add_up_devices(ViewId id, Table *table)
{
    (void)id;
    for (size_t i = 0; i < table->row_count; i++) {
        Cell *row = table_row(table, i);
        row[DEVICE_IDLE].integer = 0;
        for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
            uint32_t other =
                table_find(table, (Cell[]){row[RANK], row[DEVICE], {.text = idle_cause_names[cause]}});
            if (other != NONE)
                cell_add(&row[DEVICE_IDLE], table_row(table, other)[IDLE].integer);
        }
    }
}

static void collect_causes(Tally *tally, const Model *model)
{
    (void)model;
    ARRAY_FOR_EACH (blame, &rank_idle_blames(tally->analysis)->blames)
        cell_add(&row_of(tally, blame)[IDLE], blame->idle_ns);
    Table *blames = view_collect_from(VIEW_idle_blame, tally->analysis, 0);
    idle_name_most_blamed(tally->table, blames);
    table_free(blames);
    add_up_devices(VIEW_idle, tally->table);
}

static void collect_blames(Tally *tally, const Model *model)
{
    (void)model;
    ARRAY_FOR_EACH (blame, &rank_idle_blames(tally->analysis)->blames)
        cell_add(&row_of(tally, blame)[NAMED_IDLE], blame->idle_ns);
}

void idle_name_most_blamed(Table *idle, const Table *blames)
{
    for (size_t i = 0; i < idle->row_count; i++)
        table_row(idle, i)[BLAMED].integer = UNKNOWN;
    for (size_t i = 0; i < blames->row_count; i++) {
        const Cell *blame = table_row(blames, i);
        Cell *row = table_row(idle, table_find_or_add_keys(idle, blame, KEY_COUNT));
        if (blame[NAMED_IDLE].integer <= row[BLAMED].integer)
            continue;
        const char *name = blame[NAME].text;
        bool is_host =
            blames_host(&(Blame){.cause = cell_choice(blame[CAUSE], idle_cause_names, IDLE_CAUSE_COUNT)});
        char *text = is_host
                         ? blame_text_of(text_equal(name, path_label(NULL, PART_HOST, NO_NAME)) ? NULL : name,
                                         blame[SOURCE].text)
                         : memory_format("%s", name);
        row[BLAME].text = table_text(idle, text);
        row[BLAMED] = blame[NAMED_IDLE];
        free(text);
    }
}

static void derive(Cell row[], const RunTotals *totals)
{
    (void)totals;
    row[SHARE] = share_of(row[IDLE], row[DEVICE_IDLE].integer);
}

const View idle_view = {
    .title = "Idle time by cause",
    VIEW_COLUMNS(cause_columns),
    .order = {"rank", "device", "idle_ns"},
    .gpu_order = {"idle_ns"},
    .needs = NEEDS(idle_blame),
    .finish_stretches = add_up_devices,
    .collect = collect_causes,
    .derive = derive,
};

const View idle_blame_view = {
    .title = "Idle time by operator and line",
    VIEW_COLUMNS(blame_columns),
    .order = {"idle_ns"},
    .gpu_order = {"idle_ns"},
    .collect = collect_blames,
};
