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

/* Of several such rows, it returns the first. The table must have a row. */
static size_t row_with_most(const Table *table, const char *column)
{
    size_t most = 0;
    for (size_t row = 1; row < table->row_count; row++)
        if (table_cell(table, row, column).integer > table_cell(table, most, column).integer)
            most = row;
    return most;
}

/* A median over prefill and decode together would describe neither. */
static Phrase sentence_serving(const Table *serving, TimeUnit unit)
{
    size_t most = row_with_most(serving, "steps");
    if (table_cell(serving, most, "steps").integer == 1)
        return phrase("The only %s step takes %s.", table_cell(serving, most, "kind").text,
                      time_in(unit, table_cell(serving, most, "median_ns").integer).text);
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
    if (profile->median_step_ns == UNKNOWN || profile->steps < 1)
        return phrase("The run takes %s%s, and has no steps.", time_in(unit, profile->span_ns).text,
                      ranks.text);
    Phrase step = time_in(unit, profile->median_step_ns);
    if (profile->steps == 1)
        return phrase("The only step takes %s%s.", step.text, ranks.text);
    /* One step may take longer than all the others, and then it decides how busy the GPU is. */
    bool dominates = profile->slowest_step_ns / profile->steps > profile->median_step_ns;
    Phrase slowest = dominates
                         ? phrase(", but the slowest takes %s", time_in(unit, profile->slowest_step_ns).text)
                         : (Phrase){0};
    return phrase("A step takes %s%s (the median of %s)%s.", step.text, ranks.text,
                  phrase_count(profile->steps).text, slowest.text);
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

/* Returns the first row in which the flag has this value, or the number of rows. The table may be NULL. */
static size_t first_with(const Table *table, const char *flag, bool value)
{
    size_t row = 0;
    while (table && row < table->row_count && (table_cell(table, row, flag).integer > 0) != value)
        row++;
    return row;
}

static bool has_row_with(const Table *table, const char *flag, bool value)
{
    return table && first_with(table, flag, value) < table->row_count;
}

static Phrase sentence_status(const Table *run)
{
    size_t row = first_with(run, "failed", true);
    Phrase who = run->row_count > 1 ? phrase("Rank %s", phrase_id(table_cell(run, row, "rank").integer).text)
                                    : phrase("The program");
    return phrase("%s failed, with the status \"%s\".", who.text,
                  table_cell(run, row, "status").text ?: "unknown");
}

/* The caller frees the result, which may be NULL. */
static char *opening_of_snapshot(const Table *peaks)
{
    size_t most = row_with_most(peaks, "peak_allocated_bytes");
    int64_t bytes = table_cell(peaks, most, "peak_allocated_bytes").integer;
    return bytes <= 0 ? NULL
                      : memory_format("Allocated memory peaks at %s, on %s.", phrase_bytes(bytes).text,
                                      phrase_name(table_cell(peaks, most, "place").text).text);
}

char *brief_opening(const RunProfile *profile, TimeUnit unit)
{
    Table *const *tables = profile->tables->of;
    if (profile->kind == RUN_OF_MEMORY && !profile->first_finding &&
        profile_has_rows(profile, VIEW_memory_peaks))
        return opening_of_snapshot(tables[VIEW_memory_peaks]);
    if (profile->kind == RUN_OF_MEMORY || profile->kind == RUN_STUCK || profile->span_ns <= 0 ||
        has_row_with(tables[VIEW_findings], "urgent", true))
        return NULL;
    char *opening = NULL;
    bool has_failed = has_row_with(tables[VIEW_run], "failed", true);
    if (has_failed)
        text_append(&opening, " ", sentence_status(tables[VIEW_run]).text);
    text_append(&opening, " ", sentence_length(profile, unit).text);
    if (profile->window_ns > 0 && profile->busy_ns > 0)
        text_append(&opening, " ", sentence_busy(profile).text);
    if (has_plain_mfu(profile))
        text_append(&opening, " ", sentence_mfu(tables[VIEW_mfu]).text);
    /* What a trace has lost may have been a problem. */
    if (!profile->first_finding && !has_failed && !has_row_with(tables[VIEW_health], "is_minor", false))
        text_append(&opening, " ", "No known problem was found.");
    return opening;
}
