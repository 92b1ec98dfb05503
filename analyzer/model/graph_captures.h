/* The captures of CUDA graphs in another profiler's traces, for --captures.
 *
 * A replay runs no operator, so its kernels have none. But a trace of the capture has the operators, and
 * under them the calls that became the graph's nodes. graph_matching.c finds the capture of each replay, and
 * copies those operators into the trace of the replays. That trace is then like one that kernspan recorded.
 */
#pragma once

#include "model/model.h"

/* A node of a graph, as a call of its capture or as a device event of a replay. */
typedef struct {
    uint64_t name; /* a hash of its kernel's name, or 0 if it has none */
    uint32_t event;
} GraphNodeKey;

typedef ARRAY(GraphNodeKey) GraphNodeKeys;

typedef struct {
    const Model *model;
    GraphNodeKeys calls; /* sorted by graph_nodes_sort() */
    int64_t size;        /* the rows of its first product, which are its batch's tokens; 0 if not known */
} GraphCapture;

typedef struct {
    ARRAY(Model *) models;
    ARRAY(GraphCapture) list; /* those of each model are in their order */
} GraphCaptures;

/* Takes ownership of the trace. */
void graph_captures_add(GraphCaptures *captures, Trace *trace);
void graph_captures_free(GraphCaptures *captures);

/* Links the trace's replayed work to the captures, and counts the rest in HEALTH_UNATTRIBUTED_GRAPH_WORK.
 * Call it before model_build(). Several threads may use the same captures. */
void graph_captures_apply(const GraphCaptures *captures, Trace *trace);

/* The rest is for graph_matching.c. */
uint64_t graph_node_name(const Trace *trace, NameId kernel);

/* Sorts by name, and then by event. */
void graph_nodes_sort(GraphNodeKeys *nodes);

/* Copies host events of a capture's model with their ancestors, to just before the trace's first event. Each
 * takes a few nanoseconds there, because its time is that of another run. `copies` is parallel to the model's
 * host events: those that are not NONE are wanted, and get their new indexes. */
void graph_captures_copy(const Model *model, uint32_t copies[], Trace *trace, uint32_t thread);
