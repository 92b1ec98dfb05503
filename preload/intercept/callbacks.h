/* Handles CUPTI's callbacks. They report the calls that have no wrapper, and supply correlation ids, stream
 * ids and the origins of graph nodes. */
#pragma once

#include "device/cupti.h"

CUptiResult callbacks_subscribe(void);
/* With `finalize`, it also resets CUPTI to the state that it had before its first use. */
void callbacks_unsubscribe(bool finalize);

/* Call this when the program destroys a context or resets a device. */
void callbacks_context_ends(void);
