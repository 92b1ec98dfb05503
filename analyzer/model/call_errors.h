/* Names the errors that failed calls return. */
#pragma once

#include "model/trace.h"

/* Returns a detail like the given one, which may be NONE, with the error that a call of this name returned. A
 * number that is not known for the call's library is named as "error 35". */
uint32_t detail_with_error(Trace *trace, uint32_t detail, NameId call, int64_t result);
