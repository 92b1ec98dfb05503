/* Normalizes the names that each profiler spells in its own way. */
#pragma once

#include "base/names.h"

/* The name of an event that has none in the file. */
#define UNNAMED "(unnamed)"

/* Interns the name of a runtime or driver call as the programmer writes it. For example,
 * cudaLaunchKernel_ptsz_v7000 and __cudaLaunchKernel become cudaLaunchKernel, and cuMemAlloc_v2 becomes
 * cuMemAlloc. */
NameId spelling_api_name(Names *names, const char *text, size_t length);

/* Interns a C++ symbol in demangled form, with its parameters. Any other text is interned unchanged. */
NameId spelling_demangled(Names *names, const char *text, size_t length);
