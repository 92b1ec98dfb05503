/* The steps of a program that serves a language model.
 *
 * An engine's label covers only its pass through the model. It then samples, handles the results and
 * schedules the next batch, and that time belongs to the step too. Time in which it has no request does not:
 *
 *     label  sample  schedule  label  sample     (no request)     schedule  label
 *     |-------- step 0 -------|-- step 1 ---|----- a wait -------|         |-- step 2
 *
 * A wait is added to the trace's pauses, so it is in no step, share or finding. */
#pragma once

#include "model/model.h"
#include "model/operator_inputs.h"

/* A stage of model_find_steps(). It fills Model.serving and Trace.request_waits, and extends the steps that
 * are only labels. `by_ranges` says that the host nodes have their steps already. Returns whether it extended
 * any. */
bool model_find_serving_steps(Model *model, bool by_ranges);

/* Takes the waits out of the pauses again, and frees Model.serving. */
void model_forget_serving_steps(Model *model);

/* Returns NULL if the step, which may be NONE, has no label. */
static inline const ServingLabel *model_label_of(const Model *model, uint32_t step)
{
    return model->serving && step != NONE && model->serving[step].event != NONE ? &model->serving[step].label
                                                                                : NULL;
}

/* That of the first step that has a label, or ENGINE_NONE. */
Engine model_engine(const Model *model);

/* Whether the step is the first of a call of generate(). */
static inline bool model_step_begins_generation(const Model *model, uint32_t step)
{
    const ServingLabel *label = model_label_of(model, step);
    return label && label->engine == ENGINE_GENERATE && label->new_requests > 0;
}

/* Returns a StepKind for each step. The caller frees the result. */
uint8_t *model_step_kinds(const Model *model);

/* Returns the name of the label around a host event that has the sums for paged attention, and fills `batch`.
 * Returns NO_NAME if there is none, or for NONE. */
NameId model_serving_batch(const Model *model, uint32_t host_event, ServingBatch *batch);
