/* Builds layout_reader.h for any processor. It compares 16 bytes at a time, with the compiler's vector
 * types. */
#include "import/json/layout.h"

#define SCAN_INLINE __attribute__((always_inline)) static inline

typedef int8_t Bytes __attribute__((vector_size(16)));
typedef uint64_t Halves __attribute__((vector_size(16)));

SCAN_INLINE Bytes load(const char *at)
{
    Bytes bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

/* Returns the index of the first nonzero byte, or 16 if there is none. */
SCAN_INLINE unsigned first_set(Bytes bytes)
{
    Halves halves = (Halves)bytes;
    if (halves[0])
        return (unsigned)__builtin_ctzll(halves[0]) / 8;
    return halves[1] ? 8 + (unsigned)__builtin_ctzll(halves[1]) / 8 : 16;
}

SCAN_INLINE bool text_fits(const LayoutStep *step, const char *at)
{
    unsigned same = first_set(load(at) != load(step->text));
    if (same == sizeof(Bytes))
        same += first_set(load(at + sizeof(Bytes)) != load(step->text + sizeof(Bytes)));
    return same >= step->length;
}

SCAN_INLINE const char *after_plain(const char *at)
{
    for (;; at += sizeof(Bytes)) {
        Bytes bytes = load(at);
        unsigned found = first_set((bytes < ' ') | (bytes == '"') | (bytes == '\\'));
        if (found < sizeof(Bytes))
            return at + found;
    }
}

SCAN_INLINE const char *after_flat(const char *at)
{
    for (;; at += sizeof(Bytes)) {
        Bytes bytes = load(at), as_braces = bytes | ('{' - '[');
        unsigned found = first_set((as_braces == '{') | (as_braces == '}') | (bytes == '"') | (bytes == 0));
        if (found < sizeof(Bytes))
            return at + found;
    }
}

#include "import/json/layout_reader.h"

void layouts_read_portable(const Layouts *layouts, JsonCursor *cursor, JsonBatch *batch)
{
    read_events(layouts, cursor, batch);
}
