/* What a deep-learning framework records about a run besides events: its modules, its autograd graphs, and
 * which backward work belongs to which forward operator. */
#pragma once

#include "base/id_map.h"
#include "base/names.h"

#include <stdbool.h>

typedef struct {
    NameId name; /* such as "encoder.0.linear"; a root module has the name of its class */
    NameId class_name;
    uint32_t parent;    /* an earlier module, or NONE */
    int64_t parameters; /* includes its children's parameters; or UNKNOWN */
} Module;

/* Gives a host event its autograd sequence number, `link`. The event is identified by its start, thread
 * and name, because sorting changes its index. A backward node was made by the last forward operator
 * before it that has the same link in the same process. */
typedef struct {
    int64_t start_ns;
    uint32_t thread;
    NameId name;
    uint32_t link;
    bool backward;
} AutogradMark;

typedef struct {
    NameId name;
    NameId parameter; /* the parameter whose gradient it accumulates, or NO_NAME */
    NameId saved;     /* its saved tensors, one per line */
    uint32_t first_edge, edge_count;
} AutogradNode;

typedef struct {
    NameId name;
    uint32_t first_node, node_count;
} AutogradGraph;

typedef struct {
    ARRAY(Module) modules;
    ARRAY(AutogradMark) marks;
    ARRAY(AutogradGraph) graphs;
    ARRAY(AutogradNode) nodes;

    /* Each edge is the index of a node within its graph. In a damaged trace it may be out of range. */
    ARRAY(uint32_t) edges;
} Framework;

void framework_free(Framework *framework);

/* Appends `part`. `names` and `threads` map the part's ids to those of the whole trace. */
void framework_absorb(Framework *framework, const Framework *part, const NameId *names,
                      const uint32_t *threads);
