#include "import/native/columns.h"

#include "base/names.h"
#include "kernspan_framework.h"

#include <stdlib.h>

/* The first plane of each column. */
enum {
    PATTERN_PLANE = 0,
    START_PLANE = 2,
    LENGTH_PLANE = 6,
    CORRELATION_PLANE = 10
};

/* In place of a difference that needs more than 32 bits: it is the next of the wide values. */
#define WIDE UINT32_MAX

enum {
    START_OFFSET = offsetof(KspanCall, start_ns),
    END_OFFSET = offsetof(KspanCall, end_ns),
    /* A pattern is copied in pieces of this size, which may pass its end. */
    COPY_BYTES = 64
};

/* Follows the planes, at the next multiple of 8. Then come the patterns and the wide values. */
typedef struct {
    uint32_t pattern_bytes, wide_count;
} Sections;

static bool has_times(const KspanHead *head)
{
    return record_bytes(head) >= END_OFFSET + sizeof(uint64_t) &&
           (record_is_call(head->type) || head->type == KSPAN_RANGE || head->type == KSPAN_TENSOR ||
            record_is_work(head->type));
}

/* Or 0, if the record has none. */
static size_t correlation_offset(const KspanHead *head)
{
    if (record_bytes(head) < sizeof(KspanCall))
        return 0;
    if (record_is_call(head->type))
        return offsetof(KspanCall, correlation);
    if (head->type == KSPAN_RANGE && head->flags & KSPAN_SIGNED)
        return offsetof(KspanSignedRange, link);
    return record_is_work(head->type) ? offsetof(KspanWork, correlation) : 0;
}

static size_t planes_bytes(size_t record_count)
{
    return (record_count * COLUMN_PLANES + 7) / 8 * 8;
}

size_t columns_most_bytes(size_t record_bytes)
{
    return planes_bytes(record_bytes / sizeof(uint64_t)) + sizeof(Sections) + 2 * record_bytes;
}

static uint64_t zigzag(int64_t difference)
{
    return (uint64_t)difference << 1 ^ (uint64_t)(difference >> 63);
}

static uint64_t unzigzag(uint64_t value)
{
    return value >> 1 ^ -(value & 1);
}

typedef struct {
    uint8_t *planes;
    size_t record_count;
    Names index;
    Bytes patterns, wide, pattern;
    uint64_t start_ns;
    uint32_t correlation;
} Encoder;

static void put(Encoder *encoder, size_t plane, size_t width, size_t row, uint32_t value)
{
    for (size_t i = 0; i < width; i++)
        encoder->planes[(plane + i) * encoder->record_count + row] = value >> 8 * i;
}

static void put_difference(Encoder *encoder, size_t plane, size_t row, uint64_t difference)
{
    uint64_t value = zigzag((int64_t)difference);
    if (value >= WIDE)
        bytes_append(&encoder->wide, &value, sizeof value);
    put(encoder, plane, sizeof(uint32_t), row, value < WIDE ? value : WIDE);
}

static void encode_record(Encoder *encoder, const KspanHead *head, size_t row)
{
    encoder->pattern.count = 0;
    bytes_append(&encoder->pattern, head, record_bytes(head));
    uint8_t *pattern = encoder->pattern.items;
    if (has_times(head)) {
        uint64_t times[2];
        memcpy(times, pattern + START_OFFSET, sizeof times);
        memset(pattern + START_OFFSET, 0, sizeof times);
        put_difference(encoder, START_PLANE, row, times[0] - encoder->start_ns);
        put_difference(encoder, LENGTH_PLANE, row, times[1] - times[0]);
        encoder->start_ns = times[0];
    }
    size_t offset = correlation_offset(head);
    uint32_t correlation = 0;
    if (offset)
        memcpy(&correlation, pattern + offset, sizeof correlation);
    if (correlation) {
        memcpy(pattern + offset, &(uint32_t){1}, sizeof correlation);
        put(encoder, CORRELATION_PLANE, sizeof correlation, row,
            zigzag((int32_t)(correlation - encoder->correlation)));
        encoder->correlation = correlation;
    }
    size_t known = names_limit(&encoder->index);
    NameId id = names_intern(&encoder->index, (const char *)pattern, record_bytes(head));
    if (id == known)
        bytes_append(&encoder->patterns, pattern, record_bytes(head));
    put(encoder, PATTERN_PLANE, sizeof(uint16_t), row, id == known ? 0 : id);
}

void columns_encode(Records records, size_t record_count, Bytes *columns)
{
    columns->count = 0;
    Encoder encoder = {.planes = bytes_extend(columns, planes_bytes(record_count)),
                       .record_count = record_count};
    const KspanHead *head;
    for (size_t row = 0; row < record_count && (head = records_next(&records)); row++)
        encode_record(&encoder, head, row);
    Sections sections = {encoder.patterns.count, encoder.wide.count / sizeof(uint64_t)};
    bytes_append(columns, &sections, sizeof sections);
    bytes_append(columns, encoder.patterns.items, encoder.patterns.count);
    bytes_append(columns, encoder.wide.items, encoder.wide.count);
    names_free(&encoder.index);
    array_free(&encoder.patterns);
    array_free(&encoder.wide);
    array_free(&encoder.pattern);
}

