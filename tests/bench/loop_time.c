/* usage: loop_time FILE
 * Prints the seconds that it takes to find the main loop of a trace without steps, and the number of steps.
 */
#include "base/clock.h"
#include "import/import.h"
#include "model/steps.h"

#include <stdio.h>

enum {
    ROUNDS = 5
};

int main(int argc, char **argv)
{
    memory_tune();
    ImportOptions options = import_default_options();
    SourceList sources = {0};
    TraceList traces = {0};
    Error error = {"usage: loop_time FILE"};
    if (argc != 2 || !import_find_sources(argv + 1, 1, &sources, &error) ||
        !import_source(sources.items, &options, &traces, &error)) {
        fprintf(stderr, "%s\n", error.text);
        return 1;
    }
    Model *model = model_build(traces.items[0], &(ModelOptions){0});
    int64_t least_ns = INT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        array_free(&model->steps);
        int64_t start_ns = (int64_t)clock_now_ns(CLOCK_MONOTONIC);
        model_find_loop(model, NULL);
        least_ns = value_min(least_ns, (int64_t)clock_now_ns(CLOCK_MONOTONIC) - start_ns);
    }
    printf("%f %zu\n", (double)least_ns / 1e9, model->steps.count);
    return 0;
}
