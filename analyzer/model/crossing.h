/* Adds up the work of ranges that cross other events, which a tree cannot do.
 *
 * Such a range holds whatever its thread launched while it was open. If another thread ended it, it holds
 * what its whole process launched. One pass keeps a running sum for each thread and each process, and a range
 * gets the difference between the sums at its end and at its start.
 *
 * Example: kernels of 10, 20 and 40 us are launched at 20, 120 and 220. Range A lasts from 10 to 200 and gets
 * 30 - 0. Range B lasts from 100 to 300 and gets 70 - 10. If both have the same name, their row of a table
 * must not count the second kernel twice. So B then counts only from 200, and gets 70 - 30. */
#pragma once

#include "model/model.h"

/* Two amounts that are added up together. */
typedef struct {
    int64_t first, second;
} Amounts;

static inline void amounts_add(Amounts *sum, Amounts more, int sign)
{
    *sum = (Amounts){value_add(sum->first, sign * more.first), value_add(sum->second, sign * more.second)};
}

typedef struct {
    uint32_t range; /* a host event */
    Amounts total;
} RangeTotal;

typedef ARRAY(RangeTotal) RangeTotals;

/* `own` has the amounts of each host event, without those of its children. The result has the totals of the
 * ranges with NODE_CROSSES or HOST_MAY_CROSS, and of all other ranges with the same names. The caller frees
 * it. */
RangeTotals crossing_totals(const Model *model, const Amounts own[]);
