#include "analysis/stacks/line_profile.h"

#include <stdlib.h>

enum {
    MAJOR_DIVISOR = 5,
    MOST_LEVELS = 256
};

void line_profile_free(LineProfile *profile)
{
    array_free(&profile->stacks);
    id_map_free(&profile->index);
}

void line_profile_add(LineProfile *profile, uint32_t call_site, NameId leaf, double time_ns)
{
    if (call_site == NONE)
        return;
    uint32_t *index = id_map_at(&profile->index, call_site, leaf);
    if (*index >= profile->stacks.count) {
        *index = profile->stacks.count;
        *array_push(&profile->stacks) = (StackTime){call_site, leaf, 0};
    }
    profile->stacks.items[*index].time_ns += time_ns;
}

void line_profile_add_times(LineProfile *profile, const StackTimeline *timeline, uint32_t team,
                            const RangeSet *times, double weight)
{
    ARRAY_FOR_EACH (range, times) {
        for (int64_t from_ns = range->start_ns, until_ns; from_ns < range->end_ns; from_ns = until_ns) {
            until_ns = range->end_ns;
            const StackSpan *span = stack_timeline_at(timeline, team, from_ns, &until_ns);
            if (span)
                line_profile_add(profile, span->call_site, span->leaf, weight * (double)(until_ns - from_ns));
        }
    }
}

/* Returns each call site's time with its callees, up to the next frame of the user's. The caller frees it. */
static double *times_beneath(const LineProfile *profile)
{
    const StackTables *tables = &profile->model->trace->stacks;
    double *times_ns = memory_zeroed(tables->call_sites.count, sizeof *times_ns);
    ARRAY_FOR_EACH (stack, &profile->stacks)
        times_ns[stack->call_site] += stack->time_ns;
    for (size_t site = tables->call_sites.count; site-- > 0;)
        if (tables->call_sites.items[site].caller != NONE &&
            !stack_tables_frame_at(tables, site)->is_user_code)
            times_ns[tables->call_sites.items[site].caller] += times_ns[site];
    return times_ns;
}

void line_profile_focus(LineProfile *profile, const LineProfile *whole)
{
    const StackTables *tables = &profile->model->trace->stacks;
    double *part_ns = times_beneath(profile), *all_ns = times_beneath(whole);
    /* For each call site, the outermost one from the user's line down to it that is mostly in the profile. */
    uint32_t *causes = memory_new_indexes(tables->call_sites.count), largest = NONE;
    for (uint32_t site = 0; site < tables->call_sites.count; site++) {
        uint32_t caller = tables->call_sites.items[site].caller;
        bool is_line = stack_tables_frame_at(tables, site)->is_user_code;
        causes[site] = is_line || caller == NONE ? NONE : causes[caller];
        if (causes[site] != NONE || part_ns[site] <= all_ns[site] / 2)
            continue;
        causes[site] = site;
        if (!is_line && (largest == NONE || part_ns[site] > part_ns[largest]))
            largest = site;
    }
    ARRAY_FOR_EACH (stack, &profile->stacks) {
        uint32_t cause = causes[stack->call_site];
        if (!stack_tables_frame_at(tables, cause == NONE ? stack->call_site : cause)->is_user_code &&
            (cause == NONE || cause != largest))
            stack->time_ns = 0;
    }
    free(part_ns);
    free(all_ns);
    free(causes);
}

static int64_t whole_ns(double time_ns)
{
    return time_ns <= 0 ? 0 : time_ns < (double)TIME_LIMIT_NS ? (int64_t)time_ns : TIME_LIMIT_NS;
}

static NameId call_of(const Model *model, const StackTime *stack)
{
    return stack_span_call(model, &(StackSpan){.call_site = stack->call_site, .leaf = stack->leaf});
}

/* Lists the names beneath the user's line, innermost first, and returns how many there are. */
static size_t list_names(const Model *model, const StackTime *stack, NameId names[MOST_LEVELS])
{
    const StackTables *tables = &model->trace->stacks;
    size_t count = 0;
    if (stack->leaf != NO_NAME)
        names[count++] = stack->leaf;
    uint32_t site = stack->call_site;
    for (int level = 1;
         level < MOST_LEVELS && site != NONE && !stack_tables_frame_at(tables, site)->is_user_code;
         level++, site = tables->call_sites.items[site].caller)
        if (model->lines[site].label != NO_NAME)
            names[count++] = model->lines[site].label;
    return count;
}