typedef struct {
    const uint8_t *record;
    uint32_t bytes;
    uint8_t correlation_offset; /* 0 where the record's is 0 too */
    bool has_times;
} Pattern;

typedef struct {
    Records unread;
    Pattern *known; /* from 1 */
    size_t count;
} Patterns;

static const Pattern *next_pattern(Patterns *patterns)
{
    const KspanHead *head = records_next(&patterns->unread);
    if (!head)
        return NULL;
    const uint8_t *record = (const uint8_t *)head;
    size_t offset = correlation_offset(head);
    Pattern *pattern = &patterns->known[++patterns->count];
    *pattern = (Pattern){record, record_bytes(head), offset && record[offset] ? offset : 0, has_times(head)};
    return pattern;
}

/* A row's values, gathered from the planes some rows at a time in loops that compilers vectorize. */
enum {
    BATCH = 64
};

static void gather(const uint8_t *restrict plane, size_t stride, size_t rows, uint32_t *restrict values)
{
    const uint8_t *second = plane + stride, *third = second + stride, *fourth = third + stride;
    if (rows == BATCH)
        for (size_t i = 0; i < BATCH; i++)
            values[i] = plane[i] | second[i] << 8 | third[i] << 16 | (uint32_t)fourth[i] << 24;
    else
        for (size_t i = 0; i < rows; i++)
            values[i] = plane[i] | second[i] << 8 | third[i] << 16 | (uint32_t)fourth[i] << 24;
}

typedef struct {
    const uint64_t *at, *end;
} WideValues;

static uint64_t difference_of(uint32_t value, WideValues *wide)
{
    return unzigzag(__builtin_expect(value == WIDE, 0) && wide->at < wide->end ? *wide->at++ : value);
}

static bool decode_rows(const Bytes *columns, size_t count, Patterns *patterns, WideValues wide, uint8_t *out,
                        const uint8_t *out_end)
{
    const uint8_t *planes = columns->items, *planes_end = planes + columns->capacity;
    uint64_t start_ns = 0;
    uint32_t correlation = 0, ids[BATCH], starts[BATCH], lengths[BATCH], correlations[BATCH];
    for (size_t first = 0; first < count; first += BATCH) {
        size_t rows = count - first < BATCH ? count - first : BATCH;
        gather(planes + PATTERN_PLANE * count + first, count, rows, ids);
        gather(planes + START_PLANE * count + first, count, rows, starts);
        gather(planes + LENGTH_PLANE * count + first, count, rows, lengths);
        gather(planes + CORRELATION_PLANE * count + first, count, rows, correlations);
        for (size_t i = 0; i < rows; i++) {
            uint16_t id = ids[i];
            const Pattern *found = id == 0                 ? next_pattern(patterns)
                                   : id <= patterns->count ? &patterns->known[id]
                                                           : NULL;
            if (!found || found->bytes > (size_t)(out_end - out))
                return false;
            Pattern pattern = *found;
            if (pattern.bytes <= COPY_BYTES && planes_end - pattern.record >= COPY_BYTES)
                memcpy(out, pattern.record, COPY_BYTES);
            else
                memcpy(out, pattern.record, pattern.bytes);
            if (pattern.has_times) {
                start_ns += difference_of(starts[i], &wide);
                uint64_t end_ns = start_ns + difference_of(lengths[i], &wide);
                memcpy(out + START_OFFSET, &start_ns, sizeof start_ns);
                memcpy(out + END_OFFSET, &end_ns, sizeof end_ns);
            }
            correlation += unzigzag(correlations[i]);
            if (pattern.correlation_offset)
                memcpy(out + pattern.correlation_offset, &correlation, sizeof correlation);
            out += pattern.bytes;
        }
    }
    return out == out_end;
}

bool columns_decode(const Bytes *columns, size_t record_count, size_t record_bytes, Bytes *records)
{
    Sections sections;
    size_t offset = planes_bytes(record_count) + sizeof sections;
    if (columns->count < offset)
        return false;
    memcpy(&sections, columns->items + offset - sizeof sections, sizeof sections);
    if (sections.pattern_bytes % sizeof(uint64_t) != 0 ||
        columns->count != offset + sections.pattern_bytes + sections.wide_count * sizeof(uint64_t))
        return false;
    const uint8_t *first = columns->items + offset;
    const uint64_t *wide = (const void *)(first + sections.pattern_bytes);
    Patterns patterns = {.unread = {.at = first, .end = first + sections.pattern_bytes},
                         .known = memory_new(record_count + 1, sizeof(Pattern))};
    array_reserve(records, record_bytes + COPY_BYTES);
    records->count = record_bytes;
    bool whole = decode_rows(columns, record_count, &patterns, (WideValues){wide, wide + sections.wide_count},
                             records->items, records->items + record_bytes);
    free(patterns.known);
    return whole;
}
