/* Finds the process that uses each device of a merged file, where there is only one.
 *
 * If no name says it, the launches do. A process gets a point for each of the device's correlation ids that
 * it has a launch for, and another if that launch starts no later than the work. Ranks that run one program
 * have the same ids, so only the times tell them apart, and a rank that is always ahead fits the devices of
 * the slower ranks too. So the devices with the fewest best candidates choose first, and a process that has
 * its share of the devices comes last. What is still equal goes by the order of the pids.
 *
 * For example, A launches id 7 at 10, and B at 60. GPU 1 runs id 7 at 20, so only A fits it. GPU 0 runs id 7
 * at 70, so both fit it; but A is taken, and it goes to B. */
#include "import/chrome/merged.h"

#include "model/call_kinds.h"

#include <stdlib.h>

enum {
    MOST_PAIRS = 1 << 22,       /* of a lane and a caller */
    MOST_COMPARISONS = 1 << 27, /* Beyond this, only a sample of the ids is scored. */
    REPEATS_IF_SHARED = 4       /* A lane is shared if more than one id in this many is on it twice. */
};

typedef struct {
    uint32_t lane, candidates, best_score;
    uint32_t place; /* among the lanes, in the order of their pids */
} Ballot;

typedef struct {
    uint32_t ids, repeats;
    size_t last_id, last_repeat; /* the numbers of the groups that were counted last */
} LaneCounts;

typedef struct {
    Claims *claims;
    size_t caller_count;
    uint32_t *places; /* for each process, its index in Merged.callers */
    uint32_t *scores; /* for each lane, a row with a score for each caller */
    LaneCounts *counts;
} Scoring;

void device_lanes_list(Claims *claims)
{
    const Builder *builder = claims->merged->builder;
    claims->lane_of_stream = memory_new(builder->file_streams.count, sizeof *claims->lane_of_stream);
    ARRAY_FOR_EACH (stream, &builder->file_streams) {
        uint32_t *lane = id_map_at(&claims->lane_index, stream->process, stream->device);
        if (*lane == NONE) {
            *lane = claims->lanes.count;
            *array_push(&claims->lanes) = (DeviceLane){stream->process, stream->device, NONE};
        }
        claims->lane_of_stream[stream - builder->file_streams.items] = *lane;
    }
}

static int64_t pid_of(const Claims *claims, const DeviceLane *lane)
{
    return claims->merged->builder->device_processes.pids.items[lane->file_process];
}

/* Maps the key of each label to a process that has it, and to a caller if there is one. */
static IdMap index_labels(const Merged *merged)
{
    IdMap labelled = {0};
    for (size_t i = 0; i < merged->processes.count; i++) {
        const Process *process = &merged->processes.items[i];
        uint32_t *known = id_map_at(&labelled, process->label.key, 0);
        if (*known == NONE || process->launches)
            *known = i;
    }
    return labelled;
}

/* A merge may give all events of a rank one pid, or one label. */
static uint32_t stated_owner(const Claims *claims, const DeviceLane *lane, IdMap *labelled)
{
    Merged *merged = claims->merged;
    int64_t pid = pid_of(claims, lane);
    uint32_t same = id_map_get(&merged->builder->processes.index, pid, 0);
    if (same != NONE && merged->processes.items[same].launches)
        return same;
    int64_t key = builder_rank_label(merged->builder, pid).key;
    if (key == UNKNOWN)
        return NONE;
    uint32_t *owner = id_map_at(labelled, key, 0);
    if (*owner == NONE)
        *owner = merged_add_process(merged, pid);
    return *owner;
}

/* A pid can be equal to a device's number by chance, and a shared device has the name of only one of its
 * users. So the statements count only if every lane has one, and every caller gets a lane. */
bool device_lanes_take_stated_owners(Claims *claims)
{
    const Merged *merged = claims->merged;
    IdMap labelled = index_labels(merged), served = {0};
    bool all_stated = true;
    ARRAY_FOR_EACH (lane, &claims->lanes) {
        lane->owner = stated_owner(claims, lane, &labelled);
        all_stated &= lane->owner != NONE;
        if (lane->owner != NONE && merged->processes.items[lane->owner].launches)
            id_map_at(&served, lane->owner, 0);
    }
    all_stated &= served.count == merged->callers.count;
    ARRAY_FOR_EACH (lane, &claims->lanes)
        lane->owner = all_stated ? lane->owner : NONE;
    id_map_free(&labelled);
    id_map_free(&served);
    return all_stated;
}

static bool has_graph_launch(const Trace *trace, const ClaimGroup *group)
{
    for (size_t i = 0; i < group->call_count; i++) {
        const HostEvent *call = &trace->host.items[group->calls[i].event];
        if (call->type != EVENT_RUNTIME ||
            call_kind_of(names_text(&trace->names, call->name)) == CALL_GRAPH_LAUNCH)
            return true;
    }
    return false;
}

