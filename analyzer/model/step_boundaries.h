/* Decides which step gets the gap between two steps that no range marks.
 *
 * The PyTorch shim, like inferred_steps.c, ends a training step when its optimizer returns, and begins the
 * next at a data fetch or a module's call. But the host has not finished a step until it has read the step's
 * results, and that read is where it waits for the device. Suppose that the shim ends step 3 at 100 and
 * begins step 4 at 150:
 *
 *     optimizer.step()  loss.item()  write_log()  next(loader)  model(x)
 *     ..100             102..130     130..148     150..
 *     ----- step 3 ------------------------------|------ step 4 ------
 *
 *     optimizer.step()  loss.item()  write_log()  torch.randn()  model(x)
 *     ..100             102..130     130..140     141..148       150..
 *     ----- step 3 ------------------------------|------ step 4 -------
 *
 * If the next step begins with a fetch, the boundary is at that fetch: 150. Otherwise it is at the first
 * operator or CUDA call after the last read: 141.
 *
 * A step that has no successor is extended for as long as its gap repeats the events that the previous
 * step got. That leaves out a final checkpoint or evaluation. A step that is only a module's call, as in
 * inference, lasts until its last read. */
#pragma once

#include "model/step_list.h"

/* The steps must be sorted by thread and start. */
void step_boundaries_adjust(FoundSteps *steps, const Trace *trace, FirstEvents first);
