#include "base/suggestion.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/value.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    LONGEST_WORD = 40,
    SHORTEST_PART = 3,
    MOST_SUGGESTIONS = 3
};

/* Better matches come first. */
typedef enum {
    MATCH_ONE_TYPO,
    MATCH_PART,
    MATCH_TWO_TYPOS,
    MATCH_MEANING,
    MATCH_NONE
} Match;

/* Counts the letters that must be added, dropped, changed or swapped with their neighbour. */
static int64_t count_typos(const char *a, const char *b)
{
    size_t a_length = strlen(a), b_length = strlen(b);
    if (a_length > LONGEST_WORD || b_length > LONGEST_WORD)
        return LONGEST_WORD;
    int64_t typos[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                typos[i][j] = i + j;
                continue;
            }
            typos[i][j] = value_min(value_min(typos[i - 1][j], typos[i][j - 1]) + 1,
                                    typos[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                typos[i][j] = value_min(typos[i][j], typos[i - 2][j - 2] + 1);
        }
    }
    return typos[a_length][b_length];
}

static bool has_word_that_starts_with(const char *text, const char *start)
{
    for (const char *at = text; text && strlen(start) >= SHORTEST_PART && (at = strcasestr(at, start)); at++)
        if (at == text || !isalpha((unsigned char)at[-1]))
            return true;
    return false;
}

/* A short word is within two typos of too many others. */
static Match match_of(const char *given, const char *choice, const char *meaning)
{
    int64_t typos = count_typos(given, choice), letters = strlen(given + strspn(given, "-"));
    if (typos <= 1 && letters >= SHORTEST_PART)
        return MATCH_ONE_TYPO;
    if (letters >= SHORTEST_PART && has_word_that_starts_with(choice, given))
        return MATCH_PART;
    if (typos == 2 && letters >= 2 * SHORTEST_PART)
        return MATCH_TWO_TYPOS;
    const char *last_word = strrchr(given, '-') ? strrchr(given, '-') + 1 : given;
    return has_word_that_starts_with(meaning, last_word) ? MATCH_MEANING : MATCH_NONE;
}

char *suggest(const char *given, const char *const choices[], const char *const meanings[], int count)
{
    char *word = text_lower_case(given), *list = NULL;
    const char *found[MOST_SUGGESTIONS];
    int found_count = 0;
    for (Match match = 0; match < MATCH_NONE && (found_count == 0 || match <= MATCH_PART); match++)
        for (int i = 0; i < count && found_count < MOST_SUGGESTIONS; i++)
            if (match_of(word, choices[i], meanings ? meanings[i] : NULL) == match)
                found[found_count++] = choices[i];
    for (int i = 0; i < found_count; i++)
        text_append(&list, i + 1 < found_count ? ", " : " or ", found[i]);
    free(word);
    return list;
}
