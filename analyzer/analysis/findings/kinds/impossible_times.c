/* The trace has times that cannot be right, so the other findings may be wrong too. This finding has no
 * saving, which lists it first. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"
#include "base/text.h"

enum {
    EARLY_STARTS, /* GPU events that start before their launch */
    EARLIEST_NS,  /* the most by which one does */
    EARLY_RETURNS,
    FAST_COPIES
};

enum {
    HARMLESS_SKEW_NS = 20000,
    MOST_BYTES_PER_NS = 100000, /* 100 TB/s, which is ten times the fastest memory */
    LEAST_RATED_BYTES = 1 << 26 /* smaller copies are too short for their rate to be measured */
};

static bool is_too_fast(const DeviceEvent *event)
{
    return event->type == EVENT_MEMCPY && !(event->flags & DEVICE_MIGRATION) &&
           event->bytes >= LEAST_RATED_BYTES &&
           event->bytes / MOST_BYTES_PER_NS > event->end_ns - event->start_ns;
}

static bool test(const FindingContext *context, FindingFacts *facts)
{
    const Model *model = context->model;
    const Trace *trace = model->trace;
    int64_t early_starts = 0, earliest_ns = 0, fast_copies = 0;
    ARRAY_FOR_EACH (index, &model->transfers)
        fast_copies += *index < context->graph->timed_count && is_too_fast(&trace->device.items[*index]);
    for (size_t i = 0; trace->health[HEALTH_CLOCK_SKEW_EVENTS] > 0 && i < context->graph->timed_count; i++) {
        if (model->device[i].launch == NONE)
            continue;
        int64_t early_ns =
            trace->host.items[model->device[i].launch].start_ns - trace->device.items[i].start_ns;
        early_starts += early_ns > 0;
        earliest_ns = value_max(earliest_ns, early_ns);
    }
    facts->numbers[EARLY_STARTS] = earliest_ns > HARMLESS_SKEW_NS ? early_starts : 0;
    facts->numbers[EARLIEST_NS] = earliest_ns;
    facts->numbers[EARLY_RETURNS] = context->graph->early_returns;
    facts->numbers[FAST_COPIES] = fast_copies;
    return earliest_ns > HARMLESS_SKEW_NS || context->graph->early_returns > 0 || fast_copies > 0;
}

static char *evidence(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    char *text = memory_format("Some times in the trace cannot be right.");
    if (numbers[EARLY_STARTS] > 0)
        text_append(&text, " ",
                    phrase("%s started up to %s before being launched.",
                           phrase_counted(numbers[EARLY_STARTS], "GPU event").text,
                           phrase_time(numbers[EARLIEST_NS]).text)
                        .text);
    if (numbers[EARLY_RETURNS] > 0)
        text_append(&text, " ",
                    phrase("%s returned before the awaited work had ended.",
                           phrase_counted(numbers[EARLY_RETURNS], "synchronization").text)
                        .text);
    if (numbers[FAST_COPIES] > 0)
        text_append(&text, " ",
                    phrase("%s ran faster than %d TB/s.",
                           phrase_counted(numbers[FAST_COPIES], "transfer").text, MOST_BYTES_PER_NS / 1000)
                        .text);
    return text;
}

const FindingDefinition impossible_times_finding = {
    .tables = {VIEW_kernels, VIEW_run},
    .fixed_numbers = NUMBER(EARLIEST_NS),
    .test = test,
    .evidence = evidence,
    .advice = "The clocks of the GPU and the host disagree, or records are damaged. The causes of idle time "
              "and the "
              "critical path may be wrong, so record the run again.",
};
