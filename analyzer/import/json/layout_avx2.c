/* Builds layout_reader.h for AVX2, which compares 32 bytes at a time. */
#include "import/json/layout.h"

#ifdef __x86_64__

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,bmi,bmi2")))
#define SCAN_INLINE AVX2 __attribute__((always_inline)) static inline

SCAN_INLINE __m256i load(const char *at)
{
    return _mm256_loadu_si256((const __m256i *)at);
}

SCAN_INLINE __m256i equal(__m256i bytes, char wanted)
{
    return _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(wanted));
}

SCAN_INLINE bool text_fits(const LayoutStep *step, const char *at)
{
    return (~(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(load(at), load(step->text))) & step->mask) == 0;
}

SCAN_INLINE const char *after_plain(const char *at)
{
    for (;; at += sizeof(__m256i)) {
        __m256i bytes = load(at);
        /* The comparison is signed, so non-ASCII bytes are also less than the space. */
        __m256i stops =
            _mm256_cmpgt_epi8(_mm256_set1_epi8(' '), bytes) | equal(bytes, '"') | equal(bytes, '\\');
        uint32_t found = (uint32_t)_mm256_movemask_epi8(stops);
        if (found)
            return at + __builtin_ctz(found);
    }
}

SCAN_INLINE const char *after_flat(const char *at)
{
    for (;; at += sizeof(__m256i)) {
        __m256i bytes = load(at), as_braces = bytes | _mm256_set1_epi8('{' - '[');
        __m256i stops = equal(as_braces, '{') | equal(as_braces, '}') | equal(bytes, '"') | equal(bytes, 0);
        uint32_t found = (uint32_t)_mm256_movemask_epi8(stops);
        if (found)
            return at + __builtin_ctz(found);
    }
}

#include "import/json/layout_reader.h"

AVX2 void layouts_read_avx2(const Layouts *layouts, JsonCursor *cursor, JsonBatch *batch)
{
    read_events(layouts, cursor, batch);
}

#endif
