#include "live/news.h"

#include "import/native/indexed_steps.h"
#include "pipeline/run.h"

#include <stdlib.h>

#define FIRST_LOOK_NS (INT64_C(10) * 1000000000)

enum {
    STALL_FACTOR =
        3,         /* A rank is stalled after this many intervals, and as many steps' time, without a step. */
    KEPT_STEPS = 4 /* The next look loads a few steps before its own. */
};

typedef struct {
    FollowedRank *followed;
    IndexedSteps steps; /* the new ones */
    bool is_stalled;
    Range wanted;
} RankLook;

typedef ARRAY(RankLook) Looks;

/* What a ring has from before this time, --keep-slow has saved. That says nothing about the job's state. */
static int64_t kept_from_ns(const LongRank *rank)
{
    const IndexedFile *file = rank->files.items;
    return file->file.header.kept_from_ns
               ? index_time_ns(file->file.header.kept_from_ns, long_rank_offset_ns(rank, file))
               : UNKNOWN;
}

/* Returns whether a ring has overwritten steps that were not shown yet. */
static bool skip_overwritten(FollowedRank *followed)
{
    bool lacks_time = followed->cursor_ns != UNKNOWN && followed->cursor_ns < kept_from_ns(&followed->rank);
    followed->cursor_ns = lacks_time ? kept_from_ns(&followed->rank) : followed->cursor_ns;
    return lacks_time;
}

/* The first look goes back far enough to find a step. */
static IndexedSteps find_new_steps(FollowedRank *followed, int64_t settled_ns, int64_t interval_ns)
{
    const LongRank *rank = &followed->rank;
    int64_t first_ns = value_max(rank->extent.start_ns - 1, kept_from_ns(rank));
    if (followed->cursor_ns != UNKNOWN)
        return long_rank_steps_within(rank, followed->cursor_ns, settled_ns);
    int64_t back_ns = value_max(interval_ns, FIRST_LOOK_NS);
    followed->shown_ns = followed->cursor_ns = value_max(settled_ns - back_ns, first_ns);
    IndexedSteps steps = long_rank_steps_within(rank, followed->cursor_ns, settled_ns);
    for (; steps.count == 0 && rank->step_count > 0 && followed->cursor_ns > first_ns; back_ns *= 2) {
        array_free(&steps);
        followed->cursor_ns = value_max(followed->cursor_ns - back_ns, first_ns);
        steps = long_rank_steps_within(rank, followed->cursor_ns, settled_ns);
    }
    return steps;
}

static bool has_stalled(const FollowedRank *followed, int64_t host_ns, int64_t interval_ns)
{
    int64_t since_ns =
        value_max(followed->last_step_end_ns, value_max(followed->cursor_ns, followed->rank.extent.start_ns));
    IndexedSteps unsettled = long_rank_steps_within(&followed->rank, followed->cursor_ns, TIME_LIMIT_NS);
    ARRAY_FOR_EACH (step, &unsettled)
        since_ns = value_max(since_ns, step->end_ns);
    array_free(&unsettled);
    return !long_rank_runs(&followed->rank) ||
           (host_ns - since_ns) / STALL_FACTOR > value_max(interval_ns, followed->last_step_ns);
}

static RankLook begin_look(FollowedRank *followed, const ReadOptions *options, int64_t interval_ns)
{
    SettledTimes settled = followed_rank_settled(followed);
    RankLook look = {followed, .steps = find_new_steps(followed, settled.all_ns, interval_ns)};
    if (!long_rank_knows_steps(&followed->rank, &options->model)) {
        look.steps.count = 0;
        look.wanted = (Range){followed->cursor_ns, settled.all_ns};
    } else if (look.steps.count == 0 && has_stalled(followed, settled.host_ns, interval_ns)) {
        look.is_stalled = true;
        look.wanted = (Range){value_max(value_max(followed->shown_ns, followed->last_step_end_ns),
                                        kept_from_ns(&followed->rank)),
                              settled.host_ns};
    }
    return look;
}

/* The machines' clocks may differ, so a step's number is a better guide than its time. */
static const IndexedStep *find_same_step(const IndexedSteps *steps, const IndexedStep *step)
{
    const IndexedStep *by_time = NULL;
    for (size_t i = steps->count; i-- > 0;) {
        if (step->number >= 0 && steps->items[i].number == step->number)
            return &steps->items[i];
        if (!by_time && steps->items[i].start_ns < indexed_step_middle_ns(step))
            by_time = &steps->items[i];
    }
    return by_time;
}

static const IndexedStep *last_common_step(const Looks *looks)
{
    const IndexedStep *common = NULL;
    ARRAY_FOR_EACH (look, looks) {
        if (look->steps.count == 0 && !look->is_stalled && look->wanted.end_ns == 0)
            return NULL;
        const IndexedStep *last = look->steps.count ? &look->steps.items[look->steps.count - 1] : NULL;
        if (last && (!common || find_same_step(&look->steps, common) == last))
            common = last;
    }
    return common;
}

