/* Inspects a program's file to tell whether and how it can be recorded. */
#pragma once

#include "base/error.h"

typedef enum {
    PROGRAM_SCRIPT,
    PROGRAM_FOREIGN,    /* not a 64-bit program */
    PROGRAM_STATIC,     /* nothing can be preloaded */
    PROGRAM_PRIVILEGED, /* the loader ignores LD_PRELOAD */
    PROGRAM_SHARED_RUNTIME,
    PROGRAM_STATIC_RUNTIME,
    PROGRAM_DRIVER_ONLY, /* calls the driver, or libraries that do */
    PROGRAM_OTHER        /* may load CUDA as it runs, as Python does */
} ProgramKind;

typedef struct {
    ProgramKind kind;
    int runtime_version; /* the major version of a shared runtime, such as 12; else 0 */
    bool has_symbols, has_lines;
} Program;

/* Finds a command as a shell would, and returns its path, which the caller frees. On failure it returns NULL,
 * and sets `status` to the exit status that env(1) would give. */
char *program_find(const char *command, int *status, Error *error);

Program program_inspect(const char *path);

/* Whether the recorder cannot be loaded into such a program at all. */
static inline bool program_blocks_preload(ProgramKind kind)
{
    return kind == PROGRAM_FOREIGN || kind == PROGRAM_STATIC || kind == PROGRAM_PRIVILEGED;
}

static inline bool program_needs_cupti(ProgramKind kind)
{
    return kind == PROGRAM_STATIC_RUNTIME || kind == PROGRAM_DRIVER_ONLY;
}

/* Says how such a program is recorded, or why it is not. The text follows the program's name, as in "./app is
 * linked statically, so ...". */
const char *program_explain(ProgramKind kind);

/* Whether any process could load the NVIDIA driver's library here. */
bool program_driver_is_installed(void);
