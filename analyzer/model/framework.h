/* What a deep-learning framework says of a run besides its events: its modules, which backward work belongs
 * to which forward operator, and its autograd graphs. */
#pragma once

#include "base/id_map.h"
#include "base/names.h"

#include <stdbool.h>

typedef struct {
    NameId name; /* qualified within its root; a root's is its class's */
    NameId class_name;
    uint32_t parent;    /* precedes it; or NONE */
    int64_t parameters; /* with its children's, or UNKNOWN */
} Module;

/* Names a host event by what sorting leaves alone. A backward node was made by the last forward operator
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
    NameId parameter; /* that it gathers the gradient of, or NO_NAME */
    NameId saved;     /* its saved tensors, one a line */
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
    ARRAY(uint32_t) edges; /* each is a node's index within its graph; in a damaged trace, any number */
} Framework;

void framework_free(Framework *framework);

/* Appends a part whose names and threads have these new numbers. */
void framework_absorb(Framework *framework, const Framework *part, const NameId *names,
                      const uint32_t *threads);
