/* One rank keeps arriving late at collectives, so the other ranks wait for it. */
#include "analysis/findings/job.h"
#include "analysis/findings/wording.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    LATEST_RATIO = 3, /* a straggler is at least a third as late as the latest */
    MOST_PHASES_NAMED = 3,
    SAME_SAVING_DIVISOR = 10
};

static const RankTimes *rank_of(const Matching *matching, const Member *member)
{
    return &matching->ranks.items[member->rank];
}

static int64_t total_lateness_ns(const Matching *matching, const Member *member)
{
    const RankTimes *rank = rank_of(matching, member);
    int64_t total_ns;
    bool overflows = __builtin_mul_overflow(member->lateness_ns, value_max(rank->steps, 1), &total_ns);
    return overflows ? rank->window_ns : value_min(total_ns, rank->window_ns);
}

/* One phase on the host or on the GPU, in which the straggler is slower than the median member. */
typedef struct {
    int64_t own_ns, usual_ns;
    int phase;
    bool on_host;
} SlowPhase;

static int compare_excesses(const void *left, const void *right)
{
    const SlowPhase *a = left, *b = right;
    int64_t a_ns = a->own_ns - a->usual_ns, b_ns = b->own_ns - b->usual_ns;
    return a_ns != b_ns ? value_order(&b_ns, &a_ns) : 2 * (a->phase - b->phase) + a->on_host - b->on_host;
}

static Phrase clause_phase(const SlowPhase *slow, bool has_phases)
{
    static const char *const words[PHASE_COUNT] = {
        [NO_PHASE] = "the work outside its phases", [EVENT_DATALOADER] = "data loading",
        [EVENT_FORWARD] = "the forward pass",       [EVENT_BACKWARD] = "the backward pass",
        [EVENT_OPTIMIZATION] = "the optimizer",     [EVENT_EVALUATION] = "evaluation"};
    return phrase("%s takes %s on the %s, against %s", has_phases ? words[slow->phase] : "its work",
                  phrase_time(slow->own_ns).text, slow->on_host ? "host" : "GPU",
                  phrase_time(slow->usual_ns).text);
}

static bool has_phases(const PhaseTimes *times)
{
    for (int phase = EVENT_DATALOADER; phase < PHASE_COUNT; phase++)
        if (times->host_ns[phase] > 0 || times->compute_ns[phase] > 0)
            return true;
    return false;
}

static Phrase sentence_phases(const Matching *matching, const Member *late, const char *others)
{
    PhaseTimes usual = matching_usual_phases(matching, late);
    SlowPhase slow[2 * PHASE_COUNT];
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        slow[phase] = (SlowPhase){late->phases.compute_ns[phase], usual.compute_ns[phase], phase, false};
        slow[PHASE_COUNT + phase] =
            (SlowPhase){late->phases.host_ns[phase], usual.host_ns[phase], phase, true};
    }
    qsort(slow, COUNT_OF(slow), sizeof *slow, compare_excesses);
    Phrase clauses = {0};
    for (int i = 0;
         i < MOST_PHASES_NAMED && slow[i].own_ns - slow[i].usual_ns > late->lateness_ns / LEAST_CAUSE_DIVISOR;
         i++)
        clauses = phrase("%s%s%s", clauses.text, i > 0 ? "; " : "",
                         clause_phase(&slow[i], has_phases(&late->phases)).text);
    if (!*clauses.text)
        return clauses;
    return phrase(" Compared with %s%s, %s.", others, rank_of(matching, late)->steps > 0 ? " in a step" : "",
                  clauses.text);
}

/* The activities are compared across the whole job, which says nothing if its ranks have different roles. */
static Phrase sentence_activity(const Matching *matching, const Member *late, size_t role_size)
{
    const RankTimes *rank = rank_of(matching, late);
    if (role_size != matching->ranks.count || late->device != UNKNOWN ||
        !matching_activity_explains(rank, late))
        return (Phrase){0};
    return phrase(" Over the whole trace, it spends %s more in %s than the average of the other ranks.",
                  phrase_time(rank->excess_ns).text,
                  phrase_name(rank_activity_words(rank->excess_activity)).text);
}

static size_t role_size_of(const Matching *matching, const Member *member)
{
    size_t size = 0;
    ARRAY_FOR_EACH (other, &matching->members)
        size += other->role == member->role;
    return size;
}

/* "the median rank", "the other GPU", "the median rank of its stage" */
static Phrase others_phrase(const Matching *matching, const Member *late, size_t role_size)
{
    const char *noun = late->is_stage ? "stage" : late->device == UNKNOWN ? "rank" : "GPU";
    return phrase("the %s %s%s", role_size == 2 ? "other" : "median", noun,
                  late->is_stage || role_size == matching->members.count ? "" : " with the same work");
}