static void score_event(const Scoring *scoring, const ClaimGroup *group, uint32_t device_event)
{
    const Merged *merged = scoring->claims->merged;
    uint32_t *row = &scoring->scores[claims_lane_of(scoring->claims, device_event) * scoring->caller_count];
    for (size_t i = 0; i < group->call_count && i < 2 * scoring->caller_count; i++) {
        uint32_t call = group->calls[i].event;
        bool is_in_time =
            merged->trace->host.items[call].start_ns <= merged->trace->device.items[device_event].start_ns;
        row[scoring->places[merged_process_of(merged, call)]] += 1 + is_in_time;
    }
}

/* One launch gives one event, unless it launches a graph. So a lane that has an id twice is used by two
 * processes. */
static void score_group(const Scoring *scoring, const ClaimGroup *group, size_t number)
{
    bool may_repeat = group->call_count < 2 || has_graph_launch(scoring->claims->merged->trace, group);
    for (size_t i = 0; i < group->work_count; i++) {
        LaneCounts *counts = &scoring->counts[claims_lane_of(scoring->claims, group->work[i].event)];
        if (counts->last_id != number) {
            counts->last_id = number;
            counts->ids += !may_repeat;
            score_event(scoring, group, group->work[i].event);
        } else if (!may_repeat && counts->last_repeat != number) {
            counts->last_repeat = number;
            counts->repeats++;
        }
    }
}

static int by_lane_pid(const void *left, const void *right, void *context)
{
    const Claims *claims = context;
    const DeviceLane *a = &claims->lanes.items[((const Ballot *)left)->lane],
                     *b = &claims->lanes.items[((const Ballot *)right)->lane];
    return merged_pid_order(claims->merged->builder, pid_of(claims, a), pid_of(claims, b))
               ?: (a->device > b->device) - (a->device < b->device);
}

static int by_candidates(const void *left, const void *right)
{
    const Ballot *a = left, *b = right;
    if (a->candidates != b->candidates)
        return a->candidates < b->candidates ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

static Ballot ballot_of(const Scoring *scoring, uint32_t lane)
{
    Ballot ballot = {.lane = lane};
    for (size_t i = 0; i < scoring->caller_count; i++) {
        uint32_t score = scoring->scores[lane * scoring->caller_count + i];
        if (score > ballot.best_score)
            ballot = (Ballot){.lane = lane, .best_score = score};
        ballot.candidates += score == ballot.best_score;
    }
    return ballot;
}

/* Returns an index into Merged.callers. `loads` says how many lanes each caller has already. */
static uint32_t choose(const Scoring *scoring, const Ballot *ballot, const uint32_t loads[])
{
    int64_t callers = (int64_t)scoring->caller_count, lanes = (int64_t)scoring->claims->lanes.count;
    int64_t expected = ballot->place * callers / lanes, least_cost = INT64_MAX;
    uint32_t chosen = 0;
    for (int64_t i = 0; i < callers; i++) {
        int64_t cost = llabs(i - expected) + (loads[i] * callers >= lanes ? callers : 0);
        if (scoring->scores[ballot->lane * callers + i] == ballot->best_score && cost < least_cost) {
            least_cost = cost;
            chosen = i;
        }
    }
    return chosen;
}

static void choose_owners(const Scoring *scoring)
{
    Claims *claims = scoring->claims;
    size_t count = claims->lanes.count;
    Ballot *ballots = memory_new(count, sizeof *ballots);
    uint32_t *loads = memory_zeroed(scoring->caller_count, sizeof *loads);
    for (size_t i = 0; i < count; i++)
        ballots[i] = ballot_of(scoring, i);
    qsort_r(ballots, count, sizeof *ballots, by_lane_pid, claims);
    for (size_t i = 0; i < count; i++)
        ballots[i].place = i;
    qsort(ballots, count, sizeof *ballots, by_candidates);
    for (const Ballot *ballot = ballots; ballot < ballots + count; ballot++) {
        const LaneCounts *counts = &scoring->counts[ballot->lane];
        if (counts->repeats > counts->ids / REPEATS_IF_SHARED)
            continue;
        uint32_t chosen = choose(scoring, ballot, loads);
        loads[chosen]++;
        claims->lanes.items[ballot->lane].owner = claims->merged->callers.items[chosen];
    }
    free(ballots);
    free(loads);
}

/* With fewer lanes than callers, some lanes are shared. */
void device_lanes_find_owners(Claims *claims)
{
    const Merged *merged = claims->merged;
    size_t callers = merged->callers.count, lanes = claims->lanes.count;
    if (callers == 0 || lanes < callers || lanes * callers > MOST_PAIRS)
        return;
    Scoring scoring = {claims, callers, memory_new(merged->processes.count, sizeof(uint32_t)),
                       memory_zeroed(lanes * callers, sizeof(uint32_t)),
                       memory_zeroed(lanes, sizeof(LaneCounts))};
    for (size_t i = 0; i < callers; i++)
        scoring.places[merged->callers.items[i]] = i;
    size_t stride = 1 + claims->work.count * callers / MOST_COMPARISONS, number = 0;
    for (ClaimGroup group = {0}; claims_next_group(claims, &group);)
        if (number++ % stride == 0)
            score_group(&scoring, &group, number);
    choose_owners(&scoring);
    free(scoring.places);
    free(scoring.scores);
    free(scoring.counts);
}
