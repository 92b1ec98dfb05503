/* Why an allocation failed. The table `failed_allocations` stores a Diagnosis for the last failure in each
 * place, and the finding `out_of_memory` puts it into words. One from a summary may hold any values. */
#pragma once

#include "analysis/memory/uses.h"
#include "base/text.h"
#include "model/allocation_failures.h"
#include "model/language.h"

typedef enum {
    SHORTAGE_MODEL, /* What the program keeps from step to step does not fit. */
    SHORTAGE_PEAK,
    SHORTAGE_LEAK,
    SHORTAGE_FRAGMENTATION,
    SHORTAGE_OUTSIDE,
    SHORTAGE_UNKNOWN
} Shortage;

extern const char *const shortage_names[SHORTAGE_UNKNOWN + 1];

/* Each field is a Cell of the table. A text that is not known is NULL, and a number is UNKNOWN. */
typedef struct {
    int64_t rank;
    const char *place;
    int64_t failures;
    const char *outcome, *cause; /* from failure_outcome_names and shortage_names */

    /* The allocation that failed. `step` is the last that had begun, and it may have ended. */
    int64_t requested_bytes;
    int64_t step, is_in_step;
    const char *phase, *module, *owner, *source;

    int64_t device_bytes, free_bytes;
    int64_t limit_bytes;  /* if the program has set one below the device's size */
    int64_t usable_bytes; /* by this allocator: what it has reserved, and what it could still get */
    int64_t reserved_bytes, allocated_bytes, largest_free_bytes;
    int64_t outside_bytes;     /* held by anything else. If `free_bytes` is UNKNOWN, it is a lower bound. */
    int64_t own_outside_bytes; /* the part of that which this process allocated */

    /* For parameters, gradients and optimizer state, this includes what is still to be allocated. */
    int64_t of_kinds[MEMORY_KIND_COUNT];

    /* The line that holds the most of the memory at fault. */
    const char *holder_owner, *holder_source;
    int64_t holder_bytes, holder_allocations, all_holders_bytes;

    int64_t leaked_bytes, leak_step_bytes;
    const char *leak_last_source;
    int64_t leak_calls; /* if the leak was found from the calls of the model, and not from the steps */
    int64_t leaks_parameters, concatenates;
    int64_t tensors_grow; /* from step to step, without a leak */
    int64_t holder_is_optimizer;
    int64_t knows_ending; /* The trace says how the program ended. */

    int64_t bypasses_cache; /* A framework's allocator serves the place, but this call went to the driver. */
    int64_t is_wrong_call;  /* see PlaceFailures */
    int64_t has_backward;
    int64_t knows_needs; /* `of_kinds` has all that the model needs. */
    const char *language, *engine;
} Diagnosis;

Diagnosis diagnosis_of(RankAnalysis *analysis, const PlaceFailures *failures);

/* In failed_allocations.c. Reads a row of that table. */
Diagnosis diagnosis_read(const Table *table, size_t row);

/* Parameters, gradients and optimizer state together. */
static inline int64_t diagnosis_model_bytes(const Diagnosis *diagnosis)
{
    int64_t bytes = 0;
    for (int kind = MEMORY_PARAMETERS; kind <= MEMORY_OPTIMIZER; kind++)
        bytes = value_add(bytes, value_max(diagnosis->of_kinds[kind], 0));
    return bytes;
}

/* What the cache has reserved, and no tensor uses. */
static inline int64_t diagnosis_unused_bytes(const Diagnosis *diagnosis)
{
    return diagnosis->reserved_bytes > 0
               ? diagnosis->reserved_bytes - value_max(diagnosis->allocated_bytes, 0)
               : 0;
}

/* What the model leaves for a step. It is 0 if the model does not fit, or if its size is not yet known. */
static inline int64_t diagnosis_room_for_step(const Diagnosis *diagnosis)
{
    bool is_complete = diagnosis->knows_needs > 0 || diagnosis->step > 0;
    return is_complete && diagnosis->phase && diagnosis->usable_bytes > 0
               ? value_max(diagnosis->usable_bytes - diagnosis_model_bytes(diagnosis), 0)
               : 0;
}

static inline FailureOutcome diagnosis_outcome(const Diagnosis *diagnosis)
{
    return cell_choice((Cell){.text = diagnosis->outcome}, failure_outcome_names, OUTCOME_CAUGHT);
}

static inline Shortage diagnosis_cause(const Diagnosis *diagnosis)
{
    return cell_choice((Cell){.text = diagnosis->cause}, shortage_names, SHORTAGE_UNKNOWN);
}

static inline bool diagnosis_is_in(const Diagnosis *diagnosis, EventType phase)
{
    return text_equal(diagnosis->phase, event_type_name(phase));
}

static inline bool diagnosis_is_of_pytorch(const Diagnosis *diagnosis)
{
    return text_equal(diagnosis->language, language_names[LANGUAGE_PYTORCH]);
}

/* Whether the one allocation is larger than all the usable memory. */
static inline bool diagnosis_exceeds_all(const Diagnosis *diagnosis)
{
    return diagnosis->usable_bytes > 0 && diagnosis->requested_bytes > diagnosis->usable_bytes;
}

static inline bool diagnosis_blames_own_process(const Diagnosis *diagnosis)
{
    return diagnosis->own_outside_bytes > diagnosis->outside_bytes / 2;
}

/* In advice.c. The caller frees the result. */
char *diagnosis_advice(const Diagnosis *failure);
