/* A Tally is the table that a view is filling, with a fast way to find the row that an event counts in.
 *
 * The view identifies its rows by integer ids of its own choice, such as a kernel's NameId. The tally turns
 * an id into key cells, adds the keys that --by asks for, finds the row, and caches the answer. It returns a
 * pointer to the view's own first column, so the view need not know about --by. The pointer is valid until
 * the next row is asked for.
 *
 * Example: with `--by step`, tally_device(tally, kernel->name, index) finds the row ("step" 3, "name"
 * "gemm"), and returns a pointer to its cell "gemm". */
#pragma once

#include "analysis/view.h"

/* Where an event happened, for --by. Each field is an index into the trace or the model, or NONE. */
typedef struct {
    uint32_t thread, stream, step, shape, launch_shape;
} Where;

#define NOWHERE ((Where){NONE, NONE, NONE, NONE, NONE})

/* Fills the view's own key columns for an id. */
typedef void TallyKeys(const Model *model, uint64_t id, Cell keys[]);

struct Tally {
    RankAnalysis *analysis;
    const Model *model;
    /* NULL in a report. For `diff` and `gate` it has an item for each host event (work.h), and the view must
     * also fill its MERGE_COMPARED columns. */
    const struct HostWork *work;
    Table *table;
    unsigned splits;
    int first_column;
    NameSlice slice; /* the names to count; an empty slice means all names */

    TallyKeys *keys;
    uint32_t *cell_by_id; /* the cache when ids are small and only the rank splits rows: the row's first cell
                             + 1, or 0 */
    Names seen; /* the cache otherwise: each id and Where that was seen, with its row in row_by_seen */
    ARRAY(uint32_t) row_by_seen;
};

/* Tells the tally how to turn ids into keys. `id_limit` is above every id, or 0 if the ids are not small. */
void tally_use_ids(Tally *tally, TallyKeys *keys, size_t id_limit);

/* Tells the tally that the ids are NameIds, and that the name is the view's only key. */
void tally_use_names(Tally *tally);
void tally_release(Tally *tally);

Cell *tally_at(Tally *tally, uint64_t id, Where where);

/* Finds a row by its keys, with no cache. It suits a view that has few rows. */
Cell *tally_find_keys(Tally *tally, const Cell keys[], int key_count, Where where);

/* Calls tally_find_keys() with an array that holds all of the view's own keys. Passing a pointer is a
 * compile error. */
#define tally_keyed(tally, where, ...) tally_find_keys(tally, __VA_ARGS__, COUNT_OF((__VA_ARGS__)), where)

Where where_on_host(const Model *model, uint32_t host_event);
Where where_on_device(const Model *model, uint32_t device_event);

static inline Cell *tally_row(const Tally *tally, size_t row)
{
    return table_row(tally->table, row) + tally->first_column;
}

static inline size_t tally_index_of(const Tally *tally, const Cell *row)
{
    return (row - tally->table->cells.items) / tally->table->column_count;
}

/* Whether the name is in the slice that is being collected; see top_rows.c. */
static inline bool tally_in_slice(const Tally *tally, NameId name)
{
    return name - tally->slice.first < tally->slice.count;
}

/* Whether the id's row is in the cache `cell_by_id`. If it is, tally_cached_row() returns it. */
static inline bool tally_is_cached(const Tally *tally, uint64_t id)
{
    return __builtin_expect(tally->cell_by_id && tally->cell_by_id[id], 1);
}

static inline Cell *tally_cached_row(const Tally *tally, uint64_t id)
{
    return tally->table->cells.items + tally->cell_by_id[id] - 1;
}

Cell *tally_find_host(Tally *tally, uint64_t id, uint32_t host_event);
Cell *tally_find_device(Tally *tally, uint64_t id, uint32_t device_event);

/* These two return the row for an id. The event supplies the thread, stream, step and shape for --by. */
static inline Cell *tally_host(Tally *tally, uint64_t id, uint32_t host_event)
{
    return tally_is_cached(tally, id) ? tally_cached_row(tally, id) : tally_find_host(tally, id, host_event);
}

static inline Cell *tally_device(Tally *tally, uint64_t id, uint32_t device_event)
{
    return tally_is_cached(tally, id) ? tally_cached_row(tally, id)
                                      : tally_find_device(tally, id, device_event);
}

/* The cell is unknown for NO_NAME. */
static inline Cell tally_name_cell(const Tally *tally, NameId name)
{
    return (Cell){.text = table_text(tally->table, model_name_or_null(tally->model, name))};
}

/* Adds device time. If the recording took no device times, the cell becomes unknown and not 0. */
static inline void tally_add_device_time(const Tally *tally, Cell *cell, int64_t time_ns)
{
    cell->integer = tally->model->device_timed ? value_add(cell->integer, time_ns) : UNKNOWN;
}

/* Whether a union of times needs the event of this node. One that another stretch counts moves only the
 * union's end, and with --by step it is not in any row of this one. */
#define tally_unites(tally, node)                                                                            \
    ((tally)->splits & BY(STEP) && (node)->step != NONE ? model_counts((tally)->model, node)                 \
                                                        : model_chooses((tally)->model, node))

/* Whether work in this step counts towards a share. Work outside the steps does not, unless there are no
 * steps. */
static inline bool counts_in_share(const Model *model, uint32_t step)
{
    return step != NONE || model->steps.count == 0;
}

Cell share_of(Cell part_ns, int64_t whole_ns);

/* Writes a grid or block as "128x1x1", and returns NULL if the sizes are not known. */
enum {
    DIMENSIONS_BYTES = 40
};
const char *dimensions_text(char text[DIMENSIONS_BYTES], const int32_t sizes[3]);
