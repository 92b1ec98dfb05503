/* The internal view `activities` has each rank's longest kernels, and the longest other parts of its critical
 * path, except for communication and waiting. Comparing them shows what a late rank does while the others
 * wait. Summaries store this table. */
#pragma once

#include "analysis/graph/path_breakdown.h"

enum {
    ACTIVITY_RANK,
    ACTIVITY_TYPE,
    ACTIVITY_NAME,
    ACTIVITY_PATH,
};

typedef enum {
    ACTIVITY_IS_LOADING,
    ACTIVITY_IS_EVALUATION,
    ACTIVITY_IS_CHECKPOINT,
    ACTIVITY_IS_HOST_CODE, /* outside any operator or range */
    ACTIVITY_IS_QUEUE_GAP,
    ACTIVITY_IS_UNTRACED,
    ACTIVITY_IS_UNNAMED,
    ACTIVITY_IS_NAMED, /* an operator, range, call or kernel */
} ActivityType;

extern const char *const activity_type_names[ACTIVITY_IS_NAMED + 1];

/* Something that a rank spends time on. */
typedef struct {
    ActivityType type;
    const char *name; /* only for ACTIVITY_IS_NAMED; otherwise NULL */
} RankActivity;

RankActivity rank_activity_of(const Model *model, const BreakdownEntry *entry);

/* A summary of version 1 has no type, and has the words of every activity as its name. */
RankActivity rank_activity_from_stored(const char *type, const char *name);

/* The name, or words such as "data loading". A damaged summary may give NULL. */
const char *rank_activity_words(RankActivity activity);
