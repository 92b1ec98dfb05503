/* The recorder's options, read once from the environment, which it also prepares for CUDA, NVTX and children.
 */
#pragma once

#include "base/system.h"

#include <limits.h>

typedef enum {
    TIMING_AUTO,
    TIMING_CUPTI,
    TIMING_EVENTS,
    TIMING_NONE
} TimingOption;

typedef enum {
    STACKS_AUTO,
    STACKS_ON,
    STACKS_OFF
} StacksOption;

typedef struct {
    TimingOption timing;
    StacksOption stacks;
    bool light, paused, quiet;
    bool by_steps;
    int64_t first_step, last_step;
    uint64_t delay_ns, duration_ns, keep_last_bytes; /* 0 where not given */
    uint64_t run_start_unix_ns;
    pid_t first_process;    /* of a run with no `record`, in that process; else 0 */
    const char *cupti;      /* or NULL */
    bool foreign_nvtx_tool; /* another tool has NVTX's injection variable */
    char output[PATH_MAX];  /* absolute */
    char complaint[256];    /* about the first variable that made no sense, or empty */
} Options;

extern Options options;

void options_read(void);

/* Those that change what is measured, in one fixed spelling. */
void options_describe(char *text, size_t size);

/* What the launcher says, or -1 each. */
void options_read_rank(int32_t *rank, int32_t *world_size);
