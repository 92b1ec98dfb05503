/* An allocation failed; analysis/memory/diagnosis.c says why. If several ranks or GPUs ran out, the finding
 * is about one of those with the worst outcome. */
#include "analysis/findings/job.h"
#include "analysis/findings/wording.h"
#include "analysis/memory/diagnosis.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    ADAM_COPIES = 4,               /* of each parameter: itself, its gradient, and two moments */
    LARGEST_SPARE_BYTES = 20 << 20 /* PyTorch takes a segment of this size for a smaller tensor. */
};

static const char *program_word(const Diagnosis *failure)
{
    return diagnosis_is_of_pytorch(failure) ? "PyTorch" : "the program";
}

/* "net.py:12 (aten::linear, in module layers.3.mlp)" */
static Phrase phrase_asker(const Diagnosis *failure)
{
    if (!failure->source && (!failure->owner || text_equal(failure->owner, failure->phase)))
        return phrase("it");
    if (!failure->module || !failure->owner)
        return failure->source ? phrase_line(failure->owner, failure->source) : phrase_name(failure->owner);
    Phrase inner =
        phrase("%s, in module %s", phrase_name(failure->owner).text, phrase_name(failure->module).text);
    return failure->source ? phrase("%s (%s)", phrase_source(failure->source).text, inner.text)
                           : phrase("%s,", inner.text);
}

/* A step that fails never ends, so the recorder does not know it as a step. */
static Phrase clause_when(const Diagnosis *failure)
{
    const char *phase = diagnosis_is_in(failure, EVENT_FORWARD)        ? " in the forward pass"
                        : diagnosis_is_in(failure, EVENT_BACKWARD)     ? " in the backward pass"
                        : diagnosis_is_in(failure, EVENT_OPTIMIZATION) ? " in the optimizer"
                        : diagnosis_is_in(failure, EVENT_EVALUATION)   ? " in evaluation"
                                                                       : "";
    if (failure->step == UNKNOWN)
        return phrase("%s", phase);
    if (failure->is_in_step > 0)
        return phrase("%s %s step %" PRId64, phase, *phase ? "of" : "in", failure->step);
    if (*phase && !diagnosis_is_in(failure, EVENT_EVALUATION))
        return phrase("%s of step %" PRId64, phase, value_add(failure->step, 1));
    return phrase("%s after step %" PRId64, phase, failure->step);
}

static Phrase clause_room(const Diagnosis *failure)
{
    if (failure->limit_bytes != UNKNOWN)
        return phrase(", beyond the limit of %s that the program has set",
                      phrase_bytes(failure->limit_bytes).text);
    if (failure->free_bytes != UNKNOWN && failure->device_bytes != UNKNOWN)
        return phrase(", with %s of %s free", phrase_bytes(failure->free_bytes).text,
                      phrase_bytes(failure->device_bytes).text);
    if (failure->free_bytes != UNKNOWN)
        return phrase(", with %s free", phrase_bytes(failure->free_bytes).text);
    return failure->device_bytes != UNKNOWN
               ? phrase("; the GPU has %s", phrase_bytes(failure->device_bytes).text)
               : (Phrase){0};
}

/* The caller frees the result. */
static char *describe_failure(const Diagnosis *failure)
{
    char *request = memory_format(
        "%s asked for %s on %s%s%s", phrase_asker(failure).text, phrase_bytes(failure->requested_bytes).text,
        phrase_name(failure->place).text, clause_when(failure).text, clause_room(failure).text);
    Phrase earlier = failure->failures > 1 ? phrase(" It had got past %s before.",
                                                    phrase_counted(failure->failures - 1, "such error").text)
                                           : (Phrase){0};
    FailureOutcome outcome = diagnosis_outcome(failure);
    char *text =
        outcome == OUTCOME_FATAL
            ? memory_format("The program ran out of memory%s: %s.%s",
                            failure->knows_ending > 0 ? " and stopped" : "", request, earlier.text)
        : outcome == OUTCOME_UNHANDLED
            ? memory_format("The program went on without memory that it did not get: %s.%s", request,
                            earlier.text)
            : memory_format("The program caught %s, and went on. %s%s.",
                            phrase_counted(failure->failures, "out-of-memory error").text,
                            failure->failures > 1 ? "The last came when " : "It came when ", request);
    free(request);
    return text;
}

/* "parameters 1.00 GiB, gradients 1.00 GiB" */
static Phrase phrase_kinds(const Diagnosis *failure, MemoryKind first, MemoryKind last)
{
    Phrase list = {0};
    for (MemoryKind kind = first; kind <= last; kind++)
        if (failure->of_kinds[kind] > 0)
            list = phrase("%s%s%s %s", list.text, *list.text ? ", " : "",
                          kind == MEMORY_OPTIMIZER ? "optimizer state" : memory_kind_names[kind],
                          phrase_bytes(failure->of_kinds[kind]).text);
    return list;
}

