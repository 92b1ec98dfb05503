/* The records that are updated in place, and that --keep-last never overwrites. Their chunks stay mapped. */
#pragma once

#include "trace/file.h"

/* Returns `count` zeroed records in a row, whose heads are written. Returns NULL if the trace has no room. */
void *ledger_add(KspanType type, size_t record_bytes, size_t count);

void ledger_after_fork(void);
