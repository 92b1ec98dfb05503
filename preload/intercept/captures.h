/* Which streams are being captured into a graph. It is worked out from the calls that are seen, since a
 * callback must not ask CUDA. */
#pragma once

#include "trace/thread.h"

/* While this is 0, no call need be shown to captures_take_in. */
extern uint32_t captures_open;

void captures_begin(uint64_t stream);
void captures_end(uint64_t stream, int result);

/* Whether a call that is about to be made only adds to a graph. A stream that waits for a captured event
 * joins that capture. */
bool captures_take_in(const OpenCall *call);
