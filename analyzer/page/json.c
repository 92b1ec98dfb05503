#include "page/json.h"

#include "base/escape.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/value.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_TEXT_BYTES = 2000
};

void draft_begin(Draft *draft)
{
    *draft = (Draft){0};
    draft->stream = open_memstream(&draft->bytes, &draft->length);
    if (!draft->stream)
        memory_exhausted();
}

size_t draft_length(Draft *draft)
{
    if (fflush(draft->stream) != 0 || ferror(draft->stream))
        memory_exhausted();
    return draft->length;
}

void draft_copy(Draft *draft, FILE *out)
{
    size_t length = draft_length(draft);
    fwrite(draft->bytes, 1, length, out);
}

void draft_free(Draft *draft)
{
    fclose(draft->stream);
    free(draft->bytes);
}

void json_put_text(FILE *out, const char *text)
{
    if (!text) {
        fputs("null", out);
        return;
    }
    char *visible = text_visible(text);
    size_t length = strnlen(visible, LONGEST_TEXT_BYTES);
    while ((visible[length] & 0xc0) == 0x80)
        length++;
    if (visible[length]) {
        visible[length] = '\0';
        text_append(&visible, "", "\u2026");
    }
    escape_json(out, visible, true);
    free(visible);
}

/* A timeline has up to a million integers, and printf() would take most of the time to write the page. */
void json_put_integer(FILE *out, int64_t value)
{
    if (value == UNKNOWN) {
        fputs("null", out);
        return;
    }
    char digits[20];
    int count = 0;
    for (uint64_t rest = llabs(value); count == 0 || rest > 0; rest /= 10)
        digits[count++] = '0' + rest % 10;
    if (value < 0)
        putc_unlocked('-', out);
    while (count > 0)
        putc_unlocked(digits[--count], out);
}

void json_put_real(FILE *out, double value)
{
    if (isfinite(value))
        fprintf(out, "%.15g", value);
    else
        fputs("null", out);
}
