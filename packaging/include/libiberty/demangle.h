/* Declares the parts of libiberty's demangler that the analyzer uses. The packages' toolchain has the library
 * but not its header. */
#pragma once

#include <stddef.h>

enum {
    DMGL_PARAMS = 1,
    DMGL_ANSI = 2,
    DMGL_RET_DROP = 1 << 6
};

char *cplus_demangle_v3(const char *mangled, int options);
int cplus_demangle_v3_callback(const char *mangled, int options, void (*append)(const char *, size_t, void *),
                               void *context);
