/* Finds the end of a JSON string and decodes it, even if the writer did not escape its quotes or
 * backslashes.
 *
 * A quote ends a string only if the text after it looks like JSON structure. For example, in
 *
 *     {"name": "say "hi" twice", "ph": "X"}
 *
 * the quotes before and after hi are followed by plain text, so they belong to the name. The quote after
 * twice is followed by a comma and the key "ph", so it ends the string. */
#include "base/text.h"
#include "import/json/cursor.h"
#include "import/utf8.h"

#include <ctype.h>

/* These limit how far a guess looks ahead: for the end of a key, and past a possible end of the string for
 * a better one. */
enum {
    MOST_KEY_BYTES = 256,
    LOOKAHEAD_BYTES = 2048,
    MOST_EVENTS_INSIDE = 4 /* how many objects that look like events one string may contain */
};

/* Whether a quote ends its string. */
typedef enum {
    END_NO,
    END_LIKELY,
    END_CERTAIN,
    END_NEEDS_TEXT /* more text is needed to decide */
} EndVerdict;

static bool is_event_key(const char *at)
{
    static const char *const KEYS[] = {"\"ph\"", "\"name\"", "\"cat\"",  "\"pid\"", "\"tid\"",
                                       "\"ts\"", "\"dur\"",  "\"args\"", "\"id\"",  "\"bp\""};
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (strncmp(at, KEYS[i], strlen(KEYS[i])) == 0)
            return *json_after_space(at + strlen(KEYS[i])) == ':';
    return false;
}

bool json_starts_event(const char *at)
{
    return *at == '{' && is_event_key(json_after_space(at + 1));
}

/* The verdict when the text at `at` is not what structure requires. The reason may just be that the text
 * ends there. */
static EndVerdict verdict_on_mismatch(const JsonCursor *cursor, const char *at)
{
    return at < cursor->end ? END_NO : cursor->final ? END_LIKELY : END_NEEDS_TEXT;
}

static EndVerdict before_key(const JsonCursor *cursor, const char *key)
{
    if (*key != '"')
        return verdict_on_mismatch(cursor, key);
    const char *at = key + 1;
    while (*at && *at != '"' && at - key < MOST_KEY_BYTES)
        at += at[0] == '\\' && at[1] ? 2 : 1;
    if (*at != '"')
        return verdict_on_mismatch(cursor, at);
    at = json_after_space(at + 1);
    return *at != ':' ? verdict_on_mismatch(cursor, at) : is_event_key(key) ? END_CERTAIN : END_LIKELY;
}

/* Whether the text at `at` looks like the structure that follows a value. */
static EndVerdict before_structure(const JsonCursor *cursor, const char *at, JsonStringPlace place)
{
    at = json_after_space(at);
    if (place == JSON_ANYWHERE && *at == ':')
        return END_LIKELY;
    bool in_object = place == JSON_IN_MEMBER, closed = false, comma = false;
    for (; *at == ',' || *at == '}' || (*at == ']' && !in_object); at = json_after_space(at + 1)) {
        comma = *at == ',';
        closed |= !comma;
        in_object &= comma;
    }
    if (*at == '/' && (at[1] == '/' || at[1] == '*') && json_is_space(at[-1]))
        return END_LIKELY;
    if (closed && *at == '{')
        return json_starts_event(at) ? END_CERTAIN : END_LIKELY;
    if (place == JSON_ANYWHERE && comma && *at && strchr("\"[{-0123456789tfn", *at))
        return END_LIKELY;
    return before_key(cursor, at);
}

/* Whether the quote belongs to the next event. A writer that is interrupted leaves half an event, and the
 * next event starts on a new line. */
static bool is_in_next_event(const char *begin, const char *quote, size_t *events_inside)
{
    const char *at = quote;
    while (at > begin && json_is_space(at[-1]))
        at--;
    if (at == begin || *--at != '{' || !is_event_key(quote))
        return false;
    while (at > begin && (at[-1] == ' ' || at[-1] == '\t' || at[-1] == ','))
        at--;
    return (at > begin && at[-1] == '\n') || ++*events_inside > MOST_EVENTS_INSIDE;
}

/* Tries each quote as the end of the string. Unescaped quotes mostly come in pairs. So a candidate that
 * leaves an odd number of quotes inside the string, as happens in embedded JSON, is used only if no better
 * one follows soon. */
static JsonStatus guess_end(JsonCursor *cursor, JsonStringPlace place, JsonValue *value)
{
    const char *candidate = NULL;
    size_t inside = 0, events_inside = 0;
    for (const char *quote = value->begin;; quote++, inside++) {
        quote = memchr(quote, '"', (size_t)(cursor->end - quote));
        const char *reached = quote ? quote : cursor->end;
        if (candidate && (reached - candidate > LOOKAHEAD_BYTES || (!quote && cursor->final)))
            break;
        if (reached - value->begin > cursor->limits->string_bytes)
            return json_past_limit(cursor, LIMIT_STRING_BYTES);
        if (!quote)
            return JSON_INCOMPLETE;
        if (is_in_next_event(value->begin, quote, &events_inside))
            break;
        EndVerdict verdict = before_structure(cursor, quote + 1, place);
        if (verdict == END_NEEDS_TEXT)
            return JSON_INCOMPLETE;
        if (verdict == END_NO)
            continue;
        if (!candidate || inside % 2 == 0)
            candidate = quote;
        if (verdict == END_CERTAIN || inside % 2 == 0 || quote[-1] == '\\')
            break;
    }
    value->end = candidate;
    return candidate ? JSON_OK : JSON_MALFORMED;
}

