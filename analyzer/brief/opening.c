#include "brief/opening.h"

#include "analysis/findings/wording.h"
#include "base/text.h"
#include "render/amounts.h"

/* With less, "busy" alone would mislead. */
#define USUAL_COMPUTING_SHARE 0.8
#define LEAST_NAMED_SHARE 0.01

static Phrase time_in(TimeUnit unit, int64_t time_ns)
{
    char text[AMOUNT_BYTES];
    return phrase("%s", amount_text(text, CELL_TIME, (Cell){.integer = time_ns}, unit));
}

/* A median over prefill and decode together would describe neither. */
static Phrase sentence_serving(const Table *serving, TimeUnit unit)
{
    size_t most = 0;
    for (size_t row = 1; row < serving->row_count; row++)
        if (table_cell(serving, row, "steps").integer > table_cell(serving, most, "steps").integer)
            most = row;
    return phrase("A %s step takes %s (the median of %s).", table_cell(serving, most, "kind").text,
                  time_in(unit, table_cell(serving, most, "median_ns").integer).text,
                  phrase_count(table_cell(serving, most, "steps").integer).text);
}

static Phrase sentence_length(const RunProfile *profile, TimeUnit unit)
{
    const Table *serving = profile->tables->of[VIEW_serving];
    if (profile_has_rows(profile, VIEW_serving) && serving->key_count == 1)
        return sentence_serving(serving, unit);
    Phrase ranks =
        profile->ranks > 1 ? phrase(" on %s", phrase_counted(profile->ranks, "rank").text) : (Phrase){0};
    if (profile->median_step_ns == UNKNOWN)
        return phrase("The run takes %s%s, and has no steps.", time_in(unit, profile->span_ns).text,
                      ranks.text);
    Phrase step = time_in(unit, profile->median_step_ns);
    if (profile->steps == 1)
        return phrase("The only step takes %s%s.", step.text, ranks.text);
    return phrase("A step takes %s%s (the median of %s).", step.text, ranks.text,
                  phrase_count(profile->steps).text);
}

static Phrase sentence_busy(const RunProfile *profile)
{
    const char *window =
        profile->is_window_of_steps ? "the time in steps" : "the time from its first work to its last";
    Phrase rest = {0};
    if (profile->computing_share < USUAL_COMPUTING_SHARE)
        rest = phrase(", and %s of that is copies or collectives",
                      phrase_percent((int64_t)(1e6 * (1 - profile->computing_share)), 1000000).text);
    return phrase("The GPU is busy for %s of %s%s.",
                  phrase_percent(profile->busy_ns, profile->window_ns).text, window, rest.text);
}

/* An MFU with a note or a scope needs its table. */
static bool has_plain_mfu(const RunProfile *profile)
{
    const Table *mfu = profile->tables->of[VIEW_mfu];
    return mfu && mfu->row_count == 1 && table_cell(mfu, 0, "mfu").real > 0 &&
           !table_cell(mfu, 0, "note").text && !profile_has_rows(profile, VIEW_serving);
}

static Phrase sentence_mfu(const Table *mfu)
{
    char share[AMOUNT_BYTES], unknown[AMOUNT_BYTES];
    Cell no_formula = table_cell(mfu, 0, "kernel_time_with_no_formula");
    amount_text(share, CELL_SHARE, table_cell(mfu, 0, "mfu"), UNIT_AUTO);
    if (!(no_formula.real >= LEAST_NAMED_SHARE))
        return phrase("The MFU is %s.", share);
    return phrase("The MFU is %s, but %s of the kernel time has no formula for its FLOPs.", share,
                  amount_text(unknown, CELL_SHARE, no_formula, UNIT_AUTO));
}

static bool has_failed(const RunProfile *profile)
{
    for (size_t row = 0;
         profile->tables->of[VIEW_findings] && row < profile->tables->of[VIEW_findings]->row_count; row++)
        if (table_cell(profile->tables->of[VIEW_findings], row, "urgent").integer > 0)
            return true;
    return profile->kind == RUN_OF_MEMORY || profile->kind == RUN_STUCK;
}

char *brief_opening(const RunProfile *profile, TimeUnit unit)
{
    char *opening = NULL;
    if (has_failed(profile) || profile->span_ns <= 0)
        return NULL;
    text_append(&opening, " ", sentence_length(profile, unit).text);
    if (profile->window_ns > 0 && profile->busy_ns > 0)
        text_append(&opening, " ", sentence_busy(profile).text);
    if (has_plain_mfu(profile))
        text_append(&opening, " ", sentence_mfu(profile->tables->of[VIEW_mfu]).text);
    if (!profile_has_rows(profile, VIEW_findings))
        text_append(&opening, " ", "No known problem was found.");
    return opening;
}
