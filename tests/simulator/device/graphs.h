/* Graphs, built explicitly (graphs.c) or by stream capture (capture.c), and the calls that a capture
 * forbids. */
#pragma once

#include <pthread.h>

#include "device/queue.h"

typedef struct CUgraph_st Graph;
typedef struct CUgraphNode_st Node;

typedef struct {
    Node **nodes;
    size_t count;
} NodeSet;

struct CUgraphNode_st {
    uint64_t id; /* the graph's id in the high 32 bits and the node's index in the low, as in CUPTI */
    Work work;
    NodeSet waits_for;
};

/* An executable graph is a clone with its own id. `nodes` is in topological order. */
struct CUgraph_st {
    uint32_t id;
    NodeSet nodes;
};

/* A capture is never freed, because an event may still point to it after it has ended. */
typedef struct Capture {
    Graph *graph; /* NULL once it has ended */
    uint64_t id;
    Stream *origin;
    pthread_t thread;
    CUstreamCaptureMode mode;
    _Atomic bool invalidated;
    struct Capture *next;
} Capture;

void sim_node_set_add(NodeSet *set, Node *node);
void sim_node_set_add_all(NodeSet *set, const NodeSet *more);
void sim_node_set_clear(NodeSet *set);

Graph *sim_graph_create(void);
Node *sim_graph_add(Graph *graph, const Work *work, const NodeSet *waits_for);
CUgraphNodeType sim_node_type(const Node *node);
CUresult sim_graph_destroy(Graph *graph);
CUresult sim_graph_instantiate(CUgraphExec *executable, Graph *graph);
CUresult sim_graph_destroy_executable(CUgraphExec executable);
CUresult sim_graph_launch(CUgraphExec executable, CUstream handle);

CUresult sim_capture_begin(CUstream handle, CUstreamCaptureMode mode);
CUresult sim_capture_end(CUstream handle, CUgraph *graph);
CUresult sim_capture_status(CUstream handle, CUstreamCaptureStatus *status, Stream **stream);
CUresult sim_capture_exchange_mode(CUstreamCaptureMode *mode);
CUresult sim_capture_add(Stream *stream, const Work *work);
CUresult sim_capture_join(Stream *stream, Capture *capture, const NodeSet *frontier);

/* Each function below invalidates the captures that forbid a certain kind of call, and returns the error that
 * the call then fails with, if any. */

/* For a call that runs on a stream or waits for it, and that cannot be captured. */
CUresult sim_capture_forbid_on(const Stream *stream);
/* For a call that waits for a whole context. */
CUresult sim_capture_forbid_in(const struct CUctx_st *context);
/* For a call that CUDA's documentation calls "potentially unsafe": an allocation, a query or a wait. */
CUresult sim_capture_forbid_unsafe(void);
