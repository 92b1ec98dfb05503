/* The findings that are about a run's shape and not about a cost on its path. */
#include "analysis/findings/candidates.h"
#include "analysis/findings/wording.h"
#include "analysis/graph/profile.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    LEAST_RISES = 3,
    HARMLESS_SKEW_NS = 20000,
    MOST_BYTES_PER_NS = 100000, /* ten times the fastest memory */
    LEAST_RATED_BYTES = 1 << 26
};

/* A step takes until its work is done. Where the host runs ahead, `wall_ns` shows that time in a later step.
 */
static Phrase where_the_host_waits(const Model *model, const Window *window, uint32_t slow)
{
    const StepPace *pace = &window->steps[slow];
    const Step *steps = model->steps.items, *longest = &steps[slow];
    for (size_t i = slow + 1; i < model->steps.count && steps[i].start_ns < pace->done_ns; i++)
        longest = steps[i].wall_ns > longest->wall_ns ? &steps[i] : longest;
    if (longest == &steps[slow] || longest->wall_ns < pace->length_ns / 2)
        return (Phrase){0};
    return phrase(" The host runs ahead, and waits for that work in step %" PRId64 ".", longest->number);
}

static void suspect_outliers(Inquiry *inquiry)
{
    const Model *model = inquiry->graph->model;
    const Window *window = &inquiry->window;
    int64_t count = 0, excess_ns = 0;
    uint32_t worst = NONE;
    for (size_t i = 0; i < model->steps.count; i++) {
        if (!window->steps[i].outlier)
            continue;
        count++;
        excess_ns += window->steps[i].length_ns - window->median_ns;
        if (worst == NONE || window->steps[i].length_ns > window->steps[worst].length_ns)
            worst = i;
    }
    if (worst == NONE || !is_worth_saying(inquiry, excess_ns))
        return;
    Profile profile = profile_of(inquiry->graph, window_span_of_step(window, inquiry->graph, worst));
    const ProfileEntry *most = &profile.items[0];
    Phrase others = count > 1 ? phrase(" %s of the %s are that far out.", phrase_count(count).text,
                                       phrase_counted(window->selected_steps, "step").text)
                              : (Phrase){0};
    suspect(inquiry, FINDING_OUTLIER_STEP, excess_ns,
            "Step %" PRId64 " takes %s where the median takes %s; %s of it goes to %s.%s%s",
            model->steps.items[worst].number, phrase_time(window->steps[worst].length_ns).text,
            phrase_time(window->median_ns).text, phrase_time(most->path_ns).text,
            phrase_name(profile_label(model, most)).text, where_the_host_waits(model, window, worst).text,
            others.text);
    array_free(&profile);
}

/* A place's allocated bytes as its steps end. */
typedef struct {
    NameId place;
    uint32_t step;
    int64_t level, first, last, rises, falls;
} Level;

static void end_step(Level *level)
{
    if (level->step == NONE)
        return;
    if (level->first == UNKNOWN)
        level->first = level->last = level->level;
    level->rises += level->level > level->last;
    level->falls += level->level < level->last;
    level->last = level->level;
}

static void suspect_growth_of(Inquiry *inquiry, const Level *level)
{
    /* Its cost in time is no more than that of the calls that allocate. */
    int64_t steps = inquiry->window.judged_steps - 1;
    suspect(inquiry, FINDING_MEMORY_GROWTH,
            value_min(inquiry->costs.allocation.host_ns, inquiry->costs.idle_ns),
            "Memory allocated on %s grows by %s a step, from %s to %s.",
            phrase_name(model_name(inquiry->graph->model, level->place)).text,
            phrase_bytes((level->last - level->first) / value_max(steps, 1)).text,
            phrase_bytes(level->first).text, phrase_bytes(level->last).text);
}

static void suspect_growth(Inquiry *inquiry)
{
    const Model *model = inquiry->graph->model;
    ARRAY(Level) levels = {0};
    IdMap index = {0};
    for (size_t i = 0; inquiry->window.judged_steps > LEAST_RISES && i < model->trace->memory.count; i++) {
        const MemoryEvent *event = &model->trace->memory.items[i];
        uint32_t step = model->memory[i].step;
        if (event->totals[POOL_ALLOCATED] < 0 || !window_holds(&inquiry->window, step, 0))
            continue;
        uint32_t *known = id_map_at(&index, event->place, 0);
        if (*known >= levels.count) {
            *known = levels.count;
            *array_push(&levels) = (Level){.place = event->place, .step = NONE, .first = UNKNOWN};
        }
        Level *level = &levels.items[*known];
        if (step != level->step)
            end_step(level);
        level->step = step;
        level->level = event->totals[POOL_ALLOCATED];
    }
    const Level *worst = NULL;
    ARRAY_FOR_EACH (level, &levels) {
        end_step(level);
        bool grows = level->rises >= LEAST_RISES &&
                     level->rises * 4 >= (inquiry->window.judged_steps - 1) * 3 && level->last > level->first;
        if (grows && (!worst || level->last - level->first > worst->last - worst->first))
            worst = level;
    }
    if (worst)
        suspect_growth_of(inquiry, worst);
    array_free(&levels);
    id_map_free(&index);
}

static void suspect_times(Inquiry *inquiry)
{
    const Graph *graph = inquiry->graph;
    const Trace *trace = graph->model->trace;
    int64_t early = 0, earliest_ns = 0, too_fast = 0;
    for (size_t i = 0; i < graph->timed_count; i++) {
        const DeviceEvent *event = &trace->device.items[i];
        too_fast += event->type == EVENT_MEMCPY && event->bytes >= LEAST_RATED_BYTES &&
                    event->bytes / MOST_BYTES_PER_NS > event->end_ns - event->start_ns;
        if (trace->health[HEALTH_CLOCK_SKEW_EVENTS] == 0 || graph->model->device[i].launch == NONE)
            continue;
        int64_t early_ns = trace->host.items[graph->model->device[i].launch].start_ns - event->start_ns;
        early += early_ns > 0;
        earliest_ns = value_max(earliest_ns, early_ns);
    }
    Phrase parts[3] = {0};
    if (earliest_ns > HARMLESS_SKEW_NS)
        parts[0] = phrase(" %s started up to %s before being launched.",
                          phrase_counted(early, "device event").text, phrase_time(earliest_ns).text);
    if (graph->early_returns > 0)
        parts[1] = phrase(" %s returned before the work that was waited for had ended.",
                          phrase_counted(graph->early_returns, "synchronization").text);
    if (too_fast > 0)
        parts[2] = phrase(" %s ran faster than 100 TB/s.", phrase_counted(too_fast, "transfer").text);
    char *text = memory_format("%s%s%s", parts[0].text, parts[1].text, parts[2].text);
    if (*text)
        suspect(inquiry, FINDING_IMPOSSIBLE_TIMES, UNKNOWN, "%s", text + 1);
    free(text);
}

void suspect_oddities(Inquiry *inquiry)
{
    suspect_outliers(inquiry);
    suspect_growth(inquiry);
    suspect_times(inquiry);
}
