/* UTF-8 that comes from outside: decoding it, and making it safe to show. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    TEXT_INVALID = 0x110000
};

/* Decodes the character at *text, which ends with a NUL, and steps past it. A byte that starts no valid
 * character gives TEXT_INVALID. */
uint32_t text_next(const char **text);

/* Whether a terminal would act on the character rather than show it. */
bool text_steers_display(uint32_t character);

/* A copy, to be freed, with escapes such as \n and \x1b in place of whatever a terminal would act on: control
 * characters, changes of writing direction, and invalid bytes. */
char *text_visible(const char *text);

/* A word as a shell would need it typed; to be freed. */
char *text_shell_word(const char *word);

/* Lengthens a text that is to be freed, or starts one if it is NULL, which takes no separator. */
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

/* Whether the whole text matches the pattern, in which * stands for any run of characters, ? for one, and \
 * takes away the meaning of the next. Brackets are ordinary, since kernel names are full of them. */
bool text_matches(const char *pattern, const char *text);

/* Where the text is among the choices, in any letter case; or -1. */
int text_index(const char *text, const char *const choices[], int count);
