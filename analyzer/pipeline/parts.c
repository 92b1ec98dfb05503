#include "pipeline/parts.h"

#include "analysis/health.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MOST_NAMED = 10
};

bool parts_add(PartsSeen *parts, const SummaryPart *part, Error *error)
{
    if (part->count == 0)
        return true;
    if (parts->seen.count == 0) {
        parts->run_id = part->run_id;
        while (parts->seen.count < (size_t)part->count)
            *array_push(&parts->seen) = false;
    }
    if (part->run_id != parts->run_id || (size_t)part->count != parts->seen.count)
        return error_set(error, "this part and the parts before it are from summaries of different runs");
    if (parts->seen.items[part->number])
        return error_set(error, "part %" PRId64 " of the summary is given twice", part->number);
    parts->seen.items[part->number] = true;
    return true;
}

void parts_report_missing(const PartsSeen *parts, Summary *summary)
{
    char numbers[MOST_NAMED * 16] = "";
    int64_t missing = 0;
    for (size_t number = 0; number < parts->seen.count; number++)
        if (!parts->seen.items[number] && missing++ < MOST_NAMED)
            snprintf(numbers + strlen(numbers), sizeof numbers - strlen(numbers), "%s%zu",
                     missing > 1 ? ", " : "", number);
    if (missing > 0 && summary->tables[VIEW_health])
        health_add(summary->tables[VIEW_health], HEALTH_MISSING_PARTS, missing);
    if (missing > 0 && summary->tables[VIEW_notes]) {
        char *note = memory_format("Of the summary's %zu parts, these are missing: %s%s. Run 'kernspan "
                                   "summarize' again; it does only those.",
                                   parts->seen.count, numbers, missing > MOST_NAMED ? " and more" : "");
        view_row_of_run(summary->tables[VIEW_notes], note);
        free(note);
    }
}