/* A function that calls itself counts once in a stack. */
static void find_calls(const LineProfile *profile, SlowLine *line)
{
    const Model *model = profile->model;
    size_t name_count = names_limit(&model->trace->names);
    double *within_ns = memory_zeroed(name_count, sizeof *within_ns);
    const StackTime **counted_for = memory_zeroed(name_count, sizeof(const StackTime *));
    NameId names[MOST_LEVELS];
    ARRAY_FOR_EACH (stack, &profile->stacks) {
        size_t count =
            model->lines[stack->call_site].source == line->source ? list_names(model, stack, names) : 0;
        for (size_t i = 0; i < count; counted_for[names[i++]] = stack)
            within_ns[names[i]] += counted_for[names[i]] == stack ? 0 : stack->time_ns;
    }
    size_t deepest = 0;
    ARRAY_FOR_EACH (stack, &profile->stacks) {
        NameId call = call_of(model, stack);
        if (model->lines[stack->call_site].source != line->source ||
            within_ns[call] <= (double)line->time_ns / 2)
            continue;
        size_t count = list_names(model, stack, names), inner = 0;
        while (inner + 1 < count && within_ns[names[inner]] <= (double)line->time_ns / 2)
            inner++;
        if (count - inner > deepest) {
            deepest = count - inner;
            line->call = call;
            line->inner = label_repeats(model_name(model, call), model_name(model, names[inner]))
                              ? NO_NAME
                              : names[inner];
        }
    }
    free(within_ns);
    free(counted_for);
}

SlowLine line_profile_slowest(const LineProfile *profile)
{
    if (profile->stacks.count == 0)
        return (SlowLine){0};
    const Model *model = profile->model;
    double *line_ns = memory_zeroed(names_limit(&model->trace->names), sizeof *line_ns), total_ns = 0,
           major_ns = 0;
    UserLine top = model->lines[profile->stacks.items[0].call_site];
    ARRAY_FOR_EACH (stack, &profile->stacks)
        line_ns[model->lines[stack->call_site].source] += stack->time_ns;
    ARRAY_FOR_EACH (stack, &profile->stacks)
        if (line_ns[model->lines[stack->call_site].source] > line_ns[top.source])
            top = model->lines[stack->call_site];
    ARRAY_FOR_EACH (stack, &profile->stacks) {
        UserLine line = model->lines[stack->call_site];
        total_ns += stack->time_ns;
        if (line_ns[line.source] >= line_ns[top.source] / MAJOR_DIVISOR)
            major_ns += stack->time_ns;
    }
    SlowLine slowest = {.source = top.source,
                        .function = top.function,
                        .time_ns = whole_ns(line_ns[top.source]),
                        .total_ns = whole_ns(total_ns),
                        .major_ns = whole_ns(major_ns)};
    free(line_ns);
    if (slowest.time_ns == 0)
        return (SlowLine){0};
    find_calls(profile, &slowest);
    return slowest;
}

static uint32_t function_key(IdMap *keys, const Model *model, const StackTime *stack)
{
    UserLine line = model->lines[stack->call_site];
    if (line.frame == NONE)
        return NONE;
    uint32_t *key = id_map_at(keys, model->trace->stacks.frames.items[line.frame].file, line.function);
    return *key == NONE ? (*key = keys->count - 1) : *key;
}

SlowLine line_profile_slowest_function(LineProfile *profile)
{
    SlowLine line = line_profile_slowest(profile);
    IdMap keys = {0};
    double *function_ns = memory_zeroed(profile->stacks.count + 1, sizeof *function_ns);
    uint32_t top = 0;
    ARRAY_FOR_EACH (stack, &profile->stacks) {
        uint32_t key = function_key(&keys, profile->model, stack);
        if (key != NONE && (function_ns[key] += stack->time_ns) > function_ns[top])
            top = key;
    }
    if (function_ns[top] > 2 * (double)line.time_ns) {
        ARRAY_FOR_EACH (stack, &profile->stacks)
            stack->time_ns = function_key(&keys, profile->model, stack) == top ? stack->time_ns : 0;
        int64_t total_ns = line.total_ns, major_ns = line.major_ns;
        line = line_profile_slowest(profile);
        line.time_ns = line.total_ns;
        line.total_ns = total_ns;
        line.major_ns = value_max(major_ns, line.time_ns);
        line.is_whole_function = true;
    }
    id_map_free(&keys);
    free(function_ns);
    return line;
}
