/* Exports the two CSV files of NNabla's TimeProfiler: the time of each scope, and of each operator in each
 * scope. */
#include "base/escape.h"
#include "export/export.h"
#include "export/framework/scope_times.h"
#include "render/render.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MOST_SCOPES = 5000 /* each takes three of a spreadsheet's 16,384 columns */
};

static bool add(void *state, const ExportJob *job, Model *model, Error *error)
{
    ScopeTimes *times = state;
    scope_times_add(times, model, job->warmup == UNKNOWN ? 1 : job->warmup);
    return times->scopes.count <= MOST_SCOPES ||
           error_set(error, "the run has over %d differently named ranges; choose a part with --steps",
                     MOST_SCOPES);
}

/* The warm-up iterations are used only if there are no others. */
static void write_mean(FILE *out, const Mean *mean)
{
    bool is_warm = mean->samples[true] > 0;
    fprintf(out, ",%.6f,ms,%" PRId64, mean->total_ns[is_warm] / (double)mean->samples[is_warm] / 1e6,
            mean->samples[is_warm]);
}

static void write_summary(FILE *out, const ScopeTimes *times)
{
    fputs("scope,time,scale,num\n", out);
    ARRAY_FOR_EACH (scope, &times->scopes) {
        if (scope->mean.last_sample == 0)
            continue;
        escape_csv(out, names_text(&times->names, scope->name));
        write_mean(out, &scope->mean);
        fputc('\n', out);
    }
}

static void write_and_free(FILE *out, const char *separator, char *text)
{
    fputs(separator, out);
    escape_csv(out, text);
    free(text);
}

static void write_detail(FILE *out, const ScopeTimes *times)
{
    static const char *const PARTS[] = {"time", "scale", "num"};
    fputs("scope,original_key", out);
    ARRAY_FOR_EACH (scope, &times->scopes)
        for (size_t i = 0; i < COUNT_OF(PARTS); i++)
            write_and_free(out, ",",
                           memory_format("%s_%s", PARTS[i], names_text(&times->names, scope->name)));
    fputc('\n', out);
    for (size_t row = 0; row < times->instances.count && !ferror(out); row++) {
        const Instance *instance = &times->instances.items[row];
        const char *name = names_text(&times->names, instance->name);
        write_and_free(out, "", memory_format("%s_%" PRIu32, name, instance->number));
        fputc(',', out);
        escape_csv(out, name);
        for (size_t scope = 0; scope < times->scopes.count; scope++) {
            uint32_t cell = id_map_get(&times->cell_of, row, scope);
            if (cell == NONE)
                fputs(",,,", out);
            else
                write_mean(out, &times->cells.items[cell]);
        }
        fputc('\n', out);
    }
}

static bool finish(void *state, const ExportJob *job, Error *error)
{
    const ScopeTimes *times = state;
    if (times->scopes.count == 0)
        return error_set(error, "there is no scope, phase or operator to time; see kernspan.scope and "
                                "kernspan.h for how to mark scopes");
    write_summary(job->streams[0], times);
    write_detail(job->streams[1], times);
    return true;
}

static void release(void *state)
{
    scope_times_free(state);
}

const ExportTarget scopes_csv_target = {.name = "scopes-csv",
                                        .summary = "a folder with mean times by scope and by operator",
                                        .files = {"profile_summary.csv", "profile_detail.csv"},
                                        .takes_warmup = true,
                                        .state_bytes = sizeof(ScopeTimes),
                                        .add = add,
                                        .finish = finish,
                                        .release = release};
