/* Iterates over records in memory. Each record's length is checked, because the file may be damaged. */
#pragma once

#include "base/memory.h"
#include "kernspan_format.h"

#include <stdbool.h>

typedef ARRAY(uint8_t) Bytes;

typedef struct {
    const uint8_t *at, *end; /* `at` is aligned to 8 bytes */
    bool broken;             /* The iteration stopped at a record with an impossible length. */
} Records;

static inline size_t record_bytes(const KspanHead *head)
{
    return (size_t)head->words * sizeof(uint64_t);
}

/* Casts a record to this type. Gives NULL if the record is too short for it. */
#define RECORD_AS(Type, head) (record_bytes(head) >= sizeof(Type) ? (const Type *)(const void *)(head) : NULL)

static inline const KspanHead *records_next(Records *records)
{
    size_t left = records->end - records->at;
    const KspanHead *head = (const void *)records->at;
    if (left < sizeof(uint64_t) || head->type == KSPAN_UNWRITTEN)
        return NULL;
    if (record_bytes(head) - 1 >= left) {
        records->broken = true;
        return NULL;
    }
    records->at += record_bytes(head);
    return head;
}

static inline bool record_is_call(uint8_t type)
{
    return type >= KSPAN_CALL && type <= KSPAN_LAST_CALL_TYPE;
}

/* Whether it is a call or a range with both of its times, which are at the same offsets in each. */
static inline bool record_nests(const KspanHead *head)
{
    return record_is_call(head->type) ? record_bytes(head) >= sizeof(KspanCall)
                                      : head->type == KSPAN_RANGE && record_bytes(head) >= sizeof(KspanRange);
}

static inline bool record_is_carried(const KspanHead *head)
{
    return head->flags & KSPAN_CARRIED && record_nests(head);
}

static inline Records records_in(const Bytes *bytes)
{
    return (Records){.at = bytes->items, .end = bytes->count ? bytes->items + bytes->count : bytes->items};
}

static inline bool record_is_work(uint8_t type)
{
    return type >= KSPAN_KERNEL && type <= KSPAN_MEMSET;
}

/* Appends this many zero bytes, and returns a pointer to the first. */
static inline void *bytes_extend(Bytes *bytes, size_t count)
{
    array_resize(bytes, bytes->count + count);
    return count ? __builtin_memset(bytes->items + bytes->count - count, 0, count) : NULL;
}

static inline void bytes_append(Bytes *bytes, const void *added, size_t count)
{
    array_resize(bytes, bytes->count + count);
    if (count)
        __builtin_memcpy(bytes->items + bytes->count - count, added, count);
}
