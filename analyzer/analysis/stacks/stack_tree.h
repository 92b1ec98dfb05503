/* Time added up by stack, for flame graphs. A tree has its own names, so it can hold several ranks. */
#pragma once

#include "analysis/stacks/stack_timeline.h"

typedef struct {
    uint32_t parent; /* an earlier node, or NONE */
    NameId name;
    int64_t self_ns;
    bool is_user_code;
} StackNode;

/* A zeroed tree is empty. */
typedef struct {
    Names names;
    ARRAY(StackNode) nodes;
    IdMap children;
} StackTree;

void stack_tree_free(StackTree *tree);

/* Adds the time of each selected device event, under the host events that launched it. */
void stack_tree_add_device(StackTree *tree, const Model *model);

/* These add what the main team did: while no GPU worked, or in all of the selected steps. That is its Python
 * stack where one is known, and else its open host events. `timeline` may be NULL. */
void stack_tree_add_idle(StackTree *tree, const Graph *graph, const StackTimeline *timeline, Range within);
void stack_tree_add_host(StackTree *tree, const Graph *graph, const StackTimeline *timeline, Range within);
