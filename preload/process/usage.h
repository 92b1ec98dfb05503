/* The CPU time of the process and of the whole machine, which is added up in the file's header while a window
 * is open. */
#pragma once

#include <stdbool.h>

/* Takes a sample. If `counts` is true, adds the time since the previous sample to the totals. Only one thread
 * may call it at a time. */
void usage_sample(bool counts);
