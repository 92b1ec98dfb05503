#include "analysis/findings/wording.h"

#include "render/amounts.h"

#include <inttypes.h>
#include <stdarg.h>

enum {
    NAME_HEAD_BYTES = 60,
    NAME_TAIL_BYTES = 36,
    MOST_RANGES = 6
};

Phrase phrase(const char *format, ...)
{
    Phrase result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

static Phrase phrase_amount(CellKind kind, int64_t amount)
{
    Phrase result;
    amount_text(result.text, kind, (Cell){.integer = value_max(amount, -INT64_MAX)}, UNIT_AUTO);
    return result;
}

Phrase phrase_count(int64_t count)
{
    return phrase_amount(CELL_COUNT, count);
}

Phrase phrase_time(int64_t time_ns)
{
    return phrase_amount(CELL_TIME, time_ns);
}

Phrase phrase_bytes(int64_t bytes)
{
    return phrase_amount(CELL_BYTES, bytes);
}

Phrase phrase_percent(int64_t part, int64_t whole)
{
    return phrase("%.0f%%", whole > 0 ? 100.0 * part / whole : 0);
}

Phrase phrase_counted(int64_t count, const char *noun)
{
    return phrase("%s %s%s", phrase_count(count).text, noun, count == 1 ? "" : "s");
}

static size_t character_start(const char *text, size_t at)
{
    while (at > 0 && (text[at] & 0xc0) == 0x80)
        at--;
    return at;
}

Phrase phrase_name(const char *name)
{
    size_t length = strlen(name);
    if (length <= NAME_HEAD_BYTES + NAME_TAIL_BYTES)
        return phrase("%s", name);
    return phrase("%.*s...%s", (int)character_start(name, NAME_HEAD_BYTES), name,
                  name + character_start(name, length - NAME_TAIL_BYTES));
}

static Phrase with_last_range(const RankList *list)
{
    if (list->ranges > MOST_RANGES)
        return list->listed;
    Phrase range = list->first == list->last ? phrase("%" PRId64, list->first)
                                             : phrase("%" PRId64 "-%" PRId64, list->first, list->last);
    return phrase("%s%s%s", list->listed.text, list->ranges > 1 ? ", " : "", range.text);
}

void rank_list_add(RankList *list, int64_t first, int64_t last)
{
    if (list->ranges == 0 || first > value_add(list->last, 1)) {
        if (list->ranges > 0)
            list->listed = with_last_range(list);
        list->ranges++;
        list->first = first;
    }
    list->last = last;
    list->count = value_add(list->count, value_add(last - first, 1));
}

Phrase phrase_ranks(const RankList *list)
{
    Phrase rest = list->ranges > MOST_RANGES ? phrase(", ... (%s in all)", phrase_count(list->count).text)
                                             : (Phrase){0};
    return phrase("rank%s %s%s", list->count == 1 ? "" : "s", with_last_range(list).text, rest.text);
}
