/* Contexts, their streams, and the order that streams give to work. The handle of a destroyed stream is
 * used again, under a new id. */
#pragma once

#include "device/graphs.h"
#include "device/queue.h"

/* A call that would queue more than this on one stream blocks, as on a real device. */
#define SIM_QUEUE_DEPTH 1024

typedef struct CUctx_st Context;

struct CUctx_st {
    int device;
    uint32_t id;
    Stream *legacy_stream;
    Stream *streams;
    unsigned peer_devices; /* a bit for each device whose memory it may reach */
};

struct Stream {
    Context *context; /* NULL once destroyed */
    uint32_t id;
    bool blocking;
    Op *last;
    Capture *capture;
    NodeSet frontier; /* what the next captured node waits for */
    Stream *next;
    uint64_t scheduled;
    int64_t recent_ends_ns[SIM_QUEUE_DEPTH];
};

bool sim_device_exists(int device);
Context *sim_context_create(int device);
CUresult sim_context_destroy(Context *context);
/* Creates it if need be. */
Context *sim_primary_context(int device);
CUresult sim_primary_context_reset(int device);
/* Releasing the last reference resets it. */
Context *sim_primary_context_retain(int device);
CUresult sim_primary_context_release(int device);
bool sim_primary_context_is_active(int device);
bool sim_peer_access(int device, int peer);

Context *sim_context_current(void);
void sim_context_set(Context *context);
CUresult sim_context_push(Context *context);
CUresult sim_context_pop(Context **context);
CUresult sim_context_synchronize(Context *context);

CUresult sim_stream_create(CUstream *handle, bool blocking);
CUresult sim_stream_destroy(CUstream handle);
/* Settles the special handles in `context`, or in the current one if that is NULL. */
CUresult sim_stream_find(CUstream handle, Context *context, Stream **stream);
CUresult sim_stream_query(CUstream handle);
CUresult sim_stream_synchronize(CUstream handle);

/* Under the lock: makes `op` wait for what the stream has queued; makes the stream's next work wait for `op`.
 */
void sim_stream_order_before(const Stream *stream, Op *op);
void sim_stream_set_last(Stream *stream, Op *op);

/* Spends the host's time for queuing work, and waits for room. */
void sim_stream_admit(Stream *stream);
/* Queues work, or captures it. With `await`, returns once it is complete. */
CUresult sim_submit(CUstream handle, Work work, bool await);
