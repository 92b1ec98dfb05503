/* Finds loaded libraries, and the real function behind each wrapper. */
#pragma once

#include "base/table.h"

/* The function that a caller would have reached without the recorder. */
typedef struct {
    const char *name;
    const char *version; /* the symbol's version, or "" for none */
    void *global; /* the address, once it is found in the global scope, which every caller searches first */
} RealFunction;

void *real_function_search(RealFunction *function, const void *caller);

/* Returns the real function, or NULL if no loaded library has it. `caller` is the wrapper's return address.
 * It matters because, with RTLD_LOCAL, two callers may each have their own copy of a library. */
static inline void *real_function(RealFunction *function, const void *caller)
{
    void *global = LOAD(function->global);
    return LIKELY(global) ? global : real_function_search(function, caller);
}

/* A correctly typed pointer to the next definition of `name` in the global scope (RTLD_NEXT). */
#define NEXT(name)                                                                                           \
    ({                                                                                                       \
        static RealFunction next_function = {#name, "", NULL};                                               \
        (__typeof__(&(name)))real_function(&next_function, NULL);                                            \
    })

/* Defines next_NAME() for each name of a list macro. The functions are looked up when the recorder is loaded,
 * because a signal handler or a child of vfork must not call the loader. */
#define DEFINE_NEXT_FUNCTIONS(LIST)                                                                          \
    LIST(DEFINE_NEXT_FUNCTION)                                                                               \
    __attribute__((constructor)) static void find_next_functions(void)                                       \
    {                                                                                                        \
        LIST(FIND_NEXT_FUNCTION)                                                                             \
    }
#define DEFINE_NEXT_FUNCTION(name)                                                                           \
    static __typeof__(&(name)) next_##name(void)                                                             \
    {                                                                                                        \
        return NEXT(name);                                                                                   \
    }
#define FIND_NEXT_FUNCTION(name) next_##name();

/* Exports the function that follows as the symbol `name`, with a non-default version. Imports of that version
 * bind to it, but dlsym does not see it. So a program that probes for a library with dlsym gets the same
 * answer as without the recorder. */
#ifdef __clang_analyzer__ /* clang has no such attribute */
#define WRAPS(name, version) EXPORT
#else
#define WRAPS(name, version) EXPORT __attribute__((symver(name "@" version)))
#endif

/* An import with no version binds to the first version in exports.map. */
#define FIRST_VERSION "libcudart.so.12"

/* Copies the path of the first loaded library whose file name starts with `prefix`. Returns false if there is
 * none. */
bool library_path(const char *prefix, char *path, size_t size);

/* Copies the path of the loaded library with this index, counting from 0 in load order. Returns false if
 * there is none. */
bool library_at(size_t index, char *path, size_t size);

/* Returns the absolute path of the recorder's own library, or NULL if it cannot be found. */
const char *own_library_path(void);

/* Returns whether this process contains Python 3.8 or later. */
bool process_has_python(void);

/* Returns how many libraries the process has unloaded. */
uint64_t libraries_unloaded(void);

/* Clears the cached real functions. Call it after a library is unloaded: its addresses may be reused. */
void libraries_clear_cache(void);

/* dladdr() would also search the library's symbols, which takes far longer. */
static inline bool is_in_recorder(const void *address)
{
    /* The linker sets these to the start and the end of the recorder's library. */
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    extern const char _end[] __attribute__((visibility("hidden")));
    return (uintptr_t)address >= (uintptr_t)__ehdr_start && (uintptr_t)address < (uintptr_t)_end;
}
