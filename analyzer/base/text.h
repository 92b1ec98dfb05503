/* Helpers for text. Text from a trace can hold any bytes, so these decode it and make it safe to show. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
    TEXT_INVALID = 0x110000
};

/* Decodes the character at *text, which ends with a NUL, and steps past it. A byte that starts no valid
 * character gives TEXT_INVALID. */
uint32_t text_next(const char **text);

/* Whether a terminal would act on the character rather than show it. */
bool text_is_control(uint32_t character);

/* Returns a copy with escapes such as \x1b in place of whatever a terminal would act on: control characters,
 * changes of writing direction, and invalid bytes. The caller frees it. */
char *text_visible(const char *text);

/* Returns the word as it must be typed in a shell, quoted if necessary. The caller frees it. */
char *text_shell_word(const char *word);

/* Appends the separator and `more` to the allocated text in *text. If *text is NULL, it becomes a copy of
 * `more`. */
void text_append(char **text, const char *separator, const char *more);

/* Returns a copy with its ASCII letters in lower case. The caller frees it. */
char *text_lower_case(const char *text);

/* Compares two texts for sorting, byte by byte. NULL comes first. */
int text_order(const char *left, const char *right);

/* Either text may be NULL. */
static inline bool text_equal(const char *left, const char *right)
{
    return text_order(left, right) == 0;
}

bool text_starts_with(const char *text, const char *start);

/* Moves *text past the prefix, if it starts with it. Returns whether it did. */
static inline bool text_skip(const char **text, const char *prefix)
{
    bool found = strncmp(*text, prefix, strlen(prefix)) == 0;
    *text += found ? strlen(prefix) : 0;
    return found;
}

/* Whether the first `length` bytes of the text end with the suffix, and have something before it. */
bool text_has_suffix(const char *text, size_t length, const char *suffix);

/* Returns the part of a path after its last slash. The name of a Python package's __init__.py says nothing,
 * so that keeps its folder. */
const char *text_file_name(const char *path);

/* Whether the whole text matches a user's pattern. * stands for any run of characters, ? for one character,
 * and \ makes the next character literal. Brackets are literal, because kernel names are full of them. */
bool text_matches(const char *pattern, const char *text);
bool text_matches_any(const char *const patterns[], size_t count, const char *text);

/* Returns the index of the text among the choices, in any letter case, or -1. */
int text_index(const char *text, const char *const choices[], int count);
