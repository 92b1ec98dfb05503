/* The internal view `candidates` has a row for each finding of each rank. findings.c chooses among them once
 * the ranks have been merged. */
#pragma once

#include "analysis/findings/definition.h"
#include "table/table.h"

typedef struct {
    FindingKind kind;
    int64_t rank;
    /* These four are scaled from the window to all selected steps, which include the warm-up. */
    int64_t saving_ns, device_saving_ns, window_ns, steps;
    bool is_partial; /* It was found in only some stretches of a long trace, and its facts are of those. */
    FindingFacts facts;
    const char *sentence; /* A summary of version 1 stores this instead of facts. Otherwise it is NULL. */
} FindingCandidate;

/* Returns false for a row that cannot be put into words, such as one of a kind that this release lacks. */
bool candidate_read(const Cell row[], FindingCandidate *candidate);

/* Drops the findings of a stretch without steps, except for those that need none. */
void candidates_forget_window(Table *table);

/* The caller frees the result. */
char *candidate_evidence(const FindingCandidate *candidate);