/* Ranks that are looked at for the first time may have gone back by different numbers of steps. */
static size_t count_common_steps(const Looks *looks, const IndexedStep *common)
{
    size_t count = SIZE_MAX;
    ARRAY_FOR_EACH (look, looks) {
        const IndexedStep *last = find_same_step(&look->steps, common);
        size_t own = last ? (size_t)(last - look->steps.items) + 1 : SIZE_MAX;
        count = own < count ? own : count;
    }
    return count;
}

static void choose_steps(Looks *looks, News *news)
{
    const IndexedStep *common = last_common_step(looks);
    size_t count = common ? count_common_steps(looks, common) : 0;
    news->has_all_ranks = common != NULL;
    news->last_step = common && common->number >= 0 ? common->number : UNKNOWN;
    ARRAY_FOR_EACH (look, looks) {
        FollowedRank *followed = look->followed;
        const IndexedStep *last = common ? find_same_step(&look->steps, common) : NULL;
        news->has_all_ranks &= last != NULL;
        if (!last)
            continue;
        size_t own = last - look->steps.items + 1;
        bool skips = own > count && followed->last_step_ns == UNKNOWN;
        news->has_all_ranks &= own == count || skips;
        look->wanted = (Range){skips ? indexed_step_middle_ns(last - count) : followed->cursor_ns,
                               indexed_step_middle_ns(last)};
        followed->last_step_ns = last->end_ns - last->start_ns;
        followed->last_step_end_ns = last->end_ns;
    }
}

static RunRequest request_for_news(void)
{
    static const int views[] = {VIEW_steps,   VIEW_utilization, VIEW_mfu,       VIEW_memory_peaks,
                                VIEW_kernels, VIEW_findings,    VIEW_stragglers};
    RunRequest request = {.tables = {.steps = WHOLE_RUN, .unthinned_views = UINT64_C(1) << VIEW_steps}};
    for (size_t i = 0; i < COUNT_OF(views); i++)
        request.tables.views[views[i]] = true;
    return request;
}

static bool read_look(const RankLook *look, const ReadOptions *options, bool is_only_rank, Run *run,
                      Error *error)
{
    FollowedRank *followed = look->followed;
    RunRequest request = request_for_news();
    StretchJob job = {
        &followed->rank,        &followed->source,           options, .rank_number = followed->number,
        .wanted = look->wanted, .is_only_rank = is_only_rank};
    bool good = run_add_stretches(job, &request, run, error);
    followed->shown_ns = value_max(followed->shown_ns, look->wanted.end_ns);
    if (!look->is_stalled) {
        followed->cursor_ns = look->wanted.end_ns;
        long_rank_forget_before(&followed->rank,
                                look->wanted.end_ns - (followed->last_step_ns == UNKNOWN
                                                           ? (look->wanted.end_ns - look->wanted.start_ns) / 2
                                                           : KEPT_STEPS * followed->last_step_ns));
    }
    return good;
}

bool news_read(FollowedRanks *ranks, const ReadOptions *options, int64_t interval_ns, News *news,
               Error *error)
{
    *news = (News){0};
    Looks looks = {0};
    ARRAY_FOR_EACH (followed, ranks) {
        news->lacks_time |= skip_overwritten(followed);
        if (followed->rank.extent.end_ns > 0)
            *array_push(&looks) = begin_look(followed, options, interval_ns);
    }
    choose_steps(&looks, news);
    Run run = {0};
    bool good = true;
    ARRAY_FOR_EACH (look, &looks) {
        if (look->is_stalled)
            *id_map_at(&news->stalled_ranks, look->followed->number, 0) = 0;
        bool has_news = look->wanted.start_ns < look->wanted.end_ns &&
                        (!look->is_stalled || long_rank_runs(&look->followed->rank));
        good = good && (!has_news || read_look(look, options, ranks->count == 1, &run, error));
        news->length_ns = has_news ? value_max(news->length_ns, look->wanted.end_ns - look->wanted.start_ns)
                                   : news->length_ns;
        array_free(&look->steps);
    }
    array_free(&looks);
    memcpy(news->tables.of, run.summary.tables, sizeof news->tables.of);
    free(run.summary.options);
    /* Collectives are matched by their order, which says nothing if the ranks have read different parts. */
    if (!news->has_all_ranks && news->tables.of[VIEW_arrivals])
        table_arrange(news->tables.of[VIEW_arrivals], NULL, 0);
    if (good && news->tables.of[VIEW_run])
        tables_derive(&news->tables);
    return good;
}

void news_free(News *news)
{
    tables_free(&news->tables);
    id_map_free(&news->stalled_ranks);
}
