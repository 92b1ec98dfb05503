/* Tells from their names whose code a binary or a function is. call_paths.h says what is kept of each. */
#pragma once

#include <stdbool.h>

typedef enum {
    CODE_PROGRAM,
    CODE_SYSTEM,  /* the C and C++ libraries, the CUDA runtime and its headers, and the like */
    CODE_VENDOR,  /* a binary such as cuBLAS */
    CODE_TEMPLATE /* a library that is compiled into the program, such as Thrust, CUB or Kokkos */
} CodeRole;

CodeRole role_of_binary(const char *path);

/* For a function in a binary whose role is CODE_PROGRAM. `file` is empty if it is not known. */
CodeRole role_of_function(const char *function, const char *file);

/* Whether the function is the CUDA call itself (in a static runtime, or an overload in a header), or code
 * that nvcc generates for a launch. All frames inside such a function belong to the call. */
bool function_is_the_call(const char *function, const char *call);

/* nvcc gives each kernel a host function of the same name, which launches it. */
bool function_is_the_kernel(const char *function, const char *kernel);

/* Whether a function that allocates or frees only does so for its caller, as Buffer<float>::Buffer and
 * checked_malloc do. */
bool function_wraps_memory(const char *function);

/* Returns "thrust::sort" for "thrust::THRUST_300001_SM_750_NS::sort<...>". The caller frees it. */
char *template_entry_name(const char *function, const char *file);
