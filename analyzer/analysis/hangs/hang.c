#include "analysis/hangs/hang.h"

#include <stdlib.h>

const char *const hang_cause_names[HANG_CAUSE_COUNT] = {"mismatch", "stuck",      "never_entered",
                                                        "deadlock", "unfinished", "missing"};

uint32_t hang_rank(Hang *hang, int64_t rank)
{
    uint32_t *known = id_map_at(&hang->rank_index, rank, 0);
    if (*known == NONE) {
        *known = hang->ranks.count;
        *array_push(&hang->ranks) = (HangRank){.rank = rank};
    }
    return *known;
}

static int by_rank(const void *left, const void *right, void *context)
{
    const HangRank *ranks = ((const Hang *)context)->ranks.items;
    return value_order(&ranks[((const CollectiveMember *)left)->rank].rank,
                       &ranks[((const CollectiveMember *)right)->rank].rank);
}

void hang_add_collective(Hang *hang, BlockedCollective collective)
{
    const BlockedCollective *last =
        hang->collectives.count ? &hang->collectives.items[hang->collectives.count - 1] : NULL;
    collective.first = last ? last->first + last->count : 0;
    collective.count = hang->members.count - collective.first;
    if (collective.count == 0)
        return;
    qsort_r(hang->members.items + collective.first, collective.count, sizeof(CollectiveMember), by_rank,
            hang);
    FOR_EACH_MEMBER (each, hang, &collective) {
        if (each->state == MEMBER_WAITS) {
            collective.operation = each->operation;
            *array_push(&hang->collectives) = collective;
            return;
        }
    }
    hang->members.count = collective.first;
}

const CollectiveMember *hang_member(const Hang *hang, uint32_t collective, uint32_t rank)
{
    FOR_EACH_MEMBER (each, hang, &hang->collectives.items[collective])
        if (each->rank == rank)
            return each;
    return NULL;
}

bool members_disagree(const CollectiveMember *a, const CollectiveMember *b)
{
    if (!a->has_call || !b->has_call)
        return false;
    if (a->operation != b->operation && !operation_is_point_to_point(a->operation))
        return true;
    return a->bytes != b->bytes && a->bytes != UNKNOWN && b->bytes != UNKNOWN;
}

Hang *hang_find(MergedTables *merged)
{
    Hang *hang = memory_zeroed(1, sizeof *hang);
    hang->unexplained = NONE;
    hang->is_from_dumps = merged_rows(merged, VIEW_dumped_collectives) > 0;
    if (hang->is_from_dumps)
        hang_read_dumps(hang, merged->of[VIEW_dumped_collectives]);
    else if (merged_rows(merged, VIEW_arrivals) > 0)
        hang_read_traces(hang, merged_matching(merged), merged->of[VIEW_arrivals]);
    if (hang->collectives.count > 0)
        hang_find_culprits(hang);
    return hang;
}

void hang_free(Hang *hang)
{
    if (!hang)
        return;
    array_free(&hang->ranks);
    id_map_free(&hang->rank_index);
    array_free(&hang->collectives);
    array_free(&hang->members);
    array_free(&hang->culprits);
    free(hang);
}
