/* What the test of a finding can see of one rank, and the thresholds that several findings share. */
#pragma once

#include "analysis/findings/costs.h"
#include "analysis/findings/definition.h"
#include "analysis/stacks/line_profile.h"

struct FindingContext {
    const Model *model;
    const Graph *graph;
    struct RankAnalysis *analysis;
    Window window;            /* the time that findings analyze; it is never empty */
    Costs costs;              /* within the window */
    bool takes_minor_savings; /* They may add up with those in other stretches of a long trace. */

    /* For the findings about the GPU's own work; see kernel_fixes.h. */
    bool *claimed; /* parallel to the device events */
    Names *texts;  /* holds the texts that facts point to */
};

/* Takes ownership of the window. Returns NULL if that is empty. */
FindingContext *finding_context_new(struct RankAnalysis *analysis, Window window);
void finding_context_free(FindingContext *context);

/* The facts that every test starts with. The first has only those that need no window. */
FindingFacts finding_model_facts(const Model *model);
FindingFacts finding_common_facts(const FindingContext *context);

/* Whether the saving is at least one twentieth of the window, or a hundredth if minor ones are taken. */
bool saving_is_significant(const FindingContext *context, int64_t saving_ns);

/* Whether there are at least 10 per step, or 20 in a trace without steps. */
bool count_is_high(const FindingContext *context, int64_t count);

/* Whether the host has this cost in at least half of the steps. It is true in a trace without steps. */
bool cost_recurs(const FindingContext *context, const Cost *cost);

/* The most that removing this much host time could save. Saving time on the host shortens the run only while
 * the GPU is idle. */
int64_t host_saving_ns(const FindingContext *context, int64_t host_ns);

/* The most that removing some GPU work could save: its time on the critical path, on the host and on the GPU,
 * but no more than the work itself plus the GPU's idle time. */
int64_t work_saving_ns(const FindingContext *context, const Cost *cost);

/* The time of the GPU work that is the culprit, or 0 if the culprit is on the host. A loop of tiny operators
 * is both. */
int64_t culprit_work_ns(const FindingContext *context, Culprit culprit);

/* The place with the largest part of a cost. */
Hotspot cost_hotspot(const FindingContext *context, const Cost *cost);

/* The same for a line of Python. It is zeroed if neither the line nor its call has a name. */
Hotspot line_hotspot(const FindingContext *context, SlowLine line);

/* The line that has the most of the main team's time within `times`. It is zeroed if Python's stacks cover
 * less than half of that time. */
SlowLine slowest_line_at(const FindingContext *context, const RangeSet *times);

/* The slowest line or function within `times`. A line that mostly runs operators counts only with its largest
 * other call; see line_profile_focus(). */
SlowLine focused_line_at(const FindingContext *context, const RangeSet *times);

/* The place of Costs.tiny_loop. */
Hotspot tiny_loop_hotspot(const FindingContext *context);

/* The test of a finding about a stall. It sets the saving, and the first number to the stall's time. */
bool stall_test(const FindingContext *context, StallKind kind, FindingFacts *facts);
int64_t stalled_ns_of(const FindingFacts *facts);

/* What it costs to launch kernels one at a time. */
typedef struct {
    int64_t kernels;      /* that are not part of a graph */
    int64_t host_ns;      /* of the launches and the gaps between them, on the critical path */
    bool includes_bursts; /* It does not if they launch mostly copies or collectives. */
    bool is_high;         /* there are many such kernels, and the GPU waits a significant time for them */
    /* The overhead is high, and Costs.host_code is scattered or brief. That code is then the ordinary
     * work between bursts of launches, so `host_ns` includes it and it is not a problem of its own. */
    bool includes_host_code;
    bool is_a_loop; /* Costs.tiny_loop launches kernels, and has over half of the overhead. */
} LaunchOverhead;

LaunchOverhead launch_overhead(const FindingContext *context);
