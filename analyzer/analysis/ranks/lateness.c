/* Decides which members' leads (see leads.h) are a pattern, and so how late each member is.
 *
 * The first step of each cycle is left out, because ranks start at different times. A member's best and worst
 * steps are cut down to the next ones, so that one stall does not count. What remains must be more than
 * chance gives. For example, leads of 9, 10 and 11 ms have the mean 10 and the standard error 0.6, and are a
 * pattern. Leads of 1, 4 and 25 ms have the same mean, but the standard error 7.5, and are not.
 *
 * A member's lateness is no more than matched calls show, since a part of its extra time may fall into a
 * pipeline's bubble. */
#include "analysis/ranks/leads.h"

#include <math.h>
#include <stdlib.h>

enum {
    LEAD_TO_TRAIL_RATIO = 3,
    LEAD_TO_SPREAD_RATIO = 5, /* For normal noise, that is 3.4 standard deviations. */
    LEAST_STEPS_TO_TRIM = 5,  /* With fewer, cutting the extremes would hide most of the noise. */
    LEAST_MEMBERS_FOR_SPREAD = 4,
    MOST_UNMATCHED_DIVISOR = 10
};

/* About this share of the roles with no straggler get one by chance. */
#define FALSE_ALARMS 0.02

/* How the leads vary from step to step: the sum of their squared deviations, and its degrees of freedom. */
typedef struct {
    double squares, freedom;
} Noise;

typedef struct {
    double mean_ns, count;
    Noise noise;
} LeadSample;

typedef struct {
    double lead_ns, late_ns; /* in a step */
    LeadSample later, all;   /* without and with the first step */
    bool trails;             /* It is often behind the others, so they take turns. */
} MemberLead;

typedef struct {
    Noise later, all;       /* of all its members together */
    ARRAY(double) sizes_ns; /* of its members' leads */
} RoleLeads;

/* `steps` are sorted by their leads. Gives the highest lead the value of the next, and the lowest too if
 * there are more than two. */
static double trimmed_lead_ns(const MemberStep steps[], size_t count, size_t i)
{
    return steps[value_min(value_max(i, count > 2), count - 1 - (count > 1))].lead_ns;
}

static LeadSample sample_of(const MemberStep steps[], size_t count, bool trims)
{
    LeadSample sample = {0};
    for (size_t i = 0; i < count; i++) {
        double lead_ns = trims ? trimmed_lead_ns(steps, count, i) : steps[i].lead_ns;
        double deviation_ns = lead_ns - sample.mean_ns;
        sample.mean_ns += deviation_ns / ++sample.count;
        sample.noise = (Noise){sample.noise.squares + deviation_ns * (lead_ns - sample.mean_ns), i};
    }
    /* As in Yuen's test, the two values that were cut do not count as observations. */
    sample.count -= 2 * trims;
    sample.noise.freedom -= 2 * trims;
    return sample;
}

/* `steps` are those of one member, and the first `later` of them are not first steps. */
static MemberLead lead_of(const MemberStep steps[], size_t later, size_t count)
{
    MemberLead lead = {.later = sample_of(steps, later, later >= LEAST_STEPS_TO_TRIM),
                       .all = sample_of(steps, count, false)};
    size_t judged = later > 0 ? later : 1;
    double ahead_ns = 0, behind_ns = 0;
    for (size_t i = 0; i < judged; i++) {
        double lead_ns = trimmed_lead_ns(steps, judged, i);
        ahead_ns += fmax(lead_ns, 0);
        behind_ns += fmax(-lead_ns, 0);
        lead.late_ns += (double)steps[i].late_ns / judged;
    }
    lead.lead_ns = (ahead_ns - behind_ns) / judged;
    /* One later step may be a stall, unless the first step shows the same. */
    if (later == 1 && count > 1)
        lead.lead_ns = fmin(lead.lead_ns, steps[1].lead_ns);
    lead.trails = ahead_ns < LEAD_TO_TRAIL_RATIO * behind_ns;
    return lead;
}

static void add_noise(Noise *total, Noise noise)
{
    *total = (Noise){total->squares + noise.squares, total->freedom + noise.freedom};
}

static void summarize(const Leads *measured, MemberLead leads[], RoleLeads roles[])
{
    const MemberStep *steps = measured->steps.items;
    for (size_t first = 0, end = 0; first < measured->steps.count; first = end) {
        size_t later = 0;
        for (; end < measured->steps.count && steps[end].member == steps[first].member; end++)
            later += !steps[end].is_first;
        MemberLead *lead = &leads[steps[first].member];
        RoleLeads *role = &roles[steps[first].role];
        *lead = lead_of(steps + first, later, end - first);
        add_noise(&role->later, lead->later.noise);
        add_noise(&role->all, lead->all.noise);
        *array_push(&role->sizes_ns) = fabs(lead->lead_ns);
    }
}

