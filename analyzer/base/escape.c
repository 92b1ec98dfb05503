#include "base/escape.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/value.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Only "</" and "<!" are special inside HTML's <script> element. Other angle brackets are not escaped,
 * because C++ names have many of them. */
static bool ends_script(const char *at)
{
    return at[0] == '<' && (at[1] == '/' || at[1] == '!');
}

void escape_json_to(ByteSink *sink, void *context, const char *text, bool in_script)
{
    const char *unwritten = text;
    sink(context, "\"", 1);
    while (*text) {
        const char *start = text;
        uint32_t character = text_next(&text);
        char escape[sizeof "\\u10ffff"];
        if (character == '"' || character == '\\')
            snprintf(escape, sizeof escape, "\\%c", (char)character);
        else if (character == TEXT_INVALID || text_is_control(character) || (in_script && ends_script(start)))
            snprintf(escape, sizeof escape, "\\u%04x",
                     character == TEXT_INVALID ? 0xfffd : (uint16_t)character);
        else
            continue;
        sink(context, unwritten, start - unwritten);
        sink(context, escape, strlen(escape));
        unwritten = text;
    }
    sink(context, unwritten, text - unwritten);
    sink(context, "\"", 1);
}

static void write_to_file(void *file, const char *bytes, size_t length)
{
    fwrite_unlocked(bytes, 1, length, file);
}

void escape_json(FILE *out, const char *text, bool in_script)
{
    escape_json_to(write_to_file, out, text, in_script);
}

/* A spreadsheet would run a text that starts like a formula; an apostrophe tells it not to. */
void escape_csv(FILE *out, const char *text)
{
    char *visible = text_visible(text);
    char first = visible[strspn(visible, " ")];
    bool is_formula = first && strchr("=+-@", first);
    bool quoted = is_formula || strpbrk(visible, ",\";");
    fputs(is_formula ? "\"'" : quoted ? "\"" : "", out);
    for (const char *letter = visible; *letter; letter++) {
        if (*letter == '"')
            putc_unlocked('"', out);
        putc_unlocked(*letter, out);
    }
    fputs(quoted ? "\"" : "", out);
    free(visible);
}

void escape_xml(FILE *out, const char *text)
{
    char *visible = text_visible(text ? text : "");
    for (const char *next = visible; *next;) {
        const char *start = next;
        uint32_t character = text_next(&next);
        if (character == 0xfffe || character == 0xffff) /* XML cannot hold these in any form */
            fprintf(out, "\\u%04x", character);
        else if (character < 0x80 && strchr("<>&\"", (int)character))
            fprintf(out, "&#%u;", character);
        else
            fwrite(start, 1, next - start, out);
    }
    free(visible);
}

/* A code span keeps a name from being read as markup, a link, a mention or an emoji. */
void escape_markdown_code(FILE *out, const char *text)
{
    size_t most_backticks = 0;
    for (const char *ticks = text; (ticks = strchr(ticks, '`')); ticks += strspn(ticks, "`"))
        most_backticks = value_max(most_backticks, strspn(ticks, "`"));
    for (size_t i = 0; i <= most_backticks; i++)
        fputc('`', out);
    fputs(most_backticks ? " " : "", out);
    for (const char *letter = text; *letter; letter++) {
        /* A "|" would end the table cell, so it is escaped. If the name has a backslash just before it, a
         * space is put between them, so that the backslash does not cancel the escape. */
        if (*letter == '|')
            fputs(letter > text && letter[-1] == '\\' ? " \\" : "\\", out);
        fputc(*letter, out);
    }
    fputs(most_backticks ? " " : "", out);
    for (size_t i = 0; i <= most_backticks; i++)
        fputc('`', out);
}

/* A dot or a colon inside a word could make it a link or an emoji, unless it is the point of a number. */
static bool is_plain_word(const char *word)
{
    for (const char *at = word; *at; at++) {
        bool is_point =
            *at == '.' && at > word && isdigit((unsigned char)at[-1]) && isdigit((unsigned char)at[1]);
        bool ends_word = (*at == '.' || *at == ':') && at > word && !at[1];
        if (!isalnum((unsigned char)*at) && !strchr(",;'()%+-", *at) && !is_point && !ends_word)
            return false;
    }
    return true;
}

/* A space inside brackets, as in a template or a shape, does not end a word, unless the name was cut off
 * there. */
static size_t word_length(const char *text)
{
    size_t length = 0;
    for (int depth = 0; text[length]; length++) {
        if (text[length] == ' ' && (depth <= 0 || (length >= 3 && strncmp(text + length - 3, "...", 3) == 0)))
            break;
        depth += (text[length] == '<' || text[length] == '[') - (text[length] == '>' || text[length] == ']');
    }
    return length;
}

void escape_markdown_prose(FILE *out, const char *text)
{
    while (*text) {
        char *word = memory_copy_text(text, word_length(text));
        text += strlen(word);
        if (strcmp(word, "->") == 0)
            fputs("&rarr;", out);
        else if (is_plain_word(word))
            fputs(word, out);
        else
            escape_markdown_code(out, word);
        free(word);
        if (*text)
            fputc(*text++, out);
    }
}
