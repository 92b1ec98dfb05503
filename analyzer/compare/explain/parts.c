#include "compare/explain/parts.h"

#include "compare/refusals.h"

#include <math.h>
#include <stdlib.h>

static NameId text_id(ComparedParts *parts, const char *text)
{
    return text ? names_add(&parts->texts, text) : NO_NAME;
}

static uint32_t place_at(ComparedParts *parts, PartAddress at)
{
    uint32_t *place = id_map_at(&parts->places, (uint64_t)at.phase << 32 | at.scope, at.operator_name);
    if (*place == NONE) {
        *place = parts->counters.count;
        *array_push(&parts->counters) = NONE;
    }
    return *place;
}

ComparedPart *parts_at(ComparedParts *parts, StepPartKind kind, const char *const texts[4])
{
    char *as_cuda = texts[3] && kind < STEP_PART_KERNEL ? calls_spelled_as_cuda(texts[3]) : NULL;
    PartAddress at = {text_id(parts, texts[0]), text_id(parts, texts[1]), text_id(parts, texts[2]),
                      text_id(parts, as_cuda ? as_cuda : texts[3]), CATEGORY_OTHER};
    free(as_cuda);
    uint32_t place = place_at(parts, at);
    uint32_t *index = id_map_at(&parts->index, (uint64_t)place << 8 | kind, at.name);
    if (*index == NONE) {
        *index = parts->list.count;
        *array_push(&parts->list) = (ComparedPart){.at = at, .kind = kind, .place = place, .cause = NONE};
        if (kind == STEP_PART_HOST && at.operator_name != NO_NAME && at.name == NO_NAME)
            parts->counters.items[place] = *index;
    }
    return &parts->list.items[*index];
}

/* Sizes are summed over the calls here, and divided by their number once all runs are added. */
static void add_row(ComparedParts *parts, const Cell row[], int warmup, Side side, double weight)
{
    StepPartKind kind = cell_choice(row[STEP_PART_KIND], step_part_kind_names, STEP_PART_KIND_COUNT);
    if (kind == STEP_PART_KIND_COUNT || (breakdown_figure(row, warmup, FIGURE_OWN_NS) == 0 &&
                                         breakdown_figure(row, warmup, FIGURE_CALLS) == 0))
        return;
    ComparedPart *part = parts_at(parts, kind,
                                  (const char *[]){row[STEP_PART_PHASE].text, row[STEP_PART_SCOPE].text,
                                                   row[STEP_PART_OPERATOR].text, row[STEP_PART_NAME].text});
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        part->figures[side][figure] += weight * breakdown_figure(row, warmup, figure);
    part->sizes[side] += weight * breakdown_figure(row, warmup, FIGURE_CALLS) *
                         (double)value_max(row[BREAKDOWN_SIZE].integer, 0);
    part->shapes[side] = row[BREAKDOWN_SHAPE].text;
    part->source = row[BREAKDOWN_SOURCE].text ? row[BREAKDOWN_SOURCE].text : part->source;
    part->at.category =
        cell_choice(row[BREAKDOWN_CATEGORY], work_category_names, WORK_CATEGORY_COUNT) % WORK_CATEGORY_COUNT;
}

bool parts_from_breakdowns(ComparedParts *parts, const Comparison *comparison)
{
    for (int side = 0; side < SIDE_COUNT; side++)
        ARRAY_FOR_EACH (run, &comparison->runs[side])
            if (!run->breakdown || run->lacks_metric[METRIC_model_host_code_ns])
                return false;
    for (int side = 0; side < SIDE_COUNT; side++) {
        ARRAY_FOR_EACH (run, &comparison->runs[side]) {
            bool has_steps = run_steps(run) > 0;
            for (size_t i = 0; i < run->breakdown->row_count; i++)
                if (table_row(run->breakdown, i)[BREAKDOWN_PER_STEP].integer == has_steps)
                    add_row(parts, table_row(run->breakdown, i), warmup_index(run->warmup), side,
                            1.0 / comparison->runs[side].count);
        }
        ARRAY_FOR_EACH (part, &parts->list)
            part->sizes[side] = part->figures[side][FIGURE_CALLS] > 0
                                    ? part->sizes[side] / part->figures[side][FIGURE_CALLS]
                                    : 0;
    }
    return true;
}

void parts_free(ComparedParts *parts)
{
    names_free(&parts->texts);
    array_free(&parts->list);
    array_free(&parts->counters);
    id_map_free(&parts->places);
    id_map_free(&parts->index);
}

/* A call that happens only now and then, such as a checkpoint's, changes the mean a little when the runs
 * differ in length. */
int part_trend(const ComparedPart *part)
{
    double rise = part_rise(part, FIGURE_CALLS);
    if (fabs(rise) <= 0.01 * fabs(part->figures[BASELINE][FIGURE_CALLS]))
        return 0;
    return rise > 0 ? 1 : -1;
}

const ComparedPart *part_counter(const ComparedParts *parts, const ComparedPart *part)
{
    uint32_t counter = parts->counters.items[part->place];
    return counter == NONE ? NULL : &parts->list.items[counter];
}