static const char *strict_end(const JsonCursor *cursor, const char *at)
{
    for (;;) {
        at += strcspn(at, "\"\\");
        if (at >= cursor->end || *at == '"')
            return at < cursor->end ? at : cursor->end;
        at += *at == '\\' ? 2 : 1;
    }
}

static bool read_hex4(const char *at, const char *end, uint32_t *unit)
{
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return false;
    *unit = 0;
    for (int i = 2; i < 6; i++) {
        if (!isxdigit((unsigned char)at[i]))
            return false;
        *unit = *unit << 4 | (uint32_t)(json_is_digit(at[i]) ? at[i] - '0' : (at[i] | 0x20) - 'a' + 10);
    }
    return true;
}

/* Consumes the escape sequence at *at. Returns false, and consumes nothing, if there is no valid one. */
static bool read_escape(const char **at, const char *end, uint32_t *character)
{
    static const char LETTERS[] = "\"\\/bfnrt", MEANINGS[] = "\"\\/\b\f\n\r\t";
    const char *letter = *at + 1 < end ? memchr(LETTERS, (*at)[1], sizeof LETTERS - 1) : NULL;
    if (letter) {
        *character = (uint32_t)MEANINGS[letter - LETTERS];
        *at += 2;
        return true;
    }
    if (!read_hex4(*at, end, character))
        return false;
    *at += 6;
    uint32_t low;
    if (surrogate_is_high(*character) && read_hex4(*at, end, &low) && surrogate_is_low(low)) {
        *character = surrogates_join(*character, low);
        *at += 6;
    }
    return true;
}

static bool is_unusable(uint32_t character)
{
    return character == 0 || surrogate_is_high(character) || surrogate_is_low(character);
}

/* Sets the flags that say how to decode the string. Returns whether the string is valid without a repair. */
static bool inspect(JsonValue *value)
{
    bool valid = true;
    for (const char *at = value->begin; at < value->end;) {
        uint32_t character = (unsigned char)*at;
        if (character >= 0x80) {
            valid &= text_next(&at) != TEXT_INVALID;
        } else if (character != '\\') {
            valid &= character >= ' ' && character != '"';
            at++;
        } else if (read_escape(&at, value->end, &character)) {
            valid &= !is_unusable(character);
            value->needs_decoding = true;
        } else {
            value->raw_backslashes = true;
            valid = false;
            break;
        }
    }
    value->needs_decoding |= !valid;
    return valid;
}

static JsonStatus find_end(JsonCursor *cursor, JsonStringPlace place, JsonValue *value)
{
    value->end = strict_end(cursor, value->begin);
    if (value->end - value->begin > cursor->limits->string_bytes)
        return json_past_limit(cursor, LIMIT_STRING_BYTES);
    if (value->end == cursor->end) {
        /* Either the file is truncated inside this string, or a final backslash, as in "C:\", hides the
         * closing quote. In the second case more lines follow. */
        bool hidden = cursor->guess_quotes && cursor->final && memchr(value->begin, '\n', json_length(value));
        return hidden ? guess_end(cursor, place, value) : JSON_INCOMPLETE;
    }
    if (!cursor->guess_quotes) {
        const char *next = json_after_space(value->end + 1);
        return next >= cursor->end              ? JSON_INCOMPLETE
               : *next && strchr(",:]}", *next) ? JSON_OK
                                                : JSON_MALFORMED;
    }
    EndVerdict verdict = before_structure(cursor, value->end + 1, place);
    return verdict == END_NO           ? guess_end(cursor, place, value)
           : verdict == END_NEEDS_TEXT ? JSON_INCOMPLETE
                                       : JSON_OK;
}

JsonStatus json_read_string(JsonCursor *cursor, JsonStringPlace place, JsonValue *value)
{
    *value = (JsonValue){.kind = JSON_STRING, .begin = cursor->at + 1};
    JsonStatus status = find_end(cursor, place, value);
    if (status != JSON_OK)
        return status;
    cursor->repairs.strings += !inspect(value);
    cursor->at = value->end + 1;
    return JSON_OK;
}

/* A byte that is not valid UTF-8 is read as Windows-1252. That is often right, and keeps different names
 * apart. */
static uint32_t legacy_character(unsigned char byte)
{
    static const uint16_t FROM_80[] = {0x20ac, 0xfffd, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021,
                                       0x02c6, 0x2030, 0x0160, 0x2039, 0x0152, 0xfffd, 0x017d, 0xfffd,
                                       0xfffd, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022, 0x2013, 0x2014,
                                       0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0xfffd, 0x017e, 0x0178};
    return byte < 0xa0 ? FROM_80[byte - 0x80] : byte;
}

static uint32_t next_character(const JsonValue *value, const char **at)
{
    unsigned char byte = (unsigned char)**at;
    uint32_t character;
    if (byte >= 0x80) {
        character = text_next(at);
        return character == TEXT_INVALID ? legacy_character(byte) : character;
    }
    if (byte == '\\' && !value->raw_backslashes && read_escape(at, value->end, &character))
        return character;
    ++*at;
    return byte;
}

const char *json_decode(const JsonValue *value, JsonText *scratch, size_t *length)
{
    *length = json_length(value);
    if (!value->needs_decoding)
        return value->begin;
    *length = 0;
    for (const char *at = value->begin; at < value->end;) {
        uint32_t character = next_character(value, &at);
        array_reserve(scratch, *length + UTF8_MOST_BYTES);
        *length += utf8_write(is_unusable(character) ? UTF8_REPLACEMENT : character,
                              (uint8_t *)scratch->items + *length);
    }
    return *length ? scratch->items : "";
}