static Phrase sentence_holder(const Diagnosis *failure)
{
    if ((!failure->holder_source && !failure->holder_owner) ||
        failure->holder_bytes < failure->allocated_bytes / 20)
        return (Phrase){0};
    return phrase(" %s holds %s in %s.",
                  failure->holder_source ? phrase_line(failure->holder_owner, failure->holder_source).text
                                         : phrase_name(failure->holder_owner).text,
                  phrase_bytes(failure->holder_bytes).text,
                  phrase_counted(failure->holder_allocations, "allocation").text);
}

static Phrase sentence_model(const Diagnosis *failure)
{
    Phrase kinds = phrase_kinds(failure, MEMORY_PARAMETERS, MEMORY_OPTIMIZER);
    int64_t bytes = diagnosis_model_bytes(failure);
    if (bytes < failure->usable_bytes - failure->usable_bytes / 10 || failure->usable_bytes <= 0)
        return phrase("The model is too large: memory ran out after %s of its parameters were allocated.",
                      phrase_bytes(value_min(value_max(failure->of_kinds[MEMORY_PARAMETERS], 0),
                                             value_max(failure->allocated_bytes, 0)))
                          .text);
    if (diagnosis_room_for_step(failure) > 0)
        return phrase("The model is too large: it needs %s (%s), which leaves only %s for a step.",
                      phrase_bytes(bytes).text, kinds.text,
                      phrase_bytes(diagnosis_room_for_step(failure)).text);
    return phrase("The model is too large: it needs %s%s before any activations (%s), and %s can use %s.",
                  failure->knows_needs > 0 ? "" : "at least ", phrase_bytes(bytes).text, kinds.text,
                  program_word(failure), phrase_bytes(failure->usable_bytes).text);
}

/* Before the first step has ended, only our recorder knows which optimizer will follow. */
static Phrase sentence_adam(const Diagnosis *failure)
{
    int64_t bytes = value_scaled(failure->of_kinds[MEMORY_PARAMETERS], ADAM_COPIES);
    if (diagnosis_cause(failure) != SHORTAGE_PEAK || failure->knows_needs > 0 || failure->step > 0 ||
        failure->of_kinds[MEMORY_OPTIMIZER] > 0 || failure->usable_bytes <= 0 ||
        bytes <= failure->usable_bytes)
        return (Phrase){0};
    return phrase(" If all parameters are trained with Adam, they need %s with their gradients and its "
                  "state, and no batch size fits.",
                  phrase_bytes(bytes).text);
}

static Phrase sentence_peak(const Diagnosis *failure)
{
    if (diagnosis_exceeds_all(failure))
        return phrase("That one allocation is larger than all the memory that %s can use.",
                      program_word(failure));
    int64_t model_bytes = diagnosis_model_bytes(failure);
    if (model_bytes == 0)
        return phrase("The peak is too high: %s is already allocated.%s",
                      phrase_bytes(failure->allocated_bytes).text, sentence_holder(failure).text);
    Phrase step = phrase_kinds(failure, MEMORY_ACTIVATIONS, MEMORY_OTHER);
    return phrase("One step's peak is too high%s. The model %s %s (%s)%s%s.%s",
                  failure->tensors_grow > 0 ? ", and the steps' tensors have been growing" : "",
                  failure->knows_needs > 0 ? "fits, at" : "so far takes", phrase_bytes(model_bytes).text,
                  phrase_kinds(failure, MEMORY_PARAMETERS, MEMORY_OPTIMIZER).text,
                  *step.text ? "; the rest is " : "", step.text, sentence_holder(failure).text);
}

static Phrase sentence_fragmentation(const Diagnosis *failure)
{
    Phrase unused = phrase_bytes(diagnosis_unused_bytes(failure));
    if (failure->bypasses_cache > 0)
        return phrase(
            "PyTorch's cache holds %s that no tensor uses, and this call does not go through that cache.",
            unused.text);
    return phrase(
        "The cache is fragmented: %s has reserved %s that no tensor uses, but %s.", program_word(failure),
        unused.text,
        failure->largest_free_bytes == UNKNOWN || failure->largest_free_bytes >= failure->requested_bytes
            ? "no free block that this stream may use is large enough"
            : phrase("its largest free block has %s", phrase_bytes(failure->largest_free_bytes).text).text);
}

static Phrase sentence_outside(const Diagnosis *failure)
{
    Phrase start =
        phrase("Memory outside %s holds %s%s, and %s only %s.", program_word(failure),
               failure->free_bytes == UNKNOWN ? "at least " : "", phrase_bytes(failure->outside_bytes).text,
               program_word(failure), phrase_bytes(failure->reserved_bytes).text);
    if (!diagnosis_blames_own_process(failure))
        return phrase("%s It is probably another process on the same GPU.", start.text);
    return phrase("%s This process took %s of that straight from CUDA.%s", start.text,
                  phrase_bytes(failure->own_outside_bytes).text, sentence_holder(failure).text);
}

static Hotspot leaking_line(const Diagnosis *failure)
{
    return leak_hotspot(failure->holder_owner, failure->holder_source, failure->leak_last_source,
                        failure->holder_bytes, failure->all_holders_bytes);
}

