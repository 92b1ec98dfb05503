/* The steps that a long rank's index knows. Their times are in the clock of the rank's traces. */
#pragma once

#include "import/native/long_rank.h"
#include "model/model.h"

typedef struct {
    int64_t start_ns, end_ns; /* the end is UNKNOWN if the index lacks it */
    int64_t number;
} IndexedStep;

typedef ARRAY(IndexedStep) IndexedSteps;

/* Whether the index has the steps that the model will find. */
bool long_rank_knows_steps(const LongRank *rank, const ModelOptions *options);

/* `offset_ns` comes from long_rank_offset_ns(). */
int64_t index_time_ns(uint64_t time_ns, int64_t offset_ns);

/* Whether it has steps of the kind that the model will use. */
bool segment_has_steps(const LongRank *rank, const FileSegment *segment);
Range segment_step_starts(const FileSegment *segment, int64_t offset_ns);

/* Appends them. A damaged list adds none. */
void segment_read_steps(const IndexedFile *file, const FileSegment *segment, int64_t offset_ns,
                        IndexedSteps *steps);

/* The steps that start at or after `from_ns` and have ended by `until_ns`, in order. */
IndexedSteps long_rank_steps_within(const LongRank *rank, int64_t from_ns, int64_t until_ns);

/* The importer may move a step's ends a little, but not as far as this time. */
static inline int64_t indexed_step_middle_ns(const IndexedStep *step)
{
    return step->start_ns + (step->end_ns - step->start_ns) / 2 + 1;
}
