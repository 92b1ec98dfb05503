/* Which range names are steps, and which number a step's name holds. The recorder needs this for --steps, and
 * must agree with the analyzer. Nothing here depends on the locale or changes errno. This header is not
 * installed. */
#pragma once

#include "kernspan_units.h"

static inline bool kspan_is_letter(char character)
{
    return (character | 0x20) >= 'a' && (character | 0x20) <= 'z';
}

static inline bool kspan_is_digit(char character)
{
    return character >= '0' && character <= '9';
}

/* Whether the name spells the lower-case word, ignoring letter case, punctuation and a number at the end. For
 * example, "Train_Step #12" spells "trainstep". A name with a character outside ASCII spells no word. */
static inline bool kspan_name_spells(const char *name, const char *word)
{
    bool after_number = false;
    for (; *name; name++) {
        after_number |= kspan_is_digit(*name);
        if ((*name & 0x80) || (kspan_is_letter(*name) && (after_number || (*name | 0x20) != *word++)))
            return false;
    }
    return !*word;
}

/* The list of words ends with NULL. */
static inline bool kspan_name_spells_any(const char *name, const char *const words[])
{
    /* A trace can have millions of names, and the first character rules out most words. */
    bool starts_with_letter = kspan_is_letter(*name);
    while (*words && ((starts_with_letter && (*name | 0x20) != **words) || !kspan_name_spells(name, *words)))
        words++;
    return *words != NULL;
}

static inline bool kspan_is_step_name(const char *name)
{
    static const char *const words[] = {"step",        "trainstep", "trainingstep", "profilerstep",
                                        "profilestep", "iteration", "iter",         NULL};
    return kspan_name_spells_any(name, words);
}

/* The number at the end of a name, such as 12 for "step [12]", or -1 if there is none. */
static inline int64_t kspan_step_number(const char *name)
{
    enum {
        MOST_DIGITS = 18
    };
    const char *end = name + strlen(name);
    while (end > name && !kspan_is_letter(end[-1]) && !kspan_is_digit(end[-1]))
        end--;
    const char *start = end;
    while (start > name && kspan_is_digit(start[-1]))
        start--;
    int64_t number = -1;
    if (end - start <= MOST_DIGITS)
        kspan_read_digits(&start, &number);
    return number;
}