/* A snapshot has neither the GPU's size nor the program's limit. */
static Phrase sentence_unknown_size(const Diagnosis *failure)
{
    if (failure->device_bytes != UNKNOWN || failure->free_bytes == UNKNOWN ||
        failure->usable_bytes == UNKNOWN)
        return (Phrase){0};
    if (failure->free_bytes / 2 > value_max(failure->requested_bytes, LARGEST_SPARE_BYTES))
        return phrase(
            " The GPU had room, so the program may have set a limit with set_per_process_memory_fraction().");
    if (diagnosis_cause(failure) == SHORTAGE_LEAK || diagnosis_cause(failure) == SHORTAGE_FRAGMENTATION)
        return (Phrase){0};
    if (diagnosis_cause(failure) == SHORTAGE_MODEL)
        return phrase(" If the GPU has much more memory than that, something else holds the rest.");
    return phrase(" PyTorch could use %s; if the GPU has much more, something else holds the rest.",
                  phrase_bytes(failure->usable_bytes).text);
}

static Phrase sentence_cause(const Diagnosis *failure)
{
    Hotspot line = leaking_line(failure);
    switch (diagnosis_cause(failure)) {
    case SHORTAGE_MODEL:
        return sentence_model(failure);
    case SHORTAGE_PEAK:
        return sentence_peak(failure);
    case SHORTAGE_LEAK:
        if (failure->leak_calls > 0)
            return phrase("Something is leaking: %s from %s of the model are still alive, %s in all.%s",
                          failure->leaks_parameters > 0 ? "parameters" : "tensors",
                          failure->leaks_parameters > 0 ? phrase_counted(failure->leak_calls, "version").text
                                                        : phrase_counted(failure->leak_calls, "call").text,
                          phrase_bytes(failure->leaked_bytes).text, sentence_leak(&line).text);
        return phrase("%s: memory grows by %s per step, and by %s in all.%s",
                      failure->concatenates > 0 ? "Some tensors keep getting longer" : "Something is leaking",
                      phrase_bytes(failure->leak_step_bytes).text, phrase_bytes(failure->leaked_bytes).text,
                      sentence_leak(&line).text);
    case SHORTAGE_FRAGMENTATION:
        return sentence_fragmentation(failure);
    case SHORTAGE_OUTSIDE:
        return sentence_outside(failure);
    default:
        return phrase("The trace does not show what holds the memory.");
    }
}

static bool is_worse(const Diagnosis *a, const Diagnosis *b)
{
    if (a->is_wrong_call != b->is_wrong_call)
        return a->is_wrong_call < b->is_wrong_call;
    if (diagnosis_outcome(a) != diagnosis_outcome(b))
        return diagnosis_outcome(a) < diagnosis_outcome(b);
    return a->rank != b->rank ? a->rank < b->rank : text_order(a->place, b->place) < 0;
}

static void test_job(JobContext *job)
{
    const Table *table = job->merged->of[VIEW_failed_allocations];
    size_t count = merged_rows(job->merged, VIEW_failed_allocations);
    if (count == 0)
        return;
    Diagnosis worst = diagnosis_read(table, 0);
    for (size_t i = 1; i < count; i++) {
        Diagnosis other = diagnosis_read(table, i);
        worst = is_worse(&other, &worst) ? other : worst;
    }
    if (worst.is_wrong_call > 0)
        return;
    Phrase rank = job->matching->ranks.count > 1 ? phrase("On rank %" PRId64 ": ", worst.rank) : (Phrase){0};
    Phrase others = count > 1 ? phrase(" Memory ran out in %s too; see --view failed_allocations.",
                                       phrase_counted((int64_t)count - 1, "other place").text)
                              : (Phrase){0};
    char *failure = describe_failure(&worst), *advice = diagnosis_advice(&worst);
    bool is_elsewhere = diagnosis_cause(&worst) == SHORTAGE_LEAK && worst.holder_source;
    job_add_failure(
        job, (JobFailure){.rank = worst.rank,
                          .source = is_elsewhere ? leaking_line(&worst).source : worst.source,
                          .evidence = memory_format("%s%s %s%s%s%s", rank.text, failure,
                                                    sentence_cause(&worst).text, sentence_adam(&worst).text,
                                                    sentence_unknown_size(&worst).text, others.text),
                          .advice = advice,
                          .is_urgent = diagnosis_outcome(&worst) != OUTCOME_CAUGHT});
    /* The leak needs no finding of its own. */
    if (diagnosis_cause(&worst) == SHORTAGE_LEAK && diagnosis_outcome(&worst) != OUTCOME_CAUGHT)
        job->worst[FINDING_memory_growth].rank_count = 0;
    free(failure);
    free(advice);
}

const FindingDefinition out_of_memory_finding = {
    .tables = {VIEW_alive_at_peak, VIEW_failed_allocations},
    .test_job = test_job,
    .advice = "Check the size that is asked for, and what holds the memory: --view alive_at_peak shows that.",
};
