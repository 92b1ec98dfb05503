#include "model/new_calls.h"

#include "base/text.h"
#include "model/recorded_time.h"

#include <stdlib.h>

static const char *const FIRST_RELEASE_CALLS[] = {
#include "model/first_release_calls.def"
};

bool call_is_newly_recorded(const char *name)
{
    static const char *const others[] = {"MPI_*", "sleep", "usleep", "nanosleep", "clock_nanosleep"};
    return text_matches_any(others, COUNT_OF(others), name) ||
           (text_starts_with(name, "cuda") &&
            !text_matches_any(FIRST_RELEASE_CALLS, COUNT_OF(FIRST_RELEASE_CALLS), name));
}

bool model_has_arrays(const Model *model)
{
    for (NameId name = 0; model->trace->run.has_all_calls && name < names_limit(&model->trace->names); name++)
        if (model_name_kind(model, name).call == CALL_ALLOCATE && strstr(model_name(model, name), "Array"))
            return true;
    return false;
}

/* Returns the span of all but the newly recorded calls, or an empty one if the trace has none of those. */
static Range span_without_new_calls(const Model *model)
{
    const Trace *trace = model->trace;
    bool *is_new = memory_new(names_limit(&trace->names), sizeof *is_new), has_new = false;
    unsigned call_types = 1U << EVENT_RUNTIME | 1U << EVENT_COMMUNICATION | 1U << EVENT_OPERATOR;
    for (NameId name = 0; name < names_limit(&trace->names); name++)
        has_new |= is_new[name] =
            model->name_types[name] & call_types && call_is_newly_recorded(model_name(model, name));
    Range span = {0};
    if (has_new) {
        span = trace_device_extent(trace);
        ARRAY_FOR_EACH (event, &trace->host)
            if (!is_new[event->name] && !trace_is_stack_function(trace, event))
                span = range_spanning(span, (Range){event->start_ns, event->end_ns});
    }
    free(is_new);
    return span;
}

int64_t model_compared_span_ns(const Model *model)
{
    Range span = model->trace->run.has_all_calls ? span_without_new_calls(model) : (Range){0};
    span = span.start_ns < span.end_ns ? span : (Range){model->start_ns, model->end_ns};
    return range_set_outside(&model->trace->pauses, span.start_ns, span.end_ns);
}
