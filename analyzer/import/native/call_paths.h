/* Turns a recorded stack of return addresses into frames and call sites of the trace.
 *
 * Most frames of a stack say nothing about the program, so only the useful ones are kept. For a kernel
 * launch, from the innermost frame outwards:
 *
 *     cudaLaunchKernel              dropped: the call itself, in a statically linked runtime
 *     __device_stub__Z5scalePf      dropped: code that nvcc generates
 *     scale                         dropped: the host function that nvcc names after the kernel
 *     normalize       ops.cu:31     kept
 *     std::invoke                   dropped: the standard library
 *     forward         net.cpp:12    kept
 *     main            main.cpp:8    kept, but it is no operator unless it is the only frame left
 *     __libc_start_main             dropped: the C library
 *
 * Of a library such as cuBLAS or Thrust, only the function that the program called is kept. */
#pragma once

#include "import/native/file_import.h"

enum {
    MOST_PATH_FRAMES = 64 /* A deeper stack keeps its innermost frames. */
};

/* A call site of the trace with its callers other than main(), outermost first. The trace links call sites
 * from the inside outwards, and operators are matched from the outside inwards. */
typedef struct {
    uint32_t first, count; /* in CallPaths.call_sites; `first` is NONE until the stack is first used */
} CallPath;

/* A zeroed CallPaths is empty. */
typedef struct {
    ARRAY(CallPath) by_stack_id;
    ARRAY(uint32_t) call_sites;
    ARRAY(uint32_t) details; /* for each call site of the trace, a detail that refers to it, or NONE */
    IdMap overloaded;        /* the names, in RecordedStacks.names, that several functions have */
    IdMap binary_roles;      /* a cache of which frames are kept from each binary */
    IdMap reported_binaries; /* those without symbols that the trace's health counts already */
} CallPaths;

/* The call that a stack leads to. */
typedef struct {
    NameId name;
    NameId kernel;        /* the kernel that it launches, or NO_NAME */
    bool is_about_memory; /* it allocates or frees */
} RecordedCall;

/* The slow part of call_paths_of(), for a stack that it has not seen before. */
CallPath call_paths_add(CallPaths *paths, FileImport *import, uint32_t stack, RecordedCall call);

/* Returns the path of the stack with this id in the file. */
static inline CallPath call_paths_of(CallPaths *paths, FileImport *import, uint32_t stack, RecordedCall call)
{
    if (stack < paths->by_stack_id.count && paths->by_stack_id.items[stack].first != NONE)
        return paths->by_stack_id.items[stack];
    return call_paths_add(paths, import, stack, call);
}

/* Returns the detail for a call with this path, or NONE if the path is empty. */
static inline uint32_t call_path_detail(const CallPaths *paths, CallPath path)
{
    return path.count ? paths->details.items[paths->call_sites.items[path.first + path.count - 1]] : NONE;
}

void call_paths_free(CallPaths *paths);
