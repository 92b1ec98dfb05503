#include "analysis/stacks/last_stacks.h"

#include "analysis/stacks/state_times.h"
#include "base/text.h"

#include <signal.h>
#include <stdlib.h>

enum {
    LONGEST_UNSEEN_NS = 100000000, /* A thread whose samples stop this much earlier has ended. */
    MOST_FRAMES = 64
};

/* Python turns SIGINT into an exception. */
static bool is_cut_off(const Trace *trace)
{
    ExitStatus status = trace->run.status;
    return status.ending == ENDING_RUNNING || status.ending == ENDING_CUT_SHORT ||
           (status.ending == ENDING_SIGNAL && status.number != SIGINT);
}

/* A worker may outlive the process that started it, so the end is that of the process with the steps, or else
 * of the first. */
static int64_t end_of_samples(const Model *model, const LastStack stacks[])
{
    const Trace *trace = model->trace;
    uint32_t stepping = 0;
    for (uint32_t thread = 0; thread < trace->threads.count; thread++)
        stepping = model->threads[thread].types & 1U << EVENT_STEP ? thread : stepping;
    int64_t end_ns = -TIME_LIMIT_NS;
    for (uint32_t thread = 0; thread < trace->threads.count; thread++)
        if (stacks[thread].sample && trace_share_process(trace, thread, stepping))
            end_ns = value_max(end_ns, stacks[thread].sample->end_ns);
    return end_ns;
}

LastStack *last_stacks_find(const Model *model)
{
    const Trace *trace = model->trace;
    if (trace->stacks.samples.count == 0 || !is_cut_off(trace))
        return NULL;
    LastStack *stacks = memory_zeroed(trace->threads.count, sizeof *stacks);
    ARRAY_FOR_EACH (sample, &trace->stacks.samples) {
        LastStack *last = &stacks[sample->thread];
        if (!last->sample || last->sample->call_site != sample->call_site)
            last->since_ns = sample->time_ns;
        last->sample = sample;
    }
    int64_t end_ns = end_of_samples(model, stacks);
    for (size_t thread = 0; thread < trace->threads.count; thread++)
        if (stacks[thread].sample &&
            (stacks[thread].sample->end_ns < end_ns - LONGEST_UNSEEN_NS ||
             stack_tables_frame_at(&trace->stacks, stacks[thread].sample->call_site)->file == NO_NAME))
            stacks[thread].sample = NULL;
    return stacks;
}

NameId last_stack_call(const Model *model, const LastStack *last)
{
    UserLine line = model->lines[last->sample->call_site];
    return line.call != NO_NAME ? line.call : line.function;
}

const char *last_stack_state(const LastStack *last)
{
    static const char *const WORDS[] = {[THREAD_RUNS] = "running",
                                        [THREAD_WAITS_FOR_CORE] = "waiting for a core",
                                        [THREAD_WAITS_FOR_GIL] = "waiting for the GIL",
                                        [THREAD_SLEEPS] = "sleeping"};
    StateTimes times = {0};
    state_times_add(&times, last->sample, 1);
    int most = THREAD_SLEEPS;
    for (int state = 0; state < THREAD_SLEEPS; state++)
        most = times.of[state] > times.of[most] ? state : most;
    return WORDS[most];
}

char *last_stack_text(const Model *model, const LastStack *last)
{
    const StackTables *stacks = &model->trace->stacks;
    char *text = NULL;
    uint32_t site = last->sample->call_site;
    for (int count = 0; count < MOST_FRAMES && site != NONE;
         count++, site = stacks->call_sites.items[site].caller) {
        char *frame = model_frame_text(model, site);
        text_append(&text, " < ", frame);
        free(frame);
    }
    if (site != NONE)
        text_append(&text, " < ", "...");
    return text;
}
