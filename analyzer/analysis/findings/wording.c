#include "analysis/findings/wording.h"

#include "base/text.h"
#include "render/amounts.h"

#include <inttypes.h>
#include <stdarg.h>

enum {
    NAME_HEAD_BYTES = 60,
    NAME_TAIL_BYTES = 36,
    MOST_RANGES = 6,
    LEAST_ROUNDED_AVERAGE = 10, /* rounding a smaller average would change it too much */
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
    Phrase result = {"?"};
    if (amount != UNKNOWN)
        amount_text(result.text, kind, (Cell){.integer = amount}, UNIT_AUTO);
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

Phrase phrase_id(int64_t id)
{
    return phrase_amount(CELL_ID, id);
}

Phrase phrase_percent(int64_t part, int64_t whole)
{
    if (part == UNKNOWN || whole <= 0)
        return phrase("?%%");
    double percent = 100.0 * part / whole;
    if (part > 0 && percent < 1)
        return phrase("under 1%%");
    return part < whole && percent > 99 ? phrase("over 99%%") : phrase("%.0f%%", percent);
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
    if (!name)
        return phrase("?");
    size_t length = strlen(name);
    if (length <= NAME_HEAD_BYTES + NAME_TAIL_BYTES)
        return phrase("%s", name);
    return phrase("%.*s...%s", (int)character_start(name, NAME_HEAD_BYTES), name,
                  name + character_start(name, length - NAME_TAIL_BYTES));
}

Phrase phrase_source(const char *source)
{
    return phrase_name(*source == '/' ? text_file_name(source) : source);
}

Phrase phrase_place(const char *name, const char *source)
{
    if (name && text_equal(name, source)) /* A stripped program has one offset for both. */
        return phrase_name(name);
    if (name && source)
        return phrase("%s (%s)", phrase_source(source).text, phrase_name(name).text);
    if (source)
        return phrase("the code before %s", phrase_source(source).text);
    return name ? phrase_name(name) : phrase("code outside any operator or range");
}

Phrase phrase_line(const char *name, const char *source)
{
    return name ? phrase_place(name, source) : phrase_source(source);
}

/* As phrase_place(), or for a line of Python, "train.py:60, in write_log (json.dumps > JSONEncoder.encode)".
 */
static Phrase phrase_hotspot(const Hotspot *hotspot)
{
    Phrase calls = hotspot->name ? phrase_name(hotspot->name) : (Phrase){0};
    if (hotspot->name && hotspot->inner)
        calls = phrase("%s > %s", calls.text, phrase_name(hotspot->inner).text);
    if (!hotspot->name && !hotspot->function && hotspot->inner && hotspot->source)
        return phrase("the code after %s and before %s", phrase_source(hotspot->inner).text,
                      phrase_source(hotspot->source).text);
    if (!hotspot->source || !hotspot->function)
        return hotspot->name && !hotspot->source ? calls : phrase_place(hotspot->name, hotspot->source);
    /* Python's names for a file's top level, a lambda and a comprehension are in angle brackets. */
    Phrase line = *hotspot->function == '<' ? phrase_source(hotspot->source)
                                            : phrase("%s, in %s", phrase_source(hotspot->source).text,
                                                     phrase_name(hotspot->function).text);
    return hotspot->name ? phrase("%s (%s)", line.text, calls.text) : line;
}

static bool is_notable(const Hotspot *hotspot)
{
    return hotspot->time_ns > 0 && hotspot->time_ns >= hotspot->total_ns / LEAST_HOTSPOT_DIVISOR;
}

const char *finding_source(const FindingFacts *facts)
{
    return is_notable(&facts->hotspot) && facts->hotspot.source ? facts->hotspot.source
                                                                : facts->places[0].source;
}

Phrase phrase_time_per_step(const FindingFacts *facts, int64_t time_ns)
{
    if (facts->steps <= 0)
        return phrase_time(time_ns);
    return phrase("%s per step", phrase_time(finding_average(time_ns, facts->steps)).text);
}

Phrase phrase_bytes_per_step(const FindingFacts *facts, int64_t bytes)
{
    if (facts->steps <= 0)
        return phrase_bytes(bytes);
    return phrase("%s per step", phrase_bytes(finding_average(bytes, facts->steps)).text);
}

/* A count as it is shown: either per step, or as a total with the number of steps. */
typedef struct {
    const char *about;
    int64_t count;
    Phrase period;
} Rate;

static Rate rate_of(const FindingFacts *facts, int64_t count)
{
    if (facts->steps <= 0)
        return (Rate){.about = "", .count = count};
    int64_t average = finding_average(count, facts->steps);
    bool is_exact = count % facts->steps == 0;
    if (is_exact || average >= LEAST_ROUNDED_AVERAGE)
        return (Rate){is_exact ? "" : "about ", average, {" per step"}};
    return (Rate){"", count, phrase(" in %s", phrase_counted(facts->steps, "step").text)};
}

Phrase phrase_count_per_step(const FindingFacts *facts, int64_t count, const char *singular,
                             const char *plural)
{
    Rate rate = rate_of(facts, count);
    return phrase("%s%s %s%s", rate.about, phrase_count(rate.count).text, rate.count == 1 ? singular : plural,
                  rate.period.text);
}

Phrase phrase_how_often(const FindingFacts *facts, int64_t count)
{
    Rate rate = rate_of(facts, count);
    return rate.count == 1 ? phrase("once%s", rate.period.text)
                           : phrase_count_per_step(facts, count, "time", "times");
}

static Phrase sentence_share(const Hotspot *hotspot, const char *what, const char *verb)
{
    if (!is_notable(hotspot))
        return (Phrase){0};
    Phrase share = hotspot->time_ns >= hotspot->total_ns ? phrase("All")
                   : hotspot->time_ns > hotspot->total_ns / 2
                       ? phrase("Most")
                       : phrase("About %s", phrase_percent(hotspot->time_ns, hotspot->total_ns).text);
    return phrase(" %s of %s %s %s.", share.text, what, verb, phrase_hotspot(hotspot).text);
}

Phrase sentence_hotspot(const FindingFacts *facts, const char *what)
{
    return sentence_share(&facts->hotspot, what, "is in");
}

Phrase sentence_comes_from(const FindingFacts *facts, const char *what)
{
    return sentence_share(&facts->hotspot, what, "comes from");
}

Phrase sentence_tiny_loop(const FindingFacts *facts, int64_t operators)
{
    const Hotspot *hotspot = &facts->hotspot;
    if (operators <= 0)
        return (Phrase){0};
    Phrase calls = phrase_count_per_step(facts, operators, "tiny operator", "tiny operators");
    Phrase time = phrase_time_per_step(facts, hotspot->time_ns);
    if (!hotspot->source)
        return phrase(" The program calls %s, such as %s. They take %s.", calls.text,
                      phrase_name(hotspot->name).text, time.text);
    return phrase(" A loop at %s calls %s. They take %s.", phrase_hotspot(hotspot).text, calls.text,
                  time.text);
}

Phrase sentence_idle(const FindingFacts *facts)
{
    if (facts->idle_ns == UNKNOWN)
        return (Phrase){0};
    Phrase blamed = facts->blamed_ns == UNKNOWN ? (Phrase){0}
                                                : phrase(" This problem causes %s of that.",
                                                         phrase_time_per_step(facts, facts->blamed_ns).text);
    return phrase(" The GPU is idle for %s (%s of the time).%s",
                  phrase_time_per_step(facts, facts->idle_ns).text,
                  phrase_percent(facts->idle_ns, facts->window_ns).text, blamed.text);
}

Phrase sentence_blamed(const FindingFacts *facts)
{
    if (facts->blamed_ns == UNKNOWN)
        return (Phrase){0};
    return phrase(" This leaves the GPU idle for %s.", phrase_time_per_step(facts, facts->blamed_ns).text);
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

Hotspot leak_hotspot(const char *owner, const char *source, const char *root, int64_t bytes,
                     int64_t all_bytes)
{
    bool has_root = root && source && !text_equal(root, source);
    return (Hotspot){owner, has_root ? root : source, bytes, all_bytes, .inner = has_root ? source : NULL};
}

Phrase sentence_leak(const Hotspot *line)
{
    if (!line->source || !is_notable(line))
        return (Phrase){0};
    const char *part = line->time_ns >= line->total_ns      ? "All"
                       : line->time_ns > line->total_ns / 2 ? "Most"
                                                            : "The largest part";
    Phrase root = line->inner
                      ? phrase(" Each step keeps a tensor from %s, and activations that were made before it.",
                               phrase_source(line->source).text)
                      : (Phrase){0};
    return phrase("%s %s of that memory is allocated at %s.", root.text, part,
                  phrase_line(line->name, line->inner ?: line->source).text);
}
