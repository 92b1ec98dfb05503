/* Gives Gloo's ranges their group, peer and size.
 *
 * The operator c10d::allreduce_ names its group, but it only queues the work. One of that group's worker
 * threads then opens the range gloo:all_reduce, which has the times but no arguments. Work is taken in order,
 * so a range belongs to the oldest operator of its kind that has no range yet. */
#pragma once

#include "model/rank_lists.h"
#include "model/trace.h"

typedef struct {
    NameId name, members;
    int32_t size;
    GroupRanks ranks; /* empty if the group is the whole job, or if its members are not known */
} GlooGroup;

/* Zeroed groups are empty. */
typedef struct {
    ARRAY(GlooGroup) list;
    IdMap by_name;
} GlooGroups;

void gloo_groups_add(GlooGroups *groups, const Trace *trace, NameId name, NameId members, uint32_t size);

/* Looks at the host events from this index on. Their ranges must have their types. */
void gloo_groups_describe_ranges(const GlooGroups *groups, Trace *trace, size_t first_event);
void gloo_groups_free(GlooGroups *groups);
