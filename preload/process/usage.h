/* The CPU time of the process and of the machine, summed in the file's header while a window is open. */
#pragma once

#include <stdbool.h>

/* Takes a sample, and adds what has passed since the last one if `counts`. One thread at a time. */
void usage_sample(bool counts);
