#include "pipeline/stretches.h"

#include "base/parallel.h"
#include "import/native/stretch_plan.h"
#include "model/shares.h"

#include <stdlib.h>

enum {
    MEMORY_BYTES = 640 << 20, /* for all the stretches that are analyzed at once */
    BYTES_PER_RECORD = 160
};

typedef struct {
    void *result;
    bool is_done;
} StretchResult;

typedef struct {
    const StretchJob *job;
    StretchPlan plan;
    StepRelay relay;
    size_t workers;

    pthread_mutex_t lock;
    pthread_cond_t joined_more;
    size_t taken, joined;
    bool is_joining, failed;
    StretchResult *results; /* for each turn */
    void *whole;
    Error *error;
} StretchRun;

/* Returns NULL on failure. */
static void *analyze_stretch(StretchRun *run, size_t turn, Error *error)
{
    const StretchJob *job = run->job;
    PlannedStretch planned = stretch_plan_at(&run->plan, turn);
    planned.stretch.relay = &run->relay;
    Trace *trace = long_rank_import(job->rank, planned.loaded, planned.stretch, &job->options->import, error);
    if (!trace) {
        shares_await_turn(&planned.stretch);
        shares_end_turn(&planned.stretch);
        return NULL;
    }
    trace->rank = job->rank_number;
    trace->world_size = job->rank->world_size ?: trace->world_size;
    import_add_left_out(job->source, trace);
    if (job->captures && job->captures->list.count > 0)
        graph_captures_apply(job->captures, trace);
    Model *model = model_build(trace, &job->options->model);
    model->is_only_rank = job->is_only_rank;
    void *result = job->visitor->analyze(job->visitor->context, model);
    model_free(model);
    return result;
}

/* The caller holds the lock. Whichever worker finds the next result ready joins it, while the others go on.
 */
static void join_ready_results(StretchRun *run)
{
    const ModelVisitor *visitor = run->job->visitor;
    const ImportOptions *options = &run->job->options->import;
    while (!run->is_joining && run->joined < run->taken && run->results[run->joined].is_done) {
        void *result = run->results[run->joined].result;
        run->is_joining = true;
        pthread_mutex_unlock(&run->lock);
        if (result && visitor->join)
            visitor->join(visitor->context, &run->whole, result);
        else if (result)
            visitor->merge(visitor->context, result);
        if (options->progress)
            options->progress(options->progress_context,
                              run->job->source->file_bytes / (int64_t)run->plan.needed.count);
        pthread_mutex_lock(&run->lock);
        run->is_joining = false;
        run->joined++;
        pthread_cond_broadcast(&run->joined_more);
    }
}

/* A result that is not joined may be a whole model, so few of those may wait. */
static void work(void *context, size_t worker)
{
    (void)worker;
    StretchRun *run = context;
    size_t most_ahead = run->workers * (run->job->visitor->join ? 4 : 1);
    pthread_mutex_lock(&run->lock);
    while (!run->failed && run->taken < run->plan.needed.count) {
        if (run->taken - run->joined >= most_ahead) {
            pthread_cond_wait(&run->joined_more, &run->lock);
            continue;
        }
        size_t turn = run->taken++;
        pthread_mutex_unlock(&run->lock);
        Error error;
        void *result = analyze_stretch(run, turn, &error);
        pthread_mutex_lock(&run->lock);
        if (!result && !run->failed)
            *run->error = error;
        run->failed |= !result;
        run->results[turn] = (StretchResult){result, true};
        join_ready_results(run);
    }
    pthread_mutex_unlock(&run->lock);
}

bool stretches_visit(const StretchJob *job, Error *error)
{
    const ModelVisitor *visitor = job->visitor;
    StretchRun run = {job,
                      stretch_plan_new(job->rank, &job->options->model, visitor->steps, job->wanted),
                      step_relay_new(),
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .joined_more = PTHREAD_COND_INITIALIZER,
                      .error = error};
    size_t count = run.plan.needed.count;
    run.workers = value_min(value_min(parallel_cores(), count),
                            value_max(MEMORY_BYTES / BYTES_PER_RECORD / run.plan.records, 1));
    run.results = memory_zeroed(count, sizeof *run.results);
    memory_reuse_blocks(count > run.workers);
    parallel_for(run.workers, work, &run);
    memory_reuse_blocks(false);
    if (run.whole) {
        visitor->finish(visitor->context, run.whole);
        visitor->merge(visitor->context, run.whole);
    }
    free(run.results);
    stretch_plan_free(&run.plan);
    return !run.failed;
}
