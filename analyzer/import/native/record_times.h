/* When each type of record happened, for the code that indexes and cuts a file without making events. */
#pragma once

#include "import/native/packed.h"
#include "import/native/records.h"

/* In the file's clock. `end_ns` is 0 if a call or a range has not ended. */
typedef struct {
    uint64_t start_ns, end_ns;
} RecordTime;

/* The offsets of a type's two times, or 0 if it has none. */
extern const uint8_t record_time_offsets[UINT8_MAX + 1][2];

static inline bool record_time(const KspanHead *head, RecordTime *time)
{
    const uint8_t *offsets = record_time_offsets[head->type];
    if (!offsets[0] || record_bytes(head) < offsets[1] + sizeof time->end_ns)
        return false;
    __builtin_memcpy(&time->start_ns, (const char *)head + offsets[0], sizeof time->start_ns);
    __builtin_memcpy(&time->end_ns, (const char *)head + offsets[1], sizeof time->end_ns);
    if (head->type == KSPAN_RANGE && head->flags & KSPAN_DETACHED)
        time->end_ns = 0;
    return time->start_ns != 0 || head->type < KSPAN_KERNEL;
}

/* Returns 0 if it has none. */
static inline uint32_t record_correlation(const KspanHead *head)
{
    if (record_bytes(head) < sizeof(KspanCall))
        return 0;
    return record_is_call(head->type)   ? ((const KspanCall *)head)->correlation
           : record_is_work(head->type) ? ((const KspanWork *)head)->correlation
                                        : 0;
}

/* The ids wrap around, so they are compared by their distance. */
static inline bool correlation_precedes(uint32_t a, uint32_t b)
{
    return (int32_t)(a - b) < 0;
}

#define EMPTY_SPAN ((PackedSpan){.first_ns = UINT64_MAX})

static inline void span_add_time(PackedSpan *span, uint64_t first_ns, uint64_t last_ns)
{
    span->first_ns = first_ns < span->first_ns ? first_ns : span->first_ns;
    span->last_ns = last_ns > span->last_ns ? last_ns : span->last_ns;
}

static inline void span_add_correlation(PackedSpan *span, uint32_t id)
{
    if (id && (!span->first_correlation || correlation_precedes(id, span->first_correlation)))
        span->first_correlation = id;
    if (id && (!span->last_correlation || correlation_precedes(span->last_correlation, id)))
        span->last_correlation = id;
}

static inline void span_include(PackedSpan *span, const PackedSpan *more)
{
    span_add_time(span, more->first_ns, more->last_ns);
    span_add_correlation(span, more->first_correlation);
    span_add_correlation(span, more->last_correlation);
}
