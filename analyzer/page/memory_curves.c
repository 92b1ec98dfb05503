#include "page/memory_curves.h"

#include "page/json.h"
#include "page/tables.h"
#include "table/order.h"

#include <stdlib.h>

enum {
    MOST_PLACES = 24,
    MOST_OWNERS = 10,
    MOST_OWNER_BYTES = 2000,
    FEWEST_POINTS = 64
};

enum {
    OWNER,
    HELD,
    ALLOCATIONS,
    OWNER_COLUMN_COUNT
};

static const Column owner_columns[OWNER_COLUMN_COUNT] = {
    [OWNER] = {"owner", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [HELD] = {"bytes", CELL_BYTES, MERGE_SUM, SHOW_ALWAYS},
    [ALLOCATIONS] = {"allocations", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
};

/* Names the owner as the memory table does. */
static const char *owner_name(const Model *model, const MemoryNode *node)
{
    uint32_t owner = node->host_event == NONE ? NONE : model->host[node->host_event].owner;
    if (owner == NONE)
        return NULL;
    const HostEvent *event = &model->trace->host.items[owner];
    return event->type == EVENT_STEP ? event_type_name(EVENT_STEP) : model_name(model, event->name);
}

/* Returns the owners of what is allocated after the first `event_count` memory events. It scans backwards: an
 * address is in use if its last event is an allocation. */
static Table *owners_at(const Model *model, NameId place, size_t event_count)
{
    const Trace *trace = model->trace;
    Table *owners = table_new("owners", owner_columns, OWNER_COLUMN_COUNT);
    IdMap seen = {0};
    for (size_t i = event_count; i-- > 0;) {
        const MemoryEvent *event = &trace->memory.items[i];
        if (event->place != place || event->address == 0 || !(model->memory[i].pools & 1U << POOL_ALLOCATED))
            continue;
        uint32_t *last = id_map_at(&seen, trace->threads.items[event->thread].process, event->address);
        if (*last == NONE && event->bytes > 0)
            table_merge_row(owners, (Cell[]){{.text = owner_name(model, &model->memory[i])},
                                             {.integer = event->bytes},
                                             {.integer = 1}});
        *last = 0;
    }
    id_map_free(&seen);
    int64_t held = 0;
    for (size_t row = 0; row < owners->row_count; row++)
        held = value_add(held, table_row(owners, row)[HELD].integer);
    table_sort(owners, (int[]){HELD}, 1, MOST_OWNERS);
    for (size_t row = 0; row < owners->row_count; row++)
        held -= table_row(owners, row)[HELD].integer;
    if (held > 0)
        table_merge_row(owners,
                        (Cell[]){{.text = "(other owners)"}, {.integer = held}, {.integer = UNKNOWN}});
    return owners;
}

static bool is_higher(const MemoryPoint *a, const MemoryPoint *b)
{
    if (a->totals[POOL_ALLOCATED] != b->totals[POOL_ALLOCATED])
        return a->totals[POOL_ALLOCATED] > b->totals[POOL_ALLOCATED];
    return a->totals[POOL_ALLOCATED] == UNKNOWN && a->totals[POOL_RESERVED] > b->totals[POOL_RESERVED];
}

/* Keeps the lowest, the highest and the last of each group of neighbouring points, so that no peak is lost.
 */
static void downsample(MemoryCurve *curve, size_t most_points)
{
    size_t count = curve->points.count, most = value_max(most_points, FEWEST_POINTS);
    if (count <= most)
        return;
    const MemoryPoint *points = curve->points.items;
    __typeof__(curve->points) kept = {0};
    size_t run_length = (count * 3 + most - 1) / most;
    for (size_t first = 0; first < count; first += run_length) {
        size_t last = value_min(first + run_length, count) - 1, lowest = first, highest = first;
        for (size_t i = first; i <= last; i++) {
            lowest = is_higher(&points[lowest], &points[i]) ? i : lowest;
            highest = is_higher(&points[i], &points[highest]) ? i : highest;
        }
        for (size_t i = first; i <= last; i++)
            if (i == 0 || i == lowest || i == highest || i == last)
                *array_push(&kept) = points[i];
    }
    array_free(&curve->points);
    curve->points = kept;
    curve->is_downsampled = true;
}

static void add_point(MemoryCurve *curve, MemoryPoint point, size_t event_count, size_t *events_at_peak)
{
    if (curve->points.count == 0 || is_higher(&point, &curve->peak)) {
        curve->peak = point;
        *events_at_peak = event_count;
    }
    *array_push(&curve->points) = point;
}

/* The memory that is already in use when the span begins gives the curve's first point. */
static MemoryCurve curve_of(const Model *model, NameId place, Range span)
{
    MemoryCurve curve = {0};
    MemoryPoint point = {span.start_ns, {UNKNOWN, UNKNOWN}};
    size_t events_at_peak = 0, held_before = 0;
    for (size_t i = 0; i < model->trace->memory.count; i++) {
        const MemoryEvent *event = &model->trace->memory.items[i];
        if (event->time_ns > span.end_ns)
            break;
        if (event->place != place)
            continue;
        if (event->time_ns >= span.start_ns && held_before > 0 && curve.points.count == 0)
            add_point(&curve, point, held_before, &events_at_peak);
        for (int pool = 0; pool < POOL_COUNT; pool++)
            if (event->totals[pool] != UNKNOWN)
                point.totals[pool] = event->totals[pool];
        point.time_ns = value_max(event->time_ns, span.start_ns);
        if (event->time_ns >= span.start_ns)
            add_point(&curve, point, i + 1, &events_at_peak);
        else
            held_before = i + 1;
    }
    if (held_before > 0 && curve.points.count == 0)
        add_point(&curve, point, held_before, &events_at_peak);
    curve.place = memory_format("%s", model_name(model, place));
    curve.on_gpu = trace_place_of(model->trace, place).kind == PLACE_GPU;
    curve.owners = owners_at(model, place, events_at_peak);
    return curve;
}

MemoryCurves memory_curves_make(const Model *model, Range span, size_t most_points)
{
    NameId places[MOST_PLACES];
    size_t count = 0;
    ARRAY_FOR_EACH (event, &model->trace->memory) {
        size_t known = 0;
        while (known < count && places[known] != event->place)
            known++;
        if (known == count && count < MOST_PLACES && event->time_ns <= span.end_ns)
            places[count++] = event->place;
    }
    MemoryCurves curves = {.span = span};
    for (size_t i = 0; i < count; i++) {
        MemoryCurve *curve = array_push(&curves.list);
        *curve = curve_of(model, places[i], span);
        downsample(curve, most_points / count);
    }
    return curves;
}

static void write_point(FILE *out, const MemoryPoint *point, Range span)
{
    fputc('[', out);
    json_put_integer(out, point->time_ns - span.start_ns);
    for (int pool = 0; pool < POOL_COUNT; pool++) {
        fputc(',', out);
        json_put_integer(out, point->totals[pool]);
    }
    fputc(']', out);
}

void memory_curves_write(FILE *out, MemoryCurves *curves, size_t most_points)
{
    fputc('[', out);
    ARRAY_FOR_EACH (curve, &curves->list) {
        downsample(curve, most_points / curves->list.count);
        json_put_comma(out, curve - curves->list.items);
        fputs("\n{\"place\":", out);
        json_put_text(out, curve->place);
        fprintf(out, ",\"onGpu\":%s", curve->on_gpu ? "true" : "false");
        fprintf(out, ",\"isDownsampled\":%s,\"length\":", curve->is_downsampled ? "true" : "false");
        json_put_integer(out, curves->span.end_ns - curves->span.start_ns);
        fputs(",\"peak\":", out);
        write_point(out, &curve->peak, curves->span);
        fputs(",\"points\":[", out);
        ARRAY_FOR_EACH (point, &curve->points) {
            json_put_comma(out, point - curve->points.items);
            write_point(out, point, curves->span);
        }
        fputs("],\"tables\":", out);
        page_tables_write(out, &curve->owners, 1, MOST_OWNER_BYTES);
        fputc('}', out);
    }
    fputc(']', out);
}

void memory_curves_free(MemoryCurves *curves)
{
    ARRAY_FOR_EACH (curve, &curves->list) {
        free(curve->place);
        array_free(&curve->points);
        table_free(curve->owners);
    }
    array_free(&curves->list);
}
