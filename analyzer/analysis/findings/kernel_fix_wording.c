/* The sentences of the findings about the GPU's own work; see kernel_fixes.h. */
#include "analysis/findings/kernel_fixes.h"
#include "base/terminal.h"
#include "base/text.h"
#include "model/operators.h"

#include <stdlib.h>

enum {
    WORK_NAME_WIDTH = 90,
    NOTABLE_DIFFERENCE_DIVISOR = 5,
    NOTHING_DIVISOR = 50
};

Phrase phrase_fix_cost(const FindingFacts *facts)
{
    return phrase("%s (%s of the GPU's time)",
                  phrase_time_per_step(facts, facts->numbers[FIX_DEVICE_NS]).text,
                  phrase_percent(facts->numbers[FIX_DEVICE_NS], facts->numbers[FIX_BUSY_NS]).text);
}

/* As phrase_time_per_step(), where the sentence has said "per step" already. */
static Phrase phrase_time_of_step(const FindingFacts *facts, int64_t time_ns)
{
    return phrase_time(facts->steps > 0 ? finding_average(time_ns, facts->steps) : time_ns);
}

static Phrase phrase_work(const char *what)
{
    char *text = operators_for_people(what ? what : "?");
    terminal_fit(text, WORK_NAME_WIDTH, true);
    Phrase result = phrase_name(text);
    free(text);
    return result;
}

/* "Block.mlp at model.py:12 (silu, mul on bf16 [8, 1024])" */
static Phrase phrase_work_place(const WorkPlace *place)
{
    Phrase shapes = place->shapes ? phrase(" on %s", phrase_name(place->shapes).text) : (Phrase){0};
    Phrase source = place->source ? phrase(" at %s", phrase_source(place->source).text) : (Phrase){0};
    if (!place->module)
        return phrase("%s%s%s", phrase_work(place->what).text, shapes.text, source.text);
    return phrase("%s%s (%s%s)", phrase_name(place->module).text, source.text, phrase_work(place->what).text,
                  shapes.text);
}

/* ": 5.10 ms in A; 3.00 ms in B", or ", in A" if that is nearly all. The caller frees the result. */
static char *places_text(const FindingFacts *facts)
{
    const WorkPlace *places = facts->places;
    if (places->what && places->saving_ns > 0 &&
        places->saving_ns >= facts->device_saving_ns - facts->device_saving_ns / NOTHING_DIVISOR)
        return memory_format(", in %s", phrase_work_place(places).text);
    char *list = memory_format("%s", "");
    for (const WorkPlace *place = places; place < places + MOST_FINDING_PLACES && place->what; place++) {
        text_append(&list, place == places ? ": " : "; ", phrase_time_of_step(facts, place->saving_ns).text);
        text_append(&list, " in ", phrase_work_place(place).text);
    }
    return list;
}

static Phrase sentence_step_gain(const FindingFacts *facts)
{
    int64_t gain_ns = facts->numbers[FIX_STEP_SAVING_NS], saving_ns = facts->device_saving_ns;
    if (gain_ns < 0 || saving_ns <= 0 || saving_ns - gain_ns < saving_ns / NOTABLE_DIFFERENCE_DIVISOR)
        return (Phrase){0};
    bool by_host = facts->numbers[FIX_HIDER] <= HIDER_HOST;
    const char *hider = by_host                                            ? "The host"
                        : facts->numbers[FIX_HIDER] == HIDER_COMMUNICATION ? "Communication"
                                                                           : "Work in other streams",
               *whole = facts->steps > 0 ? "the step" : "the run";
    if (gain_ns >= saving_ns / NOTHING_DIVISOR)
        return phrase(" %s now hides a part of this gain, so %s gains only %s of it.", hider, whole,
                      phrase_time_of_step(facts, gain_ns).text);
    if (by_host && facts->numbers[FIX_SAVES_LAUNCHES] > 0)
        return phrase(" The host now hides this gain, though fewer launches would help the host too.");
    return phrase(" %s now hides this gain, so %s would be no shorter yet.", hider, whole);
}

char *kernel_fix_evidence(const FindingFacts *facts, Phrase problem, const char *remedy)
{
    char *places = places_text(facts);
    char *text = memory_format("%s %s could save %s%s.%s", problem.text, remedy,
                               phrase_time_per_step(facts, facts->device_saving_ns).text, places,
                               sentence_step_gain(facts).text);
    free(places);
    return text;
}
