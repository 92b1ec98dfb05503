#include "analysis/tally.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void tally_use_ids(Tally *tally, TallyKeys *keys, size_t id_limit)
{
    tally->keys = keys;
    if (id_limit > 0 && (tally->splits & ~BY(RANK)) == 0)
        tally->cell_by_id = memory_zeroed(id_limit, sizeof *tally->cell_by_id);
}

static void name_key(const Model *model, uint64_t id, Cell keys[])
{
    keys[0].text = model_name(model, id);
}

void tally_use_names(Tally *tally)
{
    size_t limit = names_limit(&tally->model->trace->names);
    if (tally->slice.count == 0)
        tally->slice.count = limit;
    tally_use_ids(tally, name_key, limit);
}

void tally_release(Tally *tally)
{
    free(tally->cell_by_id);
    names_free(&tally->seen);
    array_free(&tally->row_by_seen);
}

Where where_on_host(const Model *model, uint32_t host_event)
{
    const HostEvent *event = &model->trace->host.items[host_event];
    Where where = NOWHERE;
    where.thread = event->thread;
    where.step = model->host[host_event].step;
    if (event->detail != NONE && model->trace->details.items[event->detail].shape != NO_NAME)
        where.shape = model->trace->details.items[event->detail].shape;
    return where;
}

Where where_on_device(const Model *model, uint32_t device_event)
{
    const DeviceEvent *event = &model->trace->device.items[device_event];
    const DeviceNode *node = &model->device[device_event];
    Where where = NOWHERE;
    where.stream = event->stream;
    where.step = node->step;
    if (node->launch != NONE)
        where.thread = model->trace->host.items[node->launch].thread;
    if (event->type == EVENT_KERNEL)
        where.launch_shape = event->launch_shape;
    return where;
}

const char *dimensions_text(char text[DIMENSIONS_BYTES], const int32_t sizes[3])
{
    snprintf(text, DIMENSIONS_BYTES, "%dx%dx%d", sizes[0], sizes[1], sizes[2]);
    return sizes[0] < 0 ? NULL : text;
}

/* The caller frees the result. */
static char *shape_text(const Trace *trace, Where where)
{
    if (where.shape != NONE)
        return memory_format("%s", names_text(&trace->names, where.shape));
    if (where.launch_shape == NONE)
        return NULL;
    const LaunchShape *shape = &trace->launch_shapes.items[where.launch_shape];
    char grid[DIMENSIONS_BYTES];
    char block[DIMENSIONS_BYTES];
    if (!dimensions_text(grid, shape->grid) || !dimensions_text(block, shape->block))
        return NULL;
    return memory_format("<<<%s, %s>>>", grid, block);
}

Cell *tally_find_keys(Tally *tally, const Cell keys[], int key_count, Where where)
{
    assert(tally->first_column + key_count == tally->table->key_count);
    const Model *model = tally->model;
    const Trace *trace = model->trace;
    char *shape = tally->splits & BY(SHAPE) ? shape_text(trace, where) : NULL;
    const Cell splits[SPLIT_COUNT] = {
        [SPLIT_RANK].integer = trace->rank,
        [SPLIT_THREAD].integer = where.thread == NONE ? UNKNOWN : trace->threads.items[where.thread].id,
        [SPLIT_DEVICE].integer = where.stream == NONE ? UNKNOWN : trace->streams.items[where.stream].device,
        [SPLIT_STREAM].integer = where.stream == NONE ? UNKNOWN : trace->streams.items[where.stream].id,
        [SPLIT_STEP].integer = where.step == NONE ? UNKNOWN : model->steps.items[where.step].number,
        [SPLIT_SHAPE].text = shape,
    };
    Cell all_keys[MOST_COLUMNS];
    int count = 0;
    for (int split = 0; split < SPLIT_COUNT; split++) {
        if (!(tally->splits & 1U << split))
            continue;
        if (split == SPLIT_STEP)
            all_keys[count++].integer = where.step == NONE ? UNKNOWN : model->steps.items[where.step].round;
        all_keys[count++] = splits[split];
    }
    memcpy(all_keys + count, keys, key_count * sizeof *keys);
    size_t row = table_find_or_add_keys(tally->table, all_keys, tally->table->key_count);
    free(shape);
    return tally_row(tally, row);
}

static size_t find_row(Tally *tally, uint64_t id, Where where)
{
    Cell keys[MOST_COLUMNS];
    tally->keys(tally->model, id, keys);
    return tally_index_of(tally,
                          tally_find_keys(tally, keys, tally->table->key_count - tally->first_column, where));
}

Cell *tally_at(Tally *tally, uint64_t id, Where where)
{
    if (tally_is_cached(tally, id))
        return tally_cached_row(tally, id);
    if (tally->cell_by_id) {
        Cell *row = tally_row(tally, find_row(tally, id, where));
        size_t cell = row - tally->table->cells.items;
        tally->cell_by_id[id] = cell < UINT32_MAX ? cell + 1 : 0;
        return row;
    }
    const uint32_t cache_key[] = {
        id,
        id >> 32,
        tally->splits & BY(THREAD) ? where.thread : NONE,
        tally->splits & (BY(DEVICE) | BY(STREAM)) ? where.stream : NONE,
        tally->splits & BY(STEP) ? where.step : NONE,
        tally->splits & BY(SHAPE) ? where.shape : NONE,
        tally->splits & BY(SHAPE) ? where.launch_shape : NONE,
    };
    size_t seen = names_intern(&tally->seen, (const char *)cache_key, sizeof cache_key) - 1;
    if (seen == tally->row_by_seen.count)
        *array_push(&tally->row_by_seen) = find_row(tally, id, where);
    return tally_row(tally, tally->row_by_seen.items[seen]);
}

Cell *tally_find_host(Tally *tally, uint64_t id, uint32_t host_event)
{
    return tally_at(tally, id, where_on_host(tally->model, host_event));
}

Cell *tally_find_device(Tally *tally, uint64_t id, uint32_t device_event)
{
    return tally_at(tally, id, where_on_device(tally->model, device_event));
}

Cell share_of(Cell part_ns, int64_t whole_ns)
{
    return (Cell){.real =
                      part_ns.integer == UNKNOWN || whole_ns <= 0 ? NAN : (double)part_ns.integer / whole_ns};
}
