/* The reasons why a row of a comparison can explain a slowdown, but can never fail a gate. */
#pragma once

#include "model/call_kinds.h"
#include "table/table.h"

/* X(constant, its name in a summary, what the row's note says) */
#define EXEMPTIONS(X)                                                                                        \
    X(NONE, "none", NULL)                                                                                    \
    X(COLLECTIVE, "collective", "time in a collective never fails the gate")                                 \
    X(POLLING, "polling", "polling never fails the gate")                                                    \
    X(BLOCKING, "blocking", "waiting for the device never fails the gate")                                   \
    X(LAUNCH, "launch", "the number of launches never fails the gate; the kernels' times can")               \
    X(NO_GROWTH, "no_growth", "memory does not grow")                                                        \
    X(IRREGULAR, "irregular", "it does not happen in every step, and the runs differ in length")             \
    X(MOVED, "moved",                                                                                        \
      "the total did not rise, and an older release may have counted this time in another row")              \
    X(HIDDEN, "hidden", "the step did not get slower with it")                                               \
    X(OLDER_ERRORS, "older_errors",                                                                          \
      "this call also failed in the baseline, which an older release counted in another way")                \
    X(MIX, "mix", "it depends on the mix of requests, which differs")                                        \
    X(IGNORED, "ignored", "ignored by the rules")                                                            \
    X(DETAIL, "detail", NULL)

#define EXEMPTION_CONSTANT(constant, name, note) EXEMPT_##constant,
typedef enum {
    EXEMPTIONS(EXEMPTION_CONSTANT) EXEMPTION_COUNT
} Exemption;
#undef EXEMPTION_CONSTANT

/* Returns NULL if there is nothing to tell the user. */
const char *exemption_note(Exemption exemption);

/* These convert an exemption to the cell that stores it, and back. EXEMPT_NONE is stored as an unknown
 * cell. */
Cell exemption_to_cell(Exemption exemption);
Exemption exemption_from_cell(Cell cell);

/* The exemption of a runtime call's time (CELL_TIME) or of its number of calls (CELL_COUNT). */
Exemption exemption_of_call(CallKind kind, CellKind unit);
