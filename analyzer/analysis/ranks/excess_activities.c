/* Finds, for each rank, the activity in which it exceeds the mean of the other ranks the most. If data
 * loading takes 12 ms on rank 2, and 2 ms and 4 ms on the other two ranks, its excess on rank 2 is 12 - 3 = 9
 * ms. */
#include "analysis/ranks/matching.h"
#include "base/text.h"

#include <stdlib.h>

static RankActivity activity_in(const Cell row[])
{
    return rank_activity_from_stored(row[ACTIVITY_TYPE].text, row[ACTIVITY_NAME].text);
}

/* An activity is identified by its words, since those are all that a summary of version 1 has. */
static NameId activity_id(Names *ids, const Cell row[])
{
    const char *words = rank_activity_words(activity_in(row));
    return words ? names_add(ids, words) : NO_NAME;
}

static void keep_if_larger(RankTimes *rank, RankActivity activity, int64_t excess_ns)
{
    bool wins_tie = excess_ns > 0 && excess_ns == rank->excess_ns &&
                    text_order(rank_activity_words(activity), rank_activity_words(rank->excess_activity)) < 0;
    if (excess_ns > rank->excess_ns || wins_tie) {
        rank->excess_activity = activity;
        rank->excess_ns = excess_ns;
    }
}

void matching_compare_activities(Matching *matching, const Table *activities)
{
    Names ids = {0};
    int64_t *totals_ns = memory_zeroed(activities->row_count + 1, sizeof *totals_ns);
    for (size_t i = 0; i < activities->row_count; i++) {
        const Cell *row = table_row(activities, i);
        int64_t *total_ns = &totals_ns[activity_id(&ids, row)];
        *total_ns = value_add(*total_ns, value_max(row[ACTIVITY_PATH].integer, 0));
    }
    int64_t other_ranks = matching->ranks.count - 1;
    for (size_t i = 0; i < activities->row_count; i++) {
        const Cell *row = table_row(activities, i);
        RankTimes *rank = matching_rank(matching, row[ACTIVITY_RANK].integer);
        NameId id = activity_id(&ids, row);
        int64_t own_ns = row[ACTIVITY_PATH].integer;
        if (rank && id != NO_NAME && own_ns > 0)
            keep_if_larger(rank, activity_in(row), own_ns - (totals_ns[id] - own_ns) / other_ranks);
    }
    free(totals_ns);
    names_free(&ids);
}
