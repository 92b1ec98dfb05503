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

/* Marks a time difference that does not fit 32 bits. The real value is the next in the list of wide
 * values. */
#define WIDE UINT32_MAX

enum {
    START_OFFSET = offsetof(KspanCall, start_ns),
    END_OFFSET = offsetof(KspanCall, end_ns),
    /* A short pattern is copied with a memcpy() of this fixed size, which is faster but may run past its
     * end. */
    COPY_BYTES = 64
};

/* This follows the planes, at the next multiple of 8 bytes. The patterns and the wide values come after
 * it. */
typedef struct {
    uint32_t pattern_bytes, wide_count;
} Sections;

static bool has_times(const KspanHead *head)
{
    return record_bytes(head) >= END_OFFSET + sizeof(uint64_t) &&
           (record_is_call(head->type) || head->type == KSPAN_RANGE || head->type == KSPAN_TENSOR ||
            record_is_work(head->type));
}

/* Returns the offset of the correlation id in a record, or 0 if the record has none. */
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
    uint8_t correlation_offset; /* 0 if the record has no correlation id, or if its id is 0 */
    bool has_times;
} Pattern;

typedef struct {
    Records unread;
    Pattern *known;
    size_t count;
} Patterns;

static bool add_pattern(Patterns *patterns)
{
    const KspanHead *head = records_next(&patterns->unread);
    if (!head)
        return false;
    const uint8_t *record = (const uint8_t *)head;
    size_t offset = correlation_offset(head);
    patterns->known[patterns->count++] =
        (Pattern){record, record_bytes(head), offset && record[offset] ? offset : 0, has_times(head)};
    return true;
}

/* Rows are gathered from the planes in batches of a fixed size, in loops that compilers vectorize. The
 * last batch reads past the end of each plane, and ignores the extra values. */
enum {
    BATCH = 64,
    WIDE_DIFFERENCE = INT32_MIN /* what WIDE decodes to */
};

typedef struct {
    uint16_t ids[BATCH];
    int32_t starts[BATCH], lengths[BATCH], correlations[BATCH];
} Batch;

static inline void gather_differences(const uint8_t *restrict plane, size_t stride, int32_t *restrict values)
{
    const uint8_t *second = plane + stride, *third = second + stride, *fourth = third + stride;
    for (size_t i = 0; i < BATCH; i++) {
        uint16_t low = plane[i] | second[i] << 8, high = third[i] | fourth[i] << 8;
        uint32_t value = low | (uint32_t)high << 16;
        values[i] = (int32_t)(value >> 1 ^ -(value & 1));
    }
}

static void gather(const uint8_t *restrict planes, size_t stride, Batch *restrict batch)
{
    const uint8_t *low = planes + PATTERN_PLANE * stride, *high = low + stride;
    for (size_t i = 0; i < BATCH; i++)
        batch->ids[i] = low[i] | high[i] << 8;
    gather_differences(planes + START_PLANE * stride, stride, batch->starts);
    gather_differences(planes + LENGTH_PLANE * stride, stride, batch->lengths);
    gather_differences(planes + CORRELATION_PLANE * stride, stride, batch->correlations);
}

typedef struct {
    const uint64_t *at, *end;
} WideValues;

static uint64_t difference_of(int32_t value, WideValues *wide)
{
    return __builtin_expect(value == WIDE_DIFFERENCE, 0) && wide->at < wide->end ? unzigzag(*wide->at++)
                                                                                 : (uint64_t)(int64_t)value;
}

static bool decode_rows(const uint8_t *planes, size_t count, Patterns *patterns, WideValues wide,
                        uint8_t *out, const uint8_t *out_end)
{
    const Pattern *known = patterns->known;
    uint64_t start_ns = 0;
    uint32_t correlation = 0;
    Batch batch;
    for (size_t first = 0; first < count; first += BATCH) {
        gather(planes + first, count, &batch);
        for (size_t i = 0, rows = count - first < BATCH ? count - first : BATCH; i < rows; i++) {
            size_t index = (size_t)batch.ids[i] - 1;
            if (__builtin_expect(index >= patterns->count, 0)) {
                if (batch.ids[i] != 0 || !add_pattern(patterns))
                    return false;
                index = patterns->count - 1;
            }
            const Pattern *pattern = &known[index];
            size_t bytes = pattern->bytes, offset = pattern->correlation_offset;
            if (bytes > (size_t)(out_end - out))
                return false;
            if (__builtin_expect(bytes <= COPY_BYTES, 1))
                memcpy(out, pattern->record, COPY_BYTES);
            else
                memcpy(out, pattern->record, bytes);
            if (pattern->has_times) {
                start_ns += difference_of(batch.starts[i], &wide);
                uint64_t end_ns = start_ns + difference_of(batch.lengths[i], &wide);
                memcpy(out + START_OFFSET, &start_ns, sizeof start_ns);
                memcpy(out + END_OFFSET, &end_ns, sizeof end_ns);
            }
            correlation += (uint32_t)batch.correlations[i];
            if (offset)
                memcpy(out + offset, &correlation, sizeof correlation);
            out += bytes;
        }
    }
    return out == out_end;
}

bool columns_decode(Bytes *columns, size_t record_count, size_t record_bytes, Bytes *records)
{
    Sections sections;
    size_t offset = planes_bytes(record_count) + sizeof sections;
    if (columns->count < offset)
        return false;
    memcpy(&sections, columns->items + offset - sizeof sections, sizeof sections);
    if (sections.pattern_bytes % sizeof(uint64_t) != 0 ||
        columns->count != offset + sections.pattern_bytes + sections.wide_count * sizeof(uint64_t))
        return false;
    bytes_extend(columns, BATCH + COPY_BYTES);
    columns->count -= BATCH + COPY_BYTES;
    const uint8_t *first = columns->items + offset;
    const uint64_t *wide = (const void *)(first + sections.pattern_bytes);
    Patterns patterns = {.unread = {.at = first, .end = first + sections.pattern_bytes},
                         .known = memory_new(record_count + 1, sizeof(Pattern))};
    array_reserve(records, record_bytes + COPY_BYTES);
    records->count = record_bytes;
    bool whole =
        decode_rows(columns->items, record_count, &patterns, (WideValues){wide, wide + sections.wide_count},
                    records->items, records->items + record_bytes);
    free(patterns.known);
    return whole;
}