/* A t-test. The chance that t with f degrees of freedom is this far from 0 is below (1 + t * t / f) ^ (-f /
 * 2). */
static bool is_beyond_chance(const LeadSample *sample, Noise noise, size_t members)
{
    if (noise.freedom < 1 || sample->count < 2)
        return false;
    /* The leads of two members mirror each other, so they are one test. */
    double chance = FALSE_ALARMS / (members > 2 ? members : 1);
    return sample->mean_ns * sample->mean_ns * sample->count >
           noise.squares * (pow(chance, -2 / noise.freedom) - 1);
}

static Noise noise_of_others(Noise role, Noise own)
{
    return (Noise){fmax(role.squares - own.squares, 0), role.freedom - own.freedom};
}

/* Whether half of the role's leads are far smaller. Two members have no such spread. */
static bool stands_out(double lead_ns, const RoleLeads *role)
{
    size_t smaller = 0;
    for (size_t i = 0; i < role->sizes_ns.count; i++)
        smaller += LEAD_TO_SPREAD_RATIO * role->sizes_ns.items[i] < lead_ns;
    return role->sizes_ns.count <= 2 || 2 * smaller >= role->sizes_ns.count;
}

/* The other members show the noise best, because a member that stalls every few steps varies for that reason.
 * But a slice is a part of the run and not a step, so a stall that recurs is in all slices. */
static bool is_pattern(const MemberLead *lead, const RoleLeads *role, bool has_steps)
{
    size_t members = role->sizes_ns.count;
    bool by_others = has_steps && members > 2;
    if (lead->trails || lead->lead_ns <= 0 || (!has_steps && lead->later.count == 0))
        return false;
    if (is_beyond_chance(&lead->later,
                         by_others ? noise_of_others(role->later, lead->later.noise) : lead->later.noise,
                         members) ||
        is_beyond_chance(&lead->all,
                         by_others ? noise_of_others(role->all, lead->all.noise) : lead->all.noise, members))
        return true;
    /* One step shows no noise, so the differences between the members stand for it. */
    bool has_one_step =
        lead->later.count == 0 || (lead->later.count == 1 && members >= LEAST_MEMBERS_FOR_SPREAD);
    return has_steps && has_one_step && stands_out(lead->lead_ns, role);
}

/* The first stage of a pipeline never waits for an input, and a stage that has finished need not wait at all.
 * So a stage is late only as far as it has more to do than the others. */
static int64_t stage_lateness_ns(const Matching *matching, const Member *stage, int64_t lead_ns)
{
    if (stage->unmatched_ns >
        lead_ns / MOST_UNMATCHED_DIVISOR * value_max(matching->ranks.items[stage->rank].steps, 1))
        return 0;
    PhaseTimes usual = matching_usual_phases(matching, stage);
    return value_min(lead_ns, phase_times_excess_ns(&stage->phases, &usual));
}

/* Workers that ask a master for tasks do not keep in step, and the one that waits least only does more of
 * them. Ranks that keep in step have the same number of steps. */
static bool takes_work_freely(const Matching *matching, const Member *member)
{
    int64_t steps = matching->ranks.items[member->rank].steps;
    size_t alike = 0;
    ARRAY_FOR_EACH (rank, &matching->ranks)
        alike += llabs(rank->steps - steps) <= 1;
    return alike < 2;
}

void matching_find_lateness(Matching *matching)
{
    size_t count = matching->members.count;
    Leads measured = leads_measure(matching);
    MemberLead *leads = memory_zeroed(count, sizeof *leads);
    RoleLeads *roles = memory_zeroed(count, sizeof *roles);
    summarize(&measured, leads, roles);
    bool uses_mpi = matching->collectives.count > 0 &&
                    matching->participants[matching->collectives.items[0].first].is_mpi;
    for (size_t i = 0; i < count; i++) {
        Member *member = &matching->members.items[i];
        bool has_steps = matching->ranks.items[member->rank].steps > 0;
        if (!is_pattern(&leads[i], &roles[member->role], has_steps) ||
            (uses_mpi && takes_work_freely(matching, member)))
            continue;
        double lead_ns = fmin(leads[i].lead_ns, leads[i].late_ns) *
                         (has_steps ? 1.0 / (double)measured.joined_steps : (double)measured.slices);
        int64_t lateness_ns = llround(fmin(lead_ns, USABLE_TIME_NS));
        member->lateness_ns =
            member->is_stage ? stage_lateness_ns(matching, member, lateness_ns) : lateness_ns;
    }
    for (size_t i = 0; i < count; i++)
        array_free(&roles[i].sizes_ns);
    array_free(&measured.steps);
    free(roles);
    free(leads);
}
