/* The setting of the NVTX tool that other parts of the recorder change. */
#pragma once

#include <stdbool.h>

/* Set when the PyTorch shim records operators and ranges itself. The duplicates that emit_nvtx sends to NVTX
 * are then left out. */
extern bool nvtx_framework_is_recorded;
