#include "analysis/ranks/matching.h"

#include "analysis/rank_analysis.h"
#include "analysis/ranks/endings.h"
#include "analysis/thinning.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>

static int compare_ranks(const void *left, const void *right)
{
    const RankTimes *a = left, *b = right;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

RankTimes *matching_rank(const Matching *matching, int64_t rank)
{
    if (matching->ranks.count == 0)
        return NULL;
    return bsearch(&(RankTimes){.rank = rank}, matching->ranks.items, matching->ranks.count,
                   sizeof(RankTimes), compare_ranks);
}

int64_t matching_job_size(const Matching *matching)
{
    int64_t size = matching->world_size, most_members = 1;
    ARRAY_FOR_EACH (rank, &matching->ranks)
        most_members = value_max(most_members, rank->member_count);
    /* A communicator counts GPUs, and a rank may drive several. */
    ARRAY_FOR_EACH (collective, &matching->collectives)
        if (collective->group_size > 0)
            size = value_max(size, (collective->group_size - 1) / most_members + 1);
    return value_max(size, value_add(matching->ranks.items[matching->ranks.count - 1].rank, 1));
}

/* An event that is still open tells the most. The other comparisons only make the choice repeatable. */
static bool tells_more(const LastEvent *a, const LastEvent *b)
{
    if (a->is_open != b->is_open)
        return a->is_open;
    int order = text_order(a->words, b->words);
    order = order != 0 ? order : text_order(a->name, b->name);
    return (order != 0 ? order : text_order(a->source, b->source)) > 0;
}

/* A rank has several rows if several traces claim to be that rank. */
static void add_ending(RankTimes *rank, const Cell row[])
{
    LastEvent event = {row[ENDING_LAST_NAME].text, row[ENDING_LAST_SOURCE].text,
                       row[ENDING_LAST_IS_OPEN].integer > 0, row[ENDING_LAST_SEEN].text};
    if (tells_more(&event, &rank->last_event))
        rank->last_event = event;
    LastEvent kernel = {row[ENDING_STUCK_KERNEL].text, row[ENDING_STUCK_SOURCE].text, .is_open = false};
    if (tells_more(&kernel, &rank->stuck_kernel))
        rank->stuck_kernel = kernel;
    rank->waits_for_device |= row[ENDING_WAITS_FOR_DEVICE].integer > 0;
    LastEvent exception = {row[ENDING_EXCEPTION].text, row[ENDING_EXCEPTION_SOURCE].text, .is_open = false};
    if (tells_more(&exception, &rank->exception))
        rank->exception = exception;
    rank->quiet_ns = value_max(rank->quiet_ns, row[ENDING_QUIET].integer);
    rank->has_failed |= row[ENDING_HAS_FAILED].integer > 0;
    rank->exit_code = value_max(rank->exit_code, row[ENDING_EXIT_CODE].integer);
    if (time_is_usable(row[ENDING_START].integer))
        rank->start_ns = value_max(rank->start_ns, row[ENDING_START].integer);
    rank->language =
        value_min(rank->language, cell_choice(row[ENDING_LANGUAGE], language_names, LANGUAGE_UNKNOWN));
    rank->cut_off |= row[ENDING_CUT_OFF].integer > 0;
    rank->window_ns = value_max(rank->window_ns, row[ENDING_WINDOW].integer);
    rank->steps = value_max(rank->steps, row[ENDING_STEPS].integer);
    if (row[ENDING_ALL_STEPS].integer > rank->saved.all_steps)
        rank->saved = (SavedSteps){row[ENDING_ALL_STEPS].integer, row[ENDING_SLOW_STEPS].integer,
                                   value_max(row[ENDING_SLOW_EXCESS].integer, 0),
                                   row[ENDING_LOST_SLOW_STEPS].integer > 0};
    int64_t median_ns = row[ENDING_MEDIAN_STEP].integer;
    rank->median_step_ns = value_max(rank->median_step_ns,
                                     median_ns > 0 ? median_ns : rank->window_ns / value_max(rank->steps, 1));
}

static void list_ranks(Matching *matching, const MergedTables *merged)
{
    IdMap index = {0};
    for (size_t i = 0; i < merged_rows(merged, VIEW_endings); i++) {
        const Cell *row = table_row(merged->of[VIEW_endings], i);
        if (row[ENDING_RANK].integer < 0)
            continue;
        uint32_t *known = id_map_at(&index, row[ENDING_RANK].integer, 0);
        if (*known >= matching->ranks.count) {
            *known = matching->ranks.count;
            *array_push(&matching->ranks) = (RankTimes){.rank = row[ENDING_RANK].integer,
                                                        .start_ns = UNKNOWN,
                                                        .exit_code = UNKNOWN,
                                                        .language = LANGUAGE_UNKNOWN,
                                                        .clock_offset_ns = UNKNOWN};
        }
        add_ending(&matching->ranks.items[*known], row);
        matching->world_size = value_max(matching->world_size, row[ENDING_WORLD_SIZE].integer);
    }
    id_map_free(&index);
    if (matching->ranks.count > 0)
        qsort(matching->ranks.items, matching->ranks.count, sizeof(RankTimes), compare_ranks);
}

int64_t matching_scale(const Matching *matching, int64_t total)
{
    return total == UNKNOWN || matching->weight == 1
               ? total
               : llround(fmin(fmax((double)total * matching->weight, -USABLE_TIME_NS), USABLE_TIME_NS));
}

static void put_sample_first(Matching *matching, const MergedTables *merged)
{
    const Table *arrivals = merged->of[VIEW_arrivals];
    double share = 1, all_rows = (double)arrivals->row_count, sampled_rows = 0;
    for (size_t i = 0; i < merged_rows(merged, VIEW_endings); i++) {
        const Cell *row = table_row(merged->of[VIEW_endings], i);
        share = fmin(share, row[ENDING_KEPT_SHARE].real);
        all_rows += (double)value_max(row[ENDING_DROPPED_COLLECTIVES].integer, 0);
    }
    matching->sampled_count = share < 1 ? 0 : matching->collectives.count;
    bool by_step = thinning_goes_by_step(merged->of[VIEW_run]);
    for (size_t i = 0; share < 1 && i < matching->collectives.count; i++) {
        JobCollective collective = matching->collectives.items[i];
        if (thinning_lot_of_arrival(table_row(arrivals, matching->participants[collective.first].row),
                                    by_step) >= share)
            continue;
        sampled_rows += collective.count;
        matching->collectives.items[i] = matching->collectives.items[matching->sampled_count];
        matching->collectives.items[matching->sampled_count++] = collective;
    }
    matching->weight = sampled_rows > 0 ? all_rows / sampled_rows : 1;
}

static void scale_members(Matching *matching)
{
    ARRAY_FOR_EACH (member, &matching->members) {
        int64_t *totals[] = {
            &member->calls,          &member->wait_ns,  &member->transfer_ns, &member->late_calls,
            &member->caused_wait_ns, &member->delay_ns, &member->exposed_ns,  &member->exposed_transfer_ns,
            &member->unmatched_ns};
        for (size_t i = 0; i < COUNT_OF(totals); i++)
            *totals[i] = matching_scale(matching, *totals[i]);
    }
    matching->least_waiting_ns = matching_scale(matching, matching->least_waiting_ns);
}

static void compare_members(Matching *matching, const MergedTables *merged)
{
    matching_align_clocks(matching);
    matching_split_times(matching);
    if (merged_rows(merged, VIEW_rank_phases) > 0)
        matching_read_phases(matching, merged->of[VIEW_rank_phases]);
    matching_find_roles(matching);
    matching_measure_exposure(matching);
    scale_members(matching);
    matching_find_lateness(matching);
    if (matching->ranks.count > 1 && merged_rows(merged, VIEW_activities) > 0)
        matching_compare_activities(matching, merged->of[VIEW_activities]);
}

Matching *matching_build(const MergedTables *merged)
{
    Matching *matching = memory_zeroed(1, sizeof *matching);
    matching->weight = 1;
    list_ranks(matching, merged);
    if (matching->ranks.count == 0 || merged_rows(merged, VIEW_arrivals) == 0)
        return matching;
    matching_group_arrivals(matching, merged->of[VIEW_arrivals]);
    matching_find_doubts(matching);
    put_sample_first(matching, merged);
    size_t count = matching->collectives.count;
    matching->collectives.count = matching->sampled_count;
    if (matching->members.count >= 2 && matching->sampled_count > 0)
        compare_members(matching, merged);
    matching->collectives.count = count;
    return matching;
}

void matching_free(Matching *matching)
{
    if (!matching)
        return;
    array_free(&matching->ranks);
    array_free(&matching->members);
    array_free(&matching->collectives);
    free(matching->participants);
    free(matching);
}
