/* The processes of a run often are the same program. Reading its debug information takes far longer than
 * packing a short trace, so each address is looked up once for all of them. */
#pragma once

#include "import/native/stacks.h"

/* Works like stacks_store_site(). Any thread may call it. */
void symbol_cache_store_site(RecordedStacks *stacks, uint32_t index, Bytes *records);
