/* Kernels by name, and the script that says how long each launch of one takes. */
#pragma once

#include <stdint.h>

typedef struct Rule Rule;

/* Stands for a CUfunction, a CUkernel and a cudaKernel_t. One per name, never freed. */
typedef struct Kernel {
    const char *name;
    int registers;
    int static_shared_bytes;
    uint64_t launches;
    const Rule *rule;
    unsigned script_version;
} Kernel;

Kernel *sim_kernel_named(const char *name);
void sim_kernel_register(const void *host_function, const char *name);
/* Takes a handle or a registered host function; NULL if it is neither. */
Kernel *sim_kernel_find(const void *function);
/* Takes a handle alone, as the driver does. */
Kernel *sim_kernel_of_handle(const void *handle);
const char *sim_kernel_name(const void *function);

/* The time of the next launch: scripted, or else `usual_ns`. */
int64_t sim_kernel_duration_ns(Kernel *kernel, uint64_t blocks, int64_t usual_ns);

/* Lets a program script itself, in the syntax of SIM_KERNELS, whose rules come first. */
void sim_script(const char *rules);
