/* Graphs, built by hand (graphs.c) or by stream capture (capture.c), and the calls that a capture forbids. */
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
    uint64_t id; /* its graph's id above its position, as CUPTI numbers them */
    Work work;
    NodeSet waits_for;
};

/* An executable graph is a clone under an id of its own. Nodes come after all that they wait for. */
struct CUgraph_st {
    uint32_t id;
    NodeSet nodes;
};

/* Never freed, since events may point to one that has ended. */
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

/* Each of these invalidates the captures that forbid the call, and returns the call's error, if any. */
/* A call that runs on a stream, or waits for it, and cannot be captured. */
CUresult sim_capture_forbid_on(const Stream *stream);
/* A wait for a whole context. */
CUresult sim_capture_forbid_in(const struct CUctx_st *context);
/* A call that the capture modes call potentially unsafe: an allocation, a query, a wait. */
CUresult sim_capture_forbid_unsafe(void);
