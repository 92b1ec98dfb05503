#include "compare/explain/wording.h"

#include "base/cpp_names.h"
#include "base/terminal.h"
#include "base/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

enum {
    NAME_WIDTH = 48,
    LISTED_CONTRIBUTORS = 3
};

const char *signed_time_text(char text[AMOUNT_BYTES + 1], double time_ns, TimeUnit unit)
{
    text[0] = '+';
    amount_of_kind(text + 1, CELL_TIME, time_ns, unit);
    return time_ns > 0 ? text : text + 1;
}

__attribute__((format(printf, 3, 4))) static void append(char **text, const char *separator,
                                                         const char *format, ...)
{
    char more[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(more, sizeof more, format, arguments);
    va_end(arguments);
    text_append(text, separator, more);
}

/* The caller frees the result. */
static char *shortened(const char *name, bool is_cpp_name)
{
    char *text = text_visible(name);
    terminal_fit(text, NAME_WIDTH, is_cpp_name);
    return text;
}

static void append_name(char **text, const char *separator, const ComparedParts *parts, NameId id)
{
    char *name = shortened(names_text(&parts->texts, id), true);
    text_append(text, separator, name);
    free(name);
}

/* Half of a template's arguments say less than none. */
static void append_brief_name(char **text, const char *separator, const ComparedParts *parts, NameId id)
{
    const char *name = names_text(&parts->texts, id);
    char *brief = shortened(name, true);
    size_t length = strlen(brief), function_length;
    const char *function = name_of_function(name, &function_length);
    if (length > 3 && text_equal(brief + length - 3, "...") && function[function_length] == '<' &&
        function_length > 0 && function_length <= NAME_WIDTH)
        append(text, separator, "%.*s", (int)function_length, function);
    else
        text_append(text, separator, brief);
    free(brief);
}

/* PyTorch's users know an operator better than its kernel or its call. Only PyTorch's operators are counted.
 */
static bool is_known_by_operator(const ComparedParts *parts, const CauseSubject *subject)
{
    const ComparedPart *counter = part_counter(parts, subject->largest);
    return counter &&
           counter->figures[BASELINE][FIGURE_CALLS] + counter->figures[CANDIDATE][FIGURE_CALLS] > 0;
}

static const char *words_for_kind(StepPartKind kind)
{
    static const char *const words[STEP_PART_KIND_COUNT + 1] = {
        [STEP_PART_HOST] = "operators and calls on the host",
        [STEP_PART_CODE] = "host code",
        [STEP_PART_WAIT] = "waiting for the GPU",
        [STEP_PART_PEERS] = "waiting for other ranks",
        [STEP_PART_KERNEL] = "kernels",
        [STEP_PART_TRANSFER] = "copies",
        [STEP_PART_COLLECTIVE] = "exposed communication",
        [STEP_PART_STALL] = "gaps between kernels",
        [STEP_PART_BACKLOG] = "GPU work that was queued earlier",
        [STEP_PART_KIND_COUNT] = "several operators"};
    return words[kind];
}

/* What changed, without where. Returns NULL if only the place says anything. */
static char *what_changed(const ComparedParts *parts, const CauseSubject *subject)
{
    const PartAddress *common = &subject->common;
    char *text = NULL;
    if (subject->kind == STEP_PART_CODE)
        append(&text, "", "host code%s%.200s", common->name ? " " : "",
               names_text(&parts->texts, common->name));
    else if (subject->kind == STEP_PART_PEERS ||
             (subject->kind >= STEP_PART_COLLECTIVE && subject->kind < STEP_PART_KIND_COUNT))
        text_append(&text, "", words_for_kind(subject->kind));
    else if (common->name != NO_NAME && !is_known_by_operator(parts, subject))
        append_brief_name(&text, "", parts, common->name);
    bool is_product = !text && common->category == CATEGORY_GEMM &&
                      (subject->reason == REASON_KERNELS || subject->reason == REASON_SPEED);
    if (is_product)
        text_append(&text, "", work_category_words[CATEGORY_GEMM]);
    if (common->operator_name != NO_NAME && subject->kind != STEP_PART_COLLECTIVE)
        append_brief_name(&text, is_product ? " of " : " in ", parts, common->operator_name);
    if (!text && common->category != CATEGORY_OTHER &&
        (subject->is_on_device || subject->reason != REASON_HOST))
        text_append(&text, "", work_category_words[common->category]);
    if (!text && common->scope == NO_NAME && subject->reason < REASON_KERNELS &&
        subject->contributors.items[0].name != NO_NAME) {
        append_brief_name(&text, "", parts, subject->contributors.items[0].name);
        text_append(&text, " ", "and others");
    }
    if (!text && (common->scope == NO_NAME || subject->reason >= REASON_KERNELS))
        text_append(&text, "",
                    subject->reason == REASON_HOST && subject->kind == STEP_PART_KIND_COUNT
                        ? "the host's work"
                        : words_for_kind(subject->kind));
    return text;
}

char *cause_name(const ComparedParts *parts, const CauseSubject *subject)
{
    char *text =
        subject->only_delays ? memory_format("idle GPU time due to the host") : what_changed(parts, subject);
    if (subject->common.scope != NO_NAME)
        text_append(&text, " in ", parts_text(parts, subject->common.scope));
    if (subject->common.phase != NO_NAME)
        append(&text, " ", "(%.40s)", parts_text(parts, subject->common.phase));
    return text;
}

const char *cause_reason(const CauseSubject *subject)
{
    static const char *const words[REASON_COUNT][2] = {
        [REASON_CALLS] = {"fewer calls", "more calls"},
        [REASON_SHAPES] = {"other shapes", "other shapes"},
        [REASON_OPERATORS] = {"other operators", "other operators"},
        [REASON_KERNELS] = {"other kernels", "other kernels"},
        [REASON_SPEED] = {"same kernels faster", "same kernels slower"},
        [REASON_HOST] = {"host faster", "host slower"},
        [REASON_WAITING] = {"less waiting", "more waiting"},
    };
    const ComparedPart *largest = subject->largest;
    bool is_calls = subject->reason == REASON_CALLS;
    if (subject->reason == REASON_KERNELS && subject->kind == STEP_PART_TRANSFER)
        return "other copies";
    if (subject->reason == REASON_OPERATORS && subject->contributors.count == 1)
        return words[REASON_KERNELS][0];
    /* An older summary does not say which kernels an operator launched. */
    if (subject->reason == REASON_SPEED && largest->at.name == NO_NAME)
        return subject->change_ns > 0 ? "slower on the GPU" : "faster on the GPU";
    if (subject->reason == REASON_SPEED && subject->kind == STEP_PART_TRANSFER)
        return subject->change_ns > 0 ? "same copies slower" : "same copies faster";
    return words[subject->only_delays || (is_calls && largest->kind == STEP_PART_WAIT)
                     ? REASON_WAITING
                     : subject->reason][subject->change_ns > 0];
}

static void append_contributor(char **text, const ComparedParts *parts, const Contributor *contributor,
                               TimeUnit unit)
{
    char change[AMOUNT_BYTES + 1];
    if (contributor->name == NO_NAME)
        text_append(text, ", ", "host code");
    else
        append_brief_name(text, ", ", parts, contributor->name);
    text_append(text, " ", signed_time_text(change, contributor->change_ns, unit));
}

/* The largest few. For a replacement, the last is the largest of those that went the other way. */
static char *list_contributors(const ComparedParts *parts, const CauseSubject *subject, TimeUnit unit)
{
    const Contributor *list = subject->contributors.items, *last = &list[subject->contributors.count - 1];
    double least_ns = 0.05 * fabs(subject->change_ns), direction = subject->change_ns > 0 ? 1 : -1;
    char *text = NULL;
    for (size_t i = 0; i < subject->contributors.count && i < LISTED_CONTRIBUTORS &&
                       (i == 0 || direction * list[i].change_ns > least_ns);
         i++)
        append_contributor(&text, parts, &list[i], unit);
    if (-direction * last->change_ns > least_ns)
        append_contributor(&text, parts, last, unit);
    return text;
}

static void append_calls(char **text, const ComparedPart *part)
{
    char before[AMOUNT_BYTES], after[AMOUNT_BYTES];
    append(text, ": ", "%s -> %s calls",
           amount_of_kind(before, CELL_COUNT, part->figures[BASELINE][FIGURE_CALLS], UNIT_AUTO),
           amount_of_kind(after, CELL_COUNT, part->figures[CANDIDATE][FIGURE_CALLS], UNIT_AUTO));
}

static void append_shapes(char **text, const ComparedPart *part)
{
    char before[AMOUNT_BYTES], after[AMOUNT_BYTES];
    if (part->kind == STEP_PART_TRANSFER)
        append(text, ": ", "%s -> %s a copy",
               amount_of_kind(before, CELL_BYTES, part->sizes[BASELINE], UNIT_AUTO),
               amount_of_kind(after, CELL_BYTES, part->sizes[CANDIDATE], UNIT_AUTO));
    else if (part->shapes[BASELINE] && part->shapes[CANDIDATE] &&
             !text_equal(part->shapes[BASELINE], part->shapes[CANDIDATE])) {
        char *first = shortened(part->shapes[BASELINE], false),
             *second = shortened(part->shapes[CANDIDATE], false);
        append(text, ": ", "%s -> %s", first, second);
        free(second);
        free(first);
    } else if (part->sizes[BASELINE] > 0)
        append(text, ": ", "%.2f times the size on average", part->sizes[CANDIDATE] / part->sizes[BASELINE]);
}

/* The kernel of the same place that has the most time on this side, among those whose calls changed. */
static const ComparedPart *kernel_on_side(const ComparedParts *parts, const ComparedPart *part, Side side)
{
    const ComparedPart *best = NULL;
    ARRAY_FOR_EACH (other, &parts->list)
        if (other->place == part->place && part_is_on_device(other) &&
            part_trend(other) == (side == CANDIDATE ? 1 : -1) &&
            (!best || other->figures[side][FIGURE_OWN_NS] > best->figures[side][FIGURE_OWN_NS]))
            best = other;
    return best;
}

static void append_kernels(char **text, const ComparedParts *parts, const ComparedPart *part)
{
    const ComparedPart *before = kernel_on_side(parts, part, BASELINE),
                       *after = kernel_on_side(parts, part, CANDIDATE);
    if (before)
        append_name(text, "", parts, before->at.name);
    if (after)
        append_name(text, " -> ", parts, after->at.name);
    if (!before != !after)
        text_append(text, " ", after ? "is new" : "is gone");
}

/* Sums the calls of the parts that are like this one, in all the places of a cause. */
static ComparedPart calls_of_cause(const ComparedParts *parts, const ComparedPart *like, uint32_t cause)
{
    bool *has_place = memory_zeroed(parts->counters.count, sizeof *has_place);
    ARRAY_FOR_EACH (part, &parts->list)
        has_place[part->place] |= part->cause == cause;
    ComparedPart sum = {0};
    ARRAY_FOR_EACH (part, &parts->list)
        for (int side = 0; side < SIDE_COUNT; side++)
            if (has_place[part->place] && part->kind == like->kind &&
                part->at.operator_name == like->at.operator_name && part->at.name == like->at.name)
                sum.figures[side][FIGURE_CALLS] += part->figures[side][FIGURE_CALLS];
    free(has_place);
    return sum;
}

/* What the largest part shows. */
static char *evidence_of(const ComparedParts *parts, const CauseSubject *subject)
{
    const ComparedPart *part = subject->largest, *counter = part_counter(parts, part);
    bool by_operator = is_known_by_operator(parts, subject);
    char *text = NULL;
    if (subject->reason == REASON_KERNELS || subject->reason == REASON_OPERATORS) {
        append_kernels(&text, parts, part);
    } else if (subject->reason == REASON_SHAPES) {
        append_shapes(&text, by_operator && counter->sizes[BASELINE] > 0 && part->kind != STEP_PART_TRANSFER
                                 ? counter
                                 : part);
    } else if (subject->reason == REASON_CALLS && part->kind != STEP_PART_CODE) {
        ComparedPart sum =
            calls_of_cause(parts, by_operator && part_trend(counter) ? counter : part, part->cause);
        append_calls(&text, &sum);
    } else if (by_operator && part->at.name != NO_NAME) {
        append_name(&text, "", parts, part->at.name);
    }
    return text;
}

char *cause_detail(const ComparedParts *parts, const CauseSubject *subject, TimeUnit unit)
{
    bool is_one_thing = subject->common.operator_name != NO_NAME || subject->common.name != NO_NAME ||
                        subject->contributors.count == 1 || subject->kind == STEP_PART_CODE ||
                        subject->kind == STEP_PART_PEERS;
    is_one_thing &= subject->reason != REASON_OPERATORS || subject->contributors.count == 1;
    char *text = is_one_thing ? NULL : list_contributors(parts, subject, unit);
    char *evidence = is_one_thing || subject->reason == REASON_SHAPES ? evidence_of(parts, subject) : NULL;
    if (evidence && !is_one_thing) {
        const PartAddress *at = &subject->largest->at;
        append_name(&text, "; ", parts, at->operator_name != NO_NAME ? at->operator_name : at->name);
    }
    if (evidence)
        text_append(&text, ": ", evidence);
    free(evidence);
    if (subject->is_diffuse)
        text_append(&text, "; ", "it is spread over many places, so it may be the machine's noise");
    char hidden[AMOUNT_BYTES];
    if (fabs(subject->hidden_ns) > 0.1 * fabs(subject->change_ns))
        append(&text, "; ",
               subject->hidden_ns > 0 ? "another %s only fills time in which the GPU was idle"
                                      : "another %s is lost, because the GPU now waits for the host",
               amount_of_kind(hidden, CELL_TIME, fabs(subject->hidden_ns), unit));
    if (is_one_thing && subject->largest->source)
        append(&text, "; ", "%s %.300s", subject->kind == STEP_PART_CODE ? "near" : "at",
               subject->largest->source);
    return text;
}

char *overlap_detail(const ComparedParts *parts)
{
    const ComparedPart *most = NULL;
    double most_ns = 0;
    ARRAY_FOR_EACH (part, &parts->list) {
        double uncovered_ns = copysign(1, parts->overlap_ns) *
                              (part_rise(part, FIGURE_EXPOSED_NS) - part_rise(part, FIGURE_OWN_NS));
        if (part_is_work(part) && part->at.name != NO_NAME && uncovered_ns > most_ns) {
            most = part;
            most_ns = uncovered_ns;
        }
    }
    char *text = NULL;
    if (!most)
        return NULL;
    append_brief_name(&text, "", parts, most->at.name);
    if (most->at.operator_name != NO_NAME)
        append_brief_name(&text, " in ", parts, most->at.operator_name);
    append(&text, " ", "runs beside other work for %s of its time", parts->overlap_ns > 0 ? "less" : "more");
    return text;
}
