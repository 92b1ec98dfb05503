/* Amounts and names as they stand in a finding's sentences. A Phrase is returned by value, so that its text
 * can be an argument: it lasts until the end of the statement. */
#pragma once

#include "table/table.h"

typedef struct {
    char text[200];
} Phrase;

__attribute__((format(printf, 1, 2))) Phrase phrase(const char *format, ...);

Phrase phrase_count(int64_t count);
Phrase phrase_time(int64_t time_ns);
Phrase phrase_bytes(int64_t bytes);
Phrase phrase_percent(int64_t part, int64_t whole);

/* "1 rank", "3 ranks". */
Phrase phrase_counted(int64_t count, const char *noun);

/* A long name loses its middle. */
Phrase phrase_name(const char *name);

/* Ranks are added in rising order; a list starts zeroed. */
typedef struct {
    int64_t count, ranges, first, last;
    Phrase listed;
} RankList;

void rank_list_add(RankList *list, int64_t first, int64_t last);

/* "rank 3", "ranks 0-2, 5", cut short if long. */
Phrase phrase_ranks(const RankList *list);
