#include "model/rank_lists.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

GroupRanks group_ranks_parse(const char *text)
{
    GroupRanks ranks = {0};
    if (!text || *text != '[')
        return ranks;
    for (text++; isdigit((unsigned char)*text); text += strspn(text, ", ")) {
        char *end;
        int64_t rank = strtoll(text, &end, 10);
        if (rank >= INT32_MAX)
            break;
        *array_push(&ranks) = rank;
        text = end;
    }
    if (*text != ']')
        array_free(&ranks);
    return ranks;
}
