#include "summary/fields.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

static char *skip_spaces(char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

bool fields_next_line(FieldReader *fields)
{
    while (*fields->next_line) {
        char *end = fields->next_line + strcspn(fields->next_line, "\r\n");
        fields->next_field = skip_spaces(fields->next_line);
        fields->next_line = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
        fields->line++;
        *end = '\0';
        if (*fields->next_field && *fields->next_field != '#')
            return true;
    }
    return false;
}

char *fields_next(FieldReader *fields)
{
    char *field = fields->next_field;
    if (!*field)
        return NULL;
    char *end = field + (*field == '@');
    if (*end == '"')
        end = strchrnul(end + 1, '"');
    while (*end && *end != ' ' && *end != '\t')
        end++;
    fields->next_field = skip_spaces(end);
    *end = '\0';
    return field;
}

/* Returns what follows the digits, or NULL if there are none or too many. */
static const char *read_integer(const char *text, int64_t *value)
{
    bool negative = *text == '-';
    text += negative;
    if (!isdigit((unsigned char)*text))
        return NULL;
    for (*value = 0; *text >= '0' && *text <= '9'; text++)
        if (__builtin_mul_overflow(*value, 10, value) || __builtin_add_overflow(*value, *text - '0', value))
            return NULL;
    *value = negative ? -*value : *value;
    return text;
}

static bool parse_integer(const char *field, int64_t *value)
{
    const char *rest = read_integer(field, value);
    return rest && !*rest;
}

static bool parse_real(const char *field, double *value)
{
    int64_t whole;
    char *end = NULL;
    *value = parse_integer(field, &whole) ? (double)whole : strtod(field, &end);
    return (!end || !*end) && fabs(*value) < 1e30;
}

static bool unquote(char *field)
{
    char *out = field;
    const char *in = field + 1;
    for (; *in && *in != '"'; in++) {
        if (*in != '%') {
            *out++ = *in;
            continue;
        }
        if (!isxdigit((unsigned char)in[1]) || !isxdigit((unsigned char)in[2]))
            return false;
        *out++ = (char)strtol((char[]){in[1], in[2], '\0'}, NULL, 16);
        in += 2;
    }
    bool closed = *in == '"' && !in[1];
    *out = '\0';
    return closed;
}

static bool parse_text(FieldReader *fields, char *field, const char **text)
{
    int64_t id;
    if (*field == '@' && parse_integer(field + 1, &id)) {
        *text =
            id >= 1 && id <= (int64_t)fields->shared_texts.count ? fields->shared_texts.items[id - 1] : NULL;
        return *text;
    }
    char *quoted = field + (*field == '@');
    if (*quoted != '"' || !unquote(quoted))
        return false;
    if (quoted != field)
        *array_push(&fields->shared_texts) = quoted;
    *text = quoted;
    return true;
}

/* Parses durations, each stored as its difference from the one before: "900+35*2" is 900, 935 and 935. */
static bool parse_samples(const char *field, Samples **samples)
{
    for (int64_t value = 0;; field++) {
        int64_t delta;
        int64_t count = 1;
        field = read_integer(field, &delta);
        if (field && *field == '*')
            field = read_integer(field + 1, &count);
        if (!field || delta < 0 || count < 1 || __builtin_add_overflow(value, delta, &value))
            return false;
        samples_add(samples, value, count);
        if (*field != '+')
            return !*field;
    }
}

bool fields_read_cell(FieldReader *fields, CellKind kind, Cell *cell)
{
    *cell = cell_unknown(kind);
    char *field = fields_next(fields);
    if (!field)
        return error_set(fields->error, "the line has too few fields");
    if (strcmp(field, "-") == 0)
        return true;
    if (cell_kind_is_text(kind))
        return parse_text(fields, field, &cell->text) ||
               error_set(fields->error,
                         "expected a text in quotes, or a reference to an earlier text such as @3");
    if (kind == CELL_SAMPLES)
        return parse_samples(field, &cell->samples) ||
               error_set(fields->error, "expected times such as 900+35*2, not '%.40s'", field);
    return (cell_kind_is_real(kind) ? parse_real(field, &cell->real)
                                    : parse_integer(field, &cell->integer)) ||
           error_set(fields->error, "expected a number, not '%.40s'", field);
}

bool fields_read_count(FieldReader *fields, int64_t *count)
{
    const char *field = fields_next(fields);
    return (field && parse_integer(field, count) && *count >= 0) ||
           error_set(fields->error, "expected a count, not '%.40s'", field ? field : "");
}

bool fields_skip_cell(FieldReader *fields)
{
    Cell cell;
    if (*fields->next_field == '@')
        return fields_read_cell(fields, CELL_TEXT, &cell);
    return fields_next(fields) || error_set(fields->error, "the line has too few fields");
}

bool fields_expect_end(FieldReader *fields)
{
    return !*fields->next_field ||
           error_set(fields->error, "expected the end of the line, not '%.40s'", fields->next_field);
}

bool fields_skip_plain_line(FieldReader *fields)
{
    char *end = strchrnul(fields->next_field, '"');
    if (*end)
        return false;
    fields->next_field = end;
    return true;
}
