/* Builds layout_reader.h for Arm's NEON, which compares 16 bytes at a time. */
#include "import/json/layout.h"

#ifdef __aarch64__

#include <arm_neon.h>

#define SCAN_INLINE __attribute__((always_inline)) static inline

SCAN_INLINE uint8x16_t load(const char *at)
{
    return vld1q_u8((const uint8_t *)at);
}

SCAN_INLINE uint8x16_t equal(uint8x16_t bytes, uint8_t wanted)
{
    return vceqq_u8(bytes, vdupq_n_u8(wanted));
}

/* NEON has no instruction that takes one bit from each byte. But a shift that narrows each pair of bytes to
 * one turns the result of a comparison into four bits for each byte, in one step. */
SCAN_INLINE uint64_t nibbles(uint8x16_t comparison)
{
    return vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(comparison), 4)), 0);
}

/* Bytes past the step's length count as equal. So both halves are checked together, with no branch. */
SCAN_INLINE bool text_fits(const LayoutStep *step, const char *at)
{
    const uint8x16_t low_places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    uint8x16_t length = vdupq_n_u8(step->length), high_places = low_places + 16;
    uint8x16_t low = vceqq_u8(load(at), load(step->text)) | vcgeq_u8(low_places, length);
    uint8x16_t high = vceqq_u8(load(at + 16), load(step->text + 16)) | vcgeq_u8(high_places, length);
    return nibbles(low & high) == UINT64_MAX;
}

SCAN_INLINE const char *after_plain(const char *at)
{
    for (;; at += sizeof(uint8x16_t)) {
        uint8x16_t bytes = load(at);
        /* The comparison is signed, so non-ASCII bytes are also less than the space. */
        uint8x16_t unusual = vcltq_s8(vreinterpretq_s8_u8(bytes), vdupq_n_s8(' '));
        uint64_t found = nibbles(unusual | equal(bytes, '"') | equal(bytes, '\\'));
        if (found)
            return at + __builtin_ctzll(found) / 4;
    }
}

SCAN_INLINE const char *after_flat(const char *at)
{
    for (;; at += sizeof(uint8x16_t)) {
        uint8x16_t bytes = load(at), as_braces = bytes | ('{' - '[');
        uint64_t found =
            nibbles(equal(as_braces, '{') | equal(as_braces, '}') | equal(bytes, '"') | equal(bytes, 0));
        if (found)
            return at + __builtin_ctzll(found) / 4;
    }
}

#include "import/json/layout_reader.h"

void layouts_read_neon(const Layouts *layouts, JsonCursor *cursor, JsonBatch *batch)
{
    read_events(layouts, cursor, batch);
}

#endif
