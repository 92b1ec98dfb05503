#include "base/text.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

uint32_t text_next(const char **text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)(*text)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    int length = __builtin_clz(~((uint32_t)bytes[0] << 24));
    if (length < 2 || length > 4)
        return TEXT_INVALID;
    uint32_t character = bytes[0] & 0x7f >> length;
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return TEXT_INVALID;
        character = character << 6 | (bytes[i] & 0x3f);
    }
    if (character < least[length] || character >= TEXT_INVALID || (character >= 0xd800 && character < 0xe000))
        return TEXT_INVALID;
    *text += length - 1;
    return character;
}

bool text_is_control(uint32_t character)
{
    return character < ' ' || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x2028 && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
}

char *text_visible(const char *text)
{
    char *visible = memory_new(strlen(text) + 1, sizeof "\\xff" - 1);
    char *out = visible;
    while (*text) {
        const char *start = text;
        uint32_t character = text_next(&text);
        if (character == '\n' || character == '\t')
            out += sprintf(out, "\\%c", character == '\n' ? 'n' : 't');
        else if (character == TEXT_INVALID || (character < 0x80 && text_is_control(character)))
            out += sprintf(out, "\\x%02x", (unsigned char)*start);
        else if (text_is_control(character))
            out += sprintf(out, "\\u%04x", character);
        else
            out = mempcpy(out, start, text - start);
    }
    *out = '\0';
    return visible;
}

char *text_shell_word(const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
    size_t length = strlen(word);
    if (length > 0 && strspn(word, plain) == length)
        return memory_copy_text(word, length);
    char *quoted = memory_new(length + 1, sizeof "'\\''" - 1);
    char *out = stpcpy(quoted, "'");
    for (; *word; word++)
        out = *word == '\'' ? stpcpy(out, "'\\''") : mempcpy(out, word, 1);
    stpcpy(out, "'");
    return quoted;
}

bool text_matches(const char *pattern, const char *text)
{
    const char *after_star = NULL;
    const char *retry = NULL;
    while (*text) {
        const char *literal = pattern + (pattern[0] == '\\' && pattern[1]);
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*pattern == '?') {
            pattern++;
            text_next(&text);
        } else if (*literal == *text) {
            pattern = literal + 1;
            text++;
        } else if (after_star) {
            text_next(&retry);
            pattern = after_star;
            text = retry;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

bool text_matches_any(const char *const patterns[], size_t count, const char *text)
{
    for (size_t i = 0; i < count; i++)
        if (text_matches(patterns[i], text))
            return true;
    return false;
}

int text_index(const char *text, const char *const choices[], int count)
{
    for (int i = 0; i < count; i++)
        if (strcasecmp(text, choices[i]) == 0)
            return i;
    return -1;
}

void text_append(char **text, const char *separator, const char *more)
{
    char *longer = memory_format("%s%s%s", *text ? *text : "", *text ? separator : "", more);
    free(*text);
    *text = longer;
}

bool text_starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

bool text_has_suffix(const char *text, size_t length, const char *suffix)
{
    size_t suffix_length = strlen(suffix);
    return length > suffix_length && memcmp(text + length - suffix_length, suffix, suffix_length) == 0;
}

int text_order(const char *left, const char *right)
{
    return left && right ? strcmp(left, right) : (left != NULL) - (right != NULL);
}

char *text_lower_case(const char *text)
{
    char *copy = memory_copy_text(text, strlen(text));
    for (char *letter = copy; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return copy;
}

const char *text_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (slash && text_starts_with(slash + 1, "__init__.py"))
        slash = memrchr(path, '/', slash - path);
    return slash ? slash + 1 : path;
}
