#include "page/memory_curves.h"

#include "analysis/memory/uses.h"
#include "model/allocation_failures.h"
#include "page/json.h"
#include "page/tables.h"
#include "table/order.h"

#include <stdlib.h>

enum {
    MOST_PLACES = 24,
    MOST_OWNERS = 10,
    MOST_OWNER_BYTES = 4000,
    FEWEST_POINTS = 64
};

enum {
    KIND,
    OWNER,
    SOURCE,
    HELD,
    OWNER_COLUMN_COUNT
};

static const Column owner_columns[OWNER_COLUMN_COUNT] = {
    [KIND] = {"kind", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [OWNER] = {"owner", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [SOURCE] = {"source", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [HELD] = {"bytes", CELL_BYTES, MERGE_SUM, SHOW_ALWAYS},
};

static void add_nameless(Table *owners, const char *words, int64_t bytes)
{
    table_merge_row(owners, (Cell[]){[OWNER] = {.text = words}, [HELD] = {.integer = bytes}});
}

/* Returns the owners of what is allocated after the first `event_count` memory events. */
static Table *owners_at(const Model *model, const MemoryUses *uses, NameId place, size_t event_count)
{
    Table *owners = table_new("owners", owner_columns, OWNER_COLUMN_COUNT);
    Holdings holdings = holdings_new(model, uses, place);
    holdings_advance(&holdings, event_count);
    int64_t held = 0;
    for (size_t i = 0; i < uses->list.count; i++) {
        const MemoryUse *use = &uses->list.items[i];
        if (holdings.of_uses[i].allocations <= 0 || use->kind == MEMORY_KIND_UNKNOWN)
            continue;
        table_merge_row(owners, (Cell[]){{.text = memory_kind_names[use->kind]},
                                         {.text = model_name_or_null(model, use->owner)},
                                         {.text = model_name_or_null(model, use->source)},
                                         {.integer = holdings.of_uses[i].bytes}});
        held = value_add(held, holdings.of_uses[i].bytes);
    }
    if (held > 0 && holdings.of_kinds[MEMORY_KIND_UNKNOWN] > 0) {
        add_nameless(owners, "(older than the trace)", holdings.of_kinds[MEMORY_KIND_UNKNOWN]);
        held = value_add(held, holdings.of_kinds[MEMORY_KIND_UNKNOWN]);
    }
    holdings_free(&holdings);
    table_sort(owners, (int[]){HELD}, 1, MOST_OWNERS);
    for (size_t row = 0; row < owners->row_count; row++)
        held -= table_row(owners, row)[HELD].integer;
    if (held > 0)
        add_nameless(owners, "(other owners)", held);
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

static MemoryPoint point_of(const Holdings *holdings, int64_t time_ns)
{
    MemoryPoint point = {.time_ns = time_ns};
    memcpy(point.totals, holdings->totals, sizeof point.totals);
    memcpy(point.of_kinds, holdings->of_kinds, sizeof point.of_kinds);
    return point;
}

/* The memory that is already in use when the span begins gives the curve's first point. */
static MemoryCurve curve_of(const Model *model, const MemoryUses *uses, NameId place, Range span)
{
    MemoryCurve curve = {.failure = {.time_ns = UNKNOWN}};
    Holdings holdings = holdings_new(model, uses, place);
    size_t events_at_peak = 0, first = model_memory_events_until(model, span.start_ns - 1);
    holdings_advance(&holdings, first);
    if (holdings.totals[POOL_ALLOCATED] != UNKNOWN || holdings.totals[POOL_RESERVED] != UNKNOWN)
        add_point(&curve, point_of(&holdings, span.start_ns), first, &events_at_peak);
    for (size_t i = first, end = model_memory_events_until(model, span.end_ns); i < end; i++) {
        const MemoryEvent *event = &model->trace->memory.items[i];
        if (event->place != place)
            continue;
        holdings_advance(&holdings, i + 1);
        add_point(&curve, point_of(&holdings, event->time_ns), i + 1, &events_at_peak);
    }
    holdings_free(&holdings);
    curve.place = memory_format("%s", model_name(model, place));
    curve.on_gpu = trace_place_of(model->trace, place).kind == PLACE_GPU;
    curve.owners = owners_at(model, uses, place, events_at_peak);
    return curve;
}

static void mark_failure(MemoryCurve *curve, const Model *model, const AllocationFailures *failures,
                         NameId place)
{
    ARRAY_FOR_EACH (each, failures) {
        const AllocatorState *state = &model->trace->allocator_states.items[each->last];
        if (state->place == place)
            curve->failure = (FailureMark){state->time_ns, state->requested_bytes};
    }
}

MemoryCurves memory_curves_make(RankAnalysis *analysis, Range span, size_t most_points)
{
    const Model *model = analysis->model;
    /* A snapshot has no events but these. */
    if (model->whole_run && model->trace->memory.count > 0)
        span.end_ns =
            value_max(span.end_ns, model->trace->memory.items[model->trace->memory.count - 1].time_ns);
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
    AllocationFailures failures = allocation_failures_find(model);
    for (size_t i = 0; i < count; i++) {
        MemoryCurve *curve = array_push(&curves.list);
        *curve = curve_of(model, rank_memory_uses(analysis), places[i], span);
        mark_failure(curve, model, &failures, places[i]);
        downsample(curve, most_points / count);
    }
    array_free(&failures);
    return curves;
}

/* The kinds follow the pools. Those at the end that hold nothing are left out. */
static void write_point(FILE *out, const MemoryPoint *point, Range span)
{
    fputc('[', out);
    json_put_integer(out, point->time_ns - span.start_ns);
    for (int pool = 0; pool < POOL_COUNT; pool++) {
        fputc(',', out);
        json_put_integer(out, point->totals[pool]);
    }
    int end = MEMORY_KIND_COUNT;
    while (end > MEMORY_PARAMETERS && point->of_kinds[end - 1] == 0)
        end--;
    for (int kind = MEMORY_PARAMETERS; kind < end; kind++) {
        fputc(',', out);
        json_put_integer(out, point->of_kinds[kind]);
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
        if (curve->failure.time_ns != UNKNOWN) {
            fputs(",\"failure\":{\"time\":", out);
            json_put_integer(out, curve->failure.time_ns - curves->span.start_ns);
            fputs(",\"bytes\":", out);
            json_put_integer(out, curve->failure.requested_bytes);
            fputc('}', out);
        }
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
