/* Keeps a figure that the first release measured wrongly from failing a gate.
 *
 * That release gave some time to the wrong operator, range or phase, and its summary does not show which. But
 * time that only moves between rows leaves their total as it is. So against such a baseline, a row can fail
 * only if the total rose by at least half as much as the row did.
 *
 * Example: the forward pass has 110 us of device time in the baseline, and 510 us in the candidate. If the
 * kernels take 710 us in both, the row is exempt. If they take 1,110 us in the candidate, it can fail. */
#pragma once

#include "compare/aligned_metrics.h"

/* Whether a baseline run is a summary of version 1, and a candidate run is not. */
bool baseline_is_older(const Comparison *comparison);

void older_baseline_exempt_moved_time(AlignedMetrics *aligned, const Comparison *comparison);
