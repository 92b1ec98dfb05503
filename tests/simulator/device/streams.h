/* Contexts, their streams, and the ordering of work in streams. The handle of a destroyed stream is reused
 * for a later stream, which gets a new id. */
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
    unsigned peer_devices; /* one bit for each device whose memory it can access */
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
/* Returns the device's primary context, and creates it if necessary. */
Context *sim_primary_context(int device);
CUresult sim_primary_context_reset(int device);
/* Releasing the last reference resets the context. */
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
/* Looks up a stream. The default-stream handles are resolved in `context`, or in the current context if that
 * is NULL. */
CUresult sim_stream_find(CUstream handle, Context *context, Stream **stream);
CUresult sim_stream_query(CUstream handle);
CUresult sim_stream_synchronize(CUstream handle);

/* The first function makes `op` wait for the work queued on the stream. The second makes the stream's next
 * work wait for `op`. The caller holds the lock. */
void sim_stream_order_before(const Stream *stream, Op *op);
void sim_stream_set_last(Stream *stream, Op *op);

/* Blocks for the launch cost (SIM_LAUNCH_COST), and until the stream's queue has room. */
void sim_stream_admit(Stream *stream);
/* Queues work, or adds it to the stream's capture. With `await`, it returns only when the work is
 * complete. */
CUresult sim_submit(CUstream handle, Work work, bool await);
