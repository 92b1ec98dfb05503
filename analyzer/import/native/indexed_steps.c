#include "import/native/indexed_steps.h"

#include <stdlib.h>

int64_t index_time_ns(uint64_t time_ns, int64_t offset_ns)
{
    return time_ns < (uint64_t)(TIME_LIMIT_NS / 2)
               ? value_min((int64_t)time_ns + offset_ns, TIME_LIMIT_NS - 1)
               : TIME_LIMIT_NS - 1;
}

bool segment_has_steps(const LongRank *rank, const FileSegment *segment)
{
    return segment->head.step_count > 0 && segment->head.step_cause == rank->step_cause;
}

Range segment_step_starts(const FileSegment *segment, int64_t offset_ns)
{
    return (Range){index_time_ns(segment->head.first_step_ns, offset_ns),
                   index_time_ns(segment->head.last_step_ns, offset_ns)};
}

void segment_read_steps(const IndexedFile *file, const FileSegment *segment, int64_t offset_ns,
                        IndexedSteps *steps)
{
    Bytes bytes = {0};
    Error ignored;
    segment_read(&file->file, segment, PACKED_STEPS, &bytes, &ignored);
    Records records = records_in(&bytes);
    for (const KspanHead *head; (head = records_next(&records));) {
        const KspanFoundStep *step = RECORD_AS(KspanFoundStep, head);
        if (step)
            *array_push(steps) = (IndexedStep){
                index_time_ns(step->start_ns, offset_ns),
                step->end_ns >= step->start_ns ? index_time_ns(step->end_ns, offset_ns) : UNKNOWN,
                step->number};
    }
    array_free(&bytes);
}

IndexedSteps long_rank_steps_within(const LongRank *rank, int64_t from_ns, int64_t until_ns)
{
    IndexedSteps steps = {0};
    ARRAY_FOR_EACH (file, &rank->files) {
        int64_t offset_ns = long_rank_offset_ns(rank, file);
        ARRAY_FOR_EACH (segment, &file->segments)
            if (segment_has_steps(rank, segment) && segment_step_starts(segment, offset_ns).end_ns >= from_ns)
                segment_read_steps(file, segment, offset_ns, &steps);
    }
    if (steps.count)
        qsort(steps.items, steps.count, sizeof *steps.items, value_order);
    size_t kept = 0;
    for (size_t i = 0; i < steps.count; i++) {
        IndexedStep step = steps.items[i];
        if (step.end_ns == UNKNOWN && i + 1 < steps.count)
            step.end_ns = steps.items[i + 1].start_ns;
        else if (step.end_ns == UNKNOWN && !long_rank_runs(rank))
            step.end_ns = value_max(rank->extent.end_ns, step.start_ns);
        if (step.start_ns >= from_ns && step.end_ns != UNKNOWN && step.end_ns <= until_ns)
            steps.items[kept++] = step;
    }
    steps.count = kept;
    return steps;
}

bool long_rank_knows_steps(const LongRank *rank, const ModelOptions *options)
{
    ARRAY_FOR_EACH (rule, &options->phase_rules)
        if (rule->type == EVENT_STEP || rule->type == EVENT_RANGE)
            return false;
    return rank->step_count > 0 && !options->step_at;
}
