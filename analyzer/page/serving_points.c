#include "page/serving_points.h"

#include "model/events.h"
#include "model/serving_labels.h"
#include "page/json.h"

#include <stdlib.h>

enum {
    MOST_POINTS_OF_A_KIND = 3000
};

typedef struct {
    StepKind kind;
    int64_t start_ns, latency_ns;
    size_t row;
} ServingPoint;

typedef ARRAY(ServingPoint) ServingPoints;

static int by_kind_and_start(const void *left, const void *right)
{
    const ServingPoint *a = left, *b = right;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : value_order(&a->start_ns, &b->start_ns);
}

static ServingPoints list_points(const Table *steps)
{
    ServingPoints points = {0};
    int kind = table_column(steps, "kind"), start = table_column(steps, "start"),
        latency = table_column(steps, "latency_ns");
    for (size_t i = 0; i < steps->row_count; i++) {
        const Cell *row = table_row(steps, i);
        ServingPoint point = {cell_choice(row[kind], step_kind_names, STEP_KIND_COUNT), row[start].integer,
                              row[latency].integer, i};
        if (point.kind < STEP_KIND_COUNT && point.latency_ns > 0 && point.start_ns > -TIME_LIMIT_NS &&
            point.start_ns < TIME_LIMIT_NS)
            *array_push(&points) = point;
    }
    if (points.count > 0)
        qsort(points.items, points.count, sizeof *points.items, by_kind_and_start);
    return points;
}

/* Returns the first point after those of its kind. */
static size_t thin_kind(const ServingPoints *all, size_t first, ServingPoints *kept)
{
    size_t end = first;
    while (end < all->count && all->items[end].kind == all->items[first].kind)
        end++;
    size_t per_group =
        end - first <= MOST_POINTS_OF_A_KIND ? 1 : 2 * (end - first) / MOST_POINTS_OF_A_KIND + 1;
    for (size_t group = first; group < end; group += per_group) {
        const ServingPoint *fastest = &all->items[group], *slowest = fastest;
        for (size_t i = group; i < end && i < group + per_group; i++) {
            fastest = all->items[i].latency_ns < fastest->latency_ns ? &all->items[i] : fastest;
            slowest = all->items[i].latency_ns > slowest->latency_ns ? &all->items[i] : slowest;
        }
        *array_push(kept) = *fastest;
        if (slowest != fastest)
            *array_push(kept) = *slowest;
    }
    return end;
}

/* Writes [kind, time since the first step, latency, rank, step, requests, tokens]. */
static void write_point(FILE *out, const Table *steps, const ServingPoint *point, int64_t first_ns)
{
    const int64_t numbers[] = {point->start_ns - first_ns,
                               point->latency_ns,
                               table_cell(steps, point->row, "rank").integer,
                               table_cell(steps, point->row, "step").integer,
                               table_cell(steps, point->row, "requests").integer,
                               table_cell(steps, point->row, "tokens").integer};
    fputc('[', out);
    json_put_text(out, step_kind_names[point->kind]);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        fputc(',', out);
        json_put_integer(out, numbers[i]);
    }
    fputc(']', out);
}

void serving_points_write(FILE *out, const Table *steps)
{
    ServingPoints all = steps ? list_points(steps) : (ServingPoints){0}, kept = {0};
    int64_t first_ns = INT64_MAX;
    ARRAY_FOR_EACH (point, &all)
        first_ns = value_min(first_ns, point->start_ns);
    for (size_t first = 0; first < all.count;)
        first = thin_kind(&all, first, &kept);
    fprintf(out, "{\"steps\":%zu,\"points\":[", all.count);
    for (size_t i = 0; i < kept.count; i++) {
        json_put_comma(out, i);
        write_point(out, steps, &kept.items[i], first_ns);
    }
    fputs("]}", out);
    array_free(&all);
    array_free(&kept);
}
