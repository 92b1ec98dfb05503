#include "summary/words.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

static char *past_blanks(char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

bool words_next_line(Words *words)
{
    while (*words->next_line) {
        char *end = words->next_line + strcspn(words->next_line, "\r\n");
        words->next_word = past_blanks(words->next_line);
        words->next_line = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
        words->line++;
        *end = '\0';
        if (*words->next_word && *words->next_word != '#')
            return true;
    }
    return false;
}

char *words_next(Words *words)
{
    char *word = words->next_word;
    if (!*word)
        return NULL;
    char *end = word + (*word == '@');
    if (*end == '"')
        end = strchrnul(end + 1, '"');
    while (*end && *end != ' ' && *end != '\t')
        end++;
    words->next_word = past_blanks(end);
    *end = '\0';
    return word;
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

static bool is_integer(const char *word, int64_t *value)
{
    const char *rest = read_integer(word, value);
    return rest && !*rest;
}

static bool is_real(const char *word, double *value)
{
    int64_t whole;
    char *end = NULL;
    *value = is_integer(word, &whole) ? (double)whole : strtod(word, &end);
    return (!end || !*end) && fabs(*value) < 1e30;
}

static bool unquote(char *word)
{
    char *out = word;
    const char *in = word + 1;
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

static bool is_text(Words *words, char *word, const char **text)
{
    int64_t id;
    if (*word == '@' && is_integer(word + 1, &id)) {
        *text =
            id >= 1 && id <= (int64_t)words->shared_texts.count ? words->shared_texts.items[id - 1] : NULL;
        return *text;
    }
    char *quoted = word + (*word == '@');
    if (*quoted != '"' || !unquote(quoted))
        return false;
    if (quoted != word)
        *array_push(&words->shared_texts) = quoted;
    *text = quoted;
    return true;
}

static bool are_samples(const char *word, Samples **samples)
{
    for (int64_t value = 0;; word++) {
        int64_t rise;
        int64_t count = 1;
        word = read_integer(word, &rise);
        if (word && *word == '*')
            word = read_integer(word + 1, &count);
        if (!word || rise < 0 || count < 1 || __builtin_add_overflow(value, rise, &value))
            return false;
        samples_add(samples, value, count);
        if (*word != '+')
            return !*word;
    }
}

bool words_read_cell(Words *words, CellKind kind, Cell *cell)
{
    *cell = cell_unknown(kind);
    char *word = words_next(words);
    if (!word)
        return error_set(words->error, "the line ends too soon");
    if (strcmp(word, "-") == 0)
        return true;
    if (cell_kind_is_text(kind))
        return is_text(words, word, &cell->text) ||
               error_set(words->error, "expected a text in quotes, or @ and the number of an earlier one");
    if (kind == CELL_SAMPLES)
        return are_samples(word, &cell->samples) ||
               error_set(words->error, "expected times such as 900+35*2, not '%.40s'", word);
    return (cell_kind_is_real(kind) ? is_real(word, &cell->real) : is_integer(word, &cell->integer)) ||
           error_set(words->error, "expected a number, not '%.40s'", word);
}

bool words_read_count(Words *words, int64_t *count)
{
    const char *word = words_next(words);
    return (word && is_integer(word, count) && *count >= 0) ||
           error_set(words->error, "expected a count, not '%.40s'", word ? word : "");
}

bool words_skip_cell(Words *words)
{
    Cell cell;
    if (*words->next_word == '@')
        return words_read_cell(words, CELL_TEXT, &cell);
    return words_next(words) || error_set(words->error, "the line ends too soon");
}

bool words_expect_end(Words *words)
{
    return !*words->next_word ||
           error_set(words->error, "the line goes on too long, with '%.40s'", words->next_word);
}
