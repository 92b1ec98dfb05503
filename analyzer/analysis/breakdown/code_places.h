/* Says where in the program each host event is, in terms that stay the same from one commit, GPU or vendor to
 * the next: a scope and an operator.
 *
 * The scope is the event's module, also in the backward pass. Outside all modules it is the path of the
 * user's ranges. The operator is the outermost of PyTorch's own, because which ones it calls depends on the
 * GPU. Where there is none, it is the innermost operator.
 *
 * Example: under the module "blocks.2.fc1", aten::linear calls aten::addmm, which calls cudaLaunchKernel. All
 * three events have the scope "blocks.2.fc1" and the operator aten::linear. */
#pragma once

#include "analysis/graph/graph.h"

typedef struct {
    NameId scope;         /* in CodePlaces.scopes */
    NameId operator_name; /* in the trace's names */
    bool in_module;       /* the scope is a module */
} CodePlace;

typedef struct {
    uint32_t place;         /* an index into CodePlaces.list */
    uint32_t operator_call; /* the host event of the place's operator, or NONE */
    /* For a launch, its first kernel. For a Python call, the innermost function of the user's own. */
    NameId subject;
} EventPlace;

typedef struct CodePlaces {
    Names scopes;
    ARRAY(CodePlace) list; /* the first has neither a scope nor an operator */
    EventPlace *of_event;  /* parallel to the host events */

    Graph *teams;          /* from graph_build_teams() */
    RangeSet stalls;       /* when no device runs anything, although the next work has been launched */
    RangeSet busy;         /* when any device runs anything, and the stalls */
    size_t first_launched; /* the device events before this one were launched before the trace began */
    int64_t *exposed_ns;   /* for each timed device event, its part of `busy` */
    RangeSet in_phase[EVENT_EVALUATION + 1]; /* the spans of each phase, of the main team */
    RangeSet in_host_collective;             /* when Gloo or MPI moves data, on any thread */
} CodePlaces;

/* It selects the whole run in the model. */
CodePlaces *code_places_find(Model *model);
void code_places_free(CodePlaces *places);
