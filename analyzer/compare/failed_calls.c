#include "compare/failed_calls.h"

#include "base/text.h"

#include <stdlib.h>

typedef struct {
    const char *call, *error, *source;
    int64_t more; /* how many more times the call returned that error than in the first baseline run */
} FailedCall;

/* Lines move from one commit to the next, so the baseline's failures at every line count. */
static FailedCall failed_call_in(const Table *errors, size_t row, const Table *baseline)
{
    FailedCall failed = {table_cell(errors, row, "name").text, table_cell(errors, row, "error").text,
                         table_cell(errors, row, "source").text,
                         value_max(table_cell(errors, row, "calls").integer, 0)};
    for (size_t i = 0; baseline && i < baseline->row_count; i++) {
        const char *error = table_cell(baseline, i, "error").text;
        if (text_equal(table_cell(baseline, i, "name").text, failed.call) &&
            (!error || text_equal(error, failed.error)))
            failed.more = value_add(failed.more, -value_max(table_cell(baseline, i, "calls").integer, 0));
    }
    return failed;
}

/* If `call` is NULL, it looks among all calls. The result's call is NULL if there is none. */
static FailedCall worst_of(const Comparison *comparison, const char *call)
{
    const Table *baseline =
        comparison->runs[BASELINE].count > 0 ? comparison->runs[BASELINE].items[0].errors : NULL;
    FailedCall worst = {0};
    ARRAY_FOR_EACH (run, &comparison->runs[CANDIDATE]) {
        for (size_t row = 0; row < run->errors->row_count; row++) {
            if (call && !text_equal(table_cell(run->errors, row, "name").text, call))
                continue;
            FailedCall failed = failed_call_in(run->errors, row, baseline);
            if (!worst.call || failed.more > worst.more)
                worst = failed;
        }
    }
    return worst;
}

static char *describe(FailedCall failed)
{
    if (!failed.error)
        return NULL;
    return memory_format("it returns %s%s%s", failed.error, failed.source ? " at " : "",
                         failed.source ? failed.source : "");
}

char *failed_calls_describe(const Comparison *comparison, const char *call)
{
    return describe(worst_of(comparison, call));
}

void failed_calls_note(Comparison *comparison)
{
    FailedCall worst = worst_of(comparison, NULL);
    if (!worst.call || worst.more <= 0)
        return;
    char *description = describe(worst);
    bool has_baseline = comparison->runs[BASELINE].count > 0;
    comparison_note(
        comparison,
        "%s fails%s in the candidate%s%s. A call that fails does no work, so the times may be too short.",
        worst.call, has_baseline ? " more often" : "", description ? ": " : "",
        description ? description : "");
    free(description);
}
