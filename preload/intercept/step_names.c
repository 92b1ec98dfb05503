#include "intercept/step_names.h"

#include <string.h>

#define DIGITS "0123456789"

enum {
    MOST_DIGITS = 18
};

static bool is_letter(char character)
{
    return (character | 0x20) >= 'a' && (character | 0x20) <= 'z';
}

/* Whether `name` is `word` but for case, punctuation and a closing number. */
static bool spells(const char *name, const char *word)
{
    bool past_number = false;
    for (; *name; name++) {
        past_number |= strchr(DIGITS, *name) != NULL;
        if ((*name & 0x80) || (is_letter(*name) && (past_number || (*name | 0x20) != *word++)))
            return false;
    }
    return !*word;
}

bool step_is_named_so(const char *name)
{
    static const char *const words[] = {"step",        "trainstep", "trainingstep", "profilerstep",
                                        "profilestep", "iteration", "iter",         NULL};
    const char *const *word = words;
    while (*word && !spells(name, *word))
        word++;
    return *word != NULL;
}

int64_t step_number_in(const char *name)
{
    int64_t number = -1;
    while (*name) {
        size_t digits = strspn(name, DIGITS);
        if (digits || is_letter(*name))
            number = digits && digits <= MOST_DIGITS ? 0 : -1;
        for (size_t i = 0; i < digits && number >= 0; i++)
            number = number * 10 + (name[i] - '0');
        name += digits ? digits : 1;
    }
    return number;
}
