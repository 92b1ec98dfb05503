#include "import/native/stretch_plan.h"

#include "base/sorted.h"
#include "import/native/indexed_steps.h"

#include <stdlib.h>

enum {
    USUAL_RECORDS = 400000,
    MOST_RECORDS = 3000000,
    LEAST_STEPS = 24,            /* Findings compare a stretch's steps with one another. */
    RECORDS_PER_DEFINITION = 16, /* Each stretch reads all definitions. */
    MARGIN_DIVISOR = 8,
    LONG_GAP_STEPS = 4,
    STEPS_AROUND = 3
};

/* Loops over the segments that have steps. */
// NOLINTBEGIN(bugprone-macro-parentheses): declarators
#define FOR_EACH_WITH_STEPS(file, segment, plan)                                                             \
    ARRAY_FOR_EACH (file, &(plan)->rank->files)                                                              \
        ARRAY_FOR_EACH (segment, &file->segments)                                                            \
            if (segment_has_steps((plan)->rank, segment))
// NOLINTEND(bugprone-macro-parentheses)

/* Widens the time by one segment's steps on each side. */
static Range reach_next_steps(const StretchPlan *plan, Range time)
{
    Range reach = {-TIME_LIMIT_NS, TIME_LIMIT_NS};
    FOR_EACH_WITH_STEPS (file, segment, plan) {
        Range starts = segment_step_starts(segment, long_rank_offset_ns(plan->rank, file));
        reach.start_ns =
            starts.start_ns < time.start_ns ? value_max(reach.start_ns, starts.start_ns) : reach.start_ns;
        reach.end_ns = starts.end_ns > time.end_ns ? value_min(reach.end_ns, starts.end_ns) : reach.end_ns;
    }
    return reach;
}

/* Has at least STEPS_AROUND steps on each side of the time, if there are that many. *before counts the
 * earlier ones that it lacks. */
static IndexedSteps steps_near(const StretchPlan *plan, int64_t time_ns, int64_t *before)
{
    Range time = {time_ns, time_ns};
    for (int i = 0; i < STEPS_AROUND; i++)
        time = reach_next_steps(plan, time);
    IndexedSteps steps = {0};
    *before = 0;
    FOR_EACH_WITH_STEPS (file, segment, plan) {
        int64_t offset_ns = long_rank_offset_ns(plan->rank, file);
        Range starts = segment_step_starts(segment, offset_ns);
        if (starts.end_ns < time.start_ns)
            *before += segment->head.step_count;
        else if (starts.start_ns <= time.end_ns)
            segment_read_steps(file, segment, offset_ns, &steps);
    }
    if (steps.count)
        qsort(steps.items, steps.count, sizeof *steps.items, value_order);
    for (size_t i = 0; i < steps.count; i++)
        if (steps.items[i].end_ns == UNKNOWN)
            steps.items[i].end_ns = i + 1 < steps.count
                                        ? steps.items[i + 1].start_ns
                                        : value_max(plan->rank->extent.end_ns, steps.items[i].start_ns);
    return steps;
}

typedef struct {
    int64_t time_ns;
    Range loaded; /* The later stretch loads from its start, and the earlier until its end. */
    int64_t next_step_ns, steps_before;
} Cut;

static int64_t length_of(const IndexedStep *step)
{
    return step->end_ns - step->start_ns;
}

/* It leaves out the largest segment that ends in the time, whose records may all be from before. */
static int64_t least_records_within(const LongRank *rank, Range time)
{
    int64_t all = 0, largest = 0;
    ARRAY_FOR_EACH (file, &rank->files) {
        int64_t offset_ns = long_rank_offset_ns(rank, file);
        ARRAY_FOR_EACH (segment, &file->segments) {
            if (!range_holds(time, index_time_ns(segment->head.last_event_ns, offset_ns)))
                continue;
            all += (int64_t)segment->head.record_count;
            largest = value_max(largest, (int64_t)segment->head.record_count);
        }
    }
    return all - value_min(largest, MOST_RECORDS);
}

