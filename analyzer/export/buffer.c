#include "export/buffer.h"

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
    /* Copying a fixed length is quicker than copying the right one. */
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

static void add_characters(Buffer *buffer, const char *text, bool escape)
{
    while (*text) {
        const char *start = text;
        uint32_t character = text_next(&text);
        if (character == TEXT_INVALID)
            buffer_text(buffer, "\xef\xbf\xbd");
        else if (escape && (character == '"' || character == '\\'))
            buffer_add(buffer, (char[]){'\\', (char)character}, 2);
        else if (escape && text_steers_display(character))
            buffer->count += sprintf(buffer_room(buffer, sizeof "\\uffff"), "\\u%04x", character);
        else
            buffer_add(buffer, start, text - start);
    }
}

void buffer_valid_text(Buffer *buffer, const char *text)
{
    add_characters(buffer, text, false);
}

void buffer_json_string(Buffer *buffer, const char *text)
{
    buffer_text(buffer, "\"");
    add_characters(buffer, text, true);
    buffer_text(buffer, "\"");
}

void buffer_write(Buffer *buffer, FILE *out)
{
    if (buffer->count > 0 && !ferror(out))
        fwrite(buffer->items, 1, buffer->count, out);
    buffer->count = 0;
}
