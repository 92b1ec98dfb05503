/* What a name says about its event, in whichever producer's words. */
#pragma once

#include <stdbool.h>

/* A kernel of NCCL, RCCL or XCCL. */
bool name_is_communication_kernel(const char *name);

/* An operator for a collective, a send or a receive. */
bool name_is_communication_operator(const char *name);

/* A range or call that copies or sets memory. */
bool name_is_copy(const char *name);