/* Whether a stretch can load the time up to the next step. A checkpoint is long, but has few records. */
static bool is_followed_closely(const StretchPlan *plan, const IndexedSteps *steps, size_t index)
{
    const IndexedStep *step = &steps->items[index];
    if (index + 1 >= steps->count)
        return false;
    int64_t gap_ns = step[1].start_ns - step->end_ns;
    return gap_ns / LONG_GAP_STEPS <= value_max(length_of(step), length_of(step + 1)) ||
           least_records_within(plan->rank, (Range){step->end_ns, step[1].start_ns}) <= plan->records;
}

static int64_t clamped(int64_t time_ns)
{
    return value_max(value_min(time_ns, TIME_LIMIT_NS), -TIME_LIMIT_NS);
}

static void move_into_step(const StretchPlan *plan, const IndexedSteps *steps, size_t index, Cut *cut)
{
    const IndexedStep *step = &steps->items[index];
    cut->time_ns = indexed_step_middle_ns(step);
    cut->loaded.start_ns = clamped(step->start_ns - length_of(step));
    if (index > 0 && is_followed_closely(plan, steps, index - 1))
        cut->loaded.start_ns = value_min(cut->loaded.start_ns, step[-1].start_ns);
    int64_t end_ns = step[1].end_ns;
    for (size_t i = 0; i < steps->count && steps->items[i].start_ns <= cut->time_ns; i++)
        end_ns = value_max(end_ns, steps->items[i].end_ns);
    cut->loaded.end_ns = clamped(value_add(end_ns, length_of(step + 1) / 2));
    if (is_followed_closely(plan, steps, index + 1))
        cut->loaded.end_ns = value_max(cut->loaded.end_ns, step[2].start_ns);
}

/* `next` is the index of the step after the gap. */
static void keep_in_gap(const IndexedSteps *steps, size_t next, int64_t margin_ns, Cut *cut)
{
    const IndexedStep *before = next > 0 ? &steps->items[next - 1] : NULL;
    if (before)
        cut->time_ns = value_max(cut->time_ns, clamped(value_add(before->end_ns, length_of(before) + 1)));
    cut->loaded = (Range){clamped(cut->time_ns - margin_ns), clamped(value_add(cut->time_ns, margin_ns))};
    if (before)
        cut->loaded.start_ns = value_max(cut->loaded.start_ns, before->end_ns + 1);
    if (next < steps->count) {
        cut->next_step_ns = steps->items[next].start_ns;
        cut->loaded.end_ns = value_min(cut->loaded.end_ns, cut->next_step_ns - 1);
    }
}

/* The cut before the stretch with this number. */
static Cut cut_at(const StretchPlan *plan, size_t number)
{
    if (number == 0 || number > plan->cuts.count) {
        int64_t time_ns = number == 0 ? -TIME_LIMIT_NS : TIME_LIMIT_NS;
        return (Cut){time_ns, {time_ns, time_ns}, UNKNOWN, 0};
    }
    const int64_t *even_ns = &plan->cuts.items[number - 1];
    int64_t earlier_ns = number > 1 ? even_ns[-1] : plan->rank->extent.start_ns;
    int64_t later_ns = number < plan->cuts.count ? even_ns[1] : plan->rank->extent.end_ns;
    int64_t margin_ns = value_max(value_min(*even_ns - earlier_ns, later_ns - *even_ns), 0) / MARGIN_DIVISOR;
    Cut cut = {*even_ns, .next_step_ns = UNKNOWN};
    IndexedSteps steps =
        plan->knows_steps ? steps_near(plan, cut.time_ns, &cut.steps_before) : (IndexedSteps){0};
    size_t next = SORTED_COUNT_UNTIL(&steps, start_ns, cut.time_ns - 1);
    if (next > 0 && is_followed_closely(plan, &steps, next - 1))
        move_into_step(plan, &steps, next - 1, &cut);
    else
        keep_in_gap(&steps, next, margin_ns, &cut);
    cut.steps_before += (int64_t)SORTED_COUNT_UNTIL(&steps, start_ns, cut.time_ns - 1);
    array_free(&steps);
    return cut;
}

