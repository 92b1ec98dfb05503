/* The parts of a demangled C++ name, such as a kernel's. */
#pragma once

#include <stddef.h>

/* Finds the function's own name: "gemm" in "void blas::gemm<float>(int)". Returns a pointer into `name`,
 * and stores the length in *length. */
const char *name_of_function(const char *name, size_t *length);
