/* What the findings about the GPU's own work share. Each looks for kernels that a change would make shorter,
 * and adds them to a KernelFix. That sums the saving for each place in the code, and replays the run with the
 * shorter kernels to see how much of the gain reaches the step.
 *
 * A kernel belongs to the first finding in findings.def that claims it. The products of an attention that is
 * written out by hand may be misaligned too, but one fix removes both problems. */
#pragma once

#include "analysis/device/kernel_places.h"
#include "analysis/findings/context.h"
#include "analysis/findings/step_gain.h"
#include "analysis/findings/wording.h"

/* The numbers of FindingFacts that kernel_fix_conclude() fills. A finding's own begin at FIX_OWN_NUMBER. */
enum {
    FIX_KERNELS,
    FIX_DEVICE_NS,
    FIX_BUSY_NS,
    FIX_STEP_SAVING_NS,
    FIX_HIDER, /* a GainHider */
    FIX_SAVES_LAUNCHES,
    FIX_OWN_NUMBER
};

/* For FindingDefinition.fixed_numbers. A finding's own numbers describe its worst place. */
#define FIX_FIXED_NUMBERS (~0U << FIX_HIDER)

/* What keeps a step from gaining the time that the GPU saves. Summaries store these numbers. */
typedef enum {
    HIDER_HOST,
    HIDER_COMMUNICATION,
    HIDER_OTHER_STREAMS
} GainHider;

/* Kernels that are fixed together. */
typedef struct {
    const uint32_t *kernels;
    size_t count;
    double saved_share;      /* of their time */
    bool become_one;         /* their operators become one too, which saves the host time */
    const uint32_t *example; /* the kernel that describes them, or NULL for the longest */
    /* Where they are. Both must outlive the finding, and equal texts must be the same pointer. If `what` is
     * NULL, the place is the module and the operator of the longest kernel. */
    const char *module, *what;
} FixedKernels;

typedef struct {
    const char *module, *what;
    int64_t saving_ns;
    int64_t largest_saving_ns; /* of one group of kernels */
    uint32_t example;          /* the longest kernel of that group */
} FixPlace;

/* Start with only the context set. */
typedef struct {
    const FindingContext *context;
    ARRAY(ShorterKernel) kernels;
    ARRAY(FixPlace) places;
    IdMap place_index, module_texts;
    int64_t device_ns, saving_ns;
} KernelFix;

/* Whether a device event is a kernel in the window that no finding has claimed. */
bool kernel_is_unclaimed(const FindingContext *context, uint32_t device_event);

void kernel_fix_add(KernelFix *fix, FixedKernels group);

static inline void kernel_fix_add_one(KernelFix *fix, uint32_t kernel, double saved_share)
{
    kernel_fix_add(fix, (FixedKernels){&kernel, 1, saved_share, .become_one = false});
}

/* The longest kernel at the worst place, or NONE if nothing was added. */
uint32_t kernel_fix_example(const KernelFix *fix);

/* Frees the fix. Returns whether it could save a twentieth of the GPU's time, and if so fills the facts. */
bool kernel_fix_conclude(KernelFix *fix, FindingFacts *facts);

/* "12.0 ms per step (31% of the GPU's time)" */
Phrase phrase_fix_cost(const FindingFacts *facts);

/* Returns the whole evidence: `problem`, then what `remedy` could save, where, and how much of that the step
 * gains. The caller frees it. */
char *kernel_fix_evidence(const FindingFacts *facts, Phrase problem, const char *remedy);