static size_t stretch_at_time(const StretchPlan *plan, int64_t time_ns)
{
    return PARTITION_POINT(at, 0, plan->cuts.count, cut_at(plan, at + 1).time_ns <= time_ns);
}

typedef struct {
    int64_t end_ns, records;
} SegmentWeight;

/* The last stretch is the largest, so that it has the last steps and not only the program's exit. */
static void spread_cuts(StretchPlan *plan)
{
    const LongRank *rank = plan->rank;
    ARRAY(SegmentWeight) weights = {0};
    ARRAY_FOR_EACH (file, &rank->files)
        ARRAY_FOR_EACH (segment, &file->segments)
            *array_push(&weights) =
                (SegmentWeight){index_time_ns(segment->head.last_event_ns, long_rank_offset_ns(rank, file)),
                                (int64_t)segment->head.record_count};
    if (weights.count)
        qsort(weights.items, weights.count, sizeof *weights.items, value_order);
    int64_t start_ns = rank->extent.start_ns, passed = 0, next = plan->records;
    ARRAY_FOR_EACH (weight, &weights) {
        int64_t end_ns = value_max(start_ns, value_min(weight->end_ns, rank->extent.end_ns));
        for (; next < passed + weight->records && next + plan->records <= (int64_t)rank->records;
             next += plan->records)
            *array_push(&plan->cuts) =
                start_ns + (int64_t)((__int128)(end_ns - start_ns) * (next - passed) / weight->records);
        passed += weight->records;
        start_ns = end_ns;
    }
    array_free(&weights);
}

static void add_cut(StretchPlan *plan, int64_t time_ns)
{
    if (time_ns <= plan->rank->extent.start_ns || time_ns >= plan->rank->extent.end_ns)
        return;
    *array_push(&plan->cuts) = time_ns;
    qsort(plan->cuts.items, plan->cuts.count, sizeof time_ns, value_order);
}

/* A cut may move past the start of the wanted time, so the stretch before it is made short too. */
static void cut_before_wanted(StretchPlan *plan)
{
    add_cut(plan, plan->wanted.start_ns);
    add_cut(plan, clamped(plan->wanted.start_ns - (plan->rank->extent.end_ns - plan->wanted.start_ns)));
}

static int64_t records_in_stretch(const StretchPlan *plan)
{
    const LongRank *rank = plan->rank;
    int64_t records = USUAL_RECORDS, definitions = 0;
    if (plan->knows_steps)
        records = value_max(records, (int64_t)(rank->records / rank->step_count) * LEAST_STEPS);
    ARRAY_FOR_EACH (file, &rank->files)
        definitions = value_max(definitions, (int64_t)file->definition_count);
    return long_rank_asked_records()
               ?: value_min(value_max(records, definitions * RECORDS_PER_DEFINITION), MOST_RECORDS);
}

static void mark_time(const StretchPlan *plan, Range starts, bool is_needed[])
{
    starts = range_common(starts, plan->wanted);
    if (starts.start_ns >= starts.end_ns)
        return;
    for (size_t i = stretch_at_time(plan, starts.start_ns), last = stretch_at_time(plan, starts.end_ns - 1);
         i <= last; i++)
        is_needed[i] = true;
}

