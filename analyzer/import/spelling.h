/* The one spelling of names that every producer writes in its own way. */
#pragma once

#include "base/names.h"

/* In place of a name that a file leaves out. */
#define UNNAMED "(unnamed)"

/* A runtime or driver call as the programmer writes it: cudaLaunchKernel for cudaLaunchKernel_ptsz_v7000 and
 * for __cudaLaunchKernel, cuMemAlloc for cuMemAlloc_v2. */
NameId spelling_api_name(Names *names, const char *text, size_t length);

/* A C++ symbol demangled, with its parameters; any other text as it is. */
NameId spelling_demangled(Names *names, const char *text, size_t length);
