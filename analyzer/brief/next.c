#include "brief/next.h"

#include "analysis/topics.h"

static NextCommand next_report(const char *inputs, const char *question, const char *view)
{
    return (NextCommand){memory_format("Next, to see %s:", question),
                         memory_format("kernspan report %s --view %s", inputs, view)};
}

NextCommand brief_next(const RunProfile *profile, const char *inputs)
{
    static const TopicId by_kind[] = {[RUN_OF_MEMORY] = TOPIC_MEMORY,
                                      [RUN_STUCK] = TOPIC_RANKS,
                                      [RUN_ON_HOST] = TOPIC_HOST,
                                      [RUN_ON_DEVICE] = TOPIC_DEVICE};
    ViewId evidence =
        profile_has_rows(profile, VIEW_findings) ? profile_finding(profile, 0)->tables[0] : VIEW_COUNT;
    if (evidence == VIEW_steps)
        return next_report(inputs, "the slowest steps", "steps --sort wall_ns --top 10");
    bool is_serving = profile_has_rows(profile, VIEW_serving) && profile->kind != RUN_OF_MEMORY;
    if (evidence == VIEW_batch_sizes || (evidence == VIEW_COUNT && is_serving))
        return next_report(inputs, "how a step's time grows with its batch", "batch_sizes");
    TopicId topic = evidence != VIEW_COUNT && topic_of(evidence) != TOPIC_COUNT ? topic_of(evidence)
                                                                                : by_kind[profile->kind];
    return next_report(inputs, topics[topic].question, topics[topic].name);
}
