#include "export/buffer.h"

#include "base/escape.h"
#include "base/text.h"

enum {
    MOST_DIGITS = 20
};

void buffer_unsigned(Buffer *buffer, uint64_t number)
{
    static const char PAIRS[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    /* This always copies MOST_DIGITS bytes, because a copy of constant length is faster than one of
     * variable length. */
    char digits[2 * MOST_DIGITS] = "";
    char *end = digits + MOST_DIGITS, *first = end;
    do {
        memcpy(first -= 2, &PAIRS[number % 100 * 2], 2);
    } while ((number /= 100) > 0);
    first += *first == '0';
    memcpy(buffer_room(buffer, MOST_DIGITS), first, MOST_DIGITS);
    buffer->count += end - first;
}

void buffer_integer(Buffer *buffer, int64_t number)
{
    if (number < 0)
        buffer_text(buffer, "-");
    buffer_unsigned(buffer, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

void buffer_valid_text(Buffer *buffer, const char *text)
{
    while (*text) {
        const char *start = text;
        if (text_next(&text) == TEXT_INVALID)
            buffer_text(buffer, "\ufffd");
        else
            buffer_add(buffer, start, text - start);
    }
}

static void add_bytes(void *buffer, const char *bytes, size_t length)
{
    buffer_add(buffer, bytes, length);
}

void buffer_json_string(Buffer *buffer, const char *text)
{
    escape_json_to(add_bytes, buffer, text, false);
}

void buffer_write(Buffer *buffer, FILE *out)
{
    if (buffer->count > 0 && !ferror(out))
        fwrite(buffer->items, 1, buffer->count, out);
    buffer->count = 0;
}
