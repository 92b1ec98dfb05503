#include "analysis/ranks/absences.h"

#include "analysis/findings/wording.h"

#include <inttypes.h>
#include <stdlib.h>

static int64_t world_size_of(const Matching *matching)
{
    int64_t size = matching->world_size;
    ARRAY_FOR_EACH (meeting, &matching->meetings)
        size = value_max(size, meeting->group_size);
    return value_max(size, value_add(matching->ranks.items[matching->ranks.count - 1].rank, 1));
}

static RankList list_missing(const Matching *matching, int64_t *lowest)
{
    RankList missing = {0};
    int64_t next = 0;
    for (size_t i = 0; i <= matching->ranks.count; i++) {
        int64_t rank = i < matching->ranks.count ? matching->ranks.items[i].rank : world_size_of(matching);
        if (rank > next && missing.count == 0)
            *lowest = next;
        if (rank > next)
            rank_list_add(&missing, next, rank - 1);
        next = value_add(rank, 1);
    }
    return missing;
}

Absence absences_find_missing(const Matching *matching)
{
    Absence absence = {.rank = UNKNOWN};
    if (matching->ranks.count < 2)
        return absence;
    RankList missing = list_missing(matching, &absence.rank);
    if (missing.count > 0)
        absence.evidence =
            memory_format("There is no trace of %s; the job has %s.", phrase_ranks(&missing).text,
                          phrase_counted(world_size_of(matching), "rank").text);
    return absence;
}

/* The simplest reading of a trace that ends in mid-work is that the job was stopped; it hung only if some
 * rank is absent from a collective that none of those present has left, or if they disagree on what it is. */
static bool is_unfinished(const Matching *matching, const Meeting *meeting)
{
    bool cut_off = false;
    for (size_t i = meeting->first; i < meeting->first + meeting->count; i++)
        cut_off |= matching->ranks.items[matching->members[i].rank].cut_off;
    return meeting->timed == 0 && cut_off;
}

static int compare_meetings(const void *left, const void *right)
{
    const Meeting *a = left, *b = right;
    int order = strcmp(a->communicator, b->communicator);
    if (order != 0 || a->step != b->step)
        return order != 0 ? order : a->step < b->step ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

static Phrase collective_phrase(const Matching *matching, const Meeting *meeting)
{
    Phrase step = meeting->step == UNKNOWN ? (Phrase){0} : phrase(" of step %" PRId64, meeting->step);
    Phrase communicator = *meeting->communicator
                              ? phrase(" on communicator %s", phrase_name(meeting->communicator).text)
                              : (Phrase){0};
    return phrase("%s (collective %" PRId64 "%s%s)",
                  operation_name(matching->members[meeting->first].operation),
                  value_add(meeting->position, 1), step.text, communicator.text);
}

static Absence describe_disagreement(const Matching *matching, const Meeting *meeting)
{
    const Member *members = matching->members + meeting->first;
    RankList first = {0}, others = {0};
    const Member *odd = NULL;
    for (const Member *member = members; member < members + meeting->count; member++) {
        int64_t rank = matching->ranks.items[member->rank].rank;
        odd = odd || member->operation == members->operation ? odd : member;
        if (member->operation == members->operation || (odd && member->operation == odd->operation))
            rank_list_add(member->operation == members->operation ? &first : &others, rank, rank);
    }
    if (!odd)
        return (Absence){.rank = UNKNOWN};
    return (Absence){matching->ranks.items[(others.count <= first.count ? odd : members)->rank].rank,
                     memory_format("The ranks disagree: %s entered %s where %s entered %s.",
                                   phrase_ranks(&others).text, operation_name(odd->operation),
                                   phrase_ranks(&first).text, collective_phrase(matching, meeting).text)};
}

/* `belongs` tells the communicator's ranks. */
static Absence describe_absence(const Matching *matching, const Meeting *meeting, const bool belongs[])
{
    RankList present = {0}, absent = {0};
    const RankTimes *first = NULL;
    size_t next = meeting->first, end = meeting->first + meeting->count;
    for (uint32_t i = 0; i < matching->ranks.count; i++) {
        const RankTimes *rank = &matching->ranks.items[i];
        bool came = next < end && matching->members[next].rank == i;
        next += came;
        if (came || belongs[i])
            rank_list_add(came ? &present : &absent, rank->rank, rank->rank);
        first = first || came || !belongs[i] ? first : rank;
    }
    if (!first)
        return (Absence){.rank = UNKNOWN};
    Phrase seen = first->last_seen ? phrase(" Rank %" PRId64 " was last seen %s.", first->rank,
                                            phrase_name(first->last_seen).text)
                                   : (Phrase){0};
    return (Absence){first->rank,
                     memory_format("The job ends with %s waiting in %s, which %s never entered.%s",
                                   phrase_ranks(&present).text, collective_phrase(matching, meeting).text,
                                   phrase_ranks(&absent).text, seen.text)};
}

static Absence find_hang(const Matching *matching, const Meeting meetings[], size_t count, bool belongs[])
{
    size_t first = 0;
    while (first < count && !is_unfinished(matching, &meetings[first]))
        first++;
    Absence absence = {.rank = UNKNOWN};
    if (first == count)
        return absence;
    memset(belongs, meetings[first].group_size == world_size_of(matching), matching->ranks.count);
    size_t members = 0;
    for (const Meeting *meeting = meetings; meeting < meetings + count; meeting++)
        for (size_t i = meeting->first; i < meeting->first + meeting->count; i++)
            belongs[matching->members[i].rank] = true;
    for (size_t i = 0; i < matching->ranks.count; i++)
        members += belongs[i];
    for (const Meeting *meeting = meetings + first; meeting < meetings + count && !absence.evidence;
         meeting++) {
        if (!is_unfinished(matching, meeting))
            continue;
        if (!meeting->agrees)
            absence = describe_disagreement(matching, meeting);
        else if (meeting->count < members)
            absence = describe_absence(matching, meeting, belongs);
    }
    return absence;
}

size_t absences_find_hangs(const Matching *matching, Absence hangs[], size_t most)
{
    size_t count = matching->meetings.count, found = 0;
    bool any = false;
    ARRAY_FOR_EACH (meeting, &matching->meetings)
        any |= is_unfinished(matching, meeting);
    if (!any || matching->ranks.count < 2)
        return 0;
    Meeting *meetings = memory_new(count, sizeof *meetings);
    memcpy(meetings, matching->meetings.items, count * sizeof *meetings);
    qsort(meetings, count, sizeof *meetings, compare_meetings);
    bool *belongs = memory_new(matching->ranks.count, sizeof *belongs);
    for (size_t first = 0, end = 0; first < count && found < most; first = end) {
        while (end < count && strcmp(meetings[end].communicator, meetings[first].communicator) == 0)
            end++;
        hangs[found] = find_hang(matching, meetings + first, end - first, belongs);
        found += hangs[found].evidence != NULL;
    }
    free(belongs);
    free(meetings);
    return found;
}