/* A step without a number has its position as its number. */
static void mark_steps(const StretchPlan *plan, StepRange wanted, bool is_needed[])
{
    int64_t position = 0;
    IndexedSteps steps = {0};
    Range starts = {TIME_LIMIT_NS, -TIME_LIMIT_NS};
    FOR_EACH_WITH_STEPS (file, segment, plan) {
        const PackedSegment *head = &segment->head;
        bool has_wanted = head->least_step < 0
                              ? position <= wanted.last && position + head->step_count > wanted.first
                              : false;
        has_wanted |= head->least_step <= wanted.last && head->most_step >= wanted.first;
        steps.count = 0;
        if (has_wanted) {
            segment_read_steps(file, segment, long_rank_offset_ns(plan->rank, file), &steps);
        } else {
            mark_time(plan, starts, is_needed);
            starts = (Range){TIME_LIMIT_NS, -TIME_LIMIT_NS};
        }
        ARRAY_FOR_EACH (step, &steps) {
            int64_t number = step->number < 0 ? position + (step - steps.items) : step->number;
            if (number >= wanted.first && number <= wanted.last)
                starts = (Range){value_min(starts.start_ns, step->start_ns),
                                 value_max(starts.end_ns, step->start_ns + 1)};
        }
        position += head->step_count;
    }
    mark_time(plan, starts, is_needed);
    array_free(&steps);
}

/* Only the end says where the threads of a process were when it died. Steps that the index does not know can
 * be numbered only from the start. */
static void choose_needed(StretchPlan *plan, StepRange steps)
{
    size_t count = plan->cuts.count + 1;
    bool *is_needed = memory_zeroed(count, sizeof *is_needed);
    bool has_all_steps = steps.first == WHOLE_RUN.first && steps.last == WHOLE_RUN.last;
    if (!has_all_steps && plan->knows_steps)
        mark_steps(plan, steps, is_needed);
    else
        mark_time(plan, ALL_TIME, is_needed);
    const KspanFile *header = &plan->rank->files.items[0].file.header;
    for (size_t i = 0; i < count; i++)
        if (is_needed[i] || (i + 1 == count && (plan->needed.count == 0 || header->state == KSPAN_RUNNING ||
                                                header->exit_status)))
            *array_push(&plan->needed) = i;
    plan->skips_some = plan->needed.count < count;
    free(is_needed);
}

StretchPlan stretch_plan_new(const LongRank *rank, const ModelOptions *options, StepRange steps, Range wanted)
{
    StretchPlan plan = {rank, long_rank_knows_steps(rank, options), .wanted = wanted};
    plan.records = records_in_stretch(&plan);
    spread_cuts(&plan);
    if (rank->is_followed)
        cut_before_wanted(&plan);
    choose_needed(&plan, steps);
    return plan;
}

void stretch_plan_free(StretchPlan *plan)
{
    array_free(&plan->cuts);
    array_free(&plan->needed);
}

PlannedStretch stretch_plan_at(const StretchPlan *plan, size_t turn)
{
    const size_t *number = &plan->needed.items[turn];
    bool is_last = turn + 1 == plan->needed.count;
    bool resumes = turn == 0 || number[-1] + 1 != *number, breaks_off = is_last || number[1] != *number + 1;
    Cut start = cut_at(plan, *number), end = cut_at(plan, *number + 1);
    Range cut = {start.time_ns, value_max(start.time_ns, end.time_ns)};
    bool reaches_end = *number == plan->cuts.count;
    return (PlannedStretch){
        {start.loaded.start_ns, value_max(end.loaded.end_ns, start.loaded.end_ns)},
        {.cut = cut,
         .wanted = plan->wanted,
         .is_first = turn == 0,
         .is_last = is_last,
         .reaches_end = reaches_end,
         .timed = {resumes ? -TIME_LIMIT_NS : cut.start_ns, breaks_off ? TIME_LIMIT_NS : cut.end_ns},
         .marks_steps = plan->knows_steps,
         .is_all_read = !plan->skips_some,
         .next_step_ns = end.next_step_ns,
         .turn = turn,
         .steps_before = resumes ? start.steps_before : UNKNOWN}};
}
