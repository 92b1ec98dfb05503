/* The recorder's options. They are read once from the environment, which is then prepared for CUDA, NVTX and
 * child processes. */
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
    uint64_t delay_ns, duration_ns, keep_last_bytes; /* each is 0 if it was not given */
    float keep_slow_factor;                          /* 0 unless both it and keep_last_bytes were given */
    uint64_t hang_after_ns;
    uint64_t run_start_unix_ns;
    pid_t first_process;    /* the process that began a run without `record`, if this is it; else 0 */
    const char *cupti;      /* the path in KERNSPAN_CUPTI, or NULL */
    bool foreign_nvtx_tool; /* NVTX's injection variable names another tool */
    char output[PATH_MAX];  /* the absolute path of the run's folder */
    char warning[256];      /* a warning about the first invalid variable, or empty */
} Options;

extern Options options;

void options_read(void);

/* Lists the options that change what is measured, as in "device-timing=auto stacks=off light". A gate
 * compares this text between runs, so its spelling must not change. */
void options_describe(char *text, size_t size);

/* Reads the launcher's variables. Each result is -1 if no launcher gives it. */
void options_read_rank(int32_t *rank, int32_t *world_size);
