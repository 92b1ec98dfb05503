/* Helpers for the test programs. Those are real CUDA programs: on a GPU, the functions that set simulated
 * times do nothing. */
#pragma once

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MUST(call) expect_status((int)(call), 0, #call, __FILE__, __LINE__)
#define MUST_RETURN(status, call) expect_status((int)(call), status, #call, __FILE__, __LINE__)

static inline void expect_status(int status, int expected, const char *call, const char *file, int line)
{
    if (status == expected)
        return;
    (void)fprintf(stderr, "%s:%d: %s gave %d, not %d\n", file, line, call, status, expected);
    exit(1);
}

/* Sets the durations of kernels, in the syntax of SIM_KERNELS. Returns whether the device is simulated. */
static inline int script_kernels(const char *rules)
{
    void (*script)(const char *) = (void (*)(const char *))dlsym(RTLD_DEFAULT, "sim_script");
    if (script)
        script(rules);
    return script != NULL;
}

/* Sets the duration of this thread's next kernel, copy or memset. */
static inline void script_next(int64_t duration_ns)
{
    static __thread void (*script)(int64_t);
    if (!script)
        script = (void (*)(int64_t))dlsym(RTLD_DEFAULT, "sim_script_next");
    if (script)
        script(duration_ns);
}

static inline void sleep_us(long microseconds)
{
    struct timespec pause = {microseconds / 1000000, microseconds % 1000000 * 1000};
    nanosleep(&pause, NULL);
}

typedef struct {
    const char *name;
    void (*run)(long number);
} Mode;

/* Runs the mode that the command line `PROGRAM MODE [NUMBER]` selects. `modes` ends with a null name. */
static inline int run_mode(const Mode *modes, int argc, char **argv)
{
    for (const Mode *mode = modes; argc > 1 && mode->name; mode++) {
        if (strcmp(mode->name, argv[1]) == 0) {
            mode->run(argc > 2 ? strtol(argv[2], NULL, 10) : 0);
            return 0;
        }
    }
    (void)fprintf(stderr, "usage: %s MODE [NUMBER]\nmodes:", argv[0]);
    for (const Mode *mode = modes; mode->name; mode++)
        (void)fprintf(stderr, " %s", mode->name);
    (void)fputc('\n', stderr);
    return 2;
}