/* A slow member may never be the last, because another is slower still. */
static Phrase clause_arrivals(const Member *late)
{
    Phrase calls = phrase_counted(late->calls, "collective");
    if (late->late_calls == 0)
        return phrase("is late for its %s, though never the last", calls.text);
    return phrase("is the last to reach %s of its %s", phrase_count(late->late_calls).text, calls.text);
}

static char *evidence(const Matching *matching, const Member *late, const char *more)
{
    const RankTimes *rank = rank_of(matching, late);
    size_t role_size = role_size_of(matching, late);
    Phrase others = others_phrase(matching, late, role_size);
    Phrase name = late->device == UNKNOWN
                      ? phrase("Rank %" PRId64, rank->rank)
                      : phrase("GPU %" PRId64 " of rank %" PRId64, late->device, rank->rank);
    return memory_format(
        "%s %s, and %s waits %s%s longer than it does.%s%s%s%s", name.text, clause_arrivals(late).text,
        others.text, phrase_time(late->lateness_ns).text, rank->steps > 0 ? " per step" : "",
        sentence_phases(matching, late, others.text).text, sentence_activity(matching, late, role_size).text,
        more, rank->steps == 1 ? " One step cannot show whether this recurs." : "");
}

/* Another finding may describe the same delay from inside the late rank, with a slightly different figure.
 * The straggler then takes that figure, so that it comes first. */
static int64_t saving_ns(const JobContext *job, const Member *late)
{
    int64_t own_ns = total_lateness_ns(job->matching, late), most_ns = own_ns;
    for (const WorstCandidate *worst = job->worst; worst < job->worst + FINDING_KIND_COUNT; worst++)
        if (worst->rank_count > 0 && worst->candidate.rank == rank_of(job->matching, late)->rank &&
            worst->candidate.saving_ns > own_ns &&
            worst->candidate.saving_ns - own_ns <= own_ns / SAME_SAVING_DIVISOR)
            most_ns = value_max(most_ns, worst->candidate.saving_ns);
    return most_ns;
}

typedef ARRAY(const Member *) Stragglers;

static Stragglers list_stragglers(const Matching *matching)
{
    int64_t latest_ns = 0;
    ARRAY_FOR_EACH (member, &matching->members)
        latest_ns = value_max(latest_ns, member->lateness_ns);
    Stragglers list = {0};
    ARRAY_FOR_EACH (member, &matching->members) {
        int64_t step_ns = rank_of(matching, member)->median_step_ns;
        if (step_ns > 0 && member->lateness_ns > step_ns / LEAST_SAVING_DIVISOR &&
            member->lateness_ns >= latest_ns / LATEST_RATIO)
            *array_push(&list) = member;
    }
    return list;
}

/* Many stragglers, such as all GPUs of one machine, are one finding that describes the latest. */
static void add_many(JobContext *job, const Stragglers *list)
{
    const Member *latest = list->items[0];
    RankList ranks = {0};
    for (size_t i = 0; i < list->count; i++) {
        int64_t rank = rank_of(job->matching, list->items[i])->rank;
        latest = list->items[i]->lateness_ns > latest->lateness_ns ? list->items[i] : latest;
        if (i == 0 || list->items[i]->rank != list->items[i - 1]->rank)
            rank_list_add(&ranks, rank, rank);
    }
    Phrase more = phrase(" In all, %s are late: %s.",
                         phrase_counted(list->count, latest->device == UNKNOWN ? "rank" : "GPU").text,
                         phrase_ranks(&ranks).text);
    job_add_finding(job, rank_of(job->matching, latest)->rank, saving_ns(job, latest), NULL,
                    evidence(job->matching, latest, more.text));
}

static void test_job(JobContext *job)
{
    Stragglers list = list_stragglers(job->matching);
    if (list.count > MOST_FINDINGS_OF_A_KIND)
        add_many(job, &list);
    else
        for (size_t i = 0; i < list.count; i++)
            job_add_finding(job, rank_of(job->matching, list.items[i])->rank, saving_ns(job, list.items[i]),
                            NULL, evidence(job->matching, list.items[i], ""));
    array_free(&list);
}

const FindingDefinition straggler_finding = {
    .tables = {VIEW_stragglers},
    .test_job = test_job,
    .advice =
        "Give all ranks the same amount of work. If they have it already, check that rank's machine: its "
        "clock speeds, its storage, and other jobs on it.",
    .pytorch_advice = "Batches of unequal sequence lengths, and logging on one rank only, are common causes.",
};
