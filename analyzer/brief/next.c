#include "brief/next.h"

#include "analysis/topics.h"

static NextCommand next_report(const char *inputs, const char *question, const char *view)
{
    return (NextCommand){memory_format("Next, to see %s:", question),
                         memory_format("kernspan report %s --view %s", inputs, view)};
}

static TopicId topic_for_kind(const RunProfile *profile)
{
    if (profile->kind == RUN_OF_MEMORY || profile->kind == RUN_STUCK)
        return profile->kind == RUN_OF_MEMORY ? TOPIC_MEMORY : TOPIC_RANKS;
    bool has_host = profile_has_rows(profile, VIEW_api) || !profile_has_rows(profile, VIEW_kernels);
    return profile->kind == RUN_ON_HOST && has_host ? TOPIC_HOST : TOPIC_DEVICE;
}

NextCommand brief_next(const RunProfile *profile, const char *inputs)
{
    /* The report already has all that a dump holds. */
    if (profile->kind == RUN_STUCK && !run_has_times(profile->tables->of[VIEW_run]))
        return (NextCommand){memory_format("Next, to get this as a page for a colleague:"),
                             memory_format("kernspan report %s -o report.html", inputs)};
    ViewId evidence = profile->first_finding ? profile->first_finding->tables[0] : VIEW_COUNT;
    if (evidence == VIEW_steps && profile->steps > 1)
        return next_report(inputs, "the slowest steps", "steps --sort wall_ns --top 10");
    if (evidence == VIEW_batch_sizes)
        return next_report(inputs, "the steps by the size of their batch", "batch_sizes");
    TopicId topic = evidence == VIEW_COUNT ? TOPIC_COUNT : topic_of(evidence);
    topic = topic == TOPIC_COUNT ? topic_for_kind(profile) : topic;
    return next_report(inputs, topics[topic].question, topics[topic].name);
}
