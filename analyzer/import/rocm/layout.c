/* The fast path for records, which record.h explains. It may read up to JSON_PADDING bytes past the end of
 * the text. The functions that read a value return its end, or NULL if they cannot read it. */
#include "import/rocm/record.h"

#include "import/json/digits.h"
#include "import/json/number.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef int8_t Bytes __attribute__((vector_size(16)));

typedef struct {
    Bytes low, high;
} Block;

static inline Block load(const char *at)
{
    Block block;
    memcpy(&block.low, at, sizeof block.low);
    memcpy(&block.high, at + sizeof block.low, sizeof block.high);
    return block;
}

/* Turns the result of a comparison into a bit for each byte. */
static inline uint32_t half_bits(Bytes bytes)
{
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_epi8((__m128i)bytes);
#else
    const uint64_t weights = UINT64_C(0x8040201008040201);
    uint64_t halves[2];
    memcpy(halves, &bytes, sizeof halves);
    return (uint32_t)((halves[0] & weights) * EACH_BYTE(1) >> 56 |
                      (halves[1] & weights) * EACH_BYTE(1) >> 56 << 8);
#endif
}

static inline uint32_t bits(Bytes low, Bytes high)
{
    return half_bits(low) | half_bits(high) << sizeof(Bytes);
}

static inline bool text_fits(const RocmStep *step, const char *at)
{
    Block found = load(at), wanted = load(step->text);
    return (~bits(found.low == wanted.low, found.high == wanted.high) & step->mask) == 0;
}

static inline Bytes ends_plain_text(Bytes bytes)
{
    return (bytes == '"') | (bytes == '\\') | (bytes == 0);
}

static inline const char *after_string(const char *begin, const ImportLimits *limits)
{
    if (*begin != '"')
        return NULL;
    for (const char *at = begin + 1;;) {
        Block block = load(at);
        uint32_t stops = bits(ends_plain_text(block.low), ends_plain_text(block.high));
        at += stops ? (size_t)__builtin_ctz(stops) : sizeof block;
        if (stops && *at != '\\')
            return *at == '"' && at - begin - 1 <= limits->string_bytes ? at + 1 : NULL;
        at += stops ? 2 : 0;
    }
}

/* The characters [, \ and ] have consecutive codes. */
static inline Bytes is_bracket_or_escape(Bytes bytes)
{
    return ((bytes >= '[') & (bytes <= ']')) | (bytes == 0);
}

/* Finds the next square bracket, backslash or NUL. Each quote before it flips one bit of `quotes`, so the
 * place is inside a string if an odd number of those bits is set. */
static inline const char *next_bracket(const char *at, uint32_t *quotes)
{
    for (;; at += sizeof(Block)) {
        Block block = load(at);
        uint32_t stops = bits(is_bracket_or_escape(block.low), is_bracket_or_escape(block.high));
        *quotes ^= bits(block.low == '"', block.high == '"') & (stops - 1) & ~stops;
        if (stops)
            return at + __builtin_ctz(stops);
    }
}

JsonStatus rocm_skip_array(JsonCursor *cursor)
{
    uint32_t quotes = 0;
    int64_t depth = cursor->depth + 1;
    for (const char *at = cursor->at + 1; depth <= cursor->limits->nesting; at += *at == '\\' ? 2 : 1) {
        at = next_bracket(at, &quotes);
        if (*at == '\0' && at >= cursor->end)
            return JSON_INCOMPLETE;
        if (*at == '\0') {
            cursor->at = at;
            return JSON_MALFORMED;
        }
        if (*at != '\\' && !__builtin_parity(quotes) && (depth += *at == '[' ? 1 : -1) == cursor->depth) {
            cursor->at = at + 1;
            return JSON_OK;
        }
    }
    return json_past_limit(cursor, LIMIT_NESTING);
}

static const char *read_any_number(const char *at, int64_t *value)
{
    const char *end = at;
    while (json_is_numeric(*end))
        end++;
    return end - at <= JSON_PADDING && json_parse_number(at, end, 0, value) == end ? end : NULL;
}

/* Reads up to 18 digits, which always fit. A time has 17 once the machine has been up for 116 days. */
static inline const char *read_number(const char *begin, int64_t *value)
{
    uint64_t digits = load_digits(begin);
    unsigned count = count_digits(digits);
    uint64_t sum = sum_digits(digits, count);
    const char *at = begin + count;
    while (count == 8 && at - begin <= 16) {
        count = count_digits(digits = load_digits(at));
        sum = sum * POWERS_OF_TEN[count] + sum_digits(digits, count);
        at += count;
    }
    *value = (int64_t)sum;
    return at > begin && at - begin <= 18 ? at : read_any_number(begin, value);
}

static inline const char *skip_number(const char *at)
{
    const char *end = at + count_digits(load_digits(at));
    while (json_is_numeric(*end))
        end++;
    return end > at && end - at <= JSON_PADDING ? end : NULL;
}

static const char *read_quoted_number(const char *at, const ImportLimits *limits, int64_t *value)
{
    const char *end = after_string(at, limits);
    return end && json_parse_number(at + 1, end - 1, 0, value) == end - 1 ? end : NULL;
}

static const char *after_array(const char *at, const JsonCursor *cursor, const RocmStep *step)
{
    JsonCursor inner = *cursor;
    inner.at = at;
    inner.depth += step->depth;
    return *at == '[' && rocm_skip_array(&inner) == JSON_OK ? inner.at : NULL;
}

static inline const char *read_value(const char *at, const JsonCursor *cursor, const RocmStep *step,
                                     RocmRecord *record)
{
    if (step->action == ROCM_READ_NUMBER)
        return read_number(at, &record->values[step->field]);
    if (step->action == ROCM_SKIP_NUMBER)
        return skip_number(at);
    if (step->action == ROCM_GO_ON)
        return at;
    if (step->action == ROCM_SKIP_ARRAY)
        return after_array(at, cursor, step);
    if (step->action == ROCM_READ_QUOTED_NUMBER)
        return read_quoted_number(at, cursor->limits, &record->values[step->field]);
    if (step->action == ROCM_READ_TEXT)
        record->values[step->field] = at - record->begin;
    return after_string(at, cursor->limits);
}

bool rocm_match_record(JsonCursor *cursor, const RocmLayout *layout, RocmRecord *record)
{
    const char *at = cursor->at;
    if (layout->count == 0 || cursor->depth > layout->depth || (size_t)(cursor->end - at) < layout->brace)
        return false;
    record->begin = at + layout->brace;
    record->present = layout->present;
    for (const RocmStep *step = layout->steps; at && text_fits(step, at); step++) {
        if (step->action == ROCM_STOP) {
            cursor->at = at + step->length;
            record->length = (uint32_t)(cursor->at - record->begin);
            return true;
        }
        at = read_value(at + step->length, cursor, step, record);
    }
    return false;
}
