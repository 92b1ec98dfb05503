/* What a program's file tells of how the recorder will get into it. */
#pragma once

#include "base/error.h"

typedef enum {
    PROGRAM_SCRIPT,
    PROGRAM_FOREIGN,    /* not for this kind of machine */
    PROGRAM_STATIC,     /* nothing can be preloaded */
    PROGRAM_PRIVILEGED, /* the loader ignores LD_PRELOAD */
    PROGRAM_SHARED_RUNTIME,
    PROGRAM_STATIC_RUNTIME,
    PROGRAM_DRIVER_ONLY, /* calls the driver, or libraries that do */
    PROGRAM_OTHER        /* may load CUDA as it runs, as Python does */
} ProgramKind;

typedef struct {
    ProgramKind kind;
    int runtime_version; /* of a shared runtime: 12, 13; else 0 */
    bool has_symbols, has_lines;
} Program;

/* Finds a command as a shell would. Gives its path, to be freed; or NULL, with the status that env(1) would
 * give. */
char *program_find(const char *command, int *status, Error *error);

Program program_inspect(const char *path);

/* Whether the recorder cannot get into it at all. */
static inline bool program_is_closed(ProgramKind kind)
{
    return kind == PROGRAM_FOREIGN || kind == PROGRAM_STATIC || kind == PROGRAM_PRIVILEGED;
}

static inline bool program_needs_cupti(ProgramKind kind)
{
    return kind == PROGRAM_STATIC_RUNTIME || kind == PROGRAM_DRIVER_ONLY;
}

/* How such a program is recorded, or why it is not: a sentence with no capital and no full stop. */
const char *program_way_in(ProgramKind kind);

/* Whether any process could load the NVIDIA driver's library here. */
bool program_driver_is_installed(void);
