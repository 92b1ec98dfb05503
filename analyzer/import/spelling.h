/* Normalizes the names that each profiler spells in its own way. */
#pragma once

#include "model/events.h"

/* The name of an event that has none in the file. */
#define UNNAMED "(unnamed)"

/* Interns the name of a runtime or driver call as the programmer writes it. For example,
 * cudaLaunchKernel_ptsz_v7000 and __cudaLaunchKernel become cudaLaunchKernel, and cuMemAlloc_v2 becomes
 * cuMemAlloc. */
NameId spelling_api_name(Names *names, const char *text, size_t length);

/* Interns a C++ symbol in demangled form, with its parameters. Any other text is interned unchanged. */
NameId spelling_demangled(Names *names, const char *text, size_t length);

/* The direction that the name or the kind of a copy states. It knows the spellings "HtoD", "H2D",
 * "HostToDevice", "HOST_TO_DEVICE", "Host -> Device", and Intel's "M2D". */
Direction spelling_direction(const char *text);

/* Whether the name of a copy says that its host memory is not pinned. */
bool spelling_is_pageable(const char *text);

/* Whether the name is that of a function of CUDA or HIP. "cuGraphLaunch" is one, and "cutlass::Kernel" is
 * not. */
bool spelling_is_api_function(const char *name);
