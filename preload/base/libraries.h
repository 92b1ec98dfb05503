/* Finds loaded libraries, and the real function behind each wrapper. */
#pragma once

#include "base/table.h"

/* The function that a caller would have reached without the recorder. */
typedef struct {
    const char *name;
    const char *version; /* of the symbol, or empty */
    void *global;        /* once it is found in the global scope, which every caller searches first */
} RealFunction;

void *real_function_search(RealFunction *function, const void *caller);

/* NULL if no loaded library has it. `caller` is a return address: under RTLD_LOCAL, two callers may each have
 * their own copy of a library. */
static inline void *real_function(RealFunction *function, const void *caller)
{
    void *global = LOAD(function->global);
    return LIKELY(global) ? global : real_function_search(function, caller);
}

/* The function `name` of the next library in the global scope, with that type. */
#define NEXT(name)                                                                                           \
    ({                                                                                                       \
        static RealFunction next_function = {#name, "", NULL};                                               \
        (__typeof__(&(name)))real_function(&next_function, NULL);                                            \
    })

/* Defines the wrapper `function` as `name` under a version that is not the default. Imports of that version
 * bind to it, but dlsym does not see it, so a program that probes for a library finds what it would have
 * found. */
#ifdef __clang_analyzer__ /* clang has no such attribute */
#define WRAPS(name, version) EXPORT
#else
#define WRAPS(name, version) EXPORT __attribute__((symver(name "@" version)))
#endif

/* An import with no version binds to the first version in exports.map. */
#define FIRST_VERSION "libcudart.so.12"

/* Copies the path of the first loaded library whose file name starts with `prefix`. */
bool library_path(const char *prefix, char *path, size_t size);

/* Copies the path of a loaded library. They are numbered from 0, in the order of loading. */
bool library_at(size_t index, char *path, size_t size);

/* The absolute path of the recorder itself, or NULL. */
const char *own_library_path(void);

/* Whether Python 3.8 or later is a part of this process. */
bool process_has_python(void);

/* How many libraries the process has unloaded. */
uint64_t libraries_unloaded(void);
void libraries_forget_callers(void);
