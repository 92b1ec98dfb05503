/* Keeps a gate from failing on what the recorder of one side could not see.
 *
 * The first release recorded fewer of the runtime's calls, no MPI, no memory of arrays, and no migrations. To
 * a comparison with one of its runs these are unknown, and not 0. It also took other stacks, so its functions
 * have other names and hold other calls. The `run` table says which recorder made a run, and which of these
 * it has. */
#pragma once

#include "compare/aligned_metrics.h"

/* Leaves out the rows that one side could not measure, with a note. */
void older_recorder_leave_out(AlignedMetrics *aligned, Comparison *comparison);
