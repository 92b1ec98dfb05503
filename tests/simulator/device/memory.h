/* Allocations (memory.c), and copies and memsets (transfers.c). Device memory is host memory that is reserved
 * but rarely touched, because only small transfers really move data. */
#pragma once

#include "device/streams.h"

typedef enum {
    MEMORY_DEVICE,
    MEMORY_MANAGED,
    MEMORY_POOL,
    MEMORY_PINNED,
    MEMORY_PHYSICAL,   /* from cuMemCreate; its address is also its handle */
    MEMORY_REGISTERED, /* the program's own memory, pinned by cuMemHostRegister */
    MEMORY_MAPPED,     /* an address range that cuMemMap has mapped */
    MEMORY_VARIABLE,
} MemoryKind;

/* A negative `device` means the device of the current context. */
CUresult sim_allocate(MemoryKind kind, void **address, size_t bytes, int device);
/* Registers memory whose address the caller has chosen. */
CUresult sim_register_memory(MemoryKind kind, void *address, size_t bytes, int device);
/* `kinds` has a bit for each kind that the call may free. */
CUresult sim_free(unsigned kinds, const void *address);
void sim_memory_release_context(const Context *context);

/* Registers a __device__ variable. Its shadow variable on the host serves as its memory on device 0. */
void sim_variable_register(void *shadow, size_t bytes);

/* Notes a prefetch to a device. */
void sim_note_prefetch(size_t bytes);
/* Returns how much managed memory the next kernel faults on. */
size_t sim_take_faulted_bytes(void);

Place sim_place_of(const void *address);
size_t sim_free_bytes(int device);

/* A transfer is `rows` rows of `row_bytes` each. */
typedef struct {
    size_t row_bytes, rows;
    CUstream stream;
    bool asynchronous;
} Transfer;

CUresult sim_copy(void *to, const void *from, Transfer transfer);
/* `device` is negative for the host. */
CUresult sim_prefetch(const void *address, size_t bytes, int device, CUstream stream);
CUresult sim_memset(void *to, unsigned value, Transfer transfer);
