/* Where a rank's measures are added up: an entry for each thing measured, with its sums for each stretch of
 * steps between two lengths of warm-up. */
#pragma once

#include "compare/measures.h"

typedef enum {
    GROUP_STEP,
    GROUP_PHASE,
    GROUP_RANGE,
    GROUP_OPERATOR,
    GROUP_KERNEL,
    GROUP_CALL,
    GROUP_GAP,
    GROUP_TRANSFER,
    GROUP_PLACE,
    GROUP_OWNER,
    GROUP_PEAK,
    GROUP_OVERLAP,
    GROUP_COLLECTIVE,
    GROUP_COUNT
} Group;

enum {
    MOST_METRICS = 4
};

/* Of a group's metrics, in the order of the table in ledger.c; UNKNOWN leaves one out. */
typedef struct {
    int64_t of[MOST_METRICS];
} Amounts;

typedef struct {
    Group group;
    const char *name;
    bool waits;
    char *launch;
    int64_t sums[WARMUP_COUNT][MOST_METRICS];
} Entry;

typedef struct {
    const Model *model;
    int64_t long_warmup_steps;
    ARRAY(Entry) entries;
    IdMap by_name_id, by_text;
    Names texts;
} Ledger;

/* Each gives an entry's index, and adds the entry the first time. */
uint32_t ledger_entry(Ledger *ledger, Group group, NameId name);
uint32_t ledger_entry_named(Ledger *ledger, Group group, const char *name);

/* Whether what lies in this step is measured: all, in a rank that has no steps. */
static inline bool ledger_counts(const Ledger *ledger, uint32_t step)
{
    return step != NONE || ledger->model->steps.count == 0;
}

void ledger_add(Ledger *ledger, uint32_t index, uint32_t step, Amounts amounts);

/* Frees the ledger. */
Table *ledger_finish(Ledger *ledger);
