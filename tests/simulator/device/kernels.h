/* Looks up kernels by name, and holds the rules that set how long each launch takes. */
#pragma once

#include <stdint.h>

typedef struct Rule Rule;

/* Represents a CUfunction, a CUkernel or a cudaKernel_t. There is one per name, and it is never freed. */
typedef struct Kernel {
    const char *name;
    int registers;
    int static_shared_bytes;
    int ptx_version; /* the architecture that it was compiled for, or 0 if that is not known */
    uint64_t launches;
    const Rule *rule;
    unsigned script_version;
} Kernel;

Kernel *sim_kernel_named(const char *name);
void sim_kernel_register(const void *host_function, const char *name);
/* Accepts a handle or a registered host function. Returns NULL for anything else. */
Kernel *sim_kernel_find(const void *function);
/* Accepts only a handle, as the driver does. */
Kernel *sim_kernel_of_handle(const void *handle);
const char *sim_kernel_name(const void *function);

/* Returns the duration of the next launch: that of the first matching rule, or else `default_ns`. */
int64_t sim_kernel_duration_ns(Kernel *kernel, uint64_t blocks, int64_t default_ns);

/* Lets a program add rules, in the syntax of SIM_KERNELS. The rules of that variable have priority. */
void sim_script(const char *rules);
