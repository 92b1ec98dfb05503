/* What the tool side of NVTX needs to know of the rest. */
#pragma once

#include <stdbool.h>

/* PyTorch tells the recorder of its ranges itself, so those that it also gives to NVTX are left out. */
extern bool nvtx_framework_is_recorded;
