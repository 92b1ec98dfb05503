/* Imports JSON from memory and hashes the result, so that two ways of parsing the same text can be
 * compared. */
#pragma once

#include "base/hash.h"
#include "import/chrome/chrome.h"

typedef struct {
    ImportResult result;
    TraceList traces;
    Error error;
} JsonOutcome;

static inline JsonOutcome outcome_of(const void *text, size_t length, const ImportOptions *options,
                                     ScanMethod method, size_t chunk_bytes)
{
    JsonOutcome outcome = {.result = IMPORT_FAILED};
    Input *input = input_open_memory(text, length, options, &outcome.error);
    if (input && input_decode_text(input, &outcome.error))
        outcome.result = chrome_import(input, &options->limits,
                                       &(ScanRequest){.method = method, .chunk_bytes = chunk_bytes},
                                       &outcome.traces, &outcome.error);
    input_close(input);
    return outcome;
}

static inline void outcome_free(JsonOutcome *outcome)
{
    ARRAY_FOR_EACH (trace, &outcome->traces)
        trace_free(*trace);
    array_free(&outcome->traces);
}

static inline uint64_t digest_bytes(uint64_t digest, const void *bytes, size_t length)
{
    return digest * 31 + (length ? hash_bytes(bytes, length) : 0);
}

#define DIGEST(digest, ...) digest_bytes(digest, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}))

static inline uint64_t trace_digest(const Trace *trace)
{
    uint64_t digest = digest_bytes((uint64_t)trace->rank, trace->health, sizeof trace->health);
    ARRAY_FOR_EACH (name, &trace->names.entries)
        digest = digest_bytes(digest, name->text, name->length);
    ARRAY_FOR_EACH (e, &trace->host)
        digest = DIGEST(digest, e->start_ns, e->end_ns, e->name, e->correlation, e->detail, e->thread,
                        e->type, e->flags);
    ARRAY_FOR_EACH (e, &trace->device)
        digest = DIGEST(digest, e->start_ns, e->end_ns, e->bytes, e->name, e->correlation, e->stream, e->type,
                        e->flags);
    ARRAY_FOR_EACH (e, &trace->memory)
        digest =
            DIGEST(digest, e->time_ns, e->bytes, e->address, e->totals[0], e->totals[1], e->place, e->thread);
    ARRAY_FOR_EACH (detail, &trace->details)
        digest = DIGEST(digest, detail->shape, detail->stream, detail->awaited, detail->communicator,
                        detail->bytes);
    ARRAY_FOR_EACH (thread, &trace->threads)
        digest = DIGEST(digest, thread->process, thread->id);
    ARRAY_FOR_EACH (stream, &trace->streams)
        digest = DIGEST(digest, stream->process, stream->device, stream->id);
    return digest_bytes(digest, trace->launch_shapes.items, trace->launch_shapes.count * sizeof(LaunchShape));
}

static inline uint64_t outcome_digest(const JsonOutcome *outcome)
{
    uint64_t digest = outcome->result == IMPORTED;
    ARRAY_FOR_EACH (trace, &outcome->traces)
        digest = digest * 31 + trace_digest(*trace);
    return digest;
}
