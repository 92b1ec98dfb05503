/* The recorder itself holds up the program, because the trace's disk is slow. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"

enum {
    STALLED_NS
};

static bool test(const FindingContext *context, FindingFacts *facts)
{
    return stall_test(context, STALL_RECORDER, facts);
}

static char *evidence(const FindingFacts *facts)
{
    return memory_format(
        "kernspan's recorder waits for the disk that holds the trace, and stops the program for %s. "
        "The program does not lose this time when it is not recorded.",
        phrase_time_per_step(facts, facts->numbers[STALLED_NS]).text);
}

const FindingDefinition recorder_stall_finding = {
    .tables = {VIEW_steps},
    .test = test,
    .evidence = evidence,
    .culprit = CULPRIT_RECORDER,
    .in_some_steps_only = true,
    .longest_delay_ns = stalled_ns_of,
    .advice = "Record to a local disk or to /dev/shm with -o, or record less with --light or --steps.",
};
