/* Weighs a rank's costs. Time saved on the host shortens the run only while the device is idle, which bounds
 * most savings a second time. */
#include "analysis/findings/candidates.h"

#include "analysis/findings/wording.h"
#include "analysis/graph/idle_causes.h"
#include "analysis/rank_analysis.h"
#include "model/collective.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MANY_IN_A_STEP = 10,
    MANY_IN_A_RUN = 20,
    LEAST_NAMED_DIVISOR = 10,
    SPREAD_THIN_DIVISOR = 3,
    EVIDENCE_BYTES = 1000
};

static const Column columns[] = {
    [SUSPECT_RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [SUSPECT_KIND] = {"kind", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [SUSPECT_EVIDENCE] = {"evidence", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [SUSPECT_SAVING] = {"saving_ns", CELL_TIME, MERGE_MAX, SHOW_ALWAYS},
    [SUSPECT_WINDOW] = {"window_ns", CELL_TIME, MERGE_MAX, SHOW_ALWAYS},
    [SUSPECT_STEPS] = {"steps", CELL_COUNT, MERGE_MAX, SHOW_ALWAYS},
};

/* A slow first step is not judged, but it has the others' faults too. */
static int64_t over_all_steps(const Window *window, int64_t time_ns)
{
    if (time_ns == UNKNOWN || window->judged_steps == 0)
        return time_ns;
    return value_add(time_ns,
                     time_ns / window->judged_steps * (window->selected_steps - window->judged_steps));
}

void suspect(Inquiry *inquiry, FindingKind kind, int64_t saving_ns, const char *evidence, ...)
{
    char text[EVIDENCE_BYTES];
    va_list arguments;
    va_start(arguments, evidence);
    vsnprintf(text, sizeof text, evidence, arguments);
    va_end(arguments);
    const Window *window = &inquiry->window;
    Cell keys[] = {
        {.integer = inquiry->graph->model->trace->rank}, {.text = finding_names[kind]}, {.text = text}};
    Cell *row = tally_keyed(inquiry->tally, keys, NOWHERE);
    saving_ns = value_min(saving_ns, window_length(window));
    row[SUSPECT_SAVING].integer =
        kind == FINDING_OUTLIER_STEP ? saving_ns : over_all_steps(window, saving_ns);
    row[SUSPECT_WINDOW].integer = over_all_steps(window, window_length(window));
    row[SUSPECT_STEPS].integer = window->selected_steps;
}

static int64_t each_step(const Inquiry *inquiry, int64_t amount)
{
    return cell_average((Cell){.integer = amount}, value_max(inquiry->window.judged_steps, 1)).integer;
}

static const char *period(const Inquiry *inquiry)
{
    return inquiry->window.judged_steps ? "a step" : "in all";
}

static Phrase count_each(const Inquiry *inquiry, int64_t count)
{
    return phrase_count(value_max(each_step(inquiry, count), count > 0));
}

static Phrase counted_each(const Inquiry *inquiry, int64_t count, const char *noun)
{
    return phrase_counted(value_max(each_step(inquiry, count), 1), noun);
}

static Phrase time_each(const Inquiry *inquiry, int64_t time_ns)
{
    return phrase_time(each_step(inquiry, time_ns));
}

static Phrase idle_part(const Inquiry *inquiry)
{
    return phrase_percent(inquiry->costs.idle_ns, window_length(&inquiry->window));
}

/* ", most in NAME", ", 20% in NAME", or nothing if the cost is spread thin. */
static Phrase culprit(const Inquiry *inquiry, const Cost *cost)
{
    const Culprits *culprits = &cost->culprits;
    if (culprits->most_ns == 0 || culprits->most_ns < culprits->all_ns / LEAST_NAMED_DIVISOR)
        return (Phrase){0};
    char *text = blame_text(inquiry->graph->model, culprits->name, culprits->source);
    Phrase result = phrase(", %s in %s",
                           culprits->most_ns > culprits->all_ns / 2
                               ? "most"
                               : phrase_percent(culprits->most_ns, culprits->all_ns).text,
                           phrase_name(text).text);
    free(text);
    return result;
}

static bool are_many(const Inquiry *inquiry, int64_t count)
{
    return count >=
           (inquiry->window.judged_steps ? MANY_IN_A_STEP * inquiry->window.judged_steps : MANY_IN_A_RUN);
}

static bool recurs(const Inquiry *inquiry, const Cost *cost)
{
    return cost->steps * 2 >= inquiry->window.judged_steps;
}

static int64_t bound_ns(const Inquiry *inquiry, const Cost *cost)
{
    return value_min(value_add(cost->host_ns, cost->path_ns),
                     value_add(inquiry->costs.idle_ns, cost->total_ns));
}

/* Host code with no one culprit, between stretches of launches, is a part of what launching costs. */
static void weigh_launches(Inquiry *inquiry)
{
    Costs *costs = &inquiry->costs;
    const Cost *kernels = &costs->work[WORK_SHORT_KERNEL];
    bool of_kernels = costs->kernel_launches_in_stretches * 2 > costs->launching.count;
    Cost cost = {.host_ns = (of_kernels ? costs->launching.host_ns : 0) + costs->queue_gaps_ns,
                 .path_ns = kernels->path_ns,
                 .total_ns = kernels->total_ns};
    bool starved = is_worth_saying(inquiry, value_min(cost.host_ns, costs->idle_ns));
    int64_t launched = costs->kernels - costs->graph_kernels;
    if (!are_many(inquiry, launched) || !starved)
        return;
    if (costs->host_code.culprits.most_ns < costs->host_code.host_ns / SPREAD_THIN_DIVISOR) {
        cost.host_ns += costs->host_code.host_ns;
        costs->host_code.host_ns = 0;
    }
    suspect(inquiry, FINDING_LAUNCH_BOUND, bound_ns(inquiry, &cost),
            "The device is idle %s of the time. Launching %s %s, %s of them under 10 us, takes %s %s on the "
            "critical path.",
            idle_part(inquiry).text, counted_each(inquiry, launched, "kernel").text, period(inquiry),
            phrase_percent(kernels->count - costs->short_graph_kernels, launched).text,
            time_each(inquiry, cost.host_ns).text, period(inquiry));
}

static void weigh_copies(Inquiry *inquiry)
{
    const Cost *cost = &inquiry->costs.work[WORK_PAGEABLE_COPY];
    bool repeated = inquiry->window.judged_steps > 0 || cost->count > 2;
    if (repeated && is_worth_saying(inquiry, bound_ns(inquiry, cost)))
        suspect(inquiry, FINDING_PAGEABLE_COPY, bound_ns(inquiry, cost),
                "Copies of pageable memory move %s %s in %s, and block the host for %s%s.",
                phrase_bytes(each_step(inquiry, cost->bytes)).text, period(inquiry),
                time_each(inquiry, cost->total_ns).text, time_each(inquiry, cost->host_ns).text,
                culprit(inquiry, cost).text);
    cost = &inquiry->costs.work[WORK_TINY_COPY];
    /* The bound has all the code that leads up to a copy, which alone would not show that copies matter. */
    Cost own = {.host_ns = cost->own_ns, .path_ns = cost->path_ns, .total_ns = cost->total_ns};
    if (are_many(inquiry, cost->count) && is_worth_saying(inquiry, bound_ns(inquiry, &own)))
        suspect(inquiry, FINDING_TINY_COPIES, bound_ns(inquiry, cost),
                "%s copies %s move %s each on average%s.", count_each(inquiry, cost->count).text,
                period(inquiry), phrase_bytes(cost->bytes / cost->count).text, culprit(inquiry, cost).text);
}

static void weigh_collectives(Inquiry *inquiry)
{
    const Costs *costs = &inquiry->costs;
    const char *noun = operation_noun(operation_of(model_name(inquiry->graph->model, costs->collective)));
    if (is_worth_saying(inquiry, costs->exposed_ns))
        suspect(inquiry, FINDING_EXPOSED_COMMUNICATION, costs->exposed_ns,
                "Computation overlaps %s of %s %s, and leaves %s of their %s exposed.",
                costs->overlapped_collectives ? count_each(inquiry, costs->overlapped_collectives).text
                                              : "none",
                counted_each(inquiry, costs->collectives, noun).text, period(inquiry),
                costs->exposed_ns < costs->collective_ns ? time_each(inquiry, costs->exposed_ns).text : "all",
                time_each(inquiry, costs->collective_ns).text);
    const Cost *cost = &costs->work[WORK_TINY_COLLECTIVE];
    if (are_many(inquiry, cost->count) && is_worth_saying(inquiry, bound_ns(inquiry, cost)))
        suspect(inquiry, FINDING_TINY_COLLECTIVES, bound_ns(inquiry, cost),
                "%s %s are too small to fill a link, and take %s each on average%s.",
                counted_each(inquiry, cost->count, noun).text, period(inquiry),
                phrase_time(cost->total_ns / cost->count).text,
                cost->culprits.source == NO_NAME ? "" : culprit(inquiry, cost).text);
}

static int64_t host_bound_ns(const Inquiry *inquiry, const Cost *cost)
{
    int64_t saving_ns = value_min(cost->host_ns, inquiry->costs.idle_ns);
    return is_worth_saying(inquiry, saving_ns) ? saving_ns : 0;
}

static void weigh_host(Inquiry *inquiry)
{
    const Costs *costs = &inquiry->costs;
    const Cost *cost = &costs->loading;
    if (host_bound_ns(inquiry, cost))
        suspect(inquiry, FINDING_DATALOADER, host_bound_ns(inquiry, cost),
                "Loading data takes %s %s, %s of it on the critical path.%s",
                time_each(inquiry, cost->total_ns).text, period(inquiry),
                cost->host_ns < cost->total_ns ? time_each(inquiry, cost->host_ns).text : "all",
                inquiry->graph->timed_count > 0
                    ? phrase(" The device is idle %s of the time.", idle_part(inquiry).text).text
                    : "");
    cost = &costs->warm_up;
    if (host_bound_ns(inquiry, cost))
        suspect(inquiry, FINDING_WARM_UP, host_bound_ns(inquiry, cost),
                "The host spends %s in %s, as when a library starts or a kernel is first loaded%s.",
                phrase_time(cost->host_ns).text, phrase_counted(cost->count, "slow call").text,
                culprit(inquiry, cost).text);
    cost = &costs->allocation;
    if (host_bound_ns(inquiry, cost) && recurs(inquiry, cost) &&
        (inquiry->window.judged_steps || are_many(inquiry, cost->count)))
        suspect(inquiry, FINDING_ALLOCATION, host_bound_ns(inquiry, cost),
                "The driver is asked to allocate or free memory %s %s, which holds the host for %s%s.",
                counted_each(inquiry, cost->count, "time").text, period(inquiry),
                time_each(inquiry, cost->host_ns).text, culprit(inquiry, cost).text);
    cost = &costs->synchronization;
    if (host_bound_ns(inquiry, cost))
        suspect(inquiry, FINDING_SYNCHRONIZATION, host_bound_ns(inquiry, cost),
                "With more to launch, the host waits for the device %s %s, for %s%s. The device is idle %s "
                "of the time.",
                counted_each(inquiry, cost->count, "time").text, period(inquiry),
                time_each(inquiry, cost->host_ns).text, culprit(inquiry, cost).text, idle_part(inquiry).text);
    cost = &costs->host_code;
    if (host_bound_ns(inquiry, cost) && recurs(inquiry, cost) && inquiry->graph->timed_count > 0)
        suspect(inquiry, FINDING_HOST_CODE, host_bound_ns(inquiry, cost),
                "The host works for %s %s without launching%s. The device is idle %s of the time.",
                time_each(inquiry, cost->host_ns).text, period(inquiry), culprit(inquiry, cost).text,
                idle_part(inquiry).text);
}

static void weigh_unseen(Inquiry *inquiry)
{
    int64_t unseen_ns = value_min(inquiry->costs.unseen_ns, inquiry->costs.idle_ns);
    if (is_worth_saying(inquiry, unseen_ns))
        suspect(inquiry, FINDING_UNSEEN_WORK, unseen_ns,
                "Work that is queued and first in its stream stands for %s %s, behind something that the "
                "trace lacks.",
                time_each(inquiry, unseen_ns).text, period(inquiry));
}

static void collect(Tally *tally, const Model *model)
{
    (void)model;
    Inquiry inquiry = {.tally = tally, .graph = rank_graph(tally->analysis)};
    inquiry.window = window_of(inquiry.graph);
    if (window_length(&inquiry.window) > 0) {
        inquiry.costs = costs_of(inquiry.graph, &inquiry.window);
        weigh_launches(&inquiry);
        weigh_copies(&inquiry);
        weigh_collectives(&inquiry);
        weigh_host(&inquiry);
        weigh_unseen(&inquiry);
        suspect_oddities(&inquiry);
        costs_free(&inquiry.costs);
    }
    window_free(&inquiry.window);
}

const View candidates_view = {
    .title = "Each rank's findings",
    VIEW_COLUMNS(columns),
    .internal = true,
    .collect = collect,
};
