/* Converts UTF-16 and UTF-32 of either byte order to UTF-8. PowerShell and some editors save text that
 * way. An invalid character becomes a NUL, so that the JSON scanner counts its string as repaired. */
#include "base/memory.h"
#include "import/filter.h"
#include "import/utf8.h"

#include <stdlib.h>

typedef struct {
    int unit_bytes;
    bool big_endian;
    uint8_t pending[UTF8_MOST_BYTES];
    size_t pending_written, pending_count;
} WideText;

static uint32_t unit_at(const WideText *text, const uint8_t *bytes)
{
    uint32_t unit = 0;
    for (int i = 0; i < text->unit_bytes; i++)
        unit = unit << 8 | bytes[text->big_endian ? i : text->unit_bytes - 1 - i];
    return unit;
}

static bool is_ascii(uint32_t unit)
{
    return unit >= '\t' && unit < 0x80;
}

/* Detects the encoding from the byte order mark or, if there is none, from two ASCII characters at the
 * start. */
static void *open_text(const uint8_t *head, size_t length)
{
    for (int kind = 0; kind < 4; kind++) {
        WideText text = {.unit_bytes = kind < 2 ? 4 : 2, .big_endian = kind % 2};
        if (length < 2 * (size_t)text.unit_bytes)
            continue;
        uint32_t first = unit_at(&text, head);
        if (first == 0xfeff || (is_ascii(first) && is_ascii(unit_at(&text, head + text.unit_bytes)))) {
            WideText *state = memory_new(1, sizeof *state);
            *state = text;
            return state;
        }
    }
    return NULL;
}

/* Returns false if the input does not hold a complete character. */
static bool decode_one(WideText *text, FilterBuffers *buffers)
{
    ptrdiff_t left = buffers->in_end - buffers->in, used = text->unit_bytes;
    if (left < used)
        return false;
    uint32_t character = unit_at(text, buffers->in);
    if (text->unit_bytes == 2 && surrogate_is_high(character)) {
        if (left < 4)
            return false;
        uint32_t low = unit_at(text, buffers->in + 2);
        if (surrogate_is_low(low)) {
            character = surrogates_join(character, low);
            used = 4;
        }
    }
    buffers->in += used;
    text->pending_written = 0;

    bool valid = character <= 0x10ffff && !surrogate_is_high(character) && !surrogate_is_low(character);
    text->pending_count = utf8_write(valid ? character : 0, text->pending);
    return true;
}

static bool run_text(void *state, FilterBuffers *buffers, Error *error)
{
    (void)error;
    WideText *text = state;
    while (buffers->out < buffers->out_end &&
           (text->pending_written < text->pending_count || decode_one(text, buffers)))
        *buffers->out++ = text->pending[text->pending_written++];
    return true;
}

/* An incomplete character at the end is dropped. The importer detects truncated text by itself. */
static bool text_is_complete(const void *state)
{
    (void)state;
    return true;
}

const Filter WIDE_TEXT_FILTER = {open_text, run_text, text_is_complete, free};
