/* The call stacks of a trace, whatever their language or origin.
 *
 * A frame is a position in a function. A call site is a frame together with the call site that called it, so
 * one index stands for a whole stack, and stacks that begin alike share their outer part. The two stacks
 * "main > forward > attention" and "main > forward > mlp", which leave forward() at different lines, are:
 *
 *     frames                          call sites
 *     0  main       train.py:40       0  frame 0, no caller
 *     1  forward    model.py:12       1  frame 1, caller 0
 *     2  attention  layers.py:7       2  frame 2, caller 1     <- the first stack
 *     3  forward    model.py:13       3  frame 3, caller 0
 *     4  mlp        layers.py:31      4  frame 4, caller 3     <- the second stack
 *
 * A host event refers to a stack through HostDetail.call_site, and a sample through StackSample.call_site.
 * Where a profiler writes each Python call as an event, the event's name stands for a frame, and the nesting
 * of the events gives the call sites: see model/call_sites.c. */
#pragma once

#include "base/names.h"
#include "base/value.h"
#include "model/row_index.h"

#include <stdbool.h>

typedef struct {
    NameId function; /* "libfoo.so+0x1a2b" for native code without symbols; NO_NAME if not known */
    NameId file;     /* NO_NAME if not known */
    uint32_t line;   /* 0 if not known */

    /* For native code: the binary's path, and the return address within it. These tell apart two calls on one
     * line, and are the same for a function and those inlined into it. Otherwise NO_NAME and 0. */
    NameId binary;
    int64_t address;

    bool is_user_code; /* It is not part of the language's runtime, CUDA or an installed package. */
    uint8_t unused[7]; /* A RowIndex allows no padding. */
} StackFrame;

typedef struct {
    uint32_t frame;
    uint32_t caller; /* an earlier call site, or NONE for the outermost frame */
} CallSite;

typedef enum {
    THREAD_RUNS,
    THREAD_WAITS_FOR_CORE,
    THREAD_WAITS_FOR_GIL,
    SAMPLE_STATE_COUNT, /* A sample has a time for each state above. For the rest of its time, the thread
                           sleeps. */
    THREAD_SLEEPS = SAMPLE_STATE_COUNT
} SampleState;

/* What a thread was doing at the moment of a sample. Exports store these numbers. */
typedef enum {
    SEEN_UNKNOWN,
    SEEN_READY, /* It ran, or waited for a core. */
    SEEN_ASLEEP,
    SEEN_AT_GIL,
    SEEN_COUNT
} SeenState;

/* The keys of the states' times in an export. */
extern const char *const sample_state_keys[SAMPLE_STATE_COUNT];

/* Where a thread was from `time_ns` to `end_ns`, which are equal unless it was blocked. The states cover the
 * time from `start_ns`, when the thread was last looked at, to `end_ns`. */
typedef struct {
    int64_t time_ns, start_ns, end_ns;
    int64_t state_ns[SAMPLE_STATE_COUNT];
    uint32_t thread; /* an index into Trace.threads */
    uint32_t call_site;
    bool holds_gil;
    uint8_t seen; /* a SeenState */
} StackSample;

/* Zeroed tables are empty. */
typedef struct {
    ARRAY(StackFrame) frames;
    ARRAY(CallSite) call_sites;
    ARRAY(StackSample) samples; /* model_build() sorts them by time. */
    IdMap python_frames;        /* from the name of an EVENT_PYTHON event to its frame */
    RowIndex frame_index, call_site_index;
} StackTables;

void stack_tables_free(StackTables *tables);

/* Each of these returns the index of an entry, and adds the entry if it is new. */
uint32_t stack_tables_add_frame(StackTables *tables, const StackFrame *frame);
uint32_t stack_tables_add_call_site(StackTables *tables, uint32_t frame, uint32_t caller);

/* Returns false, and adds nothing, if the sample has no thread or call site, or has impossible times. States
 * that add up to more than its length are cut short: a kill may have come between two stores. */
bool stack_tables_add_sample(StackTables *tables, StackSample sample);

/* A frame from an old export has only a file and a line, and counts as native. */
static inline bool stack_frame_is_python(const StackFrame *frame)
{
    return frame->binary == NO_NAME && frame->function != NO_NAME;
}

/* The innermost frame of a stack. */
static inline const StackFrame *stack_tables_frame_at(const StackTables *tables, uint32_t call_site)
{
    return &tables->frames.items[tables->call_sites.items[call_site].frame];
}

/* The innermost frame of a stack that is the user's code. Returns NULL if there is none, or for NONE. */
const StackFrame *stack_tables_user_frame(const StackTables *tables, uint32_t call_site);

/* Merges `part` into `tables`. `names` and `threads` map the part's ids to those of the whole trace. Returns
 * the same kind of map for the part's call sites; the caller frees it. */
uint32_t *stack_tables_absorb(StackTables *tables, const StackTables *part, const NameId *names,
                              size_t name_count, const uint32_t *threads);

/* Whether a source file or a binary belongs to the system, to CUDA or to an installed Python package, to
 * judge by its path. Importers use it to set StackFrame.is_user_code. */
bool is_library_path(const char *path);

/* Whether a Python file was generated by torch.compile. Such a file counts as a library's. */
bool is_compiled_path(const char *path);

/* Whether the file of a Python frame is the user's own code. */
bool is_user_python_path(const char *path, bool is_outermost);

/* Whether it belongs to kernspan's own wrappers, which stacks leave out. */
bool is_shim_path(const char *path);
