/* Shares out what lies between two steps that the shim has found.
 *
 * The shim ends a training step with its optimizer, and begins the next with a fetch or a module's call. But
 * the host is not done with a step until it has read its results, and that read is where it waits for the
 * device:
 *
 *     optimizer.step()  loss.item()  write_log()  next(loader)  model(x)
 *     ----- step 3 ------------------------------|------ step 4 ------
 *
 *     optimizer.step()  loss.item()  write_log()  torch.randn()  model(x)
 *     ----- step 3 ------------------------------|------ step 4 -------
 *
 * So the border goes at the next step's fetch if it begins with one, and else at the first operator or call
 * after the last read. A step that no other follows keeps as much as repeats the tail of the step before it,
 * which leaves out a final checkpoint or evaluation. A step that is only a module's call lasts until its last
 * read. */
#pragma once

#include "import/native/found_steps.h"

/* The steps are sorted by thread and start. The process's events are those from `first_event` on. */
void step_tails_add(FoundSteps *steps, const Trace *trace, size_t first_event);
